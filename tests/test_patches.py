"""The patch painter's maths, and quick versions of what benchmarks/looks.py measures."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy import ndimage
from skimage import data
from skimage.feature import match_template

from geostyle import segment, stylize
from geostyle.imaging.colour import from_opponent, to_opponent
from geostyle.imaging.maps import structure, weighted_quantiles
from geostyle.imaging.tensors import pixel_grid, to_tensor
from geostyle.patches import finishing
from geostyle.patches.field import Field
from geostyle.patches.palette import _transport
from geostyle.patches.search import _axes, _turned
from geostyle.storage.files import shipped

from helpers import difference, mean_colour, speckled

seeds = st.integers(0, 10**6)
SMALL = {"size": 256, "quality": "draft", "warp": "none"}


def band(image, fine, broad):
    grey = np.asarray(image.convert("L"), float)
    return ndimage.gaussian_filter(grey, fine) - ndimage.gaussian_filter(grey, broad)


@pytest.fixture(scope="module")
def painted(portrait, artwork):
    return stylize(portrait, artwork, **SMALL | {"size": 300})


@given(seeds, st.integers(8, 40), st.integers(8, 40), st.floats(-3, 3), st.sampled_from([-1, 1]))
def test_a_seamless_field_shows_the_stock_turned_at_any_size(seed, width, height, angle, flip):
    extent, axes = torch.tensor([200.0, 150.0]), _axes(torch.tensor([angle]), flip)[0]
    origin = extent / 2 + 10 * torch.rand(2, generator=torch.Generator().manual_seed(seed))
    field = Field.blank((width, height), extent)
    placements = torch.cat([axes.expand(len(field.centres), 2, 2), (field.centres @ axes + origin)[:, None]], 1)
    field, coordinates = (
        replace(field, placements=placements),
        ((pixel_grid((200, 150)) + 1) / 2 * extent).permute(2, 0, 1),
    )
    size = 2 * width, 2 * height
    expected = ((pixel_grid(size) + 1) / 2 * torch.tensor([width, height])) @ axes + origin
    for each in (field, field.enlarged(size, 2 * extent)):
        torch.testing.assert_close(each.vote(coordinates[None], size)[0].permute(1, 2, 0), expected, atol=0.01, rtol=0)


@given(st.floats(-3, 3), st.floats(-3, 3), st.sampled_from([-1, 1]))
def test_a_direction_turns_with_its_patch(slope, angle, flip):
    axes, gradient = _axes(torch.tensor([angle]), flip), torch.tensor([np.cos(slope), np.sin(slope)]).float()
    points = pixel_grid((24, 24)) * 12
    before, after = (structure((p @ gradient)[None, None], 0.6, 1)[0][:, :, 12, 12] for p in (points, points @ axes[0]))
    torch.testing.assert_close(_turned(before, axes), after, atol=1e-3, rtol=0)


@given(seeds)
def test_transport_spreads_demand_and_keeps_to_the_supply(seed):
    torch.manual_seed(seed)
    cost, supply = 0.1 * torch.rand(30, 12), torch.cat([torch.full((30, 11), 1 / 11), torch.full((30, 1), 1e-15)], 1)
    cost[:, 0] -= 0.1
    plan = _transport(cost, supply)
    torch.testing.assert_close(plan.sum(1), torch.ones(30))
    assert (
        plan[:, -1].max() < 1e-6 and 1 / 11 < plan[:, 0].mean() < (-cost[:, :11] / 0.03).softmax(1)[:, 0].mean() - 0.1
    )


@given(seeds)
def test_colours_round_trip_and_quantiles_follow_weights(seed):
    torch.manual_seed(seed)
    pixels = torch.rand(1, 3, 20, 20)
    torch.testing.assert_close(from_opponent(to_opponent(pixels)), pixels, atol=1e-5, rtol=0)
    assert weighted_quantiles(pixels, (pixels > 0.6).float(), 0.5) == pytest.approx(0.8, abs=0.04)


def test_the_face_is_still_the_sitters(painted, portrait, portrait_regions):
    face = np.isin(portrait_regions.labels, (1, 2, 4, 5, 7))
    assert np.corrcoef([band(image, 1, 5)[face] for image in (painted, portrait)])[0, 1] > 0.7
    found = segment(painted).labels
    for feature in (2, 4, 7):
        places = [np.argwhere(labels == feature).mean(0) for labels in (found, portrait_regions.labels)]
        assert np.linalg.norm(places[0] - places[1]) < 4


def test_the_face_is_painted_and_not_tinted(painted, portrait, portrait_regions):
    skin = ndimage.binary_erosion(portrait_regions.labels == 1, iterations=3)
    ours, photo = (band(image, 0, 1.5)[skin] for image in (painted, portrait))
    assert ours.std() > 1.5 * photo.std() and np.corrcoef(ours, photo)[0, 1] < 0.5


def test_the_artwork_is_not_copied_in_place(painted, artwork):
    ours, theirs = (band(image.resize((256, 256)), 0, 3).reshape(8, 32, 8, 32) for image in (painted, artwork))
    cosines = (ours * theirs).sum((1, 3)) / np.sqrt((ours**2).sum((1, 3)) * (theirs**2).sum((1, 3)))
    assert cosines.max() < 0.6


def test_a_signature_is_not_copied():
    artwork = speckled((170, 140, 110), (400, 400))
    ImageDraw.Draw(artwork).ellipse((120, 60, 280, 240), (60, 90, 160))
    for top in (300, 325, 350):
        ImageDraw.Draw(artwork).text((150, top), "Wxm Hgk 1914", (20, 10, 10), ImageFont.load_default(20))
    result = np.asarray(stylize(Image.fromarray(data.text()), artwork, **SMALL).convert("RGB"), float)
    assert (np.abs(result - (20, 10, 10)).sum(2) < 70).mean() < 0.002
    assert (
        match_template(
            result.mean(2), np.asarray(artwork.convert("L").resize((200, 200)), float)[150:162, 75:100]
        ).max()
        < 0.6
    )


def test_dark_and_light_sitters_keep_half_their_difference(portrait, portrait_regions, artwork):
    skin = Image.fromarray(
        ndimage.gaussian_filter(255.0 * np.isin(portrait_regions.labels, (1, 2, 6)), 1.5).astype(np.uint8)
    )
    dark, cheeks = (
        Image.composite(portrait.point(lambda value: int(value * 0.52)), portrait, skin),
        (0.36, 0.3, 0.58, 0.45),
    )
    before = mean_colour(portrait, cheeks).mean() - mean_colour(dark, cheeks).mean()
    light_result, dark_result = (
        mean_colour(stylize(each, artwork, **SMALL), cheeks).mean() for each in (portrait, dark)
    )
    assert light_result - dark_result > before / 2


def test_strokes_follow_the_form():
    rings = Image.fromarray((128 + 60 * np.cos(np.hypot(*np.mgrid[-96:96, -96:96]) / 7)).astype(np.uint8))
    hatching = Image.fromarray(np.tile(128 + 70 * np.cos(np.arange(256) * 0.75), (256, 1)).astype(np.uint8))
    fine = torch.from_numpy(band(stylize(rings, hatching, **SMALL | {"size": 192}), 0, 1.5)).float()[None, None]
    radial = torch.view_as_real(torch.view_as_complex(pixel_grid((192, 192))).sgn().square()).permute(2, 0, 1)
    direction, energy = structure(fine, 0.5, 2)
    assert (direction[0] * radial).sum() / energy.sum() > 0.4


def test_finishing_moves_features_toward_the_artworks(cat, artwork):
    picture, stock = (to_opponent(to_tensor(image, (64, 64))) for image in (cat, artwork))
    *_, finished = finishing.finish(picture, picture, torch.zeros(1, 1, 8, 8), stock, torch.zeros(1, 1, 8, 8), 10)
    known, *ours = (
        finishing._features(from_opponent(p))["relu3_1"][0].flatten(1).T.float() for p in (stock, picture, finished)
    )
    before, after = (
        torch.cosine_similarity((rows - known.mean(0))[:, None], known - known.mean(0), dim=2).amax(1).mean()
        for rows in ours
    )
    assert after > before + 0.03


def test_a_large_painting_is_the_small_one_with_finer_paint(portrait, artwork):
    options = {"quality": "draft", "warp": "none"}
    small = stylize(portrait, artwork, **options)
    for large in (
        stylize(portrait, artwork, size=1024, **options),
        stylize(portrait, artwork, size=1024, start=small, **options),
    ):
        assert difference(*(ImageOps.contain(image, (128, 128)).resize((102, 128)) for image in (small, large))) < 3
        assert band(large, 0, 1).std() > 1.2 * band(small.resize(large.size, Image.Resampling.BICUBIC), 0, 1).std()


def test_things_behind_a_sitter_and_vivid_clothes_are_kept(astronaut, artwork):
    result = stylize(astronaut, artwork, warp="none", size=256, quality="draft")
    suit, helmet, wall = (
        mean_colour(result, box) for box in ((0.1, 0.55, 0.25, 0.75), (0.75, 0.85, 0.85, 0.97), (0.6, 0.02, 0.7, 0.2))
    )
    assert suit[0] > suit[2] + 40 and helmet.mean() < wall.mean() - 25


def test_a_scene_under_a_white_sky_is_not_left_in_the_dark(cat):
    scene = Image.new("RGB", (451, 600), "white")
    scene.paste(cat.point(lambda value: value // 2), (0, 300))
    result = stylize(scene, shipped("examples") / "wheat_field_by_night.jpg", warp="none", size=192, quality="draft")
    assert mean_colour(result, (0, 0.55, 1, 1)).mean() > 63
