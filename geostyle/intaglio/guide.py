"""The line guide. Not in the paper: a small network cannot invent long, even lines, so it is handed them.

There are three layers of marks: lines, crossings and dots. Each is a wave, whose crests are the marks' centres. A
fourth wave breaks lines into flicks. The weave says, from place to place, how much of each to use.
"""

import math
from dataclasses import dataclass
from threading import Lock

import torch
import torch.nn.functional as F
from cachetools import LRUCache, cached
from torch import Tensor

from ..imaging.tensors import blur, bounding_box, pixel_grid, resize, scale_box, size_of
from ..settings import Cut
from .sitter import FACE, HEAD, ZOOM, Sitter
from .strands import CELL, strand_normals, strand_phase

PERIOD, FINEST = 6.0, 3.2  # Pixels from line to line.


@dataclass(frozen=True)
class Weave:
    angle: float | None  # Of the lines, in degrees; None follows the picture's strands.
    spacing: float = 1.0
    crossing: float = 52.0  # Degrees from the lines to those that cross them.
    crossing_from: float = 0.36  # The darkness at which crossings begin.
    flicks: float = 0.0  # How far light lines break into dashes.
    dots: float = 0.0  # Size of the dots between the lines of half-tones.
    crispness: float = 0.5  # Gain on fine detail.
    depth: float = 0.0  # Added to the region's darkness setting.
    lightest: float = 0.075  # Highlights keep this much ink, or they would burn out.


_SKIN = Weave(14, 0.84, flicks=0.8, dots=0.13)
WEAVES = {
    "background": Weave(0, crossing_from=0.5, crispness=0.3),
    **dict.fromkeys(("skin", "nose", "ears"), _SKIN),
    "glasses": Weave(14, 0.84, flicks=0.8, crispness=0.7),
    "eye": Weave(0, 0.62, crossing_from=0.5, crispness=0.9, lightest=-0.25),
    "brows": Weave(14, 0.84, crossing_from=0.25, crispness=0.7, depth=0.2),
    "lips": Weave(14, 0.84, crossing_from=0.4, crispness=0.7, depth=0.35, lightest=-0.04),
    "hair": Weave(None, 0.84, crossing=12, flicks=0.4, crispness=0.9),
    "headwear": Weave(-25, 1.1, crossing=70, crossing_from=0.25),
    "accessory": Weave(60, 0.7, crossing_from=0.5, crispness=1.3, lightest=0),
    "body": Weave(-38, 1.1, crossing=74, crossing_from=0.18, crispness=0.4, lightest=0.05),
}


@dataclass(frozen=True)
class Guide:
    weave: Tensor  # (1, 4, H, W): darkness, the share of it that crossings carry, dot size and flick depth
    waves: Tensor  # (1, 4, H * ZOOM, W * ZOOM), from -1 to 1: lines, crossings, dots and flicks
    strokes: Tensor  # (1, 1, H * ZOOM, W * ZOOM): positive where a feature is drawn in solid ink
    presence: Tensor  # (1, 1, H * ZOOM, W * ZOOM): falls to 0 where the paper stays bare


def draw_guide(sitter: Sitter, cuts: list[Cut], vignette: bool) -> Guide:
    """`cuts` has one entry for each of the sitter's labels."""
    weaves = [WEAVES[role] for role in sitter.roles]
    darkness = tone(sitter, cuts)
    waves = torch.zeros(1, 4, *sitter.fine_labels.shape)
    groups: dict[tuple[float | None, float, float, float], list[int]] = {}
    for label, (weave, cut) in enumerate(zip(weaves, cuts, strict=True)):
        if not cut.blank:  # Regions that are cut alike share one wave, so lines run on across their borders.
            spacing = weave.spacing * cut.spacing * (sitter.head_spacing if sitter.roles[label] in HEAD else 1)
            groups.setdefault((weave.angle, cut.angle, max(FINEST, PERIOD * spacing), weave.crossing), []).append(label)
    for pattern, labels in groups.items():
        if drawn := _pattern(sitter, tuple(labels), *pattern):
            area, mask, values = drawn
            waves[area] = torch.where(mask, values, waves[area])
    start, dots, flicks = (
        _spread(sitter, [getattr(w, name) for w in weaves]) for name in ("crossing_from", "dots", "flicks")
    )
    crossings = 0.75 * (1 - start / darkness.clamp_min(0.01)).clamp_min(0)
    crossings -= 2 * _spread(sitter, [weave.angle is None for weave in weaves])  # Crossed strands look like mesh.
    flicks *= (1.5 - darkness / 0.22).clamp(0, 1.3)
    return Guide(
        torch.cat([darkness, crossings, dots, flicks], 1), waves, strokes(sitter), presence(sitter, cuts, vignette)
    )


