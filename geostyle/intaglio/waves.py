"""The waves whose crests are the marks' centres: lines, crossings, dots, and one that breaks lines into flicks."""

import math
from dataclasses import dataclass
from threading import Lock

import torch
import torch.nn.functional as F
from cachetools import LRUCache, cached
from torch import Tensor

from ..imaging.maps import ramp
from ..imaging.tensors import blur, bounding_box, digest, resize, scale_box, size_of
from .sitter import ZOOM, Sitter
from .strands import CELL, outline_flow, picture_flow, strand_phase, to_cells
from .weaves import HEAD

TEXTURED_FROM = (0.002, 0.006)  # Fine contrast
STROKE_REACH = 45  # Pixels over which a drawn stroke leads the lines


@dataclass(frozen=True)
class Pattern:
    """Regions that have the same one share a wave, so lines run on across their borders."""

    angle: float  # Degrees
    turn: float  # The user's, likewise
    period: float  # Pixels
    crossing: float
    follow: float
    flat: bool
    spiral: bool


def _key(sitter: Sitter, labels: tuple[int, ...], pattern: Pattern, strokes: Tensor | None) -> tuple[object, ...]:
    return sitter, labels, pattern, None if strokes is None else digest(strokes)


@cached(LRUCache(10), key=_key, lock=Lock())
def draw_waves(
    sitter: Sitter, labels: tuple[int, ...], pattern: Pattern, strokes: Tensor | None
) -> tuple[tuple, Tensor, Tensor] | None:
    """These labels' bounding box at ZOOM, their mask in it, and the four waves there."""
    chosen = torch.isin(sitter.labels, torch.tensor(labels))
    near = F.max_pool2d(F.max_pool2d(chosen.float()[None], CELL), 3, 1, 1)[0] > 0
    if (cells := bounding_box(near)) is None:
        return None
    box, area = scale_box(cells, CELL), scale_box(cells, CELL * ZOOM)
    mask = torch.isin(sitter.fine_labels[area], torch.tensor(labels, dtype=torch.uint8))
    y, x = ((torch.arange(span.start, span.stop) + 0.5) / ZOOM for span in area)
    relief, step = resize(sitter.relief[(..., *box)], size_of(mask), "bilinear"), 2 * math.pi / pattern.period
    strokes = None if strokes is None or not (strokes * chosen).any() else strokes * chosen

    def phase(degrees: float, bend: float) -> Tensor:
        radians = math.radians(degrees + pattern.turn)
        return (x * math.sin(radians) + y[:, None] * math.cos(radians)).sub(
            relief, alpha=0 if pattern.flat else bend
        ) * step

    along, crossings = phase(pattern.angle, 1), phase(pattern.angle - pattern.crossing, 0.7).cos()
    if pattern.spiral and strokes is None:
        across, down = sitter.face[:2] if sitter.face else (sitter.size[0] / 2, sitter.size[1] / 2)
        along = (torch.hypot(x - across, y[:, None] - down) - 0.3 * relief) * step
        along += torch.atan2(y[:, None] - down, x - across)
    if (pattern.follow and not pattern.spiral) or strokes is not None:
        normals = _normals(sitter, chosen.float()[None, None], pattern, strokes)
        lines = strand_phase(normals[cells], near[cells], pattern.period, ZOOM)
        # A regular wave would beat against the strands, in bands.
        noise = torch.randn(1, 1, *chosen[box].shape, generator=torch.Generator().manual_seed(0))
        flicks = (6 * resize(blur(noise, 1.6), size_of(mask))).clamp(-1, 1)
    else:
        # Half the lines' own phase staggers the flicks from one line to the next, like bricks.
        lines, flicks = along.cos(), (0.6 * phase(pattern.angle + 90, 0) + along / 2).cos()
    return (..., *area), mask, torch.cat([lines, crossings, (lines + crossings) / -2, flicks], 1)


def _normals(sitter: Sitter, mask: Tensor, pattern: Pattern, strokes: Tensor | None) -> Tensor:
    """Each cell's angle across the lines: the user's strokes first, then the picture's strands, then the weave's."""
    usual = math.radians(180 - 2 * pattern.angle)
    flow = to_cells(torch.ones_like(mask)) * torch.tensor([math.cos(usual), math.sin(usual)]).view(1, 2, 1, 1)
    if pattern.follow:
        on_head = bool(sitter.face) and bool((mask * sitter.mask(*HEAD)).any())
        seen, lean = picture_flow(sitter.grey, mask, pattern.follow), 0.01 if on_head else 0.4
        if not on_head:  # The sky beside a tower does not take the tower's edge.
            seen = seen * ramp(to_cells(blur((sitter.grey - blur(sitter.grey, 1.2)).abs(), 2)), *TEXTURED_FROM)
        flow = seen + lean * flow + 0.1 * on_head * outline_flow(sitter.mask(*HEAD), 28)
        # Faint evidence is no reason to leave the ruled lines of a plain place.
        flow = torch.where(torch.hypot(*seen.split(1, 1)) < lean, flow - seen, flow)
    normals = torch.atan2(flow[0, 1], flow[0, 0]) - 2 * math.radians(pattern.turn)
    if strokes is not None:
        pull = 40 * blur(to_cells(strokes), STROKE_REACH / CELL).sqrt()[0, 0]
        drawn = outline_flow(strokes, STROKE_REACH / 3) + 0.5 * outline_flow(strokes, STROKE_REACH)
        normals = torch.atan2(normals.sin() + pull * drawn[0, 1], normals.cos() + pull * drawn[0, 0])
    return normals / 2
