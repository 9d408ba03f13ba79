"""What is drawn and not hatched: lids, irises, nostrils, lips, teeth, frames, creases and the outline."""

from dataclasses import dataclass
from threading import Lock

import numpy as np
import torch
from cachetools import LRUCache, cached
from scipy import ndimage
from torch import Tensor

from ..imaging.lines import smooth_along
from ..imaging.maps import ramp, spread, weighted_mean, weighted_quantiles
from ..imaging.tensors import blur
from .sitter import Sitter
from .weaves import FACE

FEATURE_DEPTH, CREASE_DEPTH = 0.042, 0.085  # How much darker than its sides a line must be, as a logarithm
IRIS, SMALLEST_IRIS = 0.22, 3  # Its radius, in an eye's widths; and in pixels
CLEAR_EYE = 1.5  # The white over the pupil. Behind dark glasses it is less.


@dataclass(frozen=True)
class Features:
    """(1, 1, H, W) fields, positive inside."""

    marks: Tensor  # Solid ink, whatever the hand
    creases: Tensor  # Their depth, in units of what is drawn by a weave whose `drawn` is 1
    clearings: Tensor  # Bare paper: the whites of the eyes, catchlights and teeth


@cached(LRUCache(3), lock=Lock())
def find_features(sitter: Sitter) -> Features:
    level, scale = (sitter.grey + 0.12).log(), sitter.head_spacing
    depth = smooth_along(blur(level, 2.3 * scale) - blur(level, 0.95 * scale), sitter.tangent, 5)
    depth = smooth_along(depth, sitter.tangent, 4)
    marks, clearings = torch.full_like(level, -1), torch.full_like(level, -1)
    if sitter.face:
        near = spread(sitter.mask("eye", "lips", "nose", "glasses", "ears"), 3)
        skin = weighted_mean(sitter.grey, sitter.mask("skin", "nose"))
        marks = depth / FEATURE_DEPTH - 1 - 3 * (1 - near)
        mouth = blur(sitter.mask("lips"), 2)
        # Teeth are the lightest thing in a mouth, lighter than most of the skin, and less red.
        lightest = weighted_quantiles(sitter.grey, mouth**4, 0.97)
        clearings = 12 * (blur(sitter.grey, 1) - torch.maximum(0.74 * lightest, 0.98 * skin)) - 6 * ramp(
            mouth, 0.95, 0.6
        )
        clearings -= 40 * (blur(sitter.redness, 1.5) - 0.75 * weighted_mean(sitter.redness, sitter.mask("skin"))).relu()
        for box in ndimage.find_objects(ndimage.label(sitter.eyes[0, 0].numpy())[0]):
            _draw_eye(sitter, box, marks, clearings)
    return Features(marks, depth / CREASE_DEPTH, clearings)


def outline(sitter: Sitter, inked: Tensor, darkness: Tensor) -> Tensor:
    """A line just inside the edge of what is engraved, which thins where the light falls. A face is outlined too."""
    width = 0.04 + 0.09 * blur(darkness * inked, 6).clamp(0, 0.4) / 0.4
    edge = (width - (blur(inked, 3.5) - 0.56).abs()) * 10
    collar = (0.05 - (blur(sitter.mask(*FACE), 3) - 0.5).abs()) * 10 - 3 * ramp(blur(sitter.mask("body"), 4), 0.25, 0.1)
    return torch.maximum(edge, collar)


def _draw_eye(sitter: Sitter, box: tuple[slice, ...], marks: Tensor, clearings: Tensor) -> None:
    """The photo's own darks become solid and its whites bare, which keeps the gaze. The iris gets a catchlight."""
    area: tuple = (..., *(slice(max(0, span.start - 8), span.stop + 8) for span in box))
    grey, eye, radius = blur(sitter.grey[area], 0.7), blur(sitter.eyes[area], 1.5), IRIS * (box[1].stop - box[1].start)
    dark, light = weighted_quantiles(grey, eye**3, 0.04, 0.9)
    if radius < SMALLEST_IRIS or light < CLEAR_EYE * (dark + 0.04):
        return
    level, (y, x) = (grey - dark) / (light - dark), (torch.arange(side).float() for side in grey.shape[2:])
    shade = blur(level, radius / 1.5) + (blur(eye, radius / 2) < 0.45)
    row, column = map(float, np.unravel_index(int(shade.argmin()), grey.shape[2:]))
    iris = radius - torch.hypot(x - column, y[:, None] - row)
    catchlight = 0.22 * radius - torch.hypot(x - column + 0.3 * radius, y[:, None] - row + 0.1 * radius)
    # The lids' shadows fall on the whites, so less of the dark is taken there than in the iris and the upper lashes.
    above = ramp(row - y[:, None], 0.3 * radius, 0.8 * radius)
    solid = 6 * (0.2 + 0.14 * torch.maximum(ramp(iris, -1, 1), above) - level) - 4 * ramp(eye, 0.15, 0)
    whites = torch.minimum(6 * (level - 0.42), torch.minimum(6 * (eye - 0.5), 0.75 * radius - (y[:, None] - row).abs()))
    whites -= (
        12 * (sitter.redness[area] - weighted_quantiles(sitter.redness[area], eye * level.clamp(0, 1), 0.5)).relu()
    )
    marks[area] = torch.minimum(torch.maximum(marks[area], solid), -catchlight)
    clearings[area] = torch.stack([clearings[area], whites, catchlight.expand_as(whites)]).amax(0)
