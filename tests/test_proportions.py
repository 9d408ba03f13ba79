"""The default reshaping: proportions but not pose, for every face, with the rest of the picture still."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from geostyle import Warp, align, engrave, reshape, segment, stylize
from geostyle.geometry import alignment
from geostyle.geometry.face_proportions import TRAITS, changes_under, face_proportions, head_turn
from geostyle.geometry.proportions import Proportions
from geostyle.geometry.reproportion import Stage, reproportion
from geostyle.geometry.splines import lattice
from geostyle.geometry.subjects import Subject
from geostyle.geometry.unfold import corner_areas
from geostyle.imaging.landmarks import AVERAGE_FACE, Landmarks, middle
from geostyle.imaging.tensors import pixel_grid
from geostyle.pipeline.segmenting import faces_in
from geostyle.pipeline.source import Source

from helpers import QUICK, difference

SQUARE = (100, 100)
AVERAGE = Landmarks(0.2 * AVERAGE_FACE, torch.zeros(len(AVERAGE_FACE)), torch.tensor([0, 0.46]))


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


def landmarks(image):
    return faces_in(Source.open(image))


def widths(warp, face):
    """Of an eye, the nose and the mouth, after the warp, against before."""
    pairs = [("left_eye_outer", "left_eye_inner"), ("left_nostril", "right_nostril"), ("left_mouth", "right_mouth")]
    before, after = (
        torch.stack([(middle(points, a) - middle(points, b)).norm() for a, b in pairs])
        for points in (face.points, warp.unmap(face.points))
    )
    return (after / before).tolist()


@pytest.fixture(scope="module")
def large_eyes(portrait):
    change = dict.fromkeys(TRAITS, 0.0) | {"eye_width": 0.45, "eye_height": 0.3, "mouth_width": -0.35}
    proportions = face_proportions(landmarks(portrait)[0], portrait.size, change, has_glasses=False)
    return Warp.sampled(lambda p: p + proportions.shift(p)[0], portrait.size, portrait.size, side=161).apply(portrait)


@pytest.fixture(scope="module")
def couple(portrait):
    image = Image.new("RGB", (420, 300))
    image.paste(portrait.crop((10, 0, 220, 300)))
    image.paste(ImageOps.mirror(portrait).crop((10, 0, 220, 300)), (210, 0))
    return image


@pytest.mark.parametrize("height", [1.3, 0.78])
def test_the_default_takes_a_faces_proportions(portrait, height):
    shape = portrait.resize((240, round(300 * height)))
    before, after = (face_of(image)[0] for image in (portrait, reshape(portrait, shape).image))
    assert 0.7 < np.log(after / before) / np.log(height) < 1.3


def test_the_pose_is_kept_unless_asked(portrait):
    results = [reshape(portrait, turned(portrait), keep_pose=keep) for keep in (True, False)]
    kept, taken = (abs(face_of(result.image)[1] - face_of(portrait)[1]) for result in results)
    assert kept < 0.12 and taken > 0.2


def test_each_feature_takes_its_own_size_under_its_own_control(portrait, large_eyes):
    face = landmarks(portrait)[0]
    both, mouth, eyes = (
        widths(reshape(portrait, large_eyes, **off).warp, face) for off in ({}, {"eyes": 0}, {"mouth": 0})
    )
    assert both[0] > 1.12 and both[2] < 0.96
    assert mouth[0] < both[0] - 0.1 and mouth[2] == pytest.approx(both[2], abs=0.02)
    assert eyes[2] > both[2] + 0.04 and eyes[0] == pytest.approx(both[0], abs=0.02)


def test_the_controls_hold_in_the_artworks_frame_too(portrait, large_eyes):
    face, frame = landmarks(portrait)[0], {"keep_framing": False}
    full, without = (widths(reshape(portrait, large_eyes, eyes=eyes, **frame).warp, face)[0] for eyes in (1, 0))
    assert without < full - 0.1


def test_a_caricature_needs_no_artwork(portrait, artwork, cat):
    long = portrait.resize((240, 380))
    assert face_of(reshape(long, caricature=1).image)[0] > 1.1 * face_of(long)[0]
    plain, drawn = (stylize(long, artwork, warp="none", caricature=amount, **QUICK) for amount in (0, 1))
    assert difference(plain, drawn) > 3
    assert "No face" in reshape(cat, caricature=1).notes[0]


def test_both_of_a_couple_are_found_and_reshaped_in_their_places(couple, portrait):
    faces, result = landmarks(couple), reshape(couple, portrait.resize((240, 390)))
    assert len(faces) == 2 and ndimage.label(segment(couple).labels == 7)[1] == 2
    for face in faces:
        before, after = face.points, result.warp.unmap(face.points)
        assert (after - before).mean(0)[0].abs() < 0.03
        assert (after.std(0)[1] / after.std(0)[0]) / (before.std(0)[1] / before.std(0)[0]) > 1.15


def test_a_dark_and_a_light_sitter_in_one_photo_keep_their_difference(couple, artwork):
    skin, left = segment(couple).labels == 1, np.arange(420) < 210
    photo = Image.fromarray((np.array(couple) * np.where(left, 0.45, 1)[:, None]).astype(np.uint8))
    painted = stylize(photo, artwork, warp="none", size=420, quality="draft")
    before, after = (
        tones[skin & ~left].mean() - tones[skin & left].mean()
        for tones in (np.array(i.convert("L")) for i in (photo, painted))
    )
    assert after > 0.5 * before


def test_landmarks_are_found_in_an_engraving(portrait, portrait_regions):
    engraved = engrave(portrait, portrait_regions, size=600).image
    assert (landmarks(engraved)[0].points - landmarks(portrait)[0].points).norm(dim=1).mean() < 0.03


def staged(picture, bystanders=None):
    subject = (pixel_grid((192, 192)).norm(dim=-1) < 0.3).float()[None, None]
    change = Proportions(Subject(torch.zeros(2), 0.3 * torch.eye(2)), 0.4, (-1, 1), [0], [0], [0])
    pixels = torch.from_numpy(np.array(picture) / 255).float()[None, None]
    stage = Stage(pixels, subject, torch.zeros_like(subject) if bystanders is None else bystanders)
    return reproportion(Warp.covering(SQUARE, SQUARE), [change], stage)


def test_a_line_behind_the_subject_stays_straight():
    plain, ruled = Image.new("L", (192, 192), 200), Image.new("L", (192, 192), 200)
    ImageDraw.Draw(ruled).line([(0, 50), (192, 50)], 0, 3)
    line = torch.stack([torch.linspace(-0.9, 0.9, 19), torch.full((19,), -0.475)], 1)
    bent, straight = (float((staged(each).map(line) - line)[:, 1].abs().max()) for each in (plain, ruled))
    assert straight < bent / 3


def test_a_bystander_stays_still():
    places, plain = pixel_grid((192, 192)), Image.new("L", (192, 192))
    beside, spot = ((places[..., 0] > 0.42) & (places[..., 0] < 0.7)).float()[None, None], torch.tensor([[0.52, 0.1]])
    moved, still = (float((staged(plain, each).map(spot) - spot).norm()) for each in (None, beside))
    assert still < moved / 3


def test_a_doubtful_match_gives_a_milder_warp_with_no_jump(portrait):
    found = align(portrait, turned(portrait).resize((200, 330)))
    nodes = [alignment._restrained(found.affine, found.tps, c).tps.nodes for c in np.linspace(0, 1, 41)]
    steps = torch.stack(nodes).diff(dim=0).abs().amax((1, 2, 3))
    assert steps.max() < 0.15 * (nodes[-1] - nodes[0]).abs().max()


@given(st.floats(-0.6, 0.6), st.floats(0.7, 1.4))
def test_a_turn_is_told_from_a_narrow_face(turn, height):
    depth = torch.where(AVERAGE_FACE[:, 0].abs() > 1, 0.0, 1.0)
    seen = torch.stack([AVERAGE_FACE[:, 0] * np.cos(turn) + depth * np.sin(turn), AVERAGE_FACE[:, 1]], 1)
    assert head_turn(seen) == pytest.approx(turn, abs=0.03)
    stretched = Warp.sampled(lambda points: points / torch.tensor([1, height]), SQUARE, SQUARE)
    changes = changes_under(stretched, AVERAGE, AVERAGE)
    assert changes.pop("aspect") == pytest.approx(np.log(height), abs=0.01)
    assert max(map(abs, changes.values())) < 0.01
    alike = replace(AVERAGE, points=AVERAGE.points * torch.tensor([1, height]))
    assert changes_under(stretched, AVERAGE, alike)["aspect"] == pytest.approx(0, abs=0.01)


@given(st.integers(0, 10**6))
def test_any_proportions_are_symmetric_and_never_fold_or_leave_the_photo(seed):
    change = dict(zip(TRAITS, np.random.default_rng(seed).normal(0, 0.12, len(TRAITS)).tolist(), strict=True))
    everyone = torch.ones(1, 1, 8, 8)
    changes = [face_proportions(AVERAGE, SQUARE, change, has_glasses=False)]
    warp = reproportion(Warp.covering(SQUARE, SQUARE), changes, Stage(everyone, everyone, 0 * everyone))
    torch.testing.assert_close(warp.nodes.flip(1) * torch.tensor([-1, 1]), warp.nodes, atol=0.01, rtol=0)
    assert warp.nodes.abs().max() < 1.0001 and (corner_areas(warp.nodes) > 0).all()
    inside = 0.5 * lattice(3, 3).view(-1, 2)
    torch.testing.assert_close(warp.map(warp.unmap(inside)), inside, atol=0.02, rtol=0)
