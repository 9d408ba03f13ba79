"""Where a picture's subjects are: each face, or else the one thing that was matched."""

from dataclasses import dataclass

from torch import Tensor

from ..imaging.landmarks import face_axes
from ..storage.images import Size
from .points import true_scale


@dataclass(frozen=True)
class Subject:
    """Coordinates of its own, in which x runs across it and y down it.

    On a face, the eyes are at y = 0 and the mouth at y = 1. Anything else reaches from -1 to 1 both ways.
    """

    origin: Tensor  # (2,) in [-1, 1] of the picture
    axes: Tensor  # (2, 2): a unit across, then a unit down

    def to_picture(self, points: Tensor) -> Tensor:
        return points @ self.axes + self.origin

    def from_picture(self, points: Tensor) -> Tensor:
        return (points - self.origin) @ self.axes.inverse()


def face_at(landmarks: Tensor, size: Size) -> Subject:
    origin, axes = face_axes(landmarks * true_scale(size))
    return Subject(origin / true_scale(size), axes / true_scale(size))


def around(points: Tensor, size: Size) -> Subject:
    """The upright box of (N, 2) points in [-1, 1]."""
    low, high = points.clamp(-1, 1).aminmax(dim=0)
    return Subject((low + high) / 2, ((high - low) / 2).maximum(0.05 / true_scale(size)).diag())
