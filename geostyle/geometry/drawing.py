"""Pictures that explain a warp: its grid, and the morph from photo to result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from PIL import Image, ImageDraw

from ..storage.images import fit_size, load_image, resized
from .points import to_pixels
from .splines import lattice
from .unfold import unfold
from .warp import Warp

GRID_CELLS = 12


def with_grid(photo: Image.Image) -> Image.Image:
    """The photo under a square grid. Warp this, and the grid shows the bend."""
    lined = photo.copy()
    draw, (width, height) = ImageDraw.Draw(lined, "RGBA"), photo.size
    spacing, thickness = max(width, height) / GRID_CELLS, max(1, round(max(width, height) / 260))
    lines = [(x, 0, x, height) for x in np.arange(spacing / 2, width, spacing)]
    lines += [(0, y, width, y) for y in np.arange(spacing / 2, height, spacing)]
    for colour, weight in (((0, 0, 0, 110), 2 * thickness + 1), ((255, 255, 255, 235), thickness)):
        for line in lines:
            draw.line(line, fill=colour, width=weight)
    return lined


def with_artwork(reshaped: Image.Image, warp: Warp, artwork: Image.Image, found: Warp) -> Image.Image:
    """The artwork laid, undistorted, over the photo that `warp` reshaped. `found` is the two pictures' match."""
    places = to_pixels(warp.unmap(found.map(found.anchors)), warp.frame_size)
    laid = Warp.from_points(to_pixels(found.anchors, artwork.size), places, artwork.size, warp.frame_size, "affine")
    return Image.blend(load_image(reshaped), resized(laid.with_strength(0).apply(artwork, 512), reshaped.size), 0.45)


def morph_frames(
    photo: Image.Image, warp: Warp, result: Image.Image | None, side: int, count: int
) -> Iterator[Image.Image]:
    """The photo moves into the warp's shape, then fades into `result` if there is one."""
    start = Warp.covering(warp.content_size, warp.frame_size).map(lattice(*warp.nodes.shape[1::-1]))
    start = start * torch.tensor([-1.0, 1.0]) if warp.mirrored else start  # Flipping gradually would fold.
    eased = (0.5 - 0.5 * np.cos(np.linspace(0, np.pi, count))).tolist()
    for amount in eased:
        frame = replace(warp, nodes=unfold(torch.lerp(start, warp.nodes, amount), start) if amount < 1 else warp.nodes)
        yield (last := frame.apply(photo, side))
    if result:
        painted = resized(result, fit_size(warp.frame_size, side))
        yield from (Image.blend(last, painted, amount) for amount in eased[1::2] + eased[-1:])
