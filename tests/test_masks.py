"""A mask is read as its maker meant, or refused."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter
from skimage import data

from geostyle import InputError, Regions, load_regions
from geostyle.imaging.regions import COLOURS, PORTRAIT_NAMES
from geostyle.segmentation.mask_files import BISENET, CELEBA

names = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=20)


def named(regions):
    return np.array(regions.names)[regions.labels]


def resaved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return Image.open(file)


def disc(fill=255, mode="L", ground=0, size=(450, 550)):
    image = Image.new(mode, size, ground)
    ImageDraw.Draw(image).ellipse(np.multiply((0.2, 0.2, 0.8, 0.8), size * 2).tolist(), fill)
    return image


def with_alpha(image, alpha):
    return Image.merge("RGBA", (*image.convert("RGB").resize(alpha.size).split(), alpha))


def is_the_disc(regions, name="white"):
    agreement = ((regions.at((450, 550)) > 0).numpy() == (np.array(disc()) > 0)).mean()
    return regions.present[1:] == [name] and agreement > 0.96


@given(st.lists(names, min_size=1, max_size=32, unique=True), st.integers(1, 50))
def test_a_saved_mask_loads_exactly(tmp_path_factory, labels, side):
    regions = Regions(np.random.default_rng(0).integers(len(labels), size=(side, 40)), tuple(labels))
    regions.save(path := tmp_path_factory.mktemp("mask") / "mask.png")
    loaded = load_regions(path)
    assert loaded.names == regions.names and np.array_equal(loaded.labels, regions.labels)


def painting(colours, mode="RGB", ground="black"):
    image = Image.new(mode, (800, 600), ground)
    ImageDraw.Draw(image).ellipse((80, 80, 500, 500), colours[0])
    ImageDraw.Draw(image).polygon([(380, 30), (780, 200), (420, 590)], colours[-1])
    return image


@pytest.mark.parametrize(
    ("name", "mode"), [("soft.png", "RGB"), ("lossy.jpg", "RGB"), ("indexed.png", "P"), ("layer.png", "RGBA")]
)
def test_painted_masks_load_however_they_were_saved(tmp_path, name, mode):
    clean = painting(["red", "blue"], *(("RGBA", (0, 0, 0, 0)) if mode == "RGBA" else ()))
    clean.reduce(4).convert(mode, dither=Image.Dither.NONE).save(tmp_path / name, quality=70)
    found, expected = load_regions(tmp_path / name), load_regions(clean)
    assert sorted(found.names) == ["background", "blue", "red"]
    assert (named(found) == named(expected)[2::4, 2::4]).mean() > 0.99


@pytest.mark.parametrize(("mode", "ink"), [("1", 1), ("L", 255), ("L", 1)])
def test_black_and_white_masks(mode, ink):
    regions = load_regions(painting([ink], mode, 0))
    assert (named(regions)[0, 0], named(regions)[300, 300]) == ("background", "white")


@pytest.mark.parametrize("order", [CELEBA, BISENET])
def test_nineteen_label_masks_follow_table_1(portrait_regions, order):
    numbers = np.array([order.index(name) for name in PORTRAIT_NAMES], np.uint8)[portrait_regions.labels]
    assert np.array_equal(load_regions(Image.fromarray(numbers)).labels, portrait_regions.labels)


@pytest.mark.parametrize("order", [CELEBA, BISENET])
@pytest.mark.parametrize("palette", [np.zeros(57), np.arange(19).repeat(3) * 14, np.ravel(COLOURS[::-1])])
def test_indexed_face_labels_load_whatever_their_palette(portrait_regions, order, palette):
    numbers = np.array([order.index(name) for name in PORTRAIT_NAMES], np.uint8)[portrait_regions.labels]
    (mask := Image.fromarray(numbers)).putpalette(palette.astype(np.uint8).tobytes())
    assert np.array_equal(load_regions(resaved(mask, "PNG")).labels, portrait_regions.labels)


def test_our_mask_survives_an_editor(portrait_regions):
    assert (load_regions(portrait_regions.image.convert("RGB")).labels == portrait_regions.labels).mean() > 0.995


SOFT = {
    "as it is": lambda soft: soft,
    "JPEG": lambda soft: resaved(soft.convert("RGB"), "JPEG", quality=75),
    "faint": lambda soft: soft.point(lambda value: value * 0.6),
    "16 bits": lambda soft: Image.fromarray(np.array(soft, np.uint16) * 257),
    "8 bits in 16": lambda soft: Image.fromarray(np.array(soft, np.uint16)),
    "large": lambda soft: soft.resize((1800, 2200)),
    "white layer": lambda soft: with_alpha(Image.new("L", (1, 1), 255), soft),
    "black layer": lambda soft: with_alpha(Image.new("L", (1, 1)), soft),
    "cut-out": lambda soft: with_alpha(Image.fromarray(data.astronaut()), soft),
    "grey cut-out": lambda soft: with_alpha(Image.fromarray(data.camera()), soft).convert("LA"),
}


@pytest.mark.parametrize("feather", [0, 3, 12, 45])
@pytest.mark.parametrize("kind", SOFT)
def test_a_selection_is_one_region_however_soft(kind, feather):
    mask = SOFT[kind](disc().filter(ImageFilter.GaussianBlur(feather)))
    assert is_the_disc(load_regions(mask), "grey" if kind == "faint" else "white")


@settings(max_examples=12)
@given(st.integers(0, 999), st.floats(1, 14), st.sampled_from([0, 24, 256]))
def test_a_feathered_selection_of_any_shape_is_what_is_half_white(seed, feather, palette):
    clouds = Image.fromarray(np.random.default_rng(seed).integers(256, size=(7, 9), dtype=np.uint8)).resize((400, 300))
    soft = clouds.point(lambda value: 255 * (value > 128)).filter(ImageFilter.GaussianBlur(feather))
    regions = load_regions(soft.convert("RGB").quantize(palette) if palette else soft)
    assert regions.present == ["background", "white"] and (regions.labels == (np.array(soft) > 127)).mean() > 0.96


def test_a_mask_of_a_few_pixels_keeps_its_colours():
    blocks = np.array([[(255, 0, 0), (0, 0, 255)], [(0, 0, 0), (0, 0, 0)]], np.uint8).repeat(4, 0).repeat(4, 1)
    assert load_regions(Image.fromarray(blocks)).present == ["background", "blue", "red"]


def test_labels_spread_over_the_greys_stay_apart():
    bands = np.pad(np.arange(40, 241, 20, dtype=np.uint8).repeat(30)[None].repeat(100, 0), ((30, 0), (0, 0)))
    regions = load_regions(Image.fromarray(bands))
    assert len(set(regions.labels[80, 15::30]) - {0}) == 11 and not {"pink", "brown"} & set(regions.names)


def test_a_gradient_is_cut_at_its_middle():
    regions = load_regions(Image.linear_gradient("L"))
    assert regions.present == ["background", "white"] and regions.labels.mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("feather", [0, 10])
@pytest.mark.parametrize(
    ("colour", "name"),
    [
        ((237, 60, 50), "red"),
        (COLOURS[11], "blue"),
        ((0, 128, 0), "green"),
        ((0, 0, 128), "blue"),
        ((128, 128, 128), "grey"),
        ((64, 64, 64), "grey"),
    ],
)
def test_one_paint_is_named_after_its_colour(colour, name, feather):
    grounds = [("RGB", "black"), *[("RGB", "white")] * (name != "grey"), ("RGBA", (*colour, 0))]
    for mode, ground in grounds:
        assert is_the_disc(load_regions(disc(colour, mode, ground).filter(ImageFilter.GaussianBlur(feather))), name)


def test_soft_colours_and_flat_greys_stay_apart():
    assert load_regions(painting(["red", "blue"]).filter(ImageFilter.GaussianBlur(9))).present == [
        "background",
        "blue",
        "red",
    ]
    assert load_regions(painting(["grey", "white"]).reduce(2)).present == ["background", "grey", "white"]


@pytest.mark.parametrize("saved_as", ["RGB", "indexed", "JPEG", "layer", "with names"])
def test_our_mask_retouched_in_an_editor_keeps_its_names(portrait_regions, saved_as):
    own = (*PORTRAIT_NAMES[:8], "Locks", *PORTRAIT_NAMES[9:]) if saved_as == "with names" else PORTRAIT_NAMES
    Regions(portrait_regions.at((720, 900)).numpy(), own).write(file := io.BytesIO())
    mask = Image.open(file).convert("RGBA" if saved_as == "layer" else "RGB")
    mask.info = mask.info if saved_as == "with names" else {}
    mask.paste(COLOURS[8], (0, 0, 150, 150), disc(size=(150, 150)).filter(ImageFilter.GaussianBlur(4)))
    mask.paste("white", (600, 0, 720, 100))
    mask.paste(0, (0, 800, 720, 900))
    mask = {"indexed": mask.quantize, "JPEG": lambda: resaved(mask, "JPEG", quality=90)}.get(saved_as, lambda: mask)()
    found, expected = named(load_regions(mask)), np.array(own)[portrait_regions.at((720, 900))]
    assert [found[75, 75], found[50, 650], found[850, 300]] == [own[8], "white", "background"]
    assert (found == expected)[150:790].mean() > 0.985 and set(expected.ravel()) <= set(found.ravel())


@pytest.mark.parametrize("photo", ["astronaut", "camera", "coffee", "coins", "chelsea", "moon", "rocket"])
def test_photos_are_refused_bare_or_painted_over(photo):
    image = Image.fromarray(getattr(data, photo)()).convert("RGB")
    on_white, over = Image.new("RGB", (900, 900), "white"), image.copy()
    on_white.paste(image, (200, 200))
    over.paste("red", (0, 0, 150, 150))
    for each in (image, over, on_white, image.convert("L")):
        with pytest.raises(InputError, match="does not look like a mask"):
            load_regions(each)


def test_a_blur_of_many_colours_is_refused():
    with pytest.raises(InputError, match="does not look like a mask"):
        load_regions(Image.fromarray(data.astronaut()).filter(ImageFilter.GaussianBlur(20)))
