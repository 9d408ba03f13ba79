"""Files that release 0.1.0 (fcbd8a2) saved, from two of its own example artworks, with what it made of them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from geostyle import Warp, engrave, load_regions

from helpers import difference

STORED = Path(__file__).parent / "stored" / "version_1"
PHOTO, ARTWORK = STORED / "photo.jpg", STORED / "artwork.jpg"


def test_a_warp_gives_the_same_picture(run):
    warped = Image.open(STORED / "warped.png")
    assert difference(Warp.load(STORED / "warp.json").apply(PHOTO, 96), warped) < 0.1
    assert run("warp", PHOTO, "--load-warp", STORED / "warp.json", "--size", 96, "-o", "out.png")[0] == 0
    assert difference(Image.open("out.png"), warped) < 0.1


def test_a_mask_opens_whole_and_engraves():
    mask = load_regions(STORED / "mask.png")
    assert mask.present == ["background", "skin", "nose", "eye", "brows", "ears", "lips", "hair", "body"]
    assert (mask.labels == np.array(Image.open(STORED / "mask.png"))).all()
    engravings = engrave(PHOTO, mask, size=192, fineness=0.5).image, Image.open(STORED / "engraved.png")
    assert np.corrcoef([np.ravel(each.reduce(6)) for each in engravings])[0, 1] > 0.9  # The lines are today's.


@pytest.mark.parametrize("name", ["recipe_artwork_frame.png", "recipe_own_warp.png"])
def test_a_recipe_gives_the_same_picture(name, tmp_path):
    # They were painted in float32, and bfloat16 places single strokes differently.
    float32 = {"ATEN_CPU_CAPABILITY": "avx2", "GEOSTYLE_DEVICE": "cpu"}
    command = ["stylize", PHOTO, ARTWORK, "--recipe", STORED / name, "-o", tmp_path / name]
    subprocess.run([sys.executable, "-m", "geostyle", *command], env=os.environ | float32, check=True)
    assert difference(*(Image.open(folder / name).reduce(4) for folder in (tmp_path, STORED))) < 2.5
