"""Evenly spaced lines that follow a picture's own strands, for hair, fur and scenes."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from ..imaging.tensors import blur, resize, size_of

CELL = 4  # Pixels between the points at which the lines' phase is solved.
ROUNDS = 160


def picture_flow(grey: Tensor, mask: Tensor, reach: float) -> Tensor:
    """(1, 2, h, w), a cell each: across the picture's strands and edges, at twice the angle; short if it has none."""
    seen = doubled_gradient(blur(grey, 0.8) - blur(grey, 4)) * blur(mask, 2) ** 4
    seen = to_cells(seen / (blur(torch.hypot(*seen.split(1, 1)), 5) + 1e-5))
    return blur(seen, reach / CELL) + 0.9 * blur(seen, 2.7 * reach / CELL)


def outline_flow(mask: Tensor, reach: float) -> Tensor:
    """Likewise, of unit length, around a shape or along drawn strokes."""
    flow = blur(to_cells(doubled_gradient(blur(mask, 2))), reach / CELL)
    return flow / (torch.hypot(*flow.split(1, 1)) + 1e-6)


def to_cells(values: Tensor) -> Tensor:
    return resize(values, (math.ceil(values.shape[3] / CELL), math.ceil(values.shape[2] / CELL)), "bilinear")


def strand_phase(normals: Tensor, mask: Tensor, period: float, zoom: int) -> Tensor:
    """The cosine of the lines' phase, with `zoom` samples a pixel. `normals` and boolean `mask` have one value a cell.

    Each cell holds a little plane wave, and is nudged again and again to agree with its neighbours' (after Knoeppel
    et al. 2015, "Stripe patterns on surfaces"). Lines then fork or end wherever they would otherwise bunch or spread.
    """
    waves = torch.stack([normals.cos(), normals.sin()], -1) * (2 * math.pi / period)
    phase = torch.from_numpy(_agree(waves.numpy(), mask.numpy())).float()
    step = CELL * zoom
    offsets = (torch.arange(2 * step) + 0.5 - step) / zoom
    tent = 1 - offsets.abs() / CELL
    local = (
        phase[:, None, None]
        + waves[mask][:, 0, None, None] * offsets
        + waves[mask][:, 1, None, None] * offsets[:, None]
    )
    patches = torch.zeros(mask.numel(), 4 * step * step)
    patches[mask.flatten()] = (local.cos() * tent * tent[:, None]).flatten(1)
    size = mask.shape[0] * step, mask.shape[1] * step
    wave = F.fold(patches.T[None], size, 2 * step, stride=step, padding=step // 2)
    # Where neighbours disagree the wave fades; restore its swing, or lines would thin out around every fork.
    return (wave / (2 * blur(wave.square(), period * zoom * 0.5) + 0.01).sqrt()).clamp(-1, 1)


def doubled_gradient(values: Tensor) -> Tensor:
    """The gradient with its angle doubled, so that opposite directions add up instead of cancelling."""
    if min(size_of(values)) < 2:
        return values.new_zeros(1, 2, *values.shape[2:])
    down, across = torch.gradient(values, dim=(2, 3))
    return torch.cat([across.square() - down.square(), 2 * across * down], 1)


def _agree(waves: np.ndarray, mask: np.ndarray) -> np.ndarray:
    rows, columns = np.nonzero(mask)
    count, index = len(rows), np.full(np.add(mask.shape, 2), -1)
    index[rows + 1, columns + 1], own = np.arange(count), waves[mask]
    entries = [(np.arange(2 * count), np.arange(2 * count), np.full(2 * count, 0.5))]
    for dx, dy in [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]:
        here = np.flatnonzero(index[rows + 1 + dy, columns + 1 + dx] >= 0)
        there = index[rows[here] + 1 + dy, columns[here] + 1 + dx]
        # A line has no front or back: a neighbour whose wave points the other way has its phase negated.
        sign = np.where((own[here] * own[there]).sum(1) < 0, -1, 1)
        mean = (own[here] + sign[:, None] * own[there]) / 2
        turn = -CELL * (mean @ [dx, dy])
        across = turn**2 / ((CELL**2 * (dx * dx + dy * dy)) * (mean**2).sum(1) + 1e-9)
        weight = 1 - 0.75 * across  # Agreement along a line matters most: it is what makes lines long.
        cos, sin = weight * np.cos(turn), weight * np.sin(turn)
        entries += [(here, there, cos), (here, there + count, -sin * sign)]
        entries += [(here + count, there, sin), (here + count, there + count, cos * sign)]
    to, source, values = map(np.concatenate, zip(*entries, strict=True))
    neighbours = sparse.csr_array((values.astype(np.float32), (to, source)), shape=(2 * count, 2 * count))
    # Started as ruled lines, so that a plain sky has no forks.
    level = CELL * rows * np.sign(own[:, 1]) * np.hypot(*own.T) * (np.abs(own[:, 0]) < 0.1)
    state = (np.stack([np.cos(level), np.sin(level)]) * (level != 0)).astype(np.float32)
    state += 0.1 * np.random.default_rng(0).standard_normal((2, count), np.float32)
    for _ in range(ROUNDS):
        state = (neighbours @ state.ravel()).reshape(2, count)
        state /= (np.square(state).sum(0) + 1e-12) ** 0.4
    return np.arctan2(state[1], state[0])
