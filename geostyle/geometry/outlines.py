"""Silhouettes of plain objects, whose surfaces give features nothing to hold on to."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from ..backbones.tokens import Tokens
from ..imaging.tensors import blur, fill_smoothly, pixel_grid, resize, size_of

POINTS = 160
BLANK_DETAIL = 0.008  # Fine contrast under which a surface shows nothing to match.


@dataclass(frozen=True)
class Outline:
    points: Tensor  # (K, 2)
    normals: Tensor  # (K, 2), unit length
    blank: bool = False  # Whether the surface inside has no marks


def find_outline(pixels: Tensor, patches: Tokens) -> Outline | None:
    """In [-1, 1] of the picture; None unless one whole object stands clear of a plain backdrop."""
    pixels = resize(pixels, (pixels.shape[-1] // 2, pixels.shape[-2] // 2), "bilinear")
    subject = resize(blur(patches.as_map(patches.subject), 1), size_of(pixels), "bilinear")
    backdrop = (subject < 0.12).float()
    if backdrop.mean() < 0.25:
        return None
    for _ in range(2):  # The second pass drops the parts of the object that the first took for backdrop.
        contrast = (pixels - blur(fill_smoothly(pixels, backdrop), 6)).norm(dim=1, keepdim=True)
        plain = float(contrast[subject < 0.12].quantile(0.8))
        backdrop = backdrop * (contrast < 0.1)
    if plain > 0.06:
        return None
    solid = ndimage.binary_closing(((contrast > 0.16) & (subject > 0.08))[0, 0].numpy(), iterations=2)
    pieces, count = ndimage.label(solid)
    if not count:
        return None
    solid = pieces == np.bincount(pieces.ravel())[1:].argmax() + 1
    # Opening takes off handles and stems; only then are holes filled, or a handle's hole would join the body.
    holes, _ = ndimage.label(ndimage.binary_fill_holes(solid) & ~solid)
    solid |= (holes > 0) & (np.bincount(holes.ravel())[holes] < 0.004 * solid.sum())
    solid = ndimage.binary_fill_holes(ndimage.binary_opening(solid, iterations=max(1, round(solid.sum() ** 0.5 / 32))))
    mask = torch.from_numpy(solid)
    cut_off = mask.sum() - mask[5:-5, 5:-5].sum() > 0.01 * mask.sum()
    if cut_off or (subject[0, 0][mask].sum() < 0.6 * subject[subject > 0.5].sum()) or mask.float().mean() < 0.02:
        return None
    rim = torch.from_numpy(solid & ~ndimage.binary_erosion(solid))
    down, across = torch.gradient(blur(mask.float()[None, None], 2.5)[0, 0])
    every = max(1, int(rim.sum()) // POINTS)
    normals = F.normalize(torch.stack([across[rim], down[rim]], 1), dim=1)
    detail = (pixels - blur(pixels, 1)).abs().mean(1)[0][torch.from_numpy(ndimage.binary_erosion(solid, iterations=3))]
    blank = bool((detail < BLANK_DETAIL).float().mean() > 0.9)
    return Outline(pixel_grid(size_of(pixels))[rim][::every], normals[::every], blank)


def box_matrix(outline: Outline, other: Outline) -> Tensor:
    """The affine matrix that takes one outline's bounding box to the other's."""
    (low, high), (other_low, other_high) = (o.points.aminmax(dim=0) for o in (outline, other))
    scale = (other_high - other_low) / (high - low)
    return torch.cat([scale.diag(), (other_low - scale * low)[None]])


def pair_outlines(geometry: Outline, photo: Outline, mapped: Tensor) -> tuple[Tensor, Tensor]:
    """Each point of either outline with the nearest on the other that faces the same way.

    `mapped` is where the warp now puts the geometry's outline. Returns geometry points and their places in the photo.
    """
    extent = photo.points.std(0)
    cost = torch.cdist(mapped / extent, photo.points / extent).square() + 0.5 * (1 - geometry.normals @ photo.normals.T)
    return (
        torch.cat([geometry.points, geometry.points[cost.argmin(0)]]),
        torch.cat([photo.points[cost.argmin(1)], photo.points]),
    )
