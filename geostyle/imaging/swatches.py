"""Which style each place of a painting takes."""

from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor

from ..storage.images import Size
from .tensors import resize_labels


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


def style_area(size: Size) -> float:
    """The pixels at which a style's marks keep their size relative to a picture of this size, even a thin one."""
    return max(size[0] * size[1], max(size) ** 2 / 3)
