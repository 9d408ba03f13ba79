"""The one masked Gram loss, for optimisation and for training.

Equations 8 and 9 of the intaglio paper; with one region they are Eq. 3 of the geometric paper. Masks are exclusive,
so instead of multiplying the features by each mask in turn, positions are sorted by region once. Any number of
regions then costs about as much as one.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

GRAM_UNIT = 1e6  # Brings the Gram term to the content term's scale, on ImageNet-normalised input.
_CHUNK = 4096


@dataclass(frozen=True)
class Partition:
    """The positions of a feature map, grouped by region."""

    order: Tensor
    inverse: Tensor
    counts: list[int]  # Positions in each region. Those in none come after them all.

    @classmethod
    def of(cls, labels: Tensor, regions: int) -> "Partition":
        """From integer labels, one a position. A label outside 0 to `regions` - 1 belongs to no region."""
        labels = labels.flatten().long()
        labels = labels.where((labels >= 0) & (labels < regions), regions)
        order = labels.argsort(stable=True)
        inverse = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))
        return cls(order, inverse, labels.bincount(minlength=regions)[:regions].tolist())


def gram_sums(features: Tensor, partition: Partition | None = None) -> Tensor:
    """Sum of f f^T over each region's positions: (B, C, H, W) to float32 (regions, C, C). Sums of tiles add up."""
    return _GramSums.apply(features.permute(0, 2, 3, 1).reshape(-1, features.shape[1]), partition)


def normalise_grams(sums: Tensor, areas: Tensor) -> Tensor:
    """Eq. 9: divide by each region's area, and by the channel count so that layers weigh alike."""
    return sums / (areas.clamp_min(1) * sums.shape[-1]).view(-1, 1, 1)


def gram_loss(grams: Tensor, targets: Tensor, areas: Tensor) -> Tensor:
    """Eq. 8 for one layer. Departure: regions count by area, so that a small one does not pull harder per pixel."""
    return GRAM_UNIT * ((grams - targets).square().mean((1, 2)) * areas).sum() / areas.sum().clamp_min(1)


class _GramSums(torch.autograd.Function):
    """One matrix product backwards instead of autograd's two, since a Gram matrix is symmetric."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, partition: Partition | None) -> Tensor:
        rows = rows.index_select(0, partition.order) if partition else rows
        ctx.partition, ctx.counts = partition, partition.counts if partition else [len(rows)]
        ctx.save_for_backward(rows)
        return torch.stack([_outer_sum(part) for part in rows[: sum(ctx.counts)].split(ctx.counts)])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (rows,) = ctx.saved_tensors
        result, start = torch.empty_like(rows), 0
        for count, factor in zip(ctx.counts, (gradient + gradient.mT).to(rows.dtype), strict=True):
            torch.mm(rows[start : start + count], factor, out=result[start : start + count])
            start += count
        result[start:] = 0
        return result.index_select(0, ctx.partition.inverse) if ctx.partition else result, None


def _outer_sum(rows: Tensor) -> Tensor:
    """rows^T rows. Long sums go in chunks that are added in float32, so reduced precision rounds only the parts."""
    whole = len(rows) // _CHUNK * _CHUNK
    total = (rows[whole:].T @ rows[whole:]).to(torch.promote_types(rows.dtype, torch.float32))
    if whole:
        chunks = rows[:whole].view(-1, _CHUNK, rows.shape[1])
        total += (chunks.mT @ chunks).sum(0, dtype=total.dtype)
    return total
