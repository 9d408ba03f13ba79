"""The points of a face. Left and right are the viewer's."""

from dataclasses import dataclass

import torch
from torch import Tensor

# The average of 133 model-labelled portraits, with the eyes at y = 0 and the mouth at y = 1
_PAIRED = {
    **{"eye_outer": (0.7, 0), "eye_top": (0.53, -0.07), "eye_inner": (0.28, 0.02), "eye_bottom": (0.5, 0.05)},
    **{"brow_outer": (0.9, -0.23), "brow_top": (0.65, -0.36), "brow_inner": (0.23, -0.32)},
    **{"nostril": (0.37, 0.55), "mouth_corner": (0.5, 0.98), "temple": (0.94, -0.54), "ear": (1.11, 0.08)},
    **{"cheek": (1.1, 0.55), "jaw": (0.9, 1.27), "jowl": (0.5, 1.65)},
}
_MIDDLE = {
    **{"forehead": -0.83, "bridge": -0.07, "nose_tip": 0.51, "nose_base": 0.71, "lip_top": 0.93, "mouth_top": 1.0},
    **{"mouth_bottom": 1.13, "lip_bottom": 1.28, "chin": 1.82},
}
POINT_NAMES = (*(f"{side}_{name}" for side in ("left", "right") for name in _PAIRED), *_MIDDLE)
AVERAGE_FACE = torch.tensor(
    [*((side * x, y) for side in (-1, 1) for x, y in _PAIRED.values()), *((0, y) for y in _MIDDLE.values())]
)
DOUBTFUL = 0.22
# Each point's place in the list once the picture is flipped
MIRRORED = [*range(len(_PAIRED), 2 * len(_PAIRED)), *range(len(_PAIRED)), *range(2 * len(_PAIRED), len(POINT_NAMES))]


def indices(*names: str) -> list[int]:
    """Of the points whose names hold any of these, such as "eye" or "left_eye_top"."""
    return [number for number, point in enumerate(POINT_NAMES) if any(name in point for name in names)]


def middle(points: Tensor, *names: str) -> Tensor:
    """The mean of the named ones among (K, 2) points."""
    return points[indices(*names)].mean(0)


def face_axes(points: Tensor) -> tuple[Tensor, Tensor]:
    """The place between the eyes; and (2, 2) a unit across the face, then one down it, which reaches the mouth."""
    origin = middle(points, "eye")
    down = middle(points, "mouth_top") - origin
    return origin, torch.stack([down.flip(0) * torch.tensor([1, -1]), down])


def confidence(doubt: Tensor) -> float:
    """0 to 1: whether landmarks with these doubts are a face at all."""
    return float(torch.exp(-((doubt[indices("eye", "nos", "mouth")].mean() / DOUBTFUL) ** 4)))


@dataclass(frozen=True)
class Landmarks:
    points: Tensor  # (K, 2) in [-1, 1] of the picture, in the order of POINT_NAMES
    doubt: Tensor  # (K,): how far off each may be, in lengths from the eyes to the mouth
    collar: Tensor  # (2,): where the neck ends

    @property
    def extent(self) -> float:
        """To tell the larger of two faces in one picture."""
        return float(self.points.std(0).prod().sqrt())
