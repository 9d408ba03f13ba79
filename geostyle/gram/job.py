"""What the optimisation is asked to do."""

import math
from dataclasses import dataclass, replace

import torch
from PIL import Image
from torch import Tensor

from ..imaging.tensors import resize, resize_labels, size_of
from ..settings import TextureSettings
from ..storage.images import Size
from .objective import STYLE_LAYERS
from .schedule import Level, plan_levels
from .targets import Swatch


@dataclass(frozen=True)
class RegionPlan:
    """Region `n` of `labels` (H, W) is painted with `swatches[n]`; label -1 stays as photographed."""

    labels: Tensor
    swatches: tuple[Swatch, ...]
    layers: tuple[str, ...] = STYLE_LAYERS


@dataclass(frozen=True)
class Surround:
    """A picture that stands in for the photo where `known` (1, 1, h, w) is 0."""

    image: Image.Image
    known: Tensor

    def behind(self, photo: Tensor, pixels: Tensor) -> Tensor:
        return torch.lerp(pixels, photo, resize(self.known, size_of(photo), "bilinear"))


@dataclass(frozen=True)
class GramJob:
    content: Tensor  # (1, 3, H, W), at the result's size
    style: Image.Image
    settings: TextureSettings
    regions: RegionPlan | None = None
    content_weight: Tensor | None = None  # (1, 1, h, w): scales beta from place to place
    surround: Surround | None = None
    start: Image.Image | None = None  # An earlier result to carry on from
    effort: float = 1.0  # Scales the quality's step counts.

    @property
    def swatches(self) -> tuple[Swatch, ...]:
        return self.regions.swatches if self.regions else (Swatch(self.style),)

    @property
    def styles(self) -> list[Image.Image]:
        return list({id(image): image for image in (self.style, *(swatch.image for swatch in self.swatches))}.values())

    @property
    def levels(self) -> list[Level]:
        planned = plan_levels(size_of(self.content), self.settings, max(self.start.size) if self.start else 0)
        return [replace(level, steps=math.ceil(level.steps * self.effort)) for level in planned]


def region_mask(labels: Tensor | None, region: int, size: Size) -> Tensor:
    """(1, 1, H, W); with no labels, the whole picture."""
    if labels is None:
        return torch.ones(1, 1, *size[::-1])
    return (resize_labels(labels, size) == region).float()[None, None]
