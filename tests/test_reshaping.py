"""Which warp applies, and each of the warp's settings."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from skimage import data

from geostyle import Warp, align, segment, stylize
from geostyle.geometry.proportions import measure, reproportion
from geostyle.geometry.splines import lattice
from geostyle.geometry.subjects import Subject
from geostyle.geometry.unfold import corner_areas
from geostyle.pipeline import aligning
from geostyle.pipeline.request import Request
from geostyle.pipeline.reshaping import reshape

from helpers import QUICK, difference, mean_colour

ARTWORK_FRAME = {"keep_framing": False, "borrow_surround": True}


def reshaped(content, geometry, **options):
    return reshape(Request.build(content=content, geometry=geometry, **options), 128)


def stretch(warp):
    """How much taller for its width the middle of the picture has become."""
    x, y = np.multiply(warp.frame_size, (0.48, 0.4))
    left, right, top, bottom = warp.to_source([[x - 30, y], [x + 30, y], [x, y - 30], [x, y + 30]])
    return np.linalg.norm(right - left) / np.linalg.norm(bottom - top)


@pytest.fixture(scope="module")
def long(portrait):
    return portrait.resize((240, 390))


@pytest.fixture(scope="module")
def head(astronaut):
    return astronaut.crop((150, 20, 300, 210)).resize((300, 380))


@pytest.mark.parametrize("options", [{}, ARTWORK_FRAME, ARTWORK_FRAME | {"method": "regressor"}])
def test_a_warp_as_an_object_is_the_same_as_by_name(head, astronaut, options, monkeypatch):
    found, by_name = (
        align(head, astronaut, method=options.get("method", "match")),
        stylize(head, astronaut, **QUICK, **options),
    )
    aligning.align_sources.cache_clear()
    monkeypatch.setattr(aligning, "align_by_matching", None)
    assert difference(stylize(head, astronaut, warp=found.tps, **QUICK, **options), by_name) == 0


def test_a_saved_warp_keeps_its_confidence(portrait, long, tmp_path):
    (found := align(portrait, long)).tps.save(tmp_path / "warp.json")
    assert reshaped(portrait, None, warp=Warp.load(tmp_path / "warp.json")).confidence == found.confidence > 0.9


def test_warp_none_overrules_a_given_warp(portrait, long):
    result = reshaped(portrait, long, warp="none", own_warp=align(portrait, long).tps)
    assert difference(result.image, portrait.resize(result.image.size, Image.Resampling.LANCZOS)) < 0.5


def test_affine_keeps_lines_straight_and_tps_bends_them(portrait, artwork):
    def bend(kind):
        nodes = reshaped(portrait, artwork, warp=kind, keep_framing=False).warp.nodes
        return float((nodes[40] - (nodes[20] + nodes[60]) / 2).abs().max())

    assert bend("affine") < 1e-4 and bend("tps") > 0.01


def test_strength_scales_the_change_of_proportions(portrait, long):
    none, full, more = (stretch(reshaped(portrait, long, strength=s).warp) for s in (0, 1, 1.5))
    assert none == pytest.approx(1, abs=0.01) and full == pytest.approx(1.3, abs=0.09) and more > full + 0.08


def test_keep_framing_chooses_the_frame(portrait, long):
    frames = [reshaped(portrait, long, keep_framing=keep).warp.frame_size for keep in (True, False)]
    assert frames == [portrait.size, long.size]


def test_the_surround_is_borrowed_only_when_asked(head, astronaut):
    suit, options = (0.2, 0.75, 0.5, 0.95), QUICK | {"alpha": 0, "keep_framing": False}
    borrowed, filled = (stylize(head, astronaut, borrow_surround=on, **options) for on in (True, False))
    assert np.abs(mean_colour(borrowed, suit) - mean_colour(astronaut, suit)).max() < 20
    assert np.abs(mean_colour(filled, suit) - mean_colour(astronaut, suit)).max() > 30


def test_only_the_artworks_frame_mirrors():
    motorcycle = Image.fromarray(data.stereo_motorcycle()[0])
    choices = [{"keep_framing": False}, {"keep_framing": False, "mirror": False}, {"keep_framing": True}]
    results = [reshaped(motorcycle, ImageOps.mirror(motorcycle), **choice) for choice in choices]
    assert [result.warp.mirrored for result in results] == [True, False, False]
    assert ["mirrored" in " ".join(result.notes) for result in results] == [True, False, False]


def test_the_method_chooses_how_the_warp_is_found(portrait, artwork):
    warps = [reshaped(portrait, artwork, method=method, keep_framing=False).warp for method in ("match", "regressor")]
    assert (warps[1].nodes == align(portrait, artwork, method="regressor").tps.nodes).all()
    assert (warps[0].nodes - warps[1].nodes).abs().max() > 0.05


def face_of(image):
    """Eyes to mouth over the eyes' width, and how far the nose lies to one side of the face."""
    labels = segment(image).labels
    (eye_rows, eye_columns), mouth_rows = np.nonzero(labels == 4), np.nonzero(labels == 7)[0]
    nose_row, nose_column = np.argwhere(labels == 2).mean(0)
    cheeks = np.flatnonzero(np.isin(labels[round(nose_row)], (1, 2)))
    turn = np.log((nose_column - cheeks.min()) / (cheeks.max() - nose_column))
    return (mouth_rows.mean() - eye_rows.mean()) / eye_columns.std(), turn


def turned(image):
    """The middle of the face pushed aside, as when a head turns."""
    fixed = [(x, y) for x in (0, 62, 166, 239) for y in (0, 100, 150, 299)]
    warp = Warp.from_points([*fixed, (114, 100), (114, 150)], [*fixed, (128, 100), (128, 150)], image.size, image.size)
    return warp.apply(image)


@pytest.mark.parametrize("height", [1.3, 0.78])
def test_the_default_takes_a_faces_proportions(portrait, height):
    shape = portrait.resize((240, round(300 * height)))
    before, after = (
        face_of(image)[0] for image in (portrait, reshape(Request.build(content=portrait, geometry=shape)).image)
    )
    assert 0.7 < np.log(after / before) / np.log(height) < 1.3


def test_the_pose_is_kept_unless_asked(portrait):
    results = [
        reshape(Request.build(content=portrait, geometry=turned(portrait), keep_pose=keep)) for keep in (True, False)
    ]
    kept, taken = (abs(face_of(result.image)[1] - face_of(portrait)[1]) for result in results)
    assert kept < 0.12 and taken > 0.2


@given(st.integers(0, 10**6), st.floats(0, 2), st.booleans())
def test_any_proportions_are_symmetric_and_leave_the_edges(seed, strength, is_face):
    torch.manual_seed(seed)
    spots = lattice(3, 3).view(-1, 2) * 40 + 50
    wild = Warp.from_points(spots + 8 * torch.randn(9, 2), spots, (100, 100), (100, 100))
    subject = Subject(torch.zeros(2), 0.3 * torch.eye(2), is_face)
    inside = 0.5 * (torch.rand(5, 2) - 0.5)
    torch.testing.assert_close(wild.map(wild.unmap(inside)), inside, atol=0.01, rtol=0)
    nodes = reproportion(wild, [(subject, measure(wild, subject).times(strength))]).nodes
    torch.testing.assert_close(nodes.flip(1) * torch.tensor([-1, 1]), nodes, atol=2e-3, rtol=0)
    assert (nodes[:, 0, 0] == -1).all() and (nodes[-1, :, 1] == 1).all() and (corner_areas(nodes) > 0).all()