def tone(sitter: Sitter, cuts: list[Cut]) -> Tensor:
    """Darkness, with form and fine detail brought out."""
    weaves, grey = [WEAVES[role] for role in sitter.roles], sitter.grey
    inked = _spread(sitter, [not cut.blank for cut in cuts], 1) + 1e-3
    face = blur(sitter.mask(*FACE), 3)
    form = blur(grey, 2.5) - blur(grey * inked, 16) / blur(inked, 16)
    detail = blur(grey, 0.8) - blur(grey * inked, 3.5) / blur(inked, 3.5)
    crispness = _spread(sitter, [weave.crispness for weave in weaves])
    shaped = (grey + (0.25 + 0.45 * face + 0.45 * blur(sitter.mask("hair"), 3)) * form + crispness * detail).clamp(0, 1)
    shaped = shaped ** _spread(
        sitter, [2.5 ** (cut.darkness + weave.depth) for cut, weave in zip(cuts, weaves, strict=True)]
    )
    lightest = _spread(sitter, [weave.lightest for weave in weaves])
    return torch.lerp(0.86 + 0.2 * blur(sitter.mask("eye"), 2) + 0.04 * face, lightest, shaped)


def strokes(sitter: Sitter) -> Tensor:
    """Lids, pupils, nostrils, frames and the line of the mouth: dark ridges, drawn across the hatching."""
    grey, features = sitter.grey, blur(sitter.mask("eye", "glasses", "lips", "nose", "accessory"), 4)
    smooth, around = blur(grey, 0.9), blur(grey, 3)
    ridge = (around - smooth) / (around + 0.25)
    pupils = (0.2 - smooth) * 0.5 - 0.3 * (1 - (2 * blur(sitter.mask("eye"), 1.5)).clamp(max=1))
    needed = 0.26 - 0.15 * blur(sitter.mask(*FACE), 2) - 0.05 * (2 * features).clamp(max=1)
    drawn = torch.maximum(ridge - needed - blur(sitter.mask("hair", "background"), 3), pupils)
    return 8 * resize(drawn, size_of(sitter.fine_labels))


def presence(sitter: Sitter, cuts: list[Cut], vignette: bool) -> Tensor:
    """Lines taper to a point at the outline and, with a vignette, toward the lower corners."""
    inked = torch.tensor([not cut.blank for cut in cuts]).float()[sitter.fine_labels.int()][None, None]
    present = (2.4 * blur(inked, 1.2 * ZOOM) - 0.9).clamp_(0, 1)
    if vignette:
        x, y = pixel_grid(sitter.size).unbind(-1)
        radius = (x.abs() ** 2.6 + y.clamp_min(0) ** 2.6) ** (1 / 2.6)
        fade = torch.maximum(
            ((1 - radius) / 0.3).clamp(0, 1), blur(sitter.mask(*FACE), 10) * ((1 - radius) / 0.1).clamp(0, 1)
        )
        present *= resize(fade, size_of(present), "bilinear")
    return present


def _spread(sitter: Sitter, values: list[float], sigma: float = 1.5) -> Tensor:
    return blur(torch.tensor(values).float()[sitter.labels][None, None], sigma)


@cached(LRUCache(10), lock=Lock())
def _pattern(
    sitter: Sitter, labels: tuple[int, ...], angle: float | None, turn: float, period: float, crossing: float
) -> tuple[tuple, Tensor, Tensor] | None:
    """The waves of lines, crossings, dots and flicks over these labels' bounding box, with that box and their mask."""
    chosen = torch.isin(sitter.labels, torch.tensor(labels))
    near = F.max_pool2d(F.max_pool2d(chosen.float()[None], CELL), 3, 1, 1)[0] > 0
    if (cells := bounding_box(near)) is None:
        return None
    box, area = scale_box(cells, CELL), scale_box(cells, CELL * ZOOM)
    mask = torch.isin(sitter.fine_labels[area], torch.tensor(labels, dtype=torch.uint8))
    y, x = ((torch.arange(span.start, span.stop) + 0.5) / ZOOM for span in area)
    relief = resize(sitter.relief[(..., *box)], size_of(mask), "bilinear")

    def phase(degrees: float, bend: float) -> Tensor:
        radians = math.radians(degrees + turn)
        return (x * math.sin(radians) + y[:, None] * math.cos(radians)).sub(relief, alpha=bend) * (2 * math.pi / period)

    if angle is None:
        normals = strand_normals(sitter.grey, chosen.float()[None, None], sitter.mask(*HEAD)) - math.radians(turn)
        lines = strand_phase(normals[cells], near[cells], period, ZOOM)
        # Left unsettled: a regular wave would beat against the strands, in bands.
        crossings = flicks = strand_phase(normals[cells] + math.radians(crossing), near[cells], 1.25 * period, ZOOM, 2)
    else:
        along = phase(angle, 1)
        lines, crossings = along.cos(), phase(angle - crossing, 0.7).cos()
        # Half the lines' own phase staggers the flicks from one line to the next, like bricks.
        flicks = (0.6 * phase(angle + 90, 0) + along / 2).cos()
    return (..., *area), mask, torch.cat([lines, crossings, (lines + crossings) / -2, flicks], 1)
