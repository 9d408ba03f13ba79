"""The pyramid's sizes, the steps spent at each, and what they cost."""

import math
import time
from dataclasses import dataclass
from functools import cache

import torch

from ..backbones.vgg import load_vgg
from ..settings import TextureSettings
from ..storage.images import Size, fit_size
from .tiles import cut_tiles

BASE_SIDE = 512
SMALLEST_SIDE = 24
PASSES_A_STEP = 2.8  # Forward, backward, and the Gram matrices
# Steps at the base size, at half of it, and at each smaller level.
STEPS = {"draft": (7, 12, 30), "standard": (30, 34, 70), "best": (120, 160, 220)}


@dataclass(frozen=True)
class Level:
    size: Size
    steps: int

    @property
    def step_cost(self) -> float:
        """In pixels' worth of work: tiles add a pass and their overlap, and every step has a fixed part."""
        return math.prod(self.size) * (3 if len(cut_tiles(self.size)) > 1 else 1) + 3000


def plan_levels(size: Size, settings: TextureSettings, start_side: int = 0) -> list[Level]:
    """Coarse to fine. With `start_side`, only the levels that carry on from a picture of that long side.

    Departure: `levels` counts down from about 512 px, and each doubling above that adds a short level of its own.
    A large result then has the composition and the strokes of a small one.
    """
    base, half, small = STEPS[settings.quality]
    doublings = max(0, round(math.log2(max(size) / BASE_SIDE))) if settings.levels > 1 else 0
    steps = [max(4, round(base * 0.45**n)) for n in range(doublings, 0, -1)] + [base, half, small, small, small]
    if settings.levels == 1:
        steps = [base * 2]
    levels = [Level(fit_size(size, max(size) / 2**n), steps[n]) for n in range(settings.levels + doublings)]
    return [levels[0], *(level for level in levels[1:] if max(level.size) > max(SMALLEST_SIDE, start_side * 1.2))][::-1]


def levels_note(size: Size, settings: TextureSettings) -> list[str]:
    fitting = len(plan_levels(size, settings))
    note = f"A picture of this size has room for {fitting} pattern scales, so more change nothing."
    return [note] if fitting < settings.levels else []


def total_cost(levels: list[Level]) -> float:
    return sum(level.steps * level.step_cost for level in levels)


@cache
def seconds_per_cost(backbone: str, device: torch.device) -> float:
    """This machine's pace, from the quickest of a few passes over a small picture."""
    vgg, level, times = load_vgg(backbone, device), Level((160, 160) if device.type == "cpu" else (512, 512), 1), []
    for _ in range(3):
        began = time.perf_counter()
        vgg(torch.zeros(1, 3, *level.size, device=device), ["relu5_1"])["relu5_1"].sum().item()
        times.append(time.perf_counter() - began)
    return min(times) * PASSES_A_STEP / level.step_cost
