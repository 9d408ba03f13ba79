"""Which warp applies, and each of the warp's settings."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data

from geostyle import Warp, align, stylize
from geostyle.pipeline import aligning
from geostyle.pipeline.request import Request
from geostyle.pipeline.reshaping import apply_shape

from helpers import QUICK, difference, mean_colour

ARTWORK_FRAME = {"keep_framing": False, "borrow_surround": True}


def reshaped(content, geometry, **options):
    return apply_shape(Request.build(content=content, geometry=geometry, **options), 128)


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
