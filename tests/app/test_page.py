"""The Stylize tab's main jobs."""

import json
import re

import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

import geostyle
from geostyle.imaging.regions import COLOURS
from geostyle.storage.images import fit_size

import driving as d
from helpers import difference, halves, mean_colour, speckled

RED, BLUE = (200, 40, 40), (40, 60, 200)


@pytest.mark.parametrize("three", [False, True])
def test_upload_preview_paint_and_download(studio, files, portrait, artwork, cat, three):
    if three:
        d.drop(studio, "Shape", files / "cat.png")
    d.open_tab(studio, "Shape")
    expect(d.shown(studio, ".tile img[src]")).to_have_count(3)
    assert d.picture_in(studio, "Shape picture").size == (cat if three else artwork).size
    if three:
        d.choose(studio, "The artwork's")
    d.press(studio, "Affine")
    d.paint(studio)
    result = d.downloaded_image(studio)
    settings = d.recipe_of(result)["settings"]
    assert settings["warp"] == "affine" and result.size == fit_size((cat if three else portrait).size, 96)
    assert difference(result, geostyle.stylize(portrait, artwork, geometry=cat if three else None, **settings)) == 0
    assert difference(result, d.picture_in(studio, "Result")) == 0


def test_an_example_paints_enlarges_and_restores(page, tmp_path):
    d.small_draft(page, 64)
    d.paint(page, "Three pictures: Jawlensky's shape")
    expect(d.shown(page, "[data-slot=Shape] img")).to_have_attribute("alt", "after_jawlensky.jpg")
    d.paint(page, "Enlarge")
    (saved := tmp_path / "result.png").write_bytes(d.download(page, "Download PNG").read_bytes())
    assert max(Image.open(saved).size) == 128
    assert d.downloaded_image(page, "Morph").n_frames > 20
    d.unfold(page, "More settings")
    d.press(page, "Reset the settings")
    d.choose_file(page, "Repeat an earlier result", saved)
    expect(d.field(page, "Size")).to_have_value("128")
    d.paint(page)
    assert difference(d.downloaded_image(page), Image.open(saved)) == 0


def test_a_bad_or_huge_file_is_explained_and_nothing_is_lost(page, files, tmp_path):
    (bad := tmp_path / "a & b.jpg").write_bytes(b"%PDF-1.4")
    with (huge := tmp_path / "huge.tif").open("wb") as file:
        file.truncate(101 * 2**20)
    d.drop(page, "Photo", files / "cat.png")
    for path, cause in ((bad, r"b\.jpg is a PDF"), (huge, r"huge\.tif is too large: 101 MB")):
        d.offer(page, "Photo", path)
        expect(d.problem(page)).to_contain_text(re.compile(cause))
        expect(d.shown(page, "[data-slot=Photo] img")).to_have_attribute("alt", "cat.png")
    d.press(page, "Paint")
    expect(d.problem(page)).to_contain_text("The Artwork box is empty")
    d.drop(page, "Photo", files / "portrait.png")


def test_a_pasted_picture_fills_the_next_box(page, files):
    paste = """(bytes) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(bytes)], "image.png"));
        dispatchEvent(Object.assign(new Event("paste"), { clipboardData }));
    }"""
    d.drop(page, "Photo", files / "portrait.png")
    page.evaluate(paste, list((files / "cat.png").read_bytes()))
    expect(d.shown(page, "[data-slot=Artwork] img")).to_have_attribute("alt", "image.png")


def test_handles_correct_the_warp(studio):
    d.open_handles(studio)
    d.dots(studio).last.dblclick()
    expect(d.dots(studio, "Shape picture")).to_have_count(15)
    expect(d.status(studio)).to_contain_text("Your own warp")
    d.click_on(d.sheet(studio, "Shape picture"), 0.9, 0.1)
    expect(d.dots(studio)).to_have_count(16)
    d.drag(d.sheet(studio, "Shape picture"), (0.9, 0.1), (0.95, 0.05))
    d.choose(studio, "The artwork's")
    saved = d.download(studio, "Save the warp")
    np.testing.assert_allclose(geostyle.Warp.load(saved).anchors[-1], [0.9, -0.9], atol=0.02)
    d.press(studio, "Start again")
    expect(d.status(studio)).to_contain_text("Match confidence")
    d.choose_file(studio, "Load a warp", saved)
    expect(d.status(studio)).to_contain_text("Your own warp")
    d.paint(studio)
    assert d.recipe_of(d.downloaded_image(studio))["warp"]["nodes"] == json.loads(saved.read_text())["nodes"]


