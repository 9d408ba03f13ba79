import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance
from skimage import data

from geostyle import NoFaceError, segment
from geostyle.segmentation.beards import with_beard_as_hair
from geostyle.segmentation.selecting import grow_scribbles, select_object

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
