"""Keeps a lattice of source positions from folding over itself."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.tensors import blur

SMALLEST_AREA = 0.1  # Of a cell, against the same cell under the undistorted placement.


def corner_areas(nodes: Tensor) -> Tensor:
    """The Jacobian's determinant at each cell's four corners, as (4, rows - 1, columns - 1).

    A bilinear cell's determinant lies between those of its corners, so one sign here means no fold anywhere.
    """
    across, down = nodes.diff(dim=1), nodes.diff(dim=0)
    pairs = [(a, d) for a in (across[:-1], across[1:]) for d in (down[:, :-1], down[:, 1:])]
    return torch.stack([a[..., 0] * d[..., 1] - a[..., 1] * d[..., 0] for a, d in pairs])


def unfold(nodes: Tensor, rigid: Tensor, movable: Tensor | float = 1.0) -> Tensor:
    """Smooth `nodes` where cells collapse, over ever wider areas, then relax toward `rigid` if that is not enough.

    Coordinates that are not `movable` stay as in `rigid`.
    """
    unit = corner_areas(rigid).mean()
    bend = (nodes - rigid).permute(2, 0, 1)[None]
    for attempt in range(200):
        collapsed = (corner_areas(nodes) / unit).amin(0) < SMALLEST_AREA
        if not collapsed.any():
            return nodes
        sigma = min(1 + attempt / 6, 5)
        near = F.max_pool2d(F.pad(collapsed.float()[None, None], (1, 1, 1, 1)), 2, stride=1)
        bend = torch.lerp(bend, blur(bend, sigma), (3 * blur(near, sigma)).clamp(max=1))
        bend = bend * 0.9 if attempt >= 30 else bend
        nodes = rigid + bend[0].permute(1, 2, 0) * movable
    return rigid
