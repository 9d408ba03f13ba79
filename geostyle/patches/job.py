"""What the patch painter is asked to do, and the levels that it will work through."""

import math
from dataclasses import dataclass

from PIL import Image

from ..imaging.tensors import size_of
from ..settings import TextureSettings
from ..storage.images import Size, fit_size
from .manner import Manner
from .stock import Stock
from .underpainting import Underpainting

BASE_SIDE = 512  # Pictures are composed at this size. A larger one is the same picture, with finer paint.
SMALLEST_SIDE = 12
# Rounds of search, then finishing steps: at the base size, at half of it, and at each smaller level.
WORK = {
    "draft": ((1, 0), (2, 0), (3, 0)),
    "standard": ((2, 7), (3, 0), (4, 0)),
    "best": ((4, 16), (6, 12), (8, 0)),
}
LOYALTY = (6.0, 2.0, 0.0)  # To the coarser level's patches, which is what keeps strokes large
# Costs in the Gram painter's units, for one pixel
ROUND_COST, STEP_COST, ENLARGING_COST, FIXED_COST = 1.2, 0.5, 0.25, 6000
SECONDS_PER_COST = 1.5e-6  # A first guess for two cores, which the work's own pace soon replaces


@dataclass(frozen=True)
class Level:
    size: Size
    rounds: int
    steps: int
    loyalty: float

    @property
    def round_cost(self) -> float:
        return ROUND_COST * math.prod(self.size) + FIXED_COST

    @property
    def step_cost(self) -> float:
        return STEP_COST * math.prod(self.size)


def base_size(size: Size) -> Size:
    width, height = fit_size(size, min(BASE_SIDE, max(size)))
    return max(8, width), max(8, height)


def plan_levels(size: Size, settings: TextureSettings) -> list[Level]:
    """Coarse to fine. `settings.levels` counts those below the base size."""
    base, levels = base_size(size), list[Level]()
    for halvings in range(settings.levels + 1):
        width, height = fit_size(base, max(base) / 2**halvings)
        if not levels or max(width, height) >= SMALLEST_SIDE:
            rank = min(2, halvings)
            levels.append(Level((max(4, width), max(4, height)), *WORK[settings.quality][rank], LOYALTY[rank]))
    return levels[::-1]


def enlarging_cost(size: Size) -> float:
    return ENLARGING_COST * math.prod(size) if max(size) > BASE_SIDE else 0.0


def total_cost(size: Size, settings: TextureSettings) -> float:
    levels = plan_levels(size, settings)
    return sum(level.rounds * level.round_cost + level.steps * level.step_cost for level in levels) + enlarging_cost(
        size
    )


@dataclass(frozen=True)
class PatchJob:
    content: Image.Image  # At the result's size
    underpainting: Underpainting  # At the base size
    stock: Stock
    zoom: float  # Pixels at the base size for each pixel of the stock's maps
    manner: Manner
    settings: TextureSettings
    start: Image.Image | None = None  # An earlier result to carry on from
    start_settings: TextureSettings | None = None  # What that was painted with, if it is known

    @property
    def levels(self) -> list[Level]:
        return plan_levels(size_of(self.underpainting.guide), self.settings)

    @property
    def steps(self) -> int:
        return sum(level.rounds + level.steps for level in self.levels)

    @property
    def cost(self) -> float:
        return total_cost(self.content.size, self.settings)
