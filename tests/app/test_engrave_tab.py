from PIL import Image
from playwright.sync_api import expect

import geostyle

import driving as d
from helpers import difference, mean_colour

CHEST, HAIR, CORNER = (0.3, 0.87, 0.7, 0.93), (0.4, 0.1, 0.55, 0.16), (0, 0, 0.1, 0.1)


def test_a_portrait_is_engraved_then_corrected(engraver):
    first = Image.open(d.engraved_file(engraver, "Grey PNG"))
    assert mean_colour(first, CHEST)[0] < 220 and mean_colour(first, HAIR)[0] < 220
    d.open_tab(engraver, "Regions")
    d.press(engraver, "hair")
    d.field(engraver, "Leave blank").check()
    d.choose(engraver, "Eraser")
    d.enter(engraver, "Brush size", 90)
    d.drag(d.sheet(engraver, "Photo"), (0.1, 0.9), (0.9, 0.9))
    for second in (d.picture_in(engraver, "Engraving"), Image.open(d.engraved_file(engraver, "1-bit PNG"))):
        assert mean_colour(second, CHEST)[0] == 255 and mean_colour(second, HAIR)[0] == 255
    assert second.mode == "1" and b"<path" in d.engraved_file(engraver, "SVG").read_bytes()
    expect(d.results(engraver)).to_have_count(2)
    d.results(engraver).last.click()
    assert difference(Image.open(d.engraved_file(engraver, "Grey PNG")), first) == 0


def test_the_classic_engraver_is_chosen_and_downloaded(engraver, portrait):
    d.open_tab(engraver, "Compare")
    assert difference(d.picture_in(engraver, "Line-guided (chosen)"), d.picture_in(engraver, "Classic")) > 10
    d.choose(engraver, "Classic")
    wanted = geostyle.engrave(portrait, engraver="classic").image
    assert difference(Image.open(d.engraved_file(engraver, "Grey PNG")), wanted) == 0


def test_leave_blank_shows_what_is_cut(engraver, files):
    d.open_tab(engraver, "Regions")
    d.press(engraver, "background")
    for picture, blank in (("portrait.png", True), ("cat.png", False)):
        d.drop(engraver, "Portrait", files / picture)
        assert (mean_colour(d.picture_in(engraver, "Engraving"), CORNER)[0] == 255) == blank
        expect(d.field(engraver, "Leave blank")).to_be_checked(checked=blank)


def test_a_regions_own_values_outlast_every_regions_and_stay_with_their_picture(engraver, files, portrait_regions):
    d.open_tab(engraver, "Regions")
    d.press(engraver, "hair")
    d.enter(engraver, "Darkness", -0.5)
    d.open_tab(engraver, "Engraving")
    d.enter(engraver, "Darkness", 0.5)
    cuts = {name: geostyle.Cut(darkness=-0.5 if name == "hair" else 0.5) for name in portrait_regions.names}
    cuts["background"] = geostyle.Cut(darkness=0.5, blank=True)
    wanted = geostyle.engrave(files / "portrait.png", cuts=cuts).image
    assert difference(Image.open(d.engraved_file(engraver, "Grey PNG")), wanted) == 0
    d.drop(engraver, "Portrait", files / "cat.png")
    expect(d.field(engraver, "Darkness")).to_have_value("0")


def test_a_pet_is_engraved_retouched_and_sent_to_the_press(page, files):
    d.open_tab(page, "Engrave")
    d.drop(page, "Portrait", files / "cat.png")
    first, middle = d.picture_in(page, "Engraving"), (0.3, 0.45, 0.7, 0.55)
    d.open_tab(page, "Touch up")
    d.press(page, "darker")
    d.enter(page, "Brush size", 60)
    d.drag(d.sheet(page, "Photo"), (0.2, 0.5), (0.8, 0.5))
    assert mean_colour(d.picture_in(page, "Engraving"), middle)[0] < mean_colour(first, middle)[0] - 30
    d.open_tab(page, "Engraving")
    d.unfold(page, "Size of the download")
    d.enter(page, "Width (mm)", 30)
    d.enter(page, "Thinnest line (mm)", 0.1)
    expect(d.status(page)).to_contain_text("2.4 lines per mm")
    assert d.engraved_file(page, "PDF").read_bytes().startswith(b"%PDF")
    d.enter(page, "Width (mm)", "")
    assert b'fill="none"' in d.engraved_file(page, "SVG for a plotter").read_bytes()
