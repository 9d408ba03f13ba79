"""What is shown is what is made."""

import json

import numpy as np
from playwright.sync_api import expect

import geostyle

import driving as d
from helpers import difference


def test_a_draft_appears_by_itself_and_follows_the_sliders(studio, portrait, artwork):
    for alpha in (1, 0.2):
        d.enter(studio, "Brushwork (alpha)", alpha)
        wanted = geostyle.stylize(portrait, artwork, size=96, quality="draft", alpha=alpha)
        assert difference(d.picture_in(studio, "Draft"), wanted) < 5  # It is sent as a JPEG.
    expect(d.button(studio, "Download PNG")).to_be_disabled()


def test_the_latest_request_wins(studio):
    d.start_long_painting(studio)
    d.small_draft(studio, 64)
    d.press(studio, "Paint")
    d.press(studio, "Cheetah by night")
    d.press(studio, "Cat after Jawlensky")
    expect(d.shown(studio, "[data-slot=Photo] img")).to_have_attribute("alt", "chelsea.png")
    expect(d.status(studio)).to_contain_text("Done: 64 x 43 px")
    assert d.downloaded_image(studio).size == (64, 43)
    assert not any("1024" in label for label in d.results(studio).all_inner_texts())


def test_paint_straight_after_a_drag_uses_where_it_ended(studio):
    d.open_handles(studio)
    d.choose(studio, "The artwork's")
    d.drag(d.dots(studio).first, (0.5, 0.5), (3, 0.5), (1.5, 1.5))
    d.paint(studio)
    painted = d.recipe_of(d.downloaded_image(studio))["warp"]
    d.open_handles(studio)
    assert painted["nodes"] == json.loads(d.download(studio, "Save the warp").read_text())["nodes"]


def test_compare_follows_the_controls(studio):
    d.open_tab(studio, "Compare")
    plain, before = d.picture_in(studio, "Original"), d.picture_in(studio, "TPS, painted")
    assert difference(d.picture_in(studio, "TPS"), plain) > 2
    d.enter(studio, "Brushwork (alpha)", 0)
    after = d.picture_in(studio, "TPS, painted")
    assert difference(after, d.picture_in(studio, "TPS")) < 1 < difference(after, before)


def test_refine_uses_the_controls(studio, portrait, artwork):
    d.paint(studio)
    photo, first = geostyle.reshape(portrait, artwork, size=96).image, d.downloaded_image(studio)
    d.enter(studio, "Brushwork (alpha)", 0.1)
    d.paint(studio, "Refine")
    refined = d.downloaded_image(studio)
    assert [each["alpha"] for each in d.recipe_of(refined)["earlier"]] == [1]
    assert difference(refined, photo) < 0.4 * difference(first, photo)


def test_levels_that_do_not_fit_are_named(studio):
    d.enter(studio, "Size", 64)
    d.unfold(studio, "More settings")
    d.choose(studio, "Gram")
    expect(d.status(studio)).to_contain_text("room for 2 pattern scales")


def test_the_overlay_shows_in_the_photos_frame_and_original_has_no_warp_to_save(studio):
    d.open_tab(studio, "Shape")
    plain = d.picture_in(studio, "Reshaped")
    d.field(studio, "Overlay the shape picture").check()
    assert difference(d.picture_in(studio, "Reshaped"), plain) > 10
    d.press(studio, "Original")
    d.open_tab(studio, "Handles")
    d.press(studio, "Save the warp")
    expect(d.problem(studio)).to_contain_text("no warp to save")


def test_a_style_for_an_unpainted_region_is_said_to_do_nothing(studio):
    d.open_tab(studio, "Regions")
    d.choose(studio, "As photographed")
    warning = studio.get_by_text("This region is not painted on the photo").filter(visible=True)
    expect(warning).to_have_count(1)
    d.drag(d.sheet(studio, "Photo"), (0.1, 0.9), (0.9, 0.9))
    expect(warning).to_have_count(0)


def test_number_boxes_take_half_typed_and_empty_values(studio):
    d.unfold(studio, "More settings")
    (stroke := d.field(studio, "Stroke size")).fill("")
    stroke.press("0")
    studio.wait_for_timeout(600)  # Long enough for a draft to be refused
    expect(studio.locator("[data-problem=true]")).to_have_count(0)
    stroke.press_sequentially(".8")
    d.enter(studio, "Likeness (beta)", 99)
    for seed in (7, ""):
        d.enter(studio, "Seed", seed)
    expect(d.field(studio, "Seed")).to_have_value("0")
    d.paint(studio)
    settings = d.recipe_of(d.downloaded_image(studio))["settings"]
    assert (settings["stroke_scale"], settings["beta"], settings["seed"]) == (0.8, 10, 0)


def test_an_add_click_never_shrinks_a_selection_and_a_failed_grow_clears_its_hint(studio):
    d.open_tab(studio, "Regions")
    d.press(studio, "Grow scribbles")
    expect(d.problem(studio)).to_contain_text("Scribble inside each region first")
    expect(studio.get_by_text("Growing…")).to_have_count(0)
    d.choose(studio, "Click to select")
    before = np.zeros((300, 240), bool)
    for point in ((0.5, 0.85), (0.48, 0.4), (0.05, 0.1), (0.48, 0.49)):
        with studio.expect_response(lambda reply: '"clicks":[[' in (reply.request.post_data or "")):
            d.click_on(d.sheet(studio, "Photo"), *point)
        expect(studio.get_by_text("Selecting…")).to_have_count(0)
        selected = geostyle.load_regions(d.download(studio, "Save the mask")).labels > 0
        assert selected[before].all()
        before = selected


def test_a_new_pair_changes_nothing_until_it_is_moved(studio):
    d.open_handles(studio)
    d.field(studio, "Keep my pose").uncheck()
    before = d.picture_in(studio, "Reshaped")
    d.click_on(d.sheet(studio, "Photo"), 0.15, 0.2)
    expect(d.dots(studio)).to_have_count(17)
    assert difference(d.picture_in(studio, "Reshaped"), before) == 0
    d.drag(d.dots(studio).last, (0.5, 0.5), (2.5, 0.5))
    assert difference(d.picture_in(studio, "Reshaped"), before) > 0.5
