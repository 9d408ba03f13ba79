import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from scipy import ndimage

from geostyle import InputError, ModelError, Regions, RenderError, save_result, segment, stylize, stylize_steps
from geostyle.optimising.lbfgs import Lbfgs
from geostyle.storage.images import fit_size

from helpers import QUICK, difference, halves, mean_colour, planned, speckled

RED, BLUE, GREY = (200, 40, 40), (40, 60, 200), (128, 128, 128)
LEFT, RIGHT = (0.05, 0.1, 0.4, 0.9), (0.6, 0.1, 0.95, 0.9)
SIDES = Regions(np.array([[1, 2], [1, 2]]), ("background", "sky", "wheat"))
PLAIN = QUICK | {"warp": "none", "match_parts": False}


@pytest.fixture(params=["patches", "gram"])
def plain(request):
    return PLAIN | {"texture": request.param}


def structure_kept(image, photo):
    grey = [np.asarray(each.convert("L").resize(image.size), float) for each in (image, photo)]
    return np.corrcoef([(ndimage.gaussian_filter(g, 1) - ndimage.gaussian_filter(g, 4)).ravel() for g in grey])[0, 1]


def stripes(period=12, size=192):
    wave = 128 + 90 * np.sign(np.sin(np.arange(size) * 2 * np.pi / period))
    return Image.fromarray(np.tile(wave, (size, 1)).astype(np.uint8))


def period_of(image):
    grey = np.asarray(image.convert("L"), float)
    power, frequencies = np.abs(np.fft.fft2(grey - grey.mean())) ** 2, np.fft.fftfreq(len(grey))
    radius = np.hypot(frequencies, frequencies[:, None])
    return 1 / np.average(radius, weights=power**2)


def test_the_result_keeps_the_photos_frame_unless_asked(portrait, artwork, cat):
    for options in ({}, {"geometry": cat}, {"warp": "none", "keep_framing": False}):
        assert stylize(portrait, artwork, **QUICK, **options).size == fit_size(portrait.size, 64)
    assert stylize(portrait, artwork, borrow_surround=True, **QUICK).size == fit_size(artwork.size, 64)
    assert stylize(portrait, artwork, geometry=cat, keep_framing=False, **QUICK).size == fit_size(cat.size, 64)


def test_patches_are_the_default_painter(cat, artwork):
    default, patches, gram = (
        stylize(cat, artwork, **PLAIN, **t) for t in ({}, {"texture": "patches"}, {"texture": "gram"})
    )
    assert difference(default, patches) == 0 and difference(default, gram) > 5


def test_a_blank_photo_gets_the_artworks_marks(plain):
    result = stylize(
        Image.new("L", (96, 96), 128), stripes(), **plain | {"size": 96, "levels": 2, "quality": "standard"}
    )
    assert np.asarray(result).std() > 35 and period_of(result) == pytest.approx(6.5, rel=0.25)


def test_a_blank_artwork_paints(portrait, plain):
    assert np.asarray(stylize(portrait, Image.new("L", (96, 96), 255), **plain)).mean() > 150


def test_stroke_size_scales_the_marks(plain):
    options = plain | {"size": 128, "levels": 3, "quality": "draft" if plain["texture"] == "gram" else "standard"}
    fine, broad = (
        period_of(stylize(Image.new("L", (128, 128), 128), stripes(), stroke_scale=s, **options)) for s in (1, 2)
    )
    assert broad / fine == pytest.approx(2, rel=0.15)


def test_beta_holds_the_photos_shapes(cat, artwork, plain):
    options = plain | {
        "size": 128,
        "levels": 2,
        "alpha": 1 if plain["texture"] == "patches" else 0.2,
        "quality": "standard",
    }
    loose, usual, faithful = (structure_kept(stylize(cat, artwork, beta=b, **options), cat) for b in (0, 1, 10))
    assert loose + 0.02 < usual < faithful - 0.02


def test_levels_bring_larger_patterns(plain):
    options, blank = plain | {"size": 128, "beta": 0}, Image.new("L", (128, 128), 128)
    few, many = (stylize(blank, stripes(60, 256), **options | {"levels": levels}).reduce(8) for levels in (1, 4))
    assert np.asarray(many).std() > np.asarray(few).std() + 4


def test_quality_adds_work(cat, artwork, plain):
    runs = [
        list(stylize_steps(cat, artwork, **plain | {"quality": q, "size": 32})) for q in ("draft", "standard", "best")
    ]
    assert 1.5 * len(runs[0]) < len(runs[1]) < len(runs[2]) / 1.5
    assert all(difference(runs[n][-1].image, runs[n + 1][-1].image) > 1 for n in (0, 1))


def test_refining_paints_on_from_the_result(cat, artwork, plain):
    options = plain | {"size": 128, "levels": 2, "stroke_scale": 2}
    start = ImageOps.mirror(stylize(ImageOps.mirror(cat), artwork, seed=9, **options))
    refined, fresh = stylize(cat, artwork, start=start, **options), stylize(cat, artwork, **options)
    assert 1 < difference(refined, start) < 0.9 * difference(fresh, start)


