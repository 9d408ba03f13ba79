"""Small operations on (1, C, H, W) maps that the painter and the engraver share."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ..storage.images import Size
from .tensors import blur, resize


def scaled(values: Tensor, size: Size) -> Tensor:
    return resize(values, size, "bilinear")


def as_rows(values: Tensor) -> Tensor:
    """(H W, C), in reading order."""
    return values[0].flatten(1).T


def as_map(rows: Tensor, size: Size) -> Tensor:
    return rows.T.reshape(1, -1, size[1], size[0])


def with_area(size: Size, area: float) -> Size:
    """About that many pixels, in the proportions of `size`."""
    scale = math.sqrt(area / math.prod(size))
    return max(4, round(size[0] * scale)), max(4, round(size[1] * scale))


def channels(*values: float) -> Tensor:
    """(1, C, 1, 1)."""
    return torch.tensor(values).view(1, -1, 1, 1)


def ramp(values: Tensor, low: float, high: float) -> Tensor:
    """0 at `low` and 1 at `high`, and level beyond them."""
    return ((values - low) / (high - low)).clamp(0, 1)


def spread(mask: Tensor, sigma: float) -> Tensor:
    """A mask that is whole up to its edge, and fades beyond it."""
    return (2 * blur(mask, sigma)).clamp(max=1)


def dilate(values: Tensor, radius: int) -> Tensor:
    return F.max_pool2d(values, 2 * radius + 1, 1, radius)


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """(1, C, 1, 1)."""
    return ((weights + 1e-9) * values).sum((2, 3), keepdim=True) / (weights + 1e-9).sum()


def weighted_quantiles(values: Tensor, weights: Tensor, *shares: float) -> Tensor:
    every = max(1, values.numel() // 20011)
    ordered, order = values.flatten()[::every].sort()
    running = (weights.flatten()[::every] + 1e-9)[order].cumsum(0)
    return ordered[torch.searchsorted(running, torch.tensor(shares) * running[-1]).clamp(max=len(ordered) - 1)]


def structure(pixels: Tensor, smoothing: float, window: float) -> tuple[Tensor, Tensor]:
    """The structure tensor: the gradient as a two-channel vector at twice its angle, and the gradient's energy."""
    down, across = torch.gradient(blur(pixels, smoothing), dim=(2, 3))
    xx, yy, xy = ((a * b).sum(1, keepdim=True) for a, b in ((across, across), (down, down), (across, down)))
    direction, energy = blur(torch.cat([xx - yy, 2 * xy, xx + yy], 1), window).split([2, 1], 1)
    return direction, energy


def steepness(pixels: Tensor) -> Tensor:
    """The change of colour from one pixel to the next."""
    return structure(pixels, 1, 1.8)[1].sqrt()


def roughness(pixels: Tensor) -> Tensor:
    """The contrast of marks that are smaller than a patch."""
    return blur((pixels - blur(pixels, 2.5)).square().sum(1, keepdim=True), 2).sqrt()
