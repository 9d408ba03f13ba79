import json
import re

import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

import geostyle
from geostyle.imaging.regions import COLOURS
from geostyle.storage.images import fit_size

from driving import (
    choose,
    choose_file,
    download,
    downloaded_image,
    drag,
    drop,
    open_tab,
    paint,
    painted_at,
    point_on,
    press,
    set_number,
    small_draft,
    unfold,
)
from helpers import difference, halves, mean_colour, speckled

RED, BLUE = (200, 40, 40), (40, 60, 200)


@pytest.mark.parametrize("three", [False, True])
def test_upload_preview_paint_stop_and_download(page, files, portrait, artwork, cat, three):
    expect(page.locator("#photo")).to_be_visible()
    expect(page.locator("#geometry")).to_be_hidden()
    drop(page, "photo", files / "portrait.png")
    drop(page, "style", files / "artwork.png")
    if three:
        page.get_by_label("Three pictures").check()
        drop(page, "geometry", files / "cat.png")
    expect(page.locator("#warps figcaption")).to_have_text(["Original", "Affine", "TPS", "Artwork"])
    frame = cat.size if three else portrait.size
    if three:
        unfold(page, "Adjust the warp")
        page.get_by_label("The artwork's", exact=True).check()

    page.get_by_label("Best").check()
    press(page, "Paint")
    expect(page.locator("#status")).to_contain_text(re.compile(r"Level . of 4, about .* left"))
    expect(page.locator("#result img").first).to_be_visible()
    press(page, "Stop")
    expect(page.locator("#status")).to_contain_text("Stopped")
    assert downloaded_image(page, "Download PNG").size == fit_size(frame, 512)

    small_draft(page)
    page.locator("#warps [data-choice=affine]").click()
    expect(page.locator("#warps .chosen")).to_have_text("Affine")
    paint(page)
    result = downloaded_image(page, "Download PNG")
    settings = json.loads(result.info["geostyle"])["settings"]
    assert (settings["warp"], settings["size"]) == ("affine", 96)
    assert difference(result, geostyle.stylize(portrait, artwork, geometry=cat if three else None, **settings)) == 0


def test_an_example_paints_enlarges_and_restores(page, tmp_path):
    small_draft(page, 64)
    page.locator("#examples [data-choice='0']").click()
    expect(page.locator("#status")).to_contain_text("Done:")
    paint(page, "Enlarge this result")
    (saved := tmp_path / "result.png").write_bytes(download(page, "Download PNG").read_bytes())
    assert max(Image.open(saved).size) == 128
    assert downloaded_image(page, "Download the morph").n_frames > 20
    press(page, "Compare")
    for count in (2, 4, 6):  # Each of the three paintings has its own time allowance.
        expect(page.locator("#comparison img").nth(count - 1)).to_be_attached()
    expect(page.locator("#status")).to_contain_text("Compared")
    page.locator("#recipe input[type=file]").set_input_files(saved)
    expect(page.get_by_label("number input for Size").first).to_have_value("128")
    paint(page)
    assert difference(downloaded_image(page, "Download PNG"), Image.open(saved)) == 0
    paint(page, "Refine")
    refined = downloaded_image(page, "Download PNG")
    assert [step["size"] for step in json.loads(refined.info["geostyle"])["earlier"]] == [64, 128]
    assert difference(refined, Image.open(saved)) > 0.5


def test_a_bad_file_is_explained_and_nothing_is_lost(page, files, tmp_path):
    (bad := tmp_path / "a & b.jpg").write_bytes(b"%PDF-1.4")
    drop(page, "photo", files / "cat.png")
    page.locator("#photo input[type=file]").set_input_files(bad)
    expect(page.get_by_text(re.compile(r"b\.jpg is a PDF"))).to_be_visible()
    expect(page.locator("#photo figure img")).to_have_attribute("alt", "cat.png")
    press(page, "Paint")
    expect(page.get_by_text("The Artwork box is empty")).to_be_visible()
    expect(page.locator("#status")).to_contain_text("That did not finish")
    drop(page, "photo", files / "portrait.png")


