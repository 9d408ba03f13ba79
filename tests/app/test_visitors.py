"""Several visitors at once."""

import json

from PIL import Image, PngImagePlugin
from playwright.sync_api import expect

from driving import downloaded_image, drop, paint, press, set_number, small_draft, unfold


def test_previews_go_on_beside_a_long_job_and_closing_its_tab_frees_the_painter(visit, files):
    first = visit()
    drop(first, "photo", files / "portrait.png")
    drop(first, "style", files / "artwork.png")
    unfold(first, "More settings")
    set_number(first, "Size", 2048)  # Many minutes of work
    first.get_by_label("Gram", exact=True).check()
    first.get_by_label("Best").check()
    press(first, "Paint")
    expect(first.locator("#status")).to_contain_text("Level 1 of 5")

    second = visit()
    small_draft(second, 64)
    drop(second, "photo", files / "cat.png")
    drop(second, "style", files / "artwork.png")
    expect(second.locator("#warps img")).to_have_count(4)
    press(second, "Paint")
    expect(second.locator("#status")).to_contain_text("Waiting for the painter")
    first.close()
    expect(second.locator("#status")).to_contain_text("Done:")


def test_a_visitor_sees_nothing_of_another(visit, files):
    first = visit()
    drop(first, "photo", files / "portrait.png")
    drop(first, "style", files / "artwork.png")
    small_draft(first, 64)
    paint(first)

    second = visit()
    press(second, "Paint")
    expect(second.get_by_text("The Photo box is empty")).to_be_visible()
    expect(second.locator(".slot img, #warps img, #result img")).to_have_count(0)
    expect(second.get_by_label("Standard")).to_be_checked()
    drop(second, "photo", files / "cat.png")
    drop(second, "style", files / "cat.png")
    small_draft(second, 96)
    paint(second)
    assert [max(downloaded_image(page, "Download PNG").size) for page in (first, second)] == [64, 96]


def test_text_from_a_file_stays_text_in_an_error(page, tmp_path):
    info = PngImagePlugin.PngInfo()
    info.add_text(
        "geostyle", json.dumps({"format": "geostyle-recipe", "version": 1, "settings": {"quality": "<b>x</b>"}})
    )
    Image.new("RGB", (64, 64)).save(tmp_path / "result.png", pnginfo=info)
    unfold(page, "More settings")
    page.locator("#recipe input[type=file]").set_input_files(tmp_path / "result.png")
    expect(page.locator(".toast-body")).to_contain_text("<b>x</b>")
