"""A picture as DINOv2 sees it: patch features, and which patches are its subject."""

from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import torch
import torch.nn.functional as F
from cachetools import LRUCache, cached
from PIL import Image
from torch import Tensor

from ..imaging.tensors import digest, pixel_grid, size_of, to_tensor
from ..runtime.device import analysis_device
from .dino import load_dino, patch_size_for

PATCHES = 784
BLOCKS = (4, 8, 12)


@dataclass(frozen=True)
class Tokens:
    features: Tensor  # (N, 384), in reading order
    attention: Tensor  # (N,)
    shape: tuple[int, int]  # rows, columns
    layers: Tensor  # (1, C, rows, columns) after each of BLOCKS, in half precision

    @property
    def points(self) -> Tensor:
        return pixel_grid(self.shape[::-1]).view(-1, 2)

    @cached_property
    def subject(self) -> Tensor:
        """(N,) from 0 to 1. Patches that the class token attends to vote for their like; the border votes against."""
        features = F.normalize(self.features - 0.5 * self.features.mean(0), dim=1)
        likeness = features @ features.T
        spread = (likeness / 0.12).softmax(1)
        interest = spread @ (spread @ (self.attention / self.attention.mean()).clamp(max=6).sqrt())
        border = (self.points.abs().amax(1) > 1 - 3 / min(self.shape)).float()
        interest = interest * (1 - 0.7 * (spread @ (spread @ border)))
        low, high = interest.quantile(0.1), interest.quantile(0.97)
        return ((interest - low) / (high - low + 1e-6)).clamp(0, 1)

    @cached_property
    def descriptors(self) -> Tensor:
        """Unit vectors to compare across pictures. Taking off part of the mean takes off "photo" or "painting"."""
        weights = self.subject + 0.2
        return F.normalize(self.features - 0.6 * (weights @ self.features) / weights.sum(), dim=1)

    def as_map(self, values: Tensor) -> Tensor:
        """(N, K) or (N,) values as a (1, K, rows, columns) picture."""
        return values.reshape(*self.shape, -1).permute(2, 0, 1)[None]


def whole_view(image: Image.Image) -> Tensor:
    return to_tensor(image, patch_size_for(image.size, PATCHES))


@cached(LRUCache(32), key=digest, lock=Lock())
def describe(pixels: Tensor) -> Tokens:
    """Of (1, 3, H, W) with sides in whole patches."""
    features = load_dino(analysis_device())(pixels, BLOCKS)
    return Tokens(
        features=features.layers[-1][0].flatten(1).T,
        attention=features.attention[0].mean(0).flatten(),
        shape=size_of(features.attention)[::-1],
        layers=torch.cat(features.layers, 1).half(),
    )
