"""Nothing is lost."""

import shutil

from playwright.sync_api import expect

import driving as d
from helpers import difference


def do_some_work(page):
    d.enter(page, "Brushwork (alpha)", 2)
    d.open_handles(page)
    d.drag(d.dots(page).first, (0.5, 0.5), (1.2, 1.2))
    places = d.places_of(page)
    d.open_tab(page, "Regions")
    d.drag(d.sheet(page, "Photo"), (0.1, 0.9), (0.9, 0.9))
    return places


def assert_work_is_there(page, places):
    d.open_handles(page)
    assert d.places_of(page) == places
    d.open_tab(page, "Regions")
    assert d.painted_at(page, "Photo", 0.5, 0.9)[3] == 255
    d.open_tab(page, "Painting")
    expect(d.field(page, "Brushwork (alpha)")).to_have_value("2")


def test_stop_keeps_the_finished_picture_and_a_click_brings_it_back_with_its_settings(studio):
    d.paint(studio)
    first = d.downloaded_image(studio)
    d.start_long_painting(studio)
    d.press(studio, "Stop")
    expect(d.status(studio)).to_contain_text("Stopped")
    expect(d.results(studio)).to_have_text(["stopped 1024", "draft 96"])
    assert "result" not in d.recipe_of(stopped := d.downloaded_image(studio)) and max(stopped.size) == 1024
    d.results(studio).last.click()
    expect(d.field(studio, "Size")).to_have_value("96")
    assert difference(d.downloaded_image(studio), first) == 0
    d.press(studio, "Undo")
    expect(d.field(studio, "Size")).to_have_value("1024")


def test_work_survives_a_reload_until_it_is_cleared(studio):
    places = do_some_work(studio)
    d.paint(studio)
    first = d.downloaded_image(studio)
    studio.reload()
    assert_work_is_there(studio, places)
    assert difference(d.downloaded_image(studio), first) == 0
    d.paint(studio)
    assert difference(d.downloaded_image(studio), first) == 0
    d.open_tab(studio, "Regions")
    d.press(studio, "Clear")
    studio.reload()
    d.press(studio, "Undo")
    assert_work_is_there(studio, places)
    d.press(studio, "Redo")
    d.open_tab(studio, "Regions")
    assert d.painted_at(studio, "Photo", 0.5, 0.9)[3] == 0
    d.press(studio, "Clear my work")
    expect(studio.get_by_text("Drop in a photo and a painting")).to_be_visible()
    expect(d.results(studio)).to_have_count(0)
    expect(d.button(studio, "Undo")).to_be_disabled()
    expect(d.field(studio, "Brushwork (alpha)")).to_have_value("1")


def test_work_goes_on_after_the_server_restarts_in_mid_painting(studio, server):
    places = do_some_work(studio)
    d.paint(studio)
    first = d.downloaded_image(studio)
    d.open_tab(studio, "Painting")
    d.start_long_painting(studio)
    server.kill()
    try:
        expect(d.button(studio, "Stop")).to_be_disabled()
        d.enter(studio, "Size", 64)
        expect(d.status(studio)).to_contain_text("no connection")
    finally:
        server.start()
    assert max(d.picture_in(studio, "Draft").size) == 64
    d.small_draft(studio)
    assert_work_is_there(studio, places)
    d.paint(studio)
    assert difference(d.downloaded_image(studio), first) == 0


def test_work_goes_on_after_a_dropped_connection_and_after_uploads_expire(studio, server):
    expect(d.pane(studio, "Draft")).to_be_visible()
    studio.context.set_offline(True)
    d.enter(studio, "Size", 64)
    expect(d.status(studio)).to_contain_text("no connection")
    studio.context.set_offline(False)
    assert max(d.picture_in(studio, "Draft").size) == 64
    for upload in list(server.cache.rglob("portrait.png")):
        upload.unlink()
    d.paint(studio)


def test_marks_stay_with_their_picture(studio, files, tmp_path):
    places = do_some_work(studio)
    d.open_tab(studio, "Handles")
    d.field(studio, "Mirror if needed").uncheck()
    d.choose(studio, "Regressor")
    d.drop(studio, "Photo", shutil.copy(files / "portrait.png", tmp_path / "the same again.png"))
    assert_work_is_there(studio, places)
    d.open_tab(studio, "Regions")
    d.choose(studio, "As photographed")
    d.drop(studio, "Photo", files / "cat.png")
    expect(studio.get_by_role("radio", name="Like the artwork")).to_be_checked()
    assert d.painted_at(studio, "Photo", 0.5, 0.9)[3] == 0
    d.drop(studio, "Photo", files / "portrait.png")
    assert_work_is_there(studio, places)


def test_a_second_tab_does_not_write_over_a_mask(studio, address):
    second = studio.context.new_page()
    second.goto(address)
    expect(d.shown(second, "[data-slot=Photo] img")).to_have_attribute("alt", "portrait.png")
    d.open_tab(studio, "Regions")
    d.drag(d.sheet(studio, "Photo"), (0.1, 0.9), (0.9, 0.9))
    d.enter(second, "Likeness (beta)", 2)
    second.reload()
    d.open_tab(second, "Regions")
    assert d.painted_at(second, "Photo", 0.5, 0.9)[3] == 255
