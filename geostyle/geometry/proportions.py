"""A change of proportions, as a smooth and symmetric map in a subject's own coordinates. Not in the paper.

A warp lays the photo on the artwork, pose and all: a frontal face on a turned head gets a dented skull. Lengths
between landmarks, taken alike on both sides, hold no turn, lean or hat.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from .points import true_scale
from .subjects import Subject
from .warp import Warp

THING_STATIONS, THING_ROWS = (-1.0, -0.5, 0.0, 0.5, 1.0), (-0.9, -0.45, 0.0, 0.45, 0.9)
THING_ASPECT, THING_LENGTH, THING_WIDTH = 0.7, 0.2, 0.35  # Limits, as logarithms of a stretch
FADE = 2.3  # In reaches


@dataclass(frozen=True)
class Bulge:
    centre: tuple[float, float]
    radii: tuple[float, float]
    growth: tuple[float, float]


@dataclass(frozen=True)
class Proportions:
    """Changes are natural logarithms of stretches. All but the aspect are what is left once it is taken out."""

    subject: Subject
    aspect: float  # Height over width
    stations: Sequence[float]  # Heights, from the top down
    lengths: Sequence[float]  # Between the stations
    rows: Sequence[float]  # Heights
    widths: Sequence[float]  # At the rows
    still: float = 0.0  # The height that stays in its place
    reach: tuple[float, float] = (1.3, 1.3)  # Across and down, of the part that changes fully
    core: Bulge | None = None  # The part that `widths` leave alone
    bulges: Sequence[Bulge] = ()

    def shift(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """From each point of the result to its source; and its distance from the subject, in reaches."""
        own, (heights, step) = self.subject.from_picture(points), np.linspace(-8, 8, 641, retstep=True)
        segment = np.clip(np.searchsorted(self.stations, heights) - 1, 0, len(self.lengths) - 1)
        within = (heights > self.stations[0] - 1) & (heights < self.stations[-1])
        down = gaussian_filter1d((np.take(self.lengths, segment) + self.aspect / 2) * within, 0.12 / step)
        moved = np.cumsum(np.exp(down)) * step
        y = np.interp(own[..., 1].numpy(), moved + self.still - np.interp(self.still, heights, moved), heights)
        wide = np.interp(y, heights, gaussian_filter1d(np.interp(heights, self.rows, self.widths), 0.25 / step))
        source = torch.from_numpy(np.stack([own[..., 0].numpy() * np.exp(self.aspect / 2), y], -1)).float()
        outer = 1 - _nearness(source, self.core)[..., 0] if self.core else 1
        source[..., 0] *= (-torch.from_numpy(wide).float() * outer).exp()
        for bulge in self.bulges:
            shrink = torch.tensor(bulge.growth).neg().exp() - 1
            source = source + (source - torch.tensor(bulge.centre)) * _nearness(source, bulge) * shrink
        centre = torch.tensor([0, (self.stations[0] + self.stations[-1]) / 2])
        offsets = (own - centre) / torch.tensor(self.reach)
        distance = offsets.norm(dim=-1, keepdim=True)
        # Up and down, the change reaches further to the sides, or lowered shoulders would curl up at their ends.
        distances = torch.cat([distance, (offsets * torch.tensor([0.4, 1])).norm(dim=-1, keepdim=True)], -1)
        share = ((FADE - distances) / (FADE - 1)).clamp(0, 1)
        return (self.subject.to_picture(source) - points) * share.square() * (3 - 2 * share), distance


def thing_proportions(warp: Warp, subject: Subject, amount: float) -> Proportions:
    """How an animal's or an object's lengths change under the warp."""

    def stretches(ends: list[tuple[tuple[float, float], tuple[float, float]]]) -> Tensor:
        points = subject.to_picture(torch.tensor(ends).view(-1, 2))
        after, before = warp.unmap(points) * true_scale(warp.frame_size), points * true_scale(warp.content_size)
        return ((after[::2] - after[1::2]).norm(dim=1).add(1e-6) / (before[::2] - before[1::2]).norm(dim=1)).log()

    lengths = stretches([((0.0, top), (0.0, bottom)) for top, bottom in pairwise(THING_STATIONS)])
    widths = stretches([((-0.7, row), (0.7, row)) for row in THING_ROWS])
    aspect = amount * within(float(lengths.mean() - widths.mean()), THING_ASPECT)
    along, across = (
        [amount * within(change, limit) for change in (changes - changes.mean()).tolist()]
        for changes, limit in ((lengths, THING_LENGTH), (widths, THING_WIDTH))
    )
    return Proportions(
        subject, aspect, THING_STATIONS, along, THING_ROWS, across, still=1.0
    )  # It stands on the ground.


def within(value: float, limit: float) -> float:
    """Nearly all of a value that is under the limit."""
    return float(value / (1 + (value / limit) ** 4) ** 0.25)


def _nearness(points: Tensor, bulge: Bulge) -> Tensor:
    """Flatter on top than a Gaussian, so that what lies there grows evenly."""
    distance = ((points - torch.tensor(bulge.centre)) / torch.tensor(bulge.radii)).norm(dim=-1, keepdim=True)
    return (-(distance**2.6) / 2).clamp_min(-30).exp()
