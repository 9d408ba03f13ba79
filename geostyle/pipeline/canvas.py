"""Lays the warped photo out for painting: where it reaches, what stands in beyond it, and what must stay like it."""

from dataclasses import dataclass

import torch
from PIL import Image, ImageStat
from scipy.ndimage import distance_transform_edt
from torch import Tensor

from ..backbones.tokens import describe, whole_view
from ..geometry.resample import coverage
from ..geometry.warp import Warp
from ..gram.job import Surround
from ..imaging.tensors import blur, pixel_grid, resize
from ..segmentation.parts import LABEL_SIDE
from ..storage.images import fit_size, resized

# Added to 1 on the subject's features. Matched parts pull much harder toward the artwork's own face.
SUBJECT_WEIGHT, PARTS_WEIGHT = 2.0, 12.0
BOLD_CONTRAST = 42  # Standard deviation of 8-bit brightness
LEAST_WEIGHT, SURROUND_WEIGHT = 0.4, 0.3
SMALLEST_GAP = 0.06  # Of the frame. A smaller gap is left to the smooth fill.


@dataclass(frozen=True)
class Canvas:
    thumbnail: Image.Image
    known: Tensor  # (1, 1, h, w): 1 where the photo shows
    content_weight: Tensor  # The same shape: scales beta
    surround: Surround | None


def lay_out(
    warped: Image.Image, warp: Warp, style: Image.Image, stand_in: Image.Image | None, by_parts: bool
) -> Canvas:
    """Departure: the content term holds the subject's features hardest, and lets go where the photo ends.

    `stand_in` is a picture in the same frame, to be painted where the photo does not reach.
    """
    size, thumbnail = fit_size(warped.size, LABEL_SIDE), resized(warped, fit_size(warped.size, 448))
    patches, known = describe(whole_view(thumbnail)), coverage(warp.map(pixel_grid(size)))
    subject = resize(blur(patches.as_map(patches.subject), 0.7), size, "bilinear")
    # The Gram term grows with the fourth power of a style's contrast. A pale style needs little holding back.
    boldness = min(1, (ImageStat.Stat(style.convert("L")).stddev[0] / BOLD_CONTRAST) ** 4)
    if by_parts:
        content_weight = 1 + PARTS_WEIGHT * boldness * subject.square()
    else:
        content_weight = max(LEAST_WEIGHT, boldness) * (1 + SUBJECT_WEIGHT * boldness * subject.square())
    if stand_in is None or not SMALLEST_GAP < (known < 0.5).float().mean() < 1:
        return Canvas(thumbnail, known, content_weight * known**3, None)
    known = _fade_backdrop(known, subject)
    content_weight = content_weight * known**3 + SURROUND_WEIGHT * (1 - 4 * blur(known, 2)).clamp_min(0)
    return Canvas(thumbnail, known, content_weight, Surround(stand_in, known))


def _fade_backdrop(known: Tensor, subject: Tensor) -> Tensor:
    """The photo's backdrop gives way to the surround well before its subject does, so no straight edge shows."""
    depth = torch.from_numpy(distance_transform_edt(known[0, 0].numpy() > 0.3)).float() / known.sum().sqrt()
    steepness = 3 / (2 * (1 - known.mean())).clamp(max=1)  # A small gap takes only a little of the photo with it.
    return blur((depth * (steepness + 30 * blur(subject, 3).square()) - 0.15).clamp(0, 1), 1.5) * known
