"""What the engraver needs to know about a picture: its tone, its regions and its relief."""

import math
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import torch
from cachetools import LRUCache, cached
from PIL import Image
from torch import Tensor

from ..imaging.regions import PORTRAIT_NAMES, Regions
from ..imaging.tensors import blur, bounding_box, digest, luminance, resize, scale_box, size_of, to_tensor
from ..storage.images import Size, fit_size
from .network import STRIDE

SIDE = 768  # Every engraving is cut at this size, times its fineness; other sizes only draw it more sharply.
ZOOM = 2  # Samples a pixel in the guide and the cut plate.
FACE = ("skin", "nose", "glasses", "eye", "brows", "ears", "lips")
HEAD = (*FACE, "hair", "headwear")
RELIEF_SIDE = 128
FULL_FACE = 280  # Pixels of height that give a face enough lines.


@dataclass(frozen=True, eq=False)
class Sitter:
    grey: Tensor  # (1, 1, H, W) brightness, levelled
    regions: Regions

    @property
    def size(self) -> Size:
        return size_of(self.grey)

    @cached_property
    def roles(self) -> list[str]:
        """The portrait region that each label is engraved like. Regions with names of their own are like cloth."""
        return [name if name in PORTRAIT_NAMES else "body" for name in self.regions.names]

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
                (coarse[box] == label).float()[None, None], max(blocky, 1 if self.roles[label] in FACE[2:5] else 2.2)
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
    def head_spacing(self) -> float:
        """A small head is cut with closer lines than its clothes, as far as the plate can hold them."""
        face = self.regions.face()
        return min(1.0, max(0.72, face[2] * self.size[0] / self.regions.size[0] / FULL_FACE)) if face else 1.0

    def mask(self, *roles: str) -> Tensor:
        return torch.tensor([role in roles for role in self.roles]).float()[self.labels][None, None]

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


def _key(image: Image.Image, regions: Regions, fineness: float) -> tuple[object, ...]:
    return digest(image), digest(torch.from_numpy(regions.labels)), regions.names, fineness


@cached(LRUCache(3), key=_key, lock=Lock())
def study(image: Image.Image, regions: Regions, fineness: float) -> Sitter:
    width, height = (max(2, round(side / STRIDE)) * STRIDE for side in fit_size(image.size, SIDE * fineness))
    raw = Sitter(luminance(to_tensor(image, (width, height))), regions)
    raw.grey.copy_(_levelled(raw))
    return raw


def _levelled(sitter: Sitter) -> Tensor:
    """Stretch the subject's tones, and bring skin toward the range in which lines can model it.

    Dark skin stays darker than light skin, but gets as much contrast.
    """
    grey, subject, skin = sitter.grey, sitter.mask("background") == 0, sitter.mask("skin", "nose") > 0
    values = (grey[subject] if subject.any() else grey.flatten())[::7]
    black, white = values.quantile(0.005).clamp(max=0.15), values.quantile(0.997).clamp(min=0.55)
    if white - values.min() < 0.2 or values.std(correction=0) < 0.02:
        return grey  # A flat picture has no range to stretch.
    grey = ((grey - black) / (white - black)).clamp(1e-4, 1)
    if not skin.any():
        return grey
    middle = float(grey[skin][::7].median().clamp(0.1, 0.92))
    wanted = 0.53 + 0.26 * middle
    return grey ** (math.log(wanted) / math.log(middle))
