"""What long jobs yield. Closing the generator stops the job."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from PIL import Image

Record = TypeVar("Record")


@dataclass(frozen=True)
class Progress:
    """One step of a stylisation. The last record has `fraction` 1, and its `image` is the result."""

    fraction: float
    seconds_left: float
    stage: str
    draw: Callable[[], Image.Image] = field(repr=False)
    notes: tuple[str, ...] = ()

    @property
    def image(self) -> Image.Image:
        """The picture so far, at the result's size. It is made when asked for, so unwatched steps cost nothing."""
        return self.draw()

    @property
    def time_left(self) -> str:
        return f"{rough_duration(self.seconds_left)} left" if self.fraction < 1 else ""


class Stopwatch:
    """Turns work done into progress, short of the end. The expected pace counts as a fifth of the job at first."""

    def __init__(self, cost: float, expected_seconds: float) -> None:
        self.total, self.expected, self.done, self.began = cost + 1, expected_seconds, 0.0, time.perf_counter()

    def advance(self, cost: float) -> None:
        self.done += cost
        self.total = max(self.total, self.done + cost / 100)

    def report(self, stage: str, draw: Callable[[], Image.Image]) -> Progress:
        pace = (time.perf_counter() - self.began + self.expected / 5) / (self.done + self.total / 5)
        return Progress(self.done / self.total, (self.total - self.done) * pace, stage, draw)


@dataclass(frozen=True)
class TrainingProgress:
    """One step of one stage of a training run, with the latest losses and validation figures."""

    stage: str
    step: int
    steps: int
    figures: dict[str, float] = field(default_factory=dict)


def finish(job: Iterable[Record]) -> Record:
    """Run a job to its end and return its last record."""
    return deque(job, maxlen=1)[0]


def rough_duration(seconds: float) -> str:
    return f"about {max(1, round(seconds))} s" if seconds < 100 else f"about {round(seconds / 60)} min"
