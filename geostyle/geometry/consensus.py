"""The affine map that most feature matches agree on."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..backbones.tokens import Tokens
from .splines import apply_affine, fit_affine, fit_similarity

TEMPERATURE = 0.04
CANDIDATES, TRIALS, FINALISTS = 500, 300, 8
TOLERANCE = 0.25  # Of the matches' spread.


@dataclass(frozen=True)
class Comparison:
    """Every patch of the geometry picture (N) against every patch of the photo (M)."""

    points: Tensor  # (N, 2), in units that are equal in x and y
    sources: Tensor  # (M, 2), likewise
    similarity: Tensor  # (N, M) cosines
    worth: Tensor  # (N, M): how much a match would count. Backgrounds count for little.

    @classmethod
    def of(
        cls, geometry: Tokens, photo: Tokens, points: Tensor, sources: Tensor, real: Tensor | None = None
    ) -> "Comparison":
        """`real` (M,) is False for patches that lie outside the photo."""
        similarity = geometry.descriptors @ photo.descriptors.T
        similarity = similarity if real is None else similarity.masked_fill(~real, -0.5)
        worth = ((geometry.subject + 0.05)[:, None] * (photo.subject + 0.05)).sqrt() * similarity.clamp_min(0)
        return cls(points, sources, similarity, worth)


@dataclass(frozen=True)
class Consensus:
    matrix: Tensor  # (3, 2), from points to sources
    support: float  # Total weight of the matches that agree
    points: Tensor  # (K, 2) matched points of the geometry picture
    agreement: Tensor  # (K,) their weights, less for those that the map misses


def find_consensus(comparison: Comparison) -> Consensus:
    """RANSAC over mutual best matches, then reweighted least squares on the best few hypotheses."""
    points, sources, weights = _best_matches(comparison)
    unit = TOLERANCE**2 * _spread(points, weights) * _spread(sources, weights) + 1e-9

    def misses(matrices: Tensor) -> Tensor:
        # Measured halfway between the two pictures, or a map that shrinks everything to a dot would fit best.
        scale = torch.det(matrices[..., :2, :]).abs().sqrt()[..., None] + 1e-6
        return (apply_affine(matrices, points) - sources).square().sum(-1) / (scale * unit)

    def support(matrices: Tensor) -> Tensor:
        return ((-misses(matrices) / 2).clamp_min(-30).exp() @ weights * _plausibility(matrices)).nan_to_num(0)

    draws = torch.multinomial(weights, 3 * TRIALS, True, generator=torch.Generator().manual_seed(0)).view(-1, 3)
    matrices = torch.cat([fit(points[draws], sources[draws]) for fit in (fit_affine, fit_similarity)])
    matrices = finalists = matrices[support(matrices).topk(FINALISTS).indices]
    for _ in range(6):
        matrices = fit_affine(points, sources, weights * (-misses(matrices) / 3).clamp_min(-20).exp())
    matrices = torch.cat([torch.eye(3, 2)[None], finalists, matrices])  # Refining can end in a flip.
    score, best = support(matrices).max(0)
    return Consensus(matrices[best], float(score), points, weights * (-misses(matrices[best]) / 6).clamp_min(-20).exp())


def _best_matches(comparison: Comparison) -> tuple[Tensor, Tensor, Tensor]:
    scores = comparison.similarity / TEMPERATURE
    mutual = ((scores.log_softmax(0) + scores.log_softmax(1)) / 2).exp() * comparison.worth
    forward, backward = mutual.max(1), mutual.max(0)
    weights, kept = torch.cat([forward.values, backward.values]).topk(CANDIDATES)
    points = torch.cat([comparison.points, comparison.points[backward.indices]])
    sources = torch.cat([comparison.sources[forward.indices], comparison.sources])
    return points[kept], sources[kept], weights + 1e-6


def _spread(points: Tensor, weights: Tensor) -> Tensor:
    return torch.cov(points.T, aweights=weights, correction=0).trace().sqrt()


def _plausibility(matrices: Tensor) -> Tensor:
    """A soft prior against strong stretching and turning. Flips are ruled out: the mirrored photo is tried apart."""
    (a, b), (c, d) = (row.unbind(-1) for row in matrices[..., :2, :].unbind(-2))
    conformal, reflected = torch.hypot(a + d, b - c), torch.hypot(a - d, b + c)
    stretch = ((conformal + reflected) / (conformal - reflected).clamp_min(1e-6)).clamp_min(1).log()
    return (conformal > reflected) * torch.exp(-((stretch / 1.6) ** 2) - (torch.atan2(b - c, a + d) / 1.3) ** 2)
