"""Turns a photo into simple shapes and drawn lines, after Kang, Lee and Chui 2009, Flow-Based Image Abstraction."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .maps import ramp, structure
from .tensors import blur, pixel_grid, size_of


def tangents(pixels: Tensor) -> Tensor:
    """(H, W, 2) steps of one pixel along the picture's edges, in [-1, 1] units."""
    direction = structure(pixels, 0.7, 2.2)[0][0]
    angle = torch.atan2(direction[1], direction[0]) / 2
    return torch.stack([-angle.sin(), angle.cos()], -1) * 2 / torch.tensor(size_of(pixels))


def smooth_along(values: Tensor, tangent: Tensor, reach: float) -> Tensor:
    steps = torch.linspace(-1, 1, 7).view(-1, 1, 1, 1)
    grid = pixel_grid(size_of(values)) + tangent * (reach * steps)
    seen = F.grid_sample(values.expand(len(steps), -1, -1, -1), grid, padding_mode="border", align_corners=False)
    return (seen * (-2.25 * steps.square()).softmax(0)).sum(0, keepdim=True)


def simplify(pixels: Tensor, tangent: Tensor) -> Tensor:
    """Without pores, grain and fine wrinkles, which would otherwise be taken for marks to paint."""
    return smooth_along(_bilateral(_bilateral(pixels, 1, 0.05), 2, 0.035), tangent, 2.4)


def draw_lines(brightness: Tensor, tangent: Tensor, width: float, faintest: float, fullest: float) -> Tensor:
    """0 to 1. Contrast is a ratio, so that dark skin gets the lines that light skin does."""
    level = (brightness.clamp_min(0) + 0.15).log()
    depth = smooth_along(blur(level, 2 * width) - blur(level, 0.8 * width), tangent, 3 + 1.5 * width)
    return ramp(depth, faintest, fullest)


def outline(mask: Tensor, width: float) -> Tensor:
    return (-((blur(mask, 2.2) - 0.5) * 5.5 / width).square()).exp() * ramp(blur(mask, 2.2).sub(0.5).abs(), 0.5, 0.4)


def stroke_flow(pixels: Tensor) -> Tensor:
    """The way that strokes should lie, as from `structure`. A flat place takes it from the edges around it."""
    direction, energy = structure(pixels, 1, 2)
    direction = direction / (energy + 2e-5).sqrt()
    direction = blur(direction, 4) + 1.5 * blur(direction, 14)
    return direction / (direction.square().sum(1, keepdim=True).sqrt() + 0.002)


def _bilateral(pixels: Tensor, spacing: int, tolerance: float) -> Tensor:
    for axis in (2, 3):
        padded, total, weights = (
            F.pad(pixels, (3 * spacing,) * 4, mode="replicate"),
            pixels.clone(),
            torch.ones_like(pixels[:, :1]),
        )
        padded = padded.narrow(5 - axis, 3 * spacing, pixels.shape[5 - axis])
        for tap in (-3, -2, -1, 1, 2, 3):
            other = padded.narrow(axis, (tap + 3) * spacing, pixels.shape[axis])
            distance = (other - pixels).square_().sum(1, keepdim=True) / (2 * tolerance**2) + tap**2 / 8
            weight = distance.clamp_(max=20).neg_().exp_()
            total.addcmul_(weight, other)
            weights += weight
        pixels = total / weights
    return pixels
