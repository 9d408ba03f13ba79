"""Draws a photo through a point map, and fills what falls outside the photo."""

from collections.abc import Callable

import torch
from PIL import Image
from torch import Tensor

from ..imaging.tensors import blur, fill_smoothly, pixel_grid, sample, to_image, to_tensor
from ..runtime.device import memory_guard
from ..storage.images import Size, fit_size

FILL_SIDE = 192
FEATHER = 0.07  # In the photo's [-1, 1] units.
STRIP_PIXELS = 2**21


def coverage(sources: Tensor) -> Tensor:
    """(1, 1, H, W): 1 where the (H, W, 2) source points are well inside the photo, fading to 0 at its edge.

    Only edges that show in the frame fade, so a photo that fills the frame is untouched.
    """
    depth = ((1 - sources.abs()) / FEATHER).clamp(0, 1)
    outside = (sources.abs().amax(-1) > 1.002).float()[None, None]
    near_gap = (6 * blur(outside, max(sources.shape[:2]) * 0.025)).clamp(max=1)
    return 1 - near_gap * (1 - (depth * depth * (3 - 2 * depth)).prod(-1))


def resample(photo: Image.Image, mapping: Callable[[Tensor], Tensor], size: Size) -> Image.Image:
    """Works in strips, so that memory follows the two pictures' sizes and nothing more."""
    with memory_guard():
        pixels, result = to_tensor(photo), Image.new("RGB", size)
        sources = mapping(pixel_grid(fit_size(size, min(FILL_SIDE, max(size)))))
        known = coverage(sources)
        if known.max() < 0.5:  # A sliver is too thin to fade out of, and is drawn on to the frame's edges.
            known = torch.ones_like(known)
        small = sample(to_tensor(photo, fit_size(photo.size, FILL_SIDE)), sources)
        surround = torch.cat([fill_smoothly(small, known), known], 1)
        rows = max(1, STRIP_PIXELS // size[0])
        for top in range(0, size[1], rows):
            grid = pixel_grid(size, slice(top, top + rows))
            fill, weight = sample(surround, grid).split([3, 1], 1)
            result.paste(to_image(torch.lerp(fill, sample(pixels, mapping(grid), "bicubic"), weight)), (0, top))
        return result
