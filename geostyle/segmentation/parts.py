"""Corresponding parts of a photo and an artwork, found with no painting: hair and hair, sky and sky."""

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ..backbones.tokens import Tokens, describe, whole_view
from ..imaging.edges import snap_to_edges, weigh_by_colour
from ..imaging.tensors import blur, resize, size_of, to_tensor
from ..storage.images import fit_size

PARTS = 6
SMALLEST_SHARE = 0.008
LABEL_SIDE = 256


def match_parts(photo: Image.Image, artwork: Image.Image, known: Tensor) -> tuple[Tensor, Tensor]:
    """Label maps of both pictures. `known` (1, 1, h, w) is 0 where the photo is only fill."""
    views = [describe(whole_view(image)) for image in (photo, artwork)]
    real = resize(known, views[0].shape[::-1], "bilinear").flatten()
    features = [_features(patches) for patches in views]
    centres = _shared_centres(features[0], features[1], real * (0.15 + views[0].subject) + 1e-4)
    scores = [(values @ centres.T / 0.05).softmax(1) for values in features]
    both = torch.cat(scores)
    on_subject = torch.cat([view.subject for view in views]) @ both > 0.3 * both.sum(0)
    return _label(photo, views[0], scores[0], on_subject), _label(artwork, views[1], scores[1], on_subject)


def _label(image: Image.Image, patches: Tokens, scores: Tensor, on_subject: Tensor) -> Tensor:
    """Patches around a subject describe it too, so colour first settles what is subject and what is backdrop."""
    picture = to_tensor(image, fit_size(image.size, LABEL_SIDE))
    share = patches.as_map(scores @ on_subject.float()).clamp(0.02, 0.8)
    sides = weigh_by_colour(blur(torch.cat([1 - share, share], 1), 0.8), picture, rounds=6)
    parts = resize(
        blur(patches.as_map(scores), 0.8) + 0.01 * blur(patches.as_map(scores), 4), size_of(picture), "bilinear"
    )
    side_of_part = on_subject.long()
    totals = torch.zeros_like(sides).index_add_(1, side_of_part, parts)
    parts = parts * (sides / (totals + 1e-9))[:, side_of_part]
    return snap_to_edges(parts, picture, 2)[0].argmax(0)


def _features(patches: Tokens) -> Tensor:
    # The subject map holds a plain backdrop, whose features are mostly noise, together.
    values = torch.cat([patches.descriptors, 0.8 * (patches.subject[:, None].sqrt() - 0.5)], 1)
    return F.normalize(blur(patches.as_map(values), 0.45)[0].flatten(1).T, dim=1)


def _shared_centres(photo: Tensor, artwork: Tensor, weights: Tensor) -> Tensor:
    """Spherical k-means on the photo's patches, each joined with what it most resembles in the artwork."""
    joined = F.normalize(photo + (photo @ artwork.T / 0.04).softmax(1) @ artwork, dim=1)
    trials = joined[torch.multinomial(weights.expand(8, -1), PARTS, generator=torch.Generator().manual_seed(0))]
    for _ in range(12):
        likeness, nearest = (joined @ trials.mT).max(2)
        trials = F.normalize((F.one_hot(nearest, PARTS).mT * weights) @ joined, dim=2)
    centres = trials[(likeness @ weights).argmax()]
    while len(centres) > 1:
        shares = [
            (side @ centres.T).argmax(1).bincount(minlength=len(centres)) / len(side) for side in (photo, artwork)
        ]
        share, rarest = torch.minimum(*shares).min(0)
        if share >= SMALLEST_SHARE:
            break
        centres = centres[torch.arange(len(centres)) != rarest]
    return centres
