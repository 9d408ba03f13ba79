"""Mixes pictures of one subject, with their colouring and their brushwork taken apart.

A plain cross-fade would lay one set of strokes over another, and leave neither.
"""

from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor

from ..storage.images import fit_size
from .colour import from_opponent, to_opponent
from .edges import snap_to_edges
from .maps import roughness, scaled
from .tensors import blur, luminance, resize, size_of, to_image, to_tensor

SIDE = 512  # Decided at this size, so that a poster is its preview.
COLOURING_SIGMA, EDGE_VARIANCE = 7.0, 2e-3  # Broader changes than this, or the photo's own edges, are colouring.
PATCH_SIGMA, PATCH_SOFTNESS = 5.0, 0.22  # Of the areas that one artwork's strokes take


def colouring(change: Tensor, photo: Tensor) -> Tensor:
    """The part of a change to the photo that is not strokes, at up to SIDE."""
    size = fit_size(size_of(photo), min(SIDE, max(size_of(photo))))
    return snap_to_edges(scaled(change, size), scaled(photo, size), COLOURING_SIGMA * max(size) / SIDE, EDGE_VARIANCE)


def in_part(change: Tensor, photo: Tensor, amounts: Tensor) -> Tensor:
    """So much of the change as (1, 2, h, w) `amounts` of brushwork and of colour let through."""
    brushwork, colour = scaled(amounts, size_of(change)).split(1, 1)
    broad = scaled(colouring(change, photo), size_of(change))
    strokes = change - broad
    return torch.lerp(luminance(strokes), strokes, colour).mul_(brushwork).addcmul_(broad, colour)


def blended(paintings: Sequence[Image.Image], weights: Sequence[float], photo: Image.Image) -> Image.Image:
    """Colours are mixed by weight. Each artwork keeps its strokes whole, over its weight's share of the picture."""
    if len(paintings) == 1:
        return paintings[0]
    size, shares = fit_size(photo.size, min(SIDE, max(photo.size))), torch.tensor(weights) / sum(weights)
    small, guide = torch.cat([to_tensor(painting, size) for painting in paintings]), to_tensor(photo, size)
    mean, owners, result = _mean_colours(small, shares), _owners(small, shares), torch.zeros(1, 3, *photo.size[::-1])
    for painting, own, owned in zip(paintings, small.split(1), owners.split(1), strict=True):
        recoloured = resize(colouring(mean - own, guide), photo.size).add_(to_tensor(painting))
        result.addcmul_(recoloured, scaled(owned, photo.size))
    return to_image(result)


def _mean_colours(pictures: Tensor, shares: Tensor) -> Tensor:
    """With most of the saturation that mixing takes out."""
    colours, shares = to_opponent(pictures), shares.view(-1, 1, 1, 1)
    mean, hues = (colours * shares).sum(0, keepdim=True), blur(colours[:, 1:], 2)
    wanted = (hues.norm(dim=1, keepdim=True) * shares).sum(0)
    mean[:, 1:] *= (wanted / ((hues * shares).sum(0).norm(dim=0) + 1e-3)).clamp(1, 1.5)
    return from_opponent(mean)


def _owners(pictures: Tensor, shares: Tensor) -> Tensor:
    """(N, 1, h, w), adding up to 1: each painting takes the places where its marks are boldest, for that painting."""
    boldness = blur(roughness(pictures), max(0.5, PATCH_SIGMA * max(size_of(pictures)) / SIDE))
    scores = (boldness + 1e-3).log().flatten(1)
    scores = scores - scores.mean(0)
    scores = (scores - scores.mean(1, keepdim=True)) / (PATCH_SOFTNESS * scores.std(1).mean() + 1e-4)
    for _ in range(30):
        scores = scores + (shares / scores.softmax(0).mean(1).clamp_min(1e-9)).log()[:, None]
    return scores.softmax(0).view_as(boldness)
