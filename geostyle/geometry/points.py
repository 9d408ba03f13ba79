"""Points in pixels and in [-1, 1], and the checks on pairs that a user gives."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..errors import InputError
from ..storage.images import Size

MAX_PAIRS = 500


def true_scale(size: Size) -> Tensor:
    """Multiplies [-1, 1] coordinates so that a step is as long in x as in y."""
    return torch.tensor(size) / math.sqrt(size[0] * size[1])


def from_pixels(points: ArrayLike, size: Size) -> Tensor:
    try:
        pixels = np.asarray(points, dtype=np.float64).reshape(len(points), 2)  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise InputError("Points must be a list of (x, y) pairs of numbers.") from error
    if not np.isfinite(pixels).all():
        raise InputError("Points must be finite numbers.")
    return torch.from_numpy((2 * pixels + 1) / size - 1).float()


def to_pixels(points: Tensor, size: Size) -> np.ndarray:
    return ((points.double().numpy() + 1) * size - 1) / 2


def check_pairs(content: ArrayLike, frame: ArrayLike, content_size: Size, frame_size: Size) -> tuple[Tensor, Tensor]:
    """Matching pixel positions as [-1, 1] points, if they are enough to fix a warp."""
    sides = from_pixels(content, content_size), from_pixels(frame, frame_size)
    if len(sides[0]) != len(sides[1]):
        raise InputError(f"The photo has {len(sides[0])} points and the artwork {len(sides[1])}: they must pair up.")
    if not 3 <= len(sides[0]) <= MAX_PAIRS:
        raise InputError(f"A warp needs from 3 to {MAX_PAIRS} pairs of points, and there are {len(sides[0])}.")
    for points, picture in zip(sides, ("photo", "artwork"), strict=True):
        close = (torch.cdist(points.double(), points.double()) < 1e-3).triu(1).nonzero()
        if len(close):
            first, second = (close[0] + 1).tolist()
            raise InputError(f"Points {first} and {second} are at the same place on the {picture}. Move or delete one.")
        if on_a_line(points):
            raise InputError(f"The points on the {picture} lie on one line. Add a pair away from it.")
    return sides


def on_a_line(points: Tensor) -> bool:
    spread = torch.linalg.svdvals(points - points.mean(0))
    return bool(spread[1] <= 0.005 * spread[0])
