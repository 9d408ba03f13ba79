import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageOps
from skimage import data

from geostyle import Warp, align
from geostyle.geometry.bending import Spline
from geostyle.geometry.splines import lattice
from geostyle.geometry.unfold import corner_areas

SPOTS = np.array([(x, y) for x in (0.25, 0.5, 0.75) for y in (0.25, 0.5, 0.75)])


@pytest.mark.parametrize(("method", "tolerance"), [("match", 0.012), ("regressor", 0.035)])
def test_a_known_warp_is_recovered(portrait, method, tolerance):
    moved = (SPOTS - 0.5) * (0.85, 1.05) + (0.54, 0.48) + np.random.default_rng(0).uniform(-0.035, 0.035, SPOTS.shape)
    truth, points = Warp.from_points(moved * portrait.size, SPOTS * 280, portrait.size, (280, 280)), SPOTS * 200 + 40
    found = align(portrait, truth.apply(portrait), method=method)
    affine, tps = (
        np.linalg.norm(w.to_source(points) - truth.to_source(points), axis=1).mean() / 300
        for w in (found.affine, found.tps)
    )
    assert tps < tolerance and affine < 0.035
    assert found.confidence > 0.8


def test_a_head_finds_a_half_length_figure(astronaut):
    head = astronaut.crop((150, 20, 300, 210)).resize((450, 570))
    np.testing.assert_allclose(align(head, astronaut).tps.to_source([[225, 115]]), [[225, 285]], atol=12)


def test_mirroring_is_announced_and_can_be_refused():
    motorcycle = Image.fromarray(data.stereo_motorcycle()[0])
    found = align(motorcycle, ImageOps.mirror(motorcycle))
    assert found.mirrored
    assert "mirrored" in found.notes[0]
    assert not align(motorcycle, ImageOps.mirror(motorcycle), mirror=False).mirrored


@pytest.mark.parametrize("method", ["match", "regressor"])
def test_unrelated_pictures_are_not_squashed(portrait, method):
    found = align(portrait, Image.fromarray(data.rocket()), method=method)
    origin, right, down = found.tps.to_source([[0, 0], [100, 0], [0, 100]])
    assert found.confidence < 0.3
    assert "share no subject" in found.notes[0]
    assert (right - origin)[0] == pytest.approx((down - origin)[1], rel=1e-3)


def vase(width, colour):
    image, heights = Image.new("RGB", (400, 480), (238, 238, 236)), np.linspace(0, 1, 60)
    half = width * (0.3 + 0.7 * np.sin(np.pi * heights**1.4) ** 2)
    outline = [
        (200 + side * h, 60 + 360 * y) for side in (1, -1) for h, y in list(zip(half, heights, strict=True))[::side]
    ]
    ImageDraw.Draw(image).polygon(outline, colour)
    return image


def test_a_plain_object_takes_the_others_outline():
    thin, wide = vase(45, (150, 20, 30)), vase(140, (120, 70, 20))
    warped, wanted = (np.array(image.convert("L")) < 150 for image in (align(thin, wide).tps.apply(thin), wide))
    assert (warped & wanted).sum() / (warped | wanted).sum() > 0.9


def test_matches_that_are_a_mirror_image_do_not_turn_the_spline_over():
    points = lattice(12, 12).view(-1, 2) * 0.6
    spline = Spline(torch.ones(2), torch.eye(3, 2))
    for _ in range(4):
        spline.refit(spline.basis(points), points * torch.tensor([-0.5, 1]), torch.ones(144), 1e-3, 1.7)
    assert (corner_areas(spline(lattice(20, 20))) > 0).all()
