"""What the engraver needs to know about a picture: its brightness, its regions and its relief."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import torch
from cachetools import LRUCache, cached
from PIL import Image
from torch import Tensor

from ..imaging.lines import tangents
from ..imaging.maps import ramp
from ..imaging.regions import Regions
from ..imaging.tensors import blur, bounding_box, digest, luminance, resize, scale_box, size_of, to_tensor
from ..storage.images import Size, fit_size
from .network import STRIDE
from .weaves import FACE

SIDE = 768  # Every engraving is cut at this size, times its fineness; other sizes only draw it more sharply.
ZOOM = 2  # Samples a pixel in the guide and the cut plate.
RELIEF_SIDE = 128
FULL_FACE = 280  # Pixels of height that give a face enough lines.


@dataclass(frozen=True, eq=False)
class Sitter:
    grey: Tensor  # (1, 1, H, W) brightness
    redness: Tensor  # Likewise: red less green, over the brightness
    regions: Regions
    roles: tuple[str, ...]  # For each label, its entry in WEAVES

    @property
    def size(self) -> Size:
        return size_of(self.grey)

    @cached_property
    def fine_labels(self) -> Tensor:
        """Labels at ZOOM, with smooth borders whatever the mask's resolution."""
        coarse = self.regions.at(self.size)
        labels, best = (
            torch.zeros(ZOOM * coarse.shape[0], ZOOM * coarse.shape[1], dtype=t) for t in (torch.uint8, torch.float32)
        )
        blocky = 0.6 * max(self.size) / max(self.regions.size)
        for label in coarse.unique().tolist():
            box = bounding_box(coarse == label, 12)
            assert box
            soft = blur(
                (coarse[box] == label).float()[None, None], max(blocky, 1 if self.roles[label] in FACE[2:5] else 3)
            )
            area = scale_box(box, ZOOM)
            soft = resize(soft, size_of(best[area]), "bilinear")[0, 0]
            labels[area].masked_fill_(soft > best[area], label)
            torch.maximum(best[area], soft, out=best[area])
        return labels

    @cached_property
    def labels(self) -> Tensor:
        return self.fine_labels[::ZOOM, ::ZOOM].long()

    @cached_property
    def face(self) -> tuple[float, float, float] | None:
        """As `Regions.face`, in this picture's pixels."""
        face, scale = self.regions.face(), self.size[0] / self.regions.size[0]
        return face and (face[0] * scale, face[1] * scale, face[2] * scale)

    @cached_property
    def head_spacing(self) -> float:
        """A small head is cut with closer lines than its clothes, as far as the plate can hold them."""
        return min(1.0, max(0.72, self.face[2] / FULL_FACE)) if self.face else 1.0

    def mask(self, *roles: str) -> Tensor:
        return torch.tensor([role in roles for role in self.roles]).float()[self.labels][None, None]

    def spread(self, values: Sequence[float], sigma: float = 1.5) -> Tensor:
        """A map of one value for each label."""
        return blur(torch.tensor(values).float()[self.labels][None, None], sigma)

    @cached_property
    def eyes(self) -> Tensor:
        """Also behind glasses, where a mask has none: an ellipse round the darkest spot in the middle of each lens."""
        eyes, glasses = self.mask("eye"), self.mask("glasses")
        if self.face and glasses.any():
            height, (y, x) = self.face[2], (torch.arange(side) for side in self.grey.shape[2:])
            darkness = blur(self.grey, height / 18) - blur(self.grey, height / 70)
            darkness = darkness * ramp(blur(glasses, height / 25), 0.6, 0.85)
            for side in (x < self.face[0] - height / 12, x > self.face[0] + height / 12):
                row, column = divmod(int((darkness * side).argmax()), len(x))
                lens = torch.hypot((x - column) / 0.085, (y[:, None] - row) / 0.032) < height
                eyes = eyes if (eyes * lens).any() else torch.maximum(eyes, lens * glasses)
        return eyes

    @cached_property
    def tangent(self) -> Tensor:
        return tangents(self.grey)

    @cached_property
    def relief(self) -> Tensor:
        """How far lines are pushed aside, in pixels: an inflated head and body, a nose, and a little of the light."""
        small = fit_size(self.size, RELIEF_SIDE)
        face, nose, body = (resize(self.mask(*roles), small, "bilinear") for roles in (FACE, ["nose"], ["body"]))
        radius = max(4, math.sqrt(face.sum() / math.pi))
        subject = resize(1 - self.mask("background"), small, "bilinear")
        light = blur(resize(self.grey, small, "bilinear") * subject, 2.2) / (blur(subject, 2.2) + 0.05)
        relief = torch.zeros_like(face)
        # The head is a cylinder more than a ball: that curves the lines across it without changing their spacing.
        head = blur(face, radius / 2.2)
        head = 0.35 * head + 0.65 * head.amax(2, keepdim=True) * blur(face, radius).amax(3, keepdim=True).sqrt()
        for shape, slope in ((head, 0.42), (blur(nose, radius / 8), 0.2), (blur(body, 10), 0.15), (light, 0.24)):
            relief += shape * slope / _slope(shape).max().clamp_min(0.01)
        # A slope of s changes the spacing by up to s. Smooth the steepest places, so that lines never bunch.
        for _ in range(12):
            relief = torch.lerp(relief, blur(relief, 2), (4 * blur((_slope(relief) > 0.5).float(), 2)).clamp(max=1))
        return resize(blur(relief, 0.8), self.size) * (max(self.size) / RELIEF_SIDE)


def _slope(values: Tensor) -> Tensor:
    return torch.hypot(values.diff(dim=2, append=values[:, :, -1:]), values.diff(dim=3, append=values[..., -1:]))


def _key(image: Image.Image, regions: Regions, *rest: object) -> tuple[object, ...]:
    return digest(image), digest(torch.from_numpy(regions.labels)), regions.names, *rest


@cached(LRUCache(3), key=_key, lock=Lock())
def study(image: Image.Image, regions: Regions, roles: tuple[str, ...], fineness: float) -> Sitter:
    width, height = (max(2, round(side / STRIDE)) * STRIDE for side in fit_size(image.size, SIDE * fineness))
    grey = luminance(pixels := to_tensor(image, (width, height)))
    return Sitter(grey, (pixels[:, :1] - pixels[:, 1:2]) / (grey + 0.1), regions, roles)
