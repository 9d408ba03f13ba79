"""Which style each place of a painting takes."""

from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor

from ..storage.images import Size
from .tensors import blur, resize_labels, size_of


@dataclass(frozen=True)
class Swatch:
    """A style to paint with: a whole picture, or the part of it that has label `region`."""

    image: Image.Image
    labels: Tensor | None = None
    region: int = 0


@dataclass(frozen=True)
class RegionPlan:
    """Region `n` of `labels` (H, W) is painted with `swatches[n]`; label -1 stays as photographed."""

    labels: Tensor
    swatches: tuple[Swatch, ...]


def region_mask(labels: Tensor | None, region: int, size: Size) -> Tensor:
    """(1, 1, H, W); with no labels, the whole picture."""
    if labels is None:
        return torch.ones(1, 1, *size[::-1])
    return (resize_labels(labels, size) == region).float()[None, None]


def keep_photographed(pixels: Tensor, content: Tensor, labels: Tensor | None) -> Tensor:
    """The content again wherever the label is -1."""
    if labels is None or labels.min() >= 0:
        return pixels
    return torch.lerp(pixels, content, blur(region_mask(labels, -1, size_of(pixels)), max(size_of(pixels)) / 400))


def style_area(size: Size) -> float:
    """The pixels at which a style's marks keep their size relative to a picture of this size, even a thin one."""
    return max(size[0] * size[1], max(size) ** 2 / 3)
