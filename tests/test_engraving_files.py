"""Engravings are ready for the press. Vector files are read back by librsvg, Poppler and vpype."""

import os
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from geostyle import InputError, Regions, engrave
from geostyle.intaglio.pen import centre_lines, in_travelling_order

from helpers import difference

SMALL = {"fineness": 0.5, "size": 384}
READERS = {
    "a.svg": ["rsvg-convert", "-b", "white", "-w", "1200", "-h", "1500", "-o", "read.png", "a.svg"],
    "a.pdf": ["pdftoppm", "-png", "-singlefile", "-r", "600", "a.pdf", "read"],
}


@pytest.fixture(scope="module")
def engraving(portrait, portrait_regions):
    return engrave(portrait, portrait_regions, binary=True, **SMALL)


def test_every_format_has_the_physical_size(engraving, tmp_path):
    for name in ("a.png", "a.tif", "a.svg"):
        engraving.save(tmp_path / name, width_mm=50.8, dpi=600)
    for name in ("a.png", "a.tif"):
        with Image.open(tmp_path / name) as image:
            assert (image.mode, image.size, round(image.info["dpi"][0])) == ("1", (1200, 1500), 600)
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert (root.get("width"), root.get("height")) == ("50.800mm", "63.500mm")
    assert {"skin", "hair", "body"} <= {layer.get("data-name") for layer in root}


@pytest.mark.parametrize("name", READERS)
def test_a_vector_file_matches_the_1_bit_png_at_true_size(engraving, tmp_path, name):
    if not shutil.which(READERS[name][0]) and not os.environ.get("CI"):
        pytest.skip(f"needs {READERS[name][0]}")
    engraving.save(tmp_path / name, width_mm=50.8)
    subprocess.run(READERS[name], cwd=tmp_path, check=True)
    traced = np.array(Image.open(tmp_path / "read.png").convert("L")) > 127
    assert traced.shape == pytest.approx((1500, 1200), abs=1)
    assert (traced[:1500, :1200] == np.array(engraving.draw((1200, 1500), True))).mean() > 0.96


def test_a_large_print_has_the_previews_lines(engraving):
    large = engraving.draw((3280, 4100), True).convert("L").reduce(10)
    assert difference(large, engraving.draw((328, 410), False)) < 5


def test_own_region_names_stay_text_and_colours_are_used(cat, tmp_path):
    name = '<b>"sky" & sea'
    regions = Regions(np.ones((300, 451), int), ("background", name))
    result = engrave(cat, regions, ink="navy", paper="#fff8e0", binary=True, **SMALL)
    assert {colour for _, colour in result.image.convert("RGB").getcolors()} == {(0, 0, 128), (255, 248, 224)}
    result.save(tmp_path / "a.svg")
    assert [layer.get("data-name") for layer in ElementTree.parse(tmp_path / "a.svg").getroot()] == ["paper", name]


def test_a_vector_file_has_no_pixel_limit(engraving, tmp_path):
    engraving.save(tmp_path / "a.svg", width_mm=900)
    assert ElementTree.parse(tmp_path / "a.svg").getroot().get("width") == "900.000mm"
    with pytest.raises(InputError, match="long side"):
        engraving.save(tmp_path / "a.png", width_mm=900)


def share_finer(mask, pixels):
    """Of a mask: what no disc of that diameter inside it covers."""
    centres = ndimage.distance_transform_edt(mask) >= pixels / 2
    return (mask & (ndimage.distance_transform_edt(~centres) > pixels / 2 + 0.5)).sum() / mask.sum()


def test_no_line_or_gap_is_too_fine_and_the_tone_holds(engraving, tmp_path):
    printing, inks = {"width_mm": 18, "dpi": 2032}, []
    for least in (0, 0.1):
        engraving.save(tmp_path / "a.tif", min_line_mm=least, **printing)
        inks.append(~np.array(Image.open(tmp_path / "a.tif")))
    assert share_finer(inks[0], 8) > 0.1 and max(share_finer(inks[1], 8), share_finer(~inks[1], 8)) < 0.002
    before, after = (ndimage.gaussian_filter(ink[::3, ::3].astype(float), 14) for ink in inks)
    assert np.abs(before - after).mean() < 0.035
    assert engraving.lines_per_mm(**printing) > 3 > engraving.lines_per_mm(min_line_mm=0.1, **printing) > 2


def test_centre_lines_are_long_open_strokes_with_little_travel(engraving, tmp_path):
    engraving.save(tmp_path / "a.svg", centre_lines=True, width_mm=100)
    vpype = pytest.importorskip("vpype")  # It needs Python 3.11.
    lines, width, _ = vpype.read_svg(str(tmp_path / "a.svg"), 0.5)
    assert width == pytest.approx(vpype.convert_length("100mm"), abs=0.1)
    assert lines.length() / len(lines) > 0.04 * width and lines.pen_up_length()[0] < 0.4 * lines.length()
    assert {layer.get("fill") for layer in ElementTree.parse(tmp_path / "a.svg").getroot()} == {"none"}
    with pytest.raises(InputError, match="SVG and PDF"):
        engraving.save(tmp_path / "a.png", centre_lines=True)


@given(st.integers(0, 10**6))
def test_drawn_lines_come_back_whole_and_in_order(seed):
    random, image = np.random.default_rng(seed), Image.new("L", (100, 100))
    for top in range(10, 90, 16):
        ImageDraw.Draw(image).line([(10, top + random.integers(8)), (90, top + random.integers(8))], 1, 3)
    strokes = centre_lines(np.array(image) > 0)
    assert len(strokes) == 5 and all(abs(stroke[-1] - stroke[0]) > 72 for stroke in strokes)
    ordered = in_travelling_order([strokes[n] for n in random.permutation(5)])
    assert max(abs(ordered[n][-1] - ordered[n + 1][0]) for n in range(4)) < 26


def test_paper_can_be_transparent(cat, tmp_path):
    result = engrave(cat, paper="transparent", ink="navy", **SMALL)
    assert result.image.mode == "RGBA" and result.image.getextrema() == ((0, 0), (0, 0), (128, 128), (0, 255))
    result.save(tmp_path / "a.svg")
    assert b"<rect" not in (tmp_path / "a.svg").read_bytes()
