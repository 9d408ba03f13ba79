"""Takes the turn of the head out of a warp, and leaves its proportions. Not in the paper."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.regions import Regions
from ..imaging.tensors import pixel_grid
from .points import true_scale
from .splines import lattice
from .unfold import unfold
from .warp import Warp

EDGE_FADE = 0.3  # Of half the frame


def without_turn(warp: Warp, portrait: Regions) -> Warp:
    """Average the displacement with its mirror image about the face's axis. `warp` is in the content's own frame.

    Long, broad and narrow are the same on both sides of a face, and survive. A turn or a lean cancels.
    """
    scale = true_scale(warp.frame_size)
    eyes, mouth = (_centre(portrait, names) for names in (("eye", "brows", "glasses"), ("lips",)))
    if eyes is None or mouth is None:
        return warp
    axis = F.normalize((mouth - eyes) * scale, dim=0)
    reflection, points = 2 * axis.outer(axis) - torch.eye(2), lattice(warp.nodes.shape[1], warp.nodes.shape[0])
    opposite = ((((points - eyes) * scale) @ reflection) / scale + eyes).clamp(-1, 1)
    shift = (warp.nodes - points + ((warp.map(opposite) - opposite) * scale) @ reflection / scale) / 2
    inside = ((1 - points.abs()) / EDGE_FADE).clamp(0, 1)
    nodes = points + shift * inside * (2 - inside)
    return replace(warp, nodes=unfold(nodes, points, movable=(inside > 0).float()))


def _centre(portrait: Regions, names: tuple[str, ...]) -> Tensor | None:
    size = min(portrait.size[0], 256), min(portrait.size[1], 256)
    found = torch.tensor([name in names for name in portrait.names])[portrait.at(size)]
    return pixel_grid(size)[found].mean(0) if found.any() else None
