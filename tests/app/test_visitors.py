"""Several visitors at once."""

import json

from PIL import Image, PngImagePlugin
from playwright.sync_api import expect

import driving as d


def test_drafts_go_on_beside_a_long_job_and_closing_its_tab_frees_the_painter(studio, visit, files):
    d.enter(studio, "Size", 2048)  # Many minutes of work
    d.choose(studio, "Best")
    d.unfold(studio, "More settings")
    d.choose(studio, "Gram")
    d.press(studio, "Paint")
    expect(d.status(studio)).to_contain_text("Level 1 of 5")

    second = visit()
    d.small_draft(second, 64)
    d.drop(second, "Photo", files / "cat.png")
    d.drop(second, "Artwork", files / "artwork.png")
    expect(d.pane(second, "Draft")).to_be_visible()
    d.press(second, "Paint")
    expect(d.status(second)).to_contain_text("Waiting for the painter")
    studio.close()
    expect(d.status(second)).to_contain_text("Done:")


def test_a_visitor_sees_nothing_of_another(studio, visit, files):
    d.paint(studio)
    second = visit()
    d.press(second, "Paint")
    expect(d.problem(second)).to_contain_text("The Photo box is empty")
    expect(second.locator(".slot img[src], .result")).to_have_count(0)
    expect(second.get_by_role("radio", name="Standard")).to_be_checked()
    d.small_draft(second, 64)
    d.drop(second, "Photo", files / "cat.png")
    d.drop(second, "Artwork", files / "cat.png")
    d.paint(second)
    assert [max(d.downloaded_image(page).size) for page in (studio, second)] == [96, 64]


def test_text_from_a_file_stays_text_in_an_error(studio, tmp_path):
    info = PngImagePlugin.PngInfo()
    recipe = {"format": "geostyle-recipe", "version": 1, "settings": {"quality": "<b>x</b>"}}
    info.add_text("geostyle", json.dumps(recipe))
    Image.new("RGB", (64, 64)).save(tmp_path / "result.png", pnginfo=info)
    d.unfold(studio, "More settings")
    d.choose_file(studio, "Repeat an earlier result", tmp_path / "result.png")
    expect(d.problem(studio)).to_contain_text("<b>x</b>")