def test_handles_correct_the_warp(page, files):
    drop(page, "photo", files / "portrait.png")
    drop(page, "style", files / "artwork.png")
    unfold(page, "Adjust the warp")
    panes = page.locator("#handles .pane")
    expect(panes.first.locator(".dot")).to_have_count(16)
    panes.first.locator(".dot").last.dblclick()
    expect(panes.last.locator(".dot")).to_have_count(15)
    expect(page.locator("#warps")).to_contain_text("Your own warp")
    drag(panes.last, (0.98, 0.02), (0.95, 0.05))
    expect(panes.first.locator(".dot")).to_have_count(16)
    page.get_by_label("The artwork's", exact=True).check()
    page.wait_for_timeout(1500)
    saved = download(page, "Save the warp")
    np.testing.assert_allclose(geostyle.Warp.load(saved).anchors[-1], [0.9, -0.9], atol=0.02)
    press(page, "Start again")
    expect(page.locator("#warps")).to_contain_text("Match confidence")
    choose_file(page, "Load a warp", saved)
    expect(page.locator("#warps")).to_contain_text("Your own warp")
    small_draft(page, 64)
    paint(page)
    recipe = json.loads(downloaded_image(page, "Download PNG").info["geostyle"])
    assert recipe["warp"]["nodes"] == json.loads(saved.read_text())["nodes"]


def test_paint_undo_click_and_give_each_region_its_style(page, tmp_path):
    photo = speckled((170, 170, 170), (240, 240))
    ImageDraw.Draw(photo).ellipse((130, 70, 230, 170), (60, 60, 60))
    photo.save(tmp_path / "disc.png")
    halves(RED, BLUE).save(tmp_path / "halves.png")
    drop(page, "photo", tmp_path / "disc.png")
    drop(page, "style", tmp_path / "halves.png")
    expect(page.locator("#warps")).to_contain_text("confidence")
    unfold(page, "Regions: a style for each part")
    left, right = page.locator("#photo-painter"), page.locator("#artwork-painter")
    canvas, name = left.locator("canvas"), "<b>sky</b>"
    expect(canvas).to_have_attribute("width", "240")

    drag(canvas, (0.1, 0.9), (0.9, 0.9))
    assert painted_at(canvas, 0.5, 0.9) == (*COLOURS[1], 255)
    press(left, "Undo")
    assert painted_at(canvas, 0.5, 0.9)[3] == 0
    press(left, "Redo")
    assert painted_at(canvas, 0.5, 0.9)[3] == 255
    press(left, "Undo")
    press(left, "Click to select")
    page.touchscreen.tap(*point_on(canvas, 0.75, 0.5))
    expect(left.get_by_role("button", name="Redo")).to_be_disabled()
    assert painted_at(canvas, 0.6, 0.5)[3] == 255 and painted_at(canvas, 0.3, 0.5)[3] == 0

    press(left, "Brush")
    for painter in (left, right):
        painter.get_by_label("Brush size").fill("150")
    drag(right.locator("canvas"), (0.2, 0.05), (0.2, 0.95))
    for painter, x in ((left, 0.2), (right, 0.8)):
        painter.get_by_label("New region").fill(name)
        painter.get_by_label("New region").press("Enter")
        drag(painter.locator("canvas"), (x, 0.05), (x, 0.95))
    open_tab(page, "Engrave")
    open_tab(page, "Stylize")
    expect(left.get_by_role("button", name=name)).to_be_visible()
    assert painted_at(canvas, 0.2, 0.5)[3] == 255

    small_draft(page)
    page.locator("#warps [data-choice=none]").click()
    expect(page.locator("#warps .chosen")).to_have_text("Original")
    paint(page)
    result, disc = downloaded_image(page, "Download PNG"), (0.65, 0.4, 0.85, 0.6)
    np.testing.assert_allclose(
        [mean_colour(result, disc), mean_colour(result, (0.1, 0.2, 0.3, 0.8))], [RED, BLUE], atol=45
    )
    choose(page, "Paint this region of the photo", name)
    press(page, "not at all")
    expect(page.get_by_text(f"{name}: as photographed")).to_be_visible()
    paint(page)
    np.testing.assert_allclose(mean_colour(downloaded_image(page, "Download PNG"), (0.1, 0.2, 0.3, 0.8)), 170, atol=3)