def test_matched_parts_give_the_face_the_artworks_skin(portrait, plain):
    """The artwork is the portrait in false colours, with a dark blue face, so that tone alone misleads."""
    skin = Image.fromarray(np.isin(segment(portrait).labels, (1, 2, 4, 5, 6, 7)))
    grey = portrait.convert("L")
    artwork = Image.composite(
        ImageOps.colorize(grey, "black", (70, 110, 230)), ImageOps.colorize(grey, (90, 60, 0), "yellow"), skin
    )
    options, face = plain | {"size": 128, "levels": 2}, (0.38, 0.3, 0.56, 0.5)
    matched, unmatched = (
        mean_colour(stylize(portrait, artwork, **options | {"match_parts": on}), face) for on in (True, False)
    )
    assert matched[2] - matched[0] > unmatched[2] - unmatched[0] + 15


def test_gram_parts_are_matched_only_between_related_pictures(portrait, artwork):
    assert len(planned(portrait, artwork, texture="gram", **QUICK).jobs[0].swatches) > 2
    assert planned(portrait, speckled(RED), texture="gram", **QUICK).jobs[0].regions is None


def test_the_loss_network_is_the_one_named(cat, tmp_path, monkeypatch):
    monkeypatch.setenv("GEOSTYLE_MODELS", str(tmp_path))
    with pytest.raises(ModelError, match="vgg19"):
        stylize(cat, cat, texture="gram", backbone="vgg19", **PLAIN)


def test_the_seed_decides_the_picture(cat, artwork, plain):
    first, again, other = (stylize(cat, artwork, seed=seed, **plain) for seed in (1, 1, 2))
    assert difference(first, again) == 0 < difference(first, other)


def test_alpha_trades_the_photo_for_the_style(cat, artwork, plain):
    photo = cat.resize(fit_size(cat.size, 64))
    none, mild, usual, bold = (difference(stylize(cat, artwork, alpha=a, **plain), photo) for a in (0, 0.05, 1, 5))
    assert none < 6 and none + 2 < mild < usual - 3
    assert usual + 0.5 < bold or plain["texture"] == "gram"  # Its draft has no steps to spare for more.


def test_keep_colours(artwork, plain):
    red, green, blue = mean_colour(stylize(speckled(RED), artwork, keep_colours=True, **plain), (0, 0, 1, 1))
    assert red > 2.5 * max(green, blue)


@pytest.mark.parametrize(
    "odd", [Image.new("L", (32, 32), 90), Image.new("RGB", (3000, 40), "white"), Image.new("RGB", (40, 900))]
)
@pytest.mark.parametrize(("method", "texture"), [("match", "patches"), ("regressor", "patches"), ("match", "gram")])
def test_grey_flat_and_very_wide_pictures_work(odd, cat, method, texture):
    assert np.array(stylize(odd, cat, method=method, texture=texture, **QUICK)).mean() > 40
    assert max(stylize(cat, odd, method=method, texture=texture, **QUICK | {"levels": 5}).size) == 64


def test_progress_rises_and_a_recipe_is_saved(cat, artwork, tmp_path, plain):
    records = list(stylize_steps(cat, artwork, alpha=0.4, **plain))
    fractions = [record.fraction for record in records]
    assert fractions == sorted(set(fractions)) and fractions[-1] == 1
    assert records[0].seconds_left > 0 and records[0].image.size == records[-1].image.size
    save_result(records[-1].image, tmp_path / "out.png")
    assert difference(stylize(cat, artwork, recipe=tmp_path / "out.png"), records[-1].image) == 0


def test_enlarging_keeps_the_picture(cat, artwork, plain):
    small = stylize(cat, artwork, **plain | {"size": 96, "levels": 2})
    large = stylize(cat, artwork, start=small, **plain | {"size": 192, "levels": 2})
    fresh = stylize(cat, artwork, **plain | {"size": 192, "levels": 2, "seed": 5, "stroke_scale": 1.1})
    assert difference(large.reduce(2), small) < 0.6 * difference(fresh.reduce(2), small)


def test_nan_and_lack_of_memory_give_messages(cat, artwork, monkeypatch, plain):
    plain |= {"quality": "standard"}
    monkeypatch.setattr(Lbfgs, "step", lambda self, pixels, gradient: pixels * float("nan"))
    with pytest.raises(RenderError, match="NaN"):
        stylize(cat, artwork, **plain)
    monkeypatch.setattr(Lbfgs, "step", lambda *_: torch.empty(2**55))
    with pytest.raises(RenderError, match="smaller size"):
        stylize(cat, artwork, **plain)


@pytest.mark.parametrize(
    "bad", [{"levels": 6}, {"alpha": float("nan")}, {"size": 100.5}, {"warp": "bend"}, {"alhpa": 1}, {"mirror": "no"}]
)
def test_bad_settings_are_named(cat, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        stylize(cat, cat, **bad)


def test_regions_match_by_name_not_by_place(plain):
    swapped = Regions(SIDES.labels, ("background", "wheat", "sky"))
    result = stylize(speckled(GREY), halves(RED, BLUE), regions=SIDES, style_regions=swapped, **plain)
    np.testing.assert_allclose([mean_colour(result, LEFT), mean_colour(result, RIGHT)], [BLUE, RED], atol=30)


def test_a_region_takes_its_own_style_or_stays_as_photographed(plain):
    result = stylize(
        speckled(GREY), speckled(BLUE), regions=SIDES, region_styles={"sky": speckled(RED), "wheat": None}, **plain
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
    assert not painting.jobs[0].underpainting.palette.forbidden.round().any()


def test_a_mask_of_the_wrong_shape_is_refused(cat):
    with pytest.raises(InputError, match="not the shape of the photo"):
        stylize(cat, cat, regions=SIDES, **PLAIN)
