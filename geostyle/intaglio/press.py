"""Clears a plate of every line, gap and tip that is too fine to print."""

import math

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.morphology import disk

THINNEST = 0.3  # In pixels of the sitter. Hardly any of a plate's ink or paper is finer than this.
RADIUS, MARGIN = 3, 1.15  # In samples, of a disc that is this much wider than the thinnest line
LARGEST_SIDE = 5000


def printable(plate: np.ndarray, thinnest: float) -> np.ndarray:
    """A finer plate. `thinnest` is in samples of this one."""
    zoom = min((2 * RADIUS + 1) / (MARGIN * thinnest), LARGEST_SIDE / max(plate.shape))
    size = math.ceil(plate.shape[1] * zoom), math.ceil(plate.shape[0] * zoom)
    ink = np.asarray(Image.fromarray(plate).resize(size, Image.Resampling.BICUBIC)) > 0
    disc = disk(max(1, round((MARGIN * thinnest * zoom - 1) / 2)), strict_radius=False)
    # A drawn line that is too fine is widened before it can be lost.
    fine = ndimage.binary_erosion(ink & ~_opened(ink, disc), border_value=1)
    ink |= ndimage.binary_dilation(fine, disc[1:-1, 1:-1] * disk(len(disc) // 2 - 1, strict_radius=False))
    for _ in range(2):
        ink = _opened(~_opened(~ink, disc), disc)
    return ndimage.gaussian_filter(ink.astype(np.float32), 0.9) - 0.5


def _opened(mask: np.ndarray, disc: np.ndarray) -> np.ndarray:
    return ndimage.binary_dilation(ndimage.binary_erosion(mask, disc, border_value=1), disc)
