"""Gives subjects new proportions where they stand, and keeps the rest of the picture still."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.linalg import spsolve
from torch import Tensor

from ..imaging.tensors import blur, resize, sample
from .points import true_scale
from .proportions import Proportions
from .splines import lattice
from .unfold import unfold
from .warp import NODES, Warp

CELLS_A_UNIT, MOST_NODES, SOLVED_SIDE = 12, 241, 64
# How far a change reaches beyond the subject, in half pictures: over a plain backdrop, and at least.
PLAIN_REACH, SHORTEST_REACH = 0.6, 0.02
VISIBLE_SLOPE = 0.006  # Of brightness, for a pixel at 192 px. Over a steeper backdrop a change would show.
EDGE_FADE = 0.15


@dataclass(frozen=True)
class Stage:
    """(1, C, h, w) maps of the photo, at any size."""

    pixels: Tensor
    subject: Tensor  # 1 on all that is reshaped
    bystanders: Tensor  # 1 on people who are not


def reproportion(warp: Warp, changes: list[Proportions], stage: Stage) -> Warp:
    """A warp in the content's own frame, with `warp`'s confidence and notes."""
    smallest = min(float(change.subject.axes.norm(dim=1).min()) for change in changes)
    side = min(MOST_NODES, max(NODES, round(2 * CELLS_A_UNIT / smallest) | 1))
    points = lattice(side, side)
    shifts, distances = (torch.stack(each) for each in zip(*(change.shift(points) for change in changes), strict=True))
    # Between two heads each gives way to the other, so neither is bent by its neighbour.
    shift = (shifts * (-6 * distances).softmax(0)).sum(0)
    own, others = (sample(mask, points)[0, 0, ..., None] for mask in (stage.subject, stage.bystanders))
    touching = blur(own.permute(2, 0, 1)[None], side / 60)[0, 0, ..., None] * others
    # A horse whose head is held grows away from its groom.
    shift = shift - (touching * shift).sum((0, 1)) / (touching.sum() + 1e-4 * side**2)
    shift = _inside_frame(shift * _share_moved(shift, points, stage, true_scale(warp.content_size)), points)
    nodes = unfold(points + shift, points, movable=((points + shift).abs() < 0.9999).float())
    anchors = changes[0].subject.to_picture(0.8 * lattice(3, 3).view(-1, 2))
    return replace(warp, nodes=nodes, frame_size=warp.content_size, anchors=anchors, proposed=False)


def _share_moved(shift: Tensor, points: Tensor, stage: Stage, scale: Tensor) -> Tensor:
    """For x and for y: 1 on the subject, dying away beyond it, and soonest where a line of the backdrop would bend.

    Each solves a screened Poisson equation. Sliding along a line does not show, so a horizon stops only y.
    """
    size, small = (SOLVED_SIDE, SOLVED_SIDE), lattice(SOLVED_SIDE, SOLVED_SIDE)
    wanted = resize(shift.permute(2, 0, 1)[None], size, "bilinear")[0]
    subject = resize(stage.subject, (192, 192), "bilinear")
    held = sample(blur(subject, 1.5), small + wanted.permute(1, 2, 0))[0, 0] > 0.2
    slopes = torch.gradient(blur(resize(stage.pixels, (192, 192), "bilinear"), 0.7), dim=(3, 2))
    behind, cell = (blur(subject, 2) < 0.1).float(), 2 / (SOLVED_SIDE - 1)
    line = sparse.diags([-1.0, 1.0], [0, 1], (SOLVED_SIDE - 1, SOLVED_SIDE))
    line, one = line.T @ line / cell**2, sparse.identity(SOLVED_SIDE)
    laplacian = sparse.kron(one, line) / float(scale[0]) ** 2 + sparse.kron(line, one) / float(scale[1]) ** 2
    shares = []
    for axis, slope in enumerate(slopes):
        steep = blur(slope.square().mean(1, keepdim=True) * behind, 4).sqrt() / VISIBLE_SLOPE
        steep = sample(steep, small)[0, 0] + 30 * sample(stage.bystanders, small)[0, 0]
        # The gap that a shrinking subject leaves must be filled without folding.
        reach = (PLAIN_REACH / (1 + steep.square())).maximum(SHORTEST_REACH + 0.8 * wanted[axis].abs() * scale[axis])
        pull = np.where(held, 1e5, reach**-2).ravel()
        share = spsolve((laplacian + sparse.diags(pull)).tocsc(), pull * held.numpy().ravel())
        shares.append(torch.from_numpy(share).float().view(size))
    return resize(blur(torch.stack(shares)[None], 0.6), (len(shift), len(shift)), "bilinear")[0].permute(1, 2, 0)


def _inside_frame(shift: Tensor, points: Tensor) -> Tensor:
    """Edges stay edges, so nothing is cut; but a long neck may push the shoulders out below."""
    shift = shift.clone()
    for axis, side in product((0, 1), (-1, 1)):
        at_edge = shift[..., axis].narrow(1 - axis, 0 if side < 0 else -1, 1)
        at_edge = at_edge.clamp_min(0) if (axis, side) == (1, 1) else at_edge
        fade = min(2, EDGE_FADE + 3 * float(at_edge.abs().max()))
        shift[..., axis] -= at_edge * (1 - (1 - side * points[..., axis]) / fade).clamp_min(0) ** 1.6
    return shift
