"""Makes coarse soft masks follow a picture's edges."""

import math

import numpy as np
import torch
from scipy import ndimage
from skimage import measure
from torch import Tensor

from .tensors import blur, resize, size_of

COLOUR_BINS = 10


def snap_to_edges(scores: Tensor, picture: Tensor, sigma: float, softness: float = 1e-3) -> Tensor:
    """Pull (1, K, h, w) soft masks onto the colour edges of a (1, 3, H, W) picture: He et al.'s guided filter."""
    count = scores.shape[1]
    work = size_of(picture) if sigma <= 2 else tuple(math.ceil(n * 2 / sigma) for n in size_of(picture))
    guide, scores = resize(picture, (work[0], work[1]), "bilinear"), resize(scores, (work[0], work[1]), "bilinear")
    both, sigma = torch.cat([guide, scores], 1), min(sigma, 2)
    mean = blur(both, sigma)[0]
    moments = blur((guide[0, :, None] * both).flatten(0, 1)[None], sigma)[0].unflatten(0, (3, -1))
    covariance = (moments - mean[:3, None] * mean).permute(2, 3, 0, 1)
    slope = torch.linalg.solve(covariance[..., :3] + softness * torch.eye(3), covariance[..., 3:]).permute(2, 3, 0, 1)
    offset = mean[3:] - (slope * mean[:3, None]).sum(0)
    model = resize(blur(torch.cat([*slope, offset])[None], sigma), size_of(picture), "bilinear")
    snapped = model[:, 3 * count :].clone()
    for channel in range(3):
        snapped.addcmul_(model[:, channel * count : (channel + 1) * count], picture[:, channel : channel + 1])
    return snapped


def weigh_by_colour(scores: Tensor, picture: Tensor, rounds: int = 4) -> Tensor:
    """Let each region's own colours decide the pixels that its (1, K, h, w) soft mask leaves in doubt."""
    prior = resize(scores, size_of(picture), "bilinear")[0].flatten(1) + 2e-4
    red, green, blue = (picture[0].flatten(1) * COLOUR_BINS).long().clamp(0, COLOUR_BINS - 1)
    bins, belief = (red * COLOUR_BINS + green) * COLOUR_BINS + blue, prior
    for _ in range(rounds):
        counts = torch.zeros(len(prior), COLOUR_BINS**3).index_add_(1, bins, belief.square())
        belief = prior * (counts / counts.sum(1, keepdim=True) + 2e-4)[:, bins]
        belief /= belief.sum(0)
    return belief.view(1, -1, *picture.shape[2:])


def drop_specks(labels: np.ndarray, share: float, keep: np.ndarray | None = None) -> np.ndarray:
    """Pieces smaller than `share` of the picture take their neighbours' labels, unless they touch `keep`."""
    pieces = measure.label(labels, background=-1, connectivity=1)
    small = np.bincount(pieces.ravel()) < share * labels.size
    if keep is not None:
        small[pieces[keep]] = False
    speck = small[pieces]
    if speck.all() or not speck.any():
        return labels
    return labels[tuple(ndimage.distance_transform_edt(speck, return_distances=False, return_indices=True))]