def test_handles_work_by_keyboard_and_have_undo(studio):
    d.open_handles(studio)
    before = d.places_of(studio)
    d.dots(studio).nth(2).focus()
    studio.keyboard.press("Shift+ArrowRight")
    assert [n for n, place in enumerate(d.places_of(studio)) if place != before[n]] == [2]
    studio.keyboard.press("Delete")
    expect(d.dots(studio)).to_have_count(15)
    studio.keyboard.press("Control+z")
    d.press(studio, "Undo")
    assert d.places_of(studio) == before
    d.press(studio, "Add a pair")
    expect(d.dots(studio).nth(16)).to_be_focused()


def test_paint_undo_click_and_give_each_region_its_style(page, tmp_path):
    photo = speckled((170, 170, 170), (240, 240))
    ImageDraw.Draw(photo).ellipse((130, 70, 230, 170), (60, 60, 60))
    photo.save(tmp_path / "disc.png")
    halves(RED, BLUE).save(tmp_path / "halves.png")
    d.small_draft(page)
    d.drop(page, "Photo", tmp_path / "disc.png")
    d.drop(page, "Artwork", tmp_path / "halves.png")
    d.open_tab(page, "Shape")
    d.press(page, "Original")
    d.open_tab(page, "Regions")
    left, right, name = d.sheet(page, "Photo"), d.sheet(page, "Artwork"), "<b>sky</b>"

    d.drag(left, (0.1, 0.9), (0.9, 0.9))
    assert d.painted_at(page, "Photo", 0.5, 0.9) == (*COLOURS[1], 255)
    d.press(page, "Undo")
    assert d.painted_at(page, "Photo", 0.5, 0.9)[3] == 0
    d.choose(page, "Click to select")
    d.click_on(left, 0.75, 0.5)
    expect(d.button(page, "Redo")).to_be_disabled()
    assert d.painted_at(page, "Photo", 0.6, 0.5)[3] == 255 and d.painted_at(page, "Photo", 0.3, 0.5)[3] == 0

    d.choose(page, "Brush")
    d.enter(page, "Brush size", 110)
    d.drag(right, (0.2, 0.05), (0.2, 0.95))
    d.enter(page, "New region", name)
    d.drag(right, (0.8, 0.05), (0.8, 0.95))
    d.enter(page, "Brush size", 160)
    d.drag(left, (0.2, 0.05), (0.2, 0.95))
    d.paint(page)
    result, disc, band = d.downloaded_image(page), (0.65, 0.4, 0.85, 0.6), (0.13, 0.2, 0.27, 0.8)
    np.testing.assert_allclose([mean_colour(result, disc), mean_colour(result, band)], [RED, BLUE], atol=45)
    d.choose(page, "As photographed")
    d.paint(page)
    np.testing.assert_allclose(mean_colour(d.downloaded_image(page), band), 170, atol=3)


def test_regions_are_renamed_and_deleted_and_ignore_letter_case(studio):
    d.open_tab(studio, "Regions")
    d.press(studio, "Find face and figure")
    d.press(studio, "hair")
    d.enter(studio, "Colour here", 0.5)
    d.enter(studio, "Region name", "Locks")
    d.enter(studio, "Region name", "BODY")
    expect(d.problem(studio)).to_contain_text("already a region")
    d.enter(studio, "New region", "FACE")
    expect(d.button(studio, "face")).to_have_attribute("aria-pressed", "true")
    d.press(studio, "Delete region")
    expect(d.shown(studio, ".chip")).to_have_text(["background", "Locks", "body"])
    mask = geostyle.load_regions(d.download(studio, "Save the mask"))
    assert [mask.names[label] for label in mask.labels[[35, 140, 230], [115, 115, 50]]] == [
        "Locks",
        "background",
        "body",
    ]
    d.paint(studio)
    amounts = d.recipe_of(d.downloaded_image(studio))["settings"]["region_amounts"]
    assert amounts == {"Locks": {"brushwork": 1, "colour": 0.5}}


def test_sliders_make_a_caricature_and_scale_each_feature(page, files):
    d.drop(page, "Photo", files / "portrait.png")
    d.open_tab(page, "Shape")
    d.enter(page, "Caricature", 2)
    assert difference(d.downloaded_image(page, "Download the reshaped photo"), Image.open(files / "portrait.png")) > 1
    d.drop(page, "Artwork", files / "artwork.png")
    before = d.picture_in(page, "Reshaped")
    d.enter(page, "Head", 0)
    assert difference(d.picture_in(page, "Reshaped"), before) > 0.5


def test_the_crop_keeps_its_ratio_when_dragged(studio):
    d.open_tab(studio, "Crop")
    d.choose(studio, "3:2")
    assert d.picture_in(studio, "Draft").size == (96, 64)
    d.drag(d.button(studio, "Crop's bottom right corner"), (0.5, 0.5), (-5, -2))
    d.paint(studio)
    result = d.downloaded_image(studio)
    left, _, right, _ = map(float, d.recipe_of(result)["settings"]["crop"].split(","))
    assert result.size == (96, 64) and left == 0 and 0.5 < right < 0.9
