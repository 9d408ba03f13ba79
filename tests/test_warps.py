import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from geostyle import InputError, Warp, save_morph
from geostyle.geometry.splines import apply_affine, fit_affine, fit_similarity, lattice, tps_basis
from geostyle.geometry.unfold import corner_areas

from helpers import difference

seeds = st.integers(0, 10**6)
PHOTO, FRAME = (200, 150), (120, 160)
SPOTS = np.array([(x, y) for x in (0.2, 0.5, 0.8) for y in (0.2, 0.5, 0.8)])


def random_warp(seed, wobble=0.04, content=PHOTO, frame=FRAME):
    moved = SPOTS + np.random.default_rng(seed).uniform(-wobble, wobble, SPOTS.shape)
    return Warp.from_points(moved * content, SPOTS * frame, content, frame), moved * content


def folds(warp):
    areas = corner_areas(warp.nodes)
    return not ((areas > 0).all() or (areas < 0).all())


@given(seeds)
def test_fits_recover_their_own_kind_of_map(seed):
    torch.manual_seed(seed)
    points, matrix, (a, b) = torch.randn(12, 2), torch.randn(3, 2), torch.randn(2)
    similar = torch.tensor([[a, b], [-b, a], [0.3, -0.2]])
    for fit, truth in ((fit_affine, matrix), (fit_similarity, similar)):
        torch.testing.assert_close(
            fit(points, apply_affine(truth, points), torch.rand(12) + 0.1), truth, atol=1e-4, rtol=0
        )
    torch.testing.assert_close(tps_basis(points, points), torch.eye(12), atol=1e-4, rtol=0)


@given(seeds)
def test_a_spline_passes_through_its_points(seed):
    warp, sources = random_warp(seed)
    assert np.abs(warp.to_source(SPOTS * FRAME) - sources).max() < 0.2


def test_the_identity_changes_nothing(cat):
    warp = Warp.covering(cat.size, cat.size)
    assert difference(warp.apply(cat), cat) < 0.01
    np.testing.assert_allclose(
        warp.to_source([[0, 0], [450, 299], [-20, 400]]), [[0, 0], [450, 299], [-20, 400]], atol=0.01
    )


@given(seeds, st.floats(0, 2), st.booleans())
def test_no_warp_folds_at_any_strength(seed, strength, framed):
    warp = random_warp(seed, wobble=0.3)[0].with_strength(strength)
    assert not folds(warp.in_photo_frame() if framed else warp)


def test_strength_zero_keeps_proportions():
    origin, right, down = random_warp(1)[0].with_strength(0).to_source([[50, 50], [90, 50], [50, 90]])
    assert np.linalg.norm(right - origin) == pytest.approx(np.linalg.norm(down - origin), rel=1e-3)
    assert (right - origin) @ (down - origin) == pytest.approx(0, abs=0.5)


def test_keep_framing_changes_proportions_but_not_place_or_edges():
    middle = 0.5 + (SPOTS - 0.5) / 3
    framed = Warp.from_points(middle * PHOTO, middle * FRAME + 9, PHOTO, FRAME).in_photo_frame()
    centre, right, down, corner = framed.to_source([[100, 75], [110, 75], [100, 85], [-0.5, -0.5]])
    assert framed.frame_size == PHOTO
    np.testing.assert_allclose([centre, corner], [[100, 75], [-0.5, -0.5]], atol=0.1)
    assert (right - centre)[0] / (down - centre)[1] == pytest.approx((200 / 120) / (150 / 160), rel=0.01)


@given(seeds)
def test_points_pictures_and_masks_agree_under_composition(seed):
    first, second = random_warp(seed)[0], random_warp(seed + 1, content=FRAME, frame=(90, 90))[0]
    both, points = first.then(second), np.random.default_rng(seed).integers(25, 65, (20, 2))
    sources = first.to_source(second.to_source(points))
    np.testing.assert_allclose(both.to_source(points), sources, atol=0.3)
    x, y = np.meshgrid(np.arange(200), np.arange(150))
    coordinates = Image.fromarray(np.dstack([x, y, 0 * x]).astype(np.uint8))
    np.testing.assert_allclose(np.array(both.apply(coordinates))[points[:, 1], points[:, 0], :2], sources, atol=1.5)
    np.testing.assert_allclose(
        both.apply_labels(torch.from_numpy(x), (90, 90))[points[:, 1], points[:, 0]], sources[:, 0], atol=0.9
    )


def test_the_fill_is_smooth_and_takes_the_photos_colours(cat):
    small = Warp.from_points(SPOTS * cat.size, 100 + SPOTS * (100, 66), cat.size, (300, 300), "affine").apply(cat)
    outside = np.array(small, float)[:80]
    assert outside.mean(2).min() > 60
    assert max(np.abs(np.diff(outside, axis=axis)).max() for axis in (0, 1)) <= 2


