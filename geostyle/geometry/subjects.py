"""Where a picture's subjects are: each face, or else the one thing that was matched."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from ..imaging.regions import Regions
from ..imaging.tensors import pixel_grid
from ..storage.images import Size, fit_size
from .points import true_scale

FEWEST_PIXELS = 4  # Of a feature, at 512 px


@dataclass(frozen=True)
class Subject:
    """Coordinates of its own, in which x runs across it and y down it.

    On a face, the eyes are at y = 0 and the mouth at y = 1. Anything else reaches from -1 to 1 both ways.
    """

    origin: Tensor  # (2,) in [-1, 1] of the picture
    axes: Tensor  # (2, 2): a unit across, then a unit down
    is_face: bool

    def to_picture(self, points: Tensor) -> Tensor:
        return points @ self.axes + self.origin

    def from_picture(self, points: Tensor) -> Tensor:
        return (points - self.origin) @ self.axes.inverse()


def find_faces(portrait: Regions) -> list[Subject]:
    """Each head that shows eyes and a mouth."""
    size = fit_size(portrait.size, min(512, max(portrait.size)))
    labels, scale, faces = portrait.at(size).numpy(), true_scale(size), []
    eyes, mouths, rest = (
        np.isin(labels, [portrait.names.index(name) for name in names])
        for names in (("eye", "glasses"), ("lips",), ("skin", "nose", "brows"))
    )
    heads, points = ndimage.label(eyes | mouths | rest)[0], pixel_grid(size) * scale
    for head in np.unique(heads[mouths]):
        eye_points, mouth_points = (points[torch.from_numpy(part & (heads == head))] for part in (eyes, mouths))
        if min(len(eye_points), len(mouth_points)) >= FEWEST_PIXELS:
            # Halfway between the eyes' ends: the nearer eye of a turned head is the larger.
            across = F.normalize(mouth_points.mean(0) - eye_points.mean(0), dim=0).flip(0) * torch.tensor([1, -1])
            along = (eye_points - eye_points.mean(0)) @ across
            origin = eye_points.mean(0) + across * (along.quantile(0.02) + along.quantile(0.98)) / 2
            down = mouth_points.mean(0) - origin
            if down[1] > 0.01:
                axes = torch.stack([down.flip(0) * torch.tensor([1, -1]), down])
                faces.append(Subject(origin / scale, axes / scale, True))
    return faces


def around(points: Tensor, size: Size) -> Subject:
    """The upright box of (N, 2) points in [-1, 1]."""
    low, high = points.clamp(-1, 1).aminmax(dim=0)
    return Subject((low + high) / 2, ((high - low) / 2).maximum(0.05 / true_scale(size)).diag(), False)