def test_a_portrait_is_engraved_then_corrected(page, files):
    open_tab(page, "Engrave")
    drop(page, "portrait", files / "portrait.png")
    proof, chest, hair = page.locator("#proofs img"), (0.3, 0.87, 0.7, 0.93), (0.4, 0.1, 0.55, 0.16)
    expect(proof).to_have_count(1)
    first = downloaded_image(page, "Grey PNG")
    assert mean_colour(first, chest)[0] < 220 and mean_colour(first, hair)[0] < 220

    unfold(page, "Correct the regions")
    painter, before = page.locator("#portrait-painter"), proof.get_attribute("src")
    press(painter, "Eraser")
    painter.get_by_label("Brush size").fill("70")
    drag(painter.locator("canvas"), (0.1, 0.9), (0.9, 0.9))
    expect(proof).not_to_have_attribute("src", before)
    before = proof.get_attribute("src")
    choose(page, "Region to adjust", "hair")
    page.wait_for_timeout(800)
    page.get_by_label("Leave blank").check()
    expect(proof).not_to_have_attribute("src", before)
    set_number(page, "Line angle", 30)
    second = downloaded_image(page, "1-bit PNG")
    assert second.mode == "1" and mean_colour(second, chest)[0] == 255 and mean_colour(second, hair)[0] == 255
    assert b"<path" in download(page, "SVG").read_bytes()
    page.get_by_label("Guided and classic").check()
    expect(page.locator("#proofs figcaption")).to_have_text(["Line-guided", "Classic"])


def test_sliders_make_a_caricature_and_scale_each_feature(page, files):
    drop(page, "photo", files / "portrait.png")
    unfold(page, "Adjust the warp")
    set_number(page, "Caricature", 2)
    expect(page.locator("#warps figcaption")).to_have_text(["Original", "Caricature"])
    assert difference(downloaded_image(page, "Download the reshaped photo"), Image.open(files / "portrait.png")) > 1
    drop(page, "style", files / "artwork.png")
    shown = page.locator("#warps [data-choice=tps] img")
    before = shown.get_attribute("src")
    set_number(page, "Head", 0)
    expect(shown).not_to_have_attribute("src", before)


def test_a_pet_is_engraved_retouched_and_sent_to_the_press(page, files):
    open_tab(page, "Engrave")
    drop(page, "portrait", files / "cat.png")
    proof, status, middle = page.locator("#proofs img"), page.locator("#engrave-status"), (0.3, 0.45, 0.7, 0.55)
    expect(status).to_contain_text("lines per mm")
    first = downloaded_image(page, "Grey PNG")
    unfold(page, "Lead the lines, lighten and darken")
    painter, before = page.locator("#touch-painter"), proof.get_attribute("src")
    press(painter, "darker")
    painter.get_by_label("Brush size").fill("60")
    drag(painter.locator("canvas"), (0.2, 0.5), (0.8, 0.5))
    expect(proof).not_to_have_attribute("src", before)
    assert mean_colour(downloaded_image(page, "Grey PNG"), middle)[0] < mean_colour(first, middle)[0] - 30
    unfold(page, "Size of the download")
    page.get_by_label("Width (mm)").fill("30")
    page.get_by_label("Thinnest line (mm)").fill("0.1")
    expect(status).to_contain_text("2.4 lines per mm")
    assert download(page, "PDF").read_bytes().startswith(b"%PDF")
    assert b'fill="none"' in download(page, "SVG for a plotter").read_bytes()
