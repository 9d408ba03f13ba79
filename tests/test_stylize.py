import pickle

import numpy as np
import pytest
import torch
from PIL import Image

from geostyle import InputError, Regions, RenderError, save_result, stylize, stylize_steps
from geostyle.optimising.lbfgs import Lbfgs
from geostyle.storage.images import fit_size

from helpers import QUICK, difference, halves, mean_colour, planned, speckled

RED, BLUE, GREY = (200, 40, 40), (40, 60, 200), (128, 128, 128)
LEFT, RIGHT = (0.05, 0.1, 0.4, 0.9), (0.6, 0.1, 0.95, 0.9)
SIDES = Regions(np.array([[1, 2], [1, 2]]), ("background", "sky", "wheat"))
PLAIN = QUICK | {"warp": "none", "match_parts": False}


def test_the_result_takes_the_geometry_pictures_frame(portrait, artwork, cat):
    assert stylize(portrait, artwork, **QUICK).size == fit_size(artwork.size, 64)
    assert stylize(portrait, artwork, geometry=cat, **QUICK).size == fit_size(cat.size, 64)
    for options in ({"warp": "none"}, {"keep_framing": True}):
        assert stylize(portrait, artwork, **QUICK, **options).size == fit_size(portrait.size, 64)


def test_parts_are_matched_only_between_related_pictures(portrait, artwork):
    assert len(planned(portrait, artwork, **QUICK).jobs[0].swatches) > 2
    assert planned(portrait, speckled(RED), **QUICK).jobs[0].regions is None


def test_the_seed_decides_the_picture(cat, artwork):
    first, again, other = (stylize(cat, artwork, seed=seed, **PLAIN) for seed in (1, 1, 2))
    assert difference(first, again) == 0 < difference(first, other)


def test_alpha_trades_the_photo_for_the_style(cat, artwork):
    photo = cat.resize(fit_size(cat.size, 64))
    mild, bold = (difference(stylize(cat, artwork, alpha=alpha, **PLAIN), photo) for alpha in (0, 2))
    assert mild < 6 < 20 < bold


def test_keep_colours(artwork):
    red, green, blue = mean_colour(stylize(speckled(RED), artwork, keep_colours=True, **PLAIN), (0, 0, 1, 1))
    assert red > 2.5 * max(green, blue)


@pytest.mark.parametrize(
    "odd", [Image.new("L", (32, 32), 90), Image.new("RGB", (3000, 40), "white"), Image.new("RGB", (40, 900))]
)
@pytest.mark.parametrize("method", ["match", "regressor"])
def test_grey_flat_and_very_wide_pictures_work(odd, cat, method):
    assert np.array(stylize(odd, cat, method=method, **QUICK)).mean() > 40
    assert max(stylize(cat, odd, method=method, **QUICK | {"levels": 5}).size) == 64


def test_progress_rises_and_a_recipe_is_saved(cat, artwork, tmp_path):
    records = list(stylize_steps(cat, artwork, alpha=0.4, **PLAIN))
    fractions = [record.fraction for record in records]
    assert fractions == sorted(set(fractions)) and fractions[-1] == 1
    assert records[0].seconds_left > 0 and records[0].image.size == records[-1].image.size
    save_result(records[-1].image, tmp_path / "out.png")
    assert difference(stylize(cat, artwork, recipe=tmp_path / "out.png"), records[-1].image) == 0


def test_enlarging_keeps_the_picture(cat, artwork):
    small = stylize(cat, artwork, **PLAIN | {"size": 96, "levels": 2})
    large = stylize(cat, artwork, start=small, **PLAIN | {"size": 192, "levels": 2})
    fresh = stylize(cat, artwork, **PLAIN | {"size": 192, "levels": 2, "seed": 5, "stroke_scale": 1.1})
    assert difference(large.reduce(2), small) < 0.6 * difference(fresh.reduce(2), small)


def test_nan_and_lack_of_memory_give_messages(cat, artwork, monkeypatch):
    monkeypatch.setattr(Lbfgs, "step", lambda self, pixels, gradient: pixels * float("nan"))
    with pytest.raises(RenderError, match="NaN"):
        stylize(cat, artwork, **PLAIN)
    monkeypatch.setattr(Lbfgs, "step", lambda *_: torch.empty(2**55))
    with pytest.raises(RenderError, match="smaller size"):
        stylize(cat, artwork, **PLAIN)


@pytest.mark.parametrize(
    "bad", [{"levels": 6}, {"alpha": float("nan")}, {"size": 100.5}, {"warp": "bend"}, {"alhpa": 1}, {"mirror": "no"}]
)
def test_bad_settings_are_named(cat, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        stylize(cat, cat, **bad)


def test_regions_match_by_name_not_by_place():
    swapped = Regions(SIDES.labels, ("background", "wheat", "sky"))
    result = stylize(speckled(GREY), halves(RED, BLUE), regions=SIDES, style_regions=swapped, **PLAIN)
    np.testing.assert_allclose([mean_colour(result, LEFT), mean_colour(result, RIGHT)], [BLUE, RED], atol=30)


def test_a_region_takes_its_own_style_or_stays_as_photographed():
    result = stylize(
        speckled(GREY), speckled(BLUE), regions=SIDES, region_styles={"sky": speckled(RED), "wheat": None}, **PLAIN
    )
    np.testing.assert_allclose(mean_colour(result, LEFT), RED, atol=30)
    np.testing.assert_allclose(mean_colour(result, RIGHT), GREY, atol=2)


def test_tiny_and_missing_regions_fall_back_and_say_so():
    labels = np.ones((96, 96), int)
    labels[:2, :2] = 2
    artwork = Regions(np.array([[1, 2], [1, 2]]), ("background", "wheat", "sea"))
    painting = planned(
        speckled(GREY), speckled(RED), regions=Regions(labels, SIDES.names), style_regions=artwork, **PLAIN
    )
    causes = ['"sky" is not painted on the artwork', '"wheat" is too small', '"sea" is not painted on the photo']
    assert [note[: len(cause)] for note, cause in zip(painting.notes, causes, strict=True)] == causes
    assert pickle.loads(pickle.dumps(painting)).jobs[0].regions.labels.unique().tolist() == [0]


def test_a_mask_of_the_wrong_shape_is_refused(cat):
    with pytest.raises(InputError, match="not the shape of the photo"):
        stylize(cat, cat, regions=SIDES, **PLAIN)
