"""Everything is in view, on a laptop and on a phone."""

from playwright.sync_api import expect

import driving as d


def test_every_tools_pictures_stay_large_and_in_view_with_its_last_control(studio, files):
    tools = {"Stylize": ["Painting", "Shape", "Handles", "Regions", "Crop"], "Engrave": ["Regions", "Touch up"]}
    for tab, names in tools.items():
        d.open_tab(studio, tab)
        if tab == "Engrave":
            d.drop(studio, "Portrait", files / "portrait.png")
        for name in names:
            d.open_tab(studio, name)
            d.button(studio, "Clear my work").scroll_into_view_if_needed()
            for pane in d.shown(studio, ".pane").all():
                expect(pane).to_be_in_viewport(ratio=0.99)
            large = d.shown(studio, "[data-small=false] .sheet")
            assert large.bounding_box()["height"] > 550


def test_the_divider_shows_the_photo_beside_the_result(studio):
    expect(d.pane(studio, "Draft")).to_be_visible()
    sheet = d.sheet(studio, "Draft")
    box = sheet.bounding_box()
    left, right = ({"x": box["x"] + x * box["width"], "y": box["y"], "width": 80, "height": 80} for x in (0.1, 0.7))
    before = [studio.screenshot(clip=clip) for clip in (left, right)]
    d.drag(sheet, (0.02, 0.5), (0.5, 0.5))
    assert [studio.screenshot(clip=clip) == was for clip, was in zip((left, right), before, strict=True)] == [
        False,
        True,
    ]


def test_a_phone_scrolls_zooms_and_keeps_stop_in_reach(phone, files):
    d.drop(phone, "Photo", files / "portrait.png")
    d.drop(phone, "Artwork", files / "artwork.png")
    d.start_long_painting(phone)
    d.button(phone, "Clear my work").scroll_into_view_if_needed()
    for part in (d.button(phone, "Stop"), d.status(phone), d.shown(phone, ".pane")):
        expect(part).to_be_in_viewport(ratio=0.99)
    d.button(phone, "Stop").tap()
    expect(d.status(phone)).to_contain_text("Stopped")

    d.open_handles(phone)
    sheet, desk = d.sheet(phone, "Photo"), d.shown(phone, ".desk")
    assert desk.evaluate("desk => desk.scrollWidth") == 390
    d.touch(phone, (d.point_on(sheet, 0.04, 0.5), d.point_on(sheet, 0.04, 0.02)))
    assert desk.evaluate("desk => desk.scrollTop") > 30
    expect(d.button(phone, "Start again")).to_be_disabled()
    width, (x, y) = sheet.bounding_box()["width"], d.point_on(sheet, 0.5, 0.03)
    d.touch(phone, ((x - 30, y), (x - 75, y)), ((x + 30, y), (x + 75, y)))
    assert sheet.bounding_box()["width"] > 2 * width
    expect(d.dots(phone)).to_have_count(16)
    d.pane(phone, "Photo").locator(".frame").tap(position={"x": 20, "y": 60})
    expect(d.dots(phone)).to_have_count(17)