def test_any_resolution_gives_the_same_picture(cat):
    warp = random_warp(3, content=cat.size)[0]
    assert difference(warp.apply(cat.resize((902, 600)), 640).reduce(4), warp.apply(cat)) < 2
    with pytest.raises(InputError, match="another shape"):
        warp.apply(ImageOps.fit(cat, (200, 200)))


def test_editing_pairs_moves_only_what_was_asked():
    warp = random_warp(4)[0].with_strength(1.3)
    content, frame = warp.pairs()
    torch.testing.assert_close(warp.with_pairs(content, frame).nodes, warp.nodes, atol=1e-3, rtol=0)
    content[4] += 8
    np.testing.assert_allclose(warp.with_pairs(content, frame).to_source(frame), content, atol=0.3)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([], "from 3"),
        ([[1, 1], [50, 9]], "from 3"),
        ([[1, 1], [50, 9], [9, 70], [50, 9]], "Points 2 and 4 are at the same place"),
        ([[1, 1], [20, 20], [70, 70]], "one line"),
        ([[1, 1], [20, float("nan")], [70, 7]], "finite"),
        ([[1, 1, 1]] * 4, "pairs of numbers"),
    ],
)
def test_bad_points_are_explained(points, cause):
    with pytest.raises(InputError, match=cause):
        Warp.from_points(points, points, PHOTO, PHOTO)


def test_a_saved_warp_loads_exactly(tmp_path):
    (warp := random_warp(5)[0]).save(tmp_path / "warp.json")
    assert Warp.load(tmp_path / "warp.json").to_dict() == warp.to_dict()


VERSION_1 = {"format": "geostyle-warp", "version": 1, "content_size": [100, 50], "frame_size": [50, 50]}
VERSION_1 |= {"anchors": [[0, 0], [0.5, 0], [0, 0.5]], "nodes": [[[0, -1], [1, -1]], [[0, 1], [1, 1]]]}


def test_version_1_opens():
    np.testing.assert_allclose(Warp.from_dict(VERSION_1).to_source([[10, 20]]), [[60, 20]], atol=1e-3)


@given(
    st.sampled_from(sorted(VERSION_1)),
    st.recursive(st.none() | st.text(max_size=3) | st.just(-7), st.lists, max_leaves=6),
)
def test_damaged_entries_are_refused(key, junk):
    with pytest.raises(InputError):
        Warp.from_dict(VERSION_1 | {key: junk})


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "valid JSON"), ("[]", "not a geostyle warp"), (json.dumps(VERSION_1 | {"version": 9}), "Upgrade")],
)
def test_damaged_files_are_explained(tmp_path, text, cause):
    (tmp_path / "warp.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        Warp.load(tmp_path / "warp.json")


def test_the_morph_ends_on_the_result(tmp_path, cat, artwork):
    result = artwork.resize(FRAME)
    save_morph(cat, random_warp(6, content=cat.size)[0], tmp_path / "morph.gif", result, size=160)
    with Image.open(tmp_path / "morph.gif") as morph:
        assert morph.n_frames > 20
        morph.seek(morph.n_frames - 1)
        assert difference(morph, result) < 8


def test_a_fine_warp_keeps_its_detail_and_loads_again(tmp_path):
    nodes = lattice(513, 513)
    ripple = 0.002 * (nodes[..., 1:] * 200).sin()
    fine = Warp(nodes + ripple * torch.tensor([1, 0]), (500, 500), (500, 500), 0.5 * lattice(3, 3).view(-1, 2))
    fine.save(tmp_path / "fine.json")
    middle = (slice(200, 300),) * 2
    plain = Warp.covering((500, 500), (500, 500))
    for derived in (Warp.load(tmp_path / "fine.json"), fine.then(plain), plain.then(fine), fine.in_photo_frame()):
        assert (derived.nodes - nodes)[middle][..., 0].std() == pytest.approx(float(ripple.std()), rel=0.1)


def test_a_bend_that_turns_the_handles_over_is_no_mirror():
    across = torch.linspace(-0.8, 0.8, 7)
    arch = torch.stack([across, 0.1 * across**2], 1)
    warp = Warp.sampled(lambda p: p - p[:, :1] ** 2 * torch.tensor([0, 0.3]), (200, 200), (200, 200), arch)
    assert not warp.mirrored and not warp.with_strength(0.5).mirrored
    torch.testing.assert_close(warp.map(arch)[:, 1], -0.2 * across**2, atol=0.01, rtol=0)
