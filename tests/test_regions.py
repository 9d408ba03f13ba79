import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance
from skimage import data

from geostyle import InputError, NoFaceError, Regions, load_regions, segment
from geostyle.imaging.regions import PORTRAIT_NAMES
from geostyle.segmentation.beards import with_beard_as_hair
from geostyle.segmentation.mask_files import BISENET, CELEBA
from geostyle.segmentation.selecting import grow_scribbles, select_object

names = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=20)
LANDMARKS = {
    "hair": (225, 40),
    "skin": (198, 126),
    "nose": (224, 122),
    "eye": (203, 101),
    "lips": (224, 146),
    "body": (150, 300),
    "background": (320, 60),
}


def named(regions):
    return np.array(regions.names)[regions.labels]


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


def test_our_mask_survives_an_editor(portrait_regions):
    assert (load_regions(portrait_regions.image.convert("RGB")).labels == portrait_regions.labels).mean() > 0.995


def test_a_photo_is_not_a_mask(astronaut):
    with pytest.raises(InputError, match="does not look like a mask"):
        load_regions(astronaut)


@pytest.mark.parametrize(
    "change", [lambda i: i, lambda i: i.convert("L"), lambda i: ImageEnhance.Brightness(i).enhance(0.45)]
)
def test_a_half_length_portrait_is_parsed(astronaut, change):
    regions = segment(change(astronaut))
    assert regions.labels.shape == (512, 512) and regions.labels.dtype == np.uint8
    assert {name: named(regions)[y, x] for name, (x, y) in LANDMARKS.items()} == {name: name for name in LANDMARKS}


@pytest.mark.parametrize("picture", [data.coffee, data.chelsea, data.brick])
def test_no_face_is_reported(picture):
    with pytest.raises(NoFaceError, match="No face"):
        segment(Image.fromarray(picture()))


def test_a_sitter_who_does_not_fill_the_frame_is_found(portrait):
    scene = Image.new("RGB", (1100, 620), (110, 130, 150))
    scene.paste(portrait, (400, 320))
    assert segment(scene).face()[:2] == pytest.approx((400 + 114, 320 + 120), abs=15)


def test_clicks_select_and_negative_clicks_exclude(astronaut):
    points = torch.tensor([[225, 120], [225, 80], [150, 330]]) / 256 - 1
    both = select_object(astronaut, points, torch.tensor([True, True, True]))
    face = select_object(astronaut, points, torch.tensor([True, True, False]))
    assert both[130, 205] and both[350, 160] and not both[60, 330]
    assert face[130, 205] and not face[350, 160]


def test_scribbles_grow_to_the_pictures_edges(astronaut):
    scribbles = np.full((512, 512), -1)
    scribbles[280:340, 100:106], scribbles[70:150, 222:228], scribbles[30:150, 320:326] = 1, 2, 3
    grown = grow_scribbles(astronaut, scribbles)
    assert [grown[y, x] for x, y in ((190, 400), (200, 125), (140, 40))] == [1, 2, 3]
    assert grown.min() == 1


def test_a_beard_is_found_by_its_grain_and_a_shadow_is_not(portrait, portrait_regions):
    _, y, height = portrait_regions.face()
    rows = np.arange(portrait.height)[:, None]
    lower = (portrait_regions.labels == 1) & (rows > y + 0.14 * height) & (rows < y + 0.6 * height)
    bristles = np.random.default_rng(0).uniform(20, 130, (*lower.shape, 1))
    bearded, shaded = (
        with_beard_as_hair(
            Image.fromarray(np.where(lower[..., None], paint, portrait).astype(np.uint8)), portrait_regions
        )
        for paint in (bristles, 0.6 * np.array(portrait))
    )
    assert (bearded.labels[lower] == 8).mean() > 0.7 and (shaded.labels == portrait_regions.labels).all()
