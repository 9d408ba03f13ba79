"""Cuts a large picture into overlapping tiles whose VGG features equal the whole picture's."""

import math
from dataclasses import dataclass
from itertools import pairwise, product

from torch import Tensor

from ..imaging.tensors import Box, scale_box
from ..storage.images import Size

ALIGNMENT = 16  # The stride of relu5_1: tiles must start on its grid.
HALO = 80  # Covers the reach of relu5_1 beyond its own cell: 58 px in VGG-16, 70 px in VGG-19.
TILE_SIDE = 832
CROWDED_PIXELS = 9_000_000  # From here the picture itself takes so much memory that tiles must be smaller.


@dataclass(frozen=True)
class Tile:
    """A tile reads `outer` of the picture and answers for the features in `inner`. Both are (rows, columns)."""

    outer: Box
    inner: Box

    def read(self, pixels: Tensor) -> Tensor:
        return pixels[(..., *self.outer)]

    def owned(self, features: Tensor, stride: int) -> Tensor:
        """The part of this tile's own feature map that it answers for."""
        if self.inner == self.outer:
            return features  # Slicing would add a copy to the backward pass.
        return features[(..., *scale_box(self.inner, 1 / stride, self.outer))]

    def share(self, whole: Tensor, stride: int) -> Tensor:
        """The same positions, out of a map of the whole picture at that stride."""
        return whole[(..., *scale_box(self.inner, 1 / stride))]


def cut_tiles(size: Size, side: int = TILE_SIDE) -> list[Tile]:
    """One tile if the picture has no more pixels than two tiles, else a grid of nearly equal ones."""
    whole = size[0] * size[1] <= 2 * side * side
    side = side * 3 // 4 if size[0] * size[1] > CROWDED_PIXELS else side
    spans = [_spans(length, 1 if whole else math.ceil(length / side)) for length in size[::-1]]
    return [Tile((rows[0], columns[0]), (rows[1], columns[1])) for rows, columns in product(*spans)]


def _spans(length: int, count: int) -> list[tuple[slice, slice]]:
    cuts = [round(length * n / count / ALIGNMENT) * ALIGNMENT for n in range(count)] + [length]
    return [(slice(max(0, a - HALO), min(length, b + HALO)), slice(a, b)) for a, b in pairwise(cuts)]
