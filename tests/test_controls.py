"""Artists' controls: blends, kept colours, amounts by region, the crop, and transparency."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter

from geostyle import (
    Amounts,
    InputError,
    NoFaceError,
    Regions,
    Warp,
    engrave,
    reshape,
    save_result,
    stylize,
    stylize_steps,
)
from geostyle.imaging.transparency import all_paint, cut_out
from geostyle.pipeline.cropping import crop_box
from geostyle.pipeline.source import Source
from geostyle.storage.images import load_image

from helpers import QUICK, difference, halves, mean_colour, speckled

RED, BLUE, GREEN, GREY = (200, 40, 40), (40, 60, 200), (60, 160, 70), (130, 130, 130)
PLAIN = QUICK | {"warp": "none", "match_parts": False, "size": 96}
ALL, LEFT, RIGHT = (0, 0, 1, 1), (0.05, 0.05, 0.4, 0.95), (0.6, 0.05, 0.95, 0.95)
SIDES = Regions(np.array([[1, 2]] * 2), ("background", "Left", "right"))
PAINTERS = pytest.mark.parametrize("texture", ["patches", "gram"])


def grain(image, box=ALL):
    grey = image.convert("L").crop(np.multiply(box, image.size * 2).round().tolist())
    return np.std(np.asarray(grey, float) - grey.filter(ImageFilter.GaussianBlur(2)))


def left_half_only(image):
    alpha = Image.new("L", image.size)
    alpha.paste(255, (0, 0, image.width // 2, image.height))
    return Image.merge("RGBA", (*image.split(), alpha))


@PAINTERS
def test_a_blend_follows_its_weights_and_keeps_the_strokes_whole(texture):
    photo, styles, options = Image.new("RGB", (96, 96), GREY), [speckled(RED), speckled(BLUE).rotate(90)], PLAIN
    blends = [stylize(photo, styles, blend=[w, 4 - w], texture=texture, **options) for w in (0, 1, 2, 3, 4)]
    redness = [np.subtract(*mean_colour(each, ALL)[::2]) for each in blends]
    assert (np.diff(redness) > 15).all()
    assert difference(blends[0], stylize(photo, styles[1], texture=texture, **options)) == 0
    assert grain(blends[2]) > 0.9 * min(grain(blends[0]), grain(blends[4]))  # A cross-fade would leave about 0.7.


def test_the_heaviest_artwork_gives_the_shape(portrait, artwork, cat):
    one, other = (
        stylize(portrait, styles, blend=blend, keep_framing=False, **QUICK)
        for styles, blend in (([cat, artwork], [1, 3]), ([artwork, cat], [3, 1]))
    )
    assert one.height > one.width and difference(one, other) < 0.01


@pytest.mark.parametrize(("count", "blend"), [(5, None), (0, None), (2, [1]), (2, [0, 0]), (2, [1, -1]), (1, [1, 2])])
def test_a_bad_blend_is_refused(cat, count, blend):
    with pytest.raises(InputError, match="blend"):
        stylize(cat, [cat] * count, blend=blend)


@PAINTERS
def test_colours_are_kept_by_degrees(texture):
    kept = [
        stylize(speckled(GREEN), speckled(RED), keep_colours=k, texture=texture, **PLAIN) for k in (0, 0.5, 1, True)
    ]
    none, half, whole = (np.subtract(*mean_colour(each, ALL)[:2]) for each in kept[:3])
    assert 0.25 < (half - none) / (whole - none) < 0.75 and abs(whole + 100) < 5
    assert difference(*kept[2:]) == 0


@PAINTERS
def test_a_region_takes_its_own_amounts_of_brushwork_and_colour(texture):
    amounts = {"left": Amounts(brushwork=0), "RIGHT": {"colour": 0}}
    photo, options = Image.new("RGB", (96, 96), GREEN), PLAIN | {"texture": texture}
    full = stylize(photo, speckled(RED), **options)
    result = stylize(photo, speckled(RED), regions=SIDES, region_amounts=amounts, **options)
    assert grain(result, LEFT) < 0.5 * grain(full, LEFT) and grain(result, RIGHT) > 0.75 * grain(full, RIGHT)
    np.testing.assert_allclose(
        [mean_colour(result, LEFT), mean_colour(result, RIGHT)], [mean_colour(full, LEFT), GREEN], atol=5
    )


def test_enlarging_keeps_amounts_and_kept_colours_as_they_were():
    options = PLAIN | {"regions": SIDES, "region_amounts": {"left": {"colour": 0.5}}, "keep_colours": 0.4}
    small = stylize(speckled(GREEN), speckled(RED), **options)
    large = stylize(speckled(GREEN), speckled(RED), start=small, **options | {"size": 192})
    assert difference(large.reduce(16), small.reduce(8)) < 2


def test_a_face_is_gentler_without_a_mask(portrait, artwork):
    photo, full = portrait.resize((77, 96)), stylize(portrait, artwork, **PLAIN)
    gentle = stylize(portrait, artwork, region_amounts={"face": {"brushwork": 0, "colour": 0}}, **PLAIN)
    face, corner = (30, 32, 44, 50), (0, 0, 12, 12)
    assert (
        difference(gentle.crop(face), photo.crop(face)) < 4 and difference(gentle.crop(corner), full.crop(corner)) == 0
    )
    with pytest.raises(NoFaceError):
        stylize(speckled(GREY), artwork, region_amounts={"face": {"colour": 0}}, **PLAIN)
    with pytest.raises(InputError, match="no region called 'sky'"):
        stylize(portrait, artwork, region_amounts={"sky": {"colour": 0}}, **PLAIN)


def test_beyond_the_photos_edge_a_photographed_region_is_painted():
    corners = np.array([[0, 0], [95, 0], [0, 95], [95, 95]])
    halved = Warp.from_points(corners, corners / 2, (96, 96), (96, 96))
    options = QUICK | {"regions": SIDES, "region_styles": {"left": None, "right": None}, "warp": halved}
    result = stylize(speckled(GREY), speckled(RED), **options)
    np.testing.assert_allclose(mean_colour(result, (0.1, 0.1, 0.4, 0.4)), GREY, atol=3)
    assert np.subtract(*mean_colour(result, (0.1, 0.6, 0.9, 0.9))[:2]) > 50


@given(st.integers(64, 300), st.integers(64, 300), st.sampled_from([0, 0.1, 0.25]), st.sampled_from([0.75, 0.93, 1]))
def test_a_box_crop_lies_in_the_photo_and_has_its_shares(width, height, low, high):
    photo = Source(None, None, (width, height), "")
    box = crop_box(photo, f"{low},{low},{high},{high}") or (0, 0, width, height)
    np.testing.assert_allclose(box, np.multiply([low, low, high, high], (width, height) * 2), atol=1)
    assert min(box) >= 0 and box[2] <= width and box[3] <= height


def test_a_ratio_keeps_the_face_and_a_saved_warp_keeps_the_crop(astronaut, artwork):
    wide = Image.new("RGB", (1400, 512), "grey")
    wide.paste(astronaut, (860, 0))
    assert 0.4 < (860 + 225 - crop_box(Source.open(wide), "4:5")[0]) / 410 < 0.6
    reshaped = reshape(wide, artwork, crop="4:5", size=200)
    assert reshaped.image.size == (160, 200) and reshaped.confidence > 0.5
    assert difference(reshaped.warp.apply(wide, 200), reshaped.image) < 2
    assert engrave(wide, crop="1:1", size=100).image.size == (100, 100)


def test_masks_are_cropped_with_the_photo():
    options = PLAIN | {"regions": SIDES, "region_styles": {"left": None}, "crop": (0.25, 0, 0.75, 0.5)}
    result = stylize(halves(GREEN, GREY), speckled(RED), **options)
    np.testing.assert_allclose(mean_colour(result, LEFT), GREEN, atol=3)
    assert np.subtract(*mean_colour(result, RIGHT)[:2]) > 50


@pytest.mark.parametrize("crop", ["4", "0:1", "a:b", "1:nan", (0.5, 0, 0.4, 1), (0, 0, 200, 100), 1.5, "0,0,0.01,1"])
def test_a_bad_crop_is_refused(cat, crop):
    with pytest.raises(InputError, match="crop"):
        reshape(cat, crop=crop)


def test_a_photos_transparency_is_warped_with_it_and_outlasts_enlarging_and_saving(tmp_path):
    points = np.array([[0, 0], [95, 0], [0, 95], [95, 95], [48, 48]])
    photo, bent = left_half_only(speckled(GREEN)), Warp.from_points(points, [*points[:4], [68, 48]], (96, 96), (96, 96))
    result = stylize(photo, speckled(RED), **PLAIN | {"warp": bent})
    assert [result.getpixel(place)[3] for place in ((60, 48), (75, 48), (60, 0))] == [255, 0, 0]
    save_result(result, tmp_path / "a.png")
    large = stylize(photo, speckled(RED), start=tmp_path / "a.png", **PLAIN | {"warp": bent, "size": 192})
    assert large.getpixel((150, 96))[3] == 0 and '"earlier":[{' in large.info["geostyle"]
    save_result(result, tmp_path / "a.jpg")
    assert min(Image.open(tmp_path / "a.jpg").getpixel((90, 48))) > 250
    assert stylize(speckled(GREEN).convert("RGBA"), speckled(RED), **PLAIN).mode == "RGB"


def test_a_cut_out_is_engraved_alone():
    engraving = engrave(left_half_only(speckled(GREY)), size=96)
    assert engraving.image.getpixel((80, 48)) == (255, 255, 255, 0) and mean_colour(engraving.image, LEFT)[0] < 230


@given(st.tuples(*[st.integers(0, 255)] * 3), st.integers(64, 255))
def test_soft_edges_get_no_white_fringe(colour, alpha):
    pixel = Image.new("RGBA", (32, 32), (*colour, alpha))
    np.testing.assert_allclose(
        cut_out(load_image(pixel), pixel.getchannel("A")).getpixel((0, 0)), (*colour, alpha), atol=3
    )


@PAINTERS
def test_an_artworks_transparent_areas_give_no_paint(texture):
    photo, artwork = Image.linear_gradient("L").resize((96, 96)), left_half_only(halves(RED, BLUE))
    assert np.asarray(all_paint(load_image(artwork), artwork.getchannel("A")))[..., 2].max() < 110
    result = stylize(photo, artwork, texture=texture, **PLAIN)
    assert mean_colour(result, (0, 0.8, 1, 1))[2] < 110
    with pytest.raises(InputError, match="transparent all over"):
        stylize(photo, Image.new("RGBA", (64, 64)), **PLAIN)


def test_a_blend_is_done_only_at_its_end(cat):
    steps = list(stylize_steps(cat, [speckled(RED), speckled(BLUE)], **PLAIN))
    assert [step.fraction for step in steps if step.stage == "Done"] == [1]
