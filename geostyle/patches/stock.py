"""The paint to choose from: the artworks side by side, less what must never be copied."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from threading import Lock

import numpy as np
import torch
import torch.nn.functional as F
from cachetools import LRUCache, cached
from PIL import Image
from scipy import ndimage
from torch import Tensor

from ..imaging.colour import to_opponent
from ..imaging.maps import dilate, scaled, weighted_quantiles, with_area
from ..imaging.tensors import blur, digest, pixel_grid, size_of, to_tensor
from ..storage.images import Size

SURVEY_AREA = 220**2  # Pixels of each artwork's maps
MARGIN = 0.94  # Beyond this share of the way to its edge, a scan shows frames and bare canvas.
STRAY_CONTRAST, STRAY_FLOOR = 2.4, 0.003  # A stray mark has this many times the contrast around it, plus the floor.
LARGEST_WRITING = 0.045  # Of an artwork
LARGEST_STOCK = 24e6  # Pixels


@dataclass(frozen=True)
class Artwork:
    """All maps are (1, C, h, w), at any resolution."""

    image: Image.Image  # At the working size
    detail: Image.Image  # As large as the result can use
    meaning: Tensor  # Unit vectors that can be compared with the content's
    subject: Tensor
    withheld: Tensor  # Lettering, and what the sitter must not be given, such as a beard


class Shelf:
    """Lays artworks side by side at equal areas. A shorter one is padded below."""

    def __init__(self, artworks: Sequence[Artwork]) -> None:
        self.artworks, self.sizes = artworks, [with_area(artwork.image.size, SURVEY_AREA) for artwork in artworks]
        self.size = sum(width for width, _ in self.sizes), max(height for _, height in self.sizes)
        self._digests = [digest(artwork.image) for artwork in artworks]

    def join(self, maps: Sequence[Tensor], padding: float = 0.0, zoom: float = 1.0) -> Tensor:
        height, slots = max(1, round(self.size[1] * zoom)), self._slots(zoom)
        fitted = [scaled(values, size) for values, size in zip(maps, slots, strict=True)]
        return torch.cat([F.pad(values, (0, 0, 0, height - values.shape[2]), value=padding) for values in fitted], 3)

    def pixels(self, zoom: float, in_detail: bool = False) -> Tensor:
        """At `zoom` times the maps' resolution, as far as the artworks have that much detail."""
        images = [artwork.detail if in_detail else artwork.image for artwork in self.artworks]
        finest = max(image.width / size[0] for image, size in zip(images, self.sizes, strict=True))
        zoom = min(zoom, max(1, 1.4 * finest), math.sqrt(LARGEST_STOCK / math.prod(self.size)))
        slots = zip(images, self._digests, self._slots(zoom), strict=True)
        read = _read.__wrapped__ if in_detail else _read
        return self.join([read(*slot) for slot in slots], zoom=zoom)

    def _slots(self, zoom: float) -> list[Size]:
        edges = [0, *(round(edge * zoom) for edge in accumulate(width for width, _ in self.sizes))]
        return [
            (max(1, edges[n + 1] - edges[n]), max(1, round(height * zoom))) for n, (_, height) in enumerate(self.sizes)
        ]


@cached(LRUCache(2**25, Tensor.numel), key=lambda _, *identity: identity, lock=Lock())
def _read(image: Image.Image, identity: str, size: Size) -> Tensor:
    return to_opponent(to_tensor(image, size))


@dataclass(frozen=True)
class Stock:
    """All maps have the shelf's size."""

    shelf: Shelf
    colours: Tensor
    subject: Tensor
    marks: Tensor  # 1 at marks that stand alone: fit to draw an edge with, but not to scatter over skin
    excluded: Tensor  # 1 at signatures, seals, lettering, margins and whatever is withheld
    darkest: float
    lightest: float

    @classmethod
    def of(cls, artworks: Sequence[Artwork]) -> "Stock":
        shelf = Shelf(artworks)
        colours, subject = shelf.pixels(1), shelf.join([artwork.subject for artwork in artworks])
        marks = _stray_marks(colours[:, :1])
        margins = [(pixel_grid(size).abs().amax(-1) > MARGIN).float()[None, None] for size in shelf.sizes]
        withheld = [artwork.withheld for artwork in artworks]
        excluded = (
            _small_pieces(marks * (dilate(subject, 3) < 0.7)) + shelf.join(margins, 1) + shelf.join(withheld)
        ).clamp(max=1)
        fine = shelf.pixels(3)[:, :1]
        darkest, lightest = weighted_quantiles(fine, 1 - scaled(excluded, size_of(fine)), 0.002, 0.995).tolist()
        return cls(shelf, colours, subject, marks, excluded, darkest, lightest)


def _stray_marks(brightness: Tensor) -> Tensor:
    contrast = blur((brightness - blur(brightness, 2.2)).abs(), 1.1)
    width, height = size_of(contrast)
    coarse = scaled(contrast, (math.ceil(width / 4), math.ceil(height / 4)))
    usual = torch.from_numpy(ndimage.percentile_filter(coarse.numpy(), 40, (1, 1, 15, 15), mode="mirror"))
    return dilate((contrast > STRAY_CONTRAST * scaled(usual, (width, height)) + STRAY_FLOOR).float(), 3)


def _small_pieces(mask: Tensor) -> Tensor:
    """Writing is small. A long run of lone marks is an outline."""
    pieces = ndimage.label(mask.numpy())[0]
    return mask * torch.from_numpy(np.bincount(pieces.ravel())[pieces] < LARGEST_WRITING * SURVEY_AREA)
