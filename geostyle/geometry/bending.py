"""Fits a thin-plate spline to soft feature matches and outlines, with its distortion held within bounds."""

import torch
from torch import Tensor

from .consensus import TEMPERATURE, Comparison
from .outlines import Outline, pair_outlines
from .splines import apply_affine, fit_affine, lattice, tps_basis, tps_bending

CONTROLS_A_SIDE = 9
REACHES = torch.logspace(-0.35, -1.1, 14).tolist()  # How far a match may be from the current guess, round by round.
STIFFNESS = 0.06
MEMBRANE = 0.012  # Pulls the Jacobian toward the overall one, so that a bend dies away instead of growing.
BARRIER, STIFFENINGS = 0.3, 5
FOLDING = 0.08  # A probe's area, against the overall
FLATTEST = 3.0
STRETCH_LIMIT, OUTLINE_STRETCH_LIMIT = 1.7, 3.0
OUTLINE_WEIGHT, PIN_WEIGHT = 3.0, 1.0


class Spline:
    """Over the window from -`half` to `half`, with two rings of controls that govern what lies beyond it."""

    def __init__(self, half: Tensor, matrix: Tensor) -> None:
        ring = lattice(3, 3).view(-1, 2)[[0, 1, 2, 3, 5, 6, 7, 8]]
        self.controls = torch.cat([lattice(CONTROLS_A_SIDE, CONTROLS_A_SIDE).view(-1, 2), 1.6 * ring, 3 * ring]) * half
        self.values = apply_affine(matrix, self.controls)
        self.overall = matrix[:2]
        self._bending = tps_bending(self.controls)
        far = 3 * lattice(12, 12).view(-1, 2)
        probes = torch.cat([1.2 * lattice(24, 24).view(-1, 2), far[far.abs().amax(1) > 1.2]]) * half
        slopes = [(self.basis(probes + step) - self.basis(probes - step)) / 0.02 for step in 0.01 * torch.eye(2)]
        self._slopes = torch.stack(slopes, 1)  # (probes, 2, controls): times the values, each probe's Jacobian
        self._barrier = torch.full((len(probes),), BARRIER)

    def basis(self, points: Tensor) -> Tensor:
        return tps_basis(self.controls, points)

    def __call__(self, points: Tensor) -> Tensor:
        return self.basis(points) @ self.values

    def refit(self, basis: Tensor, targets: Tensor, weights: Tensor, stiffness: float, limit: float) -> None:
        """One least-squares round. Probes that stretch by more than `limit` are pulled back to it."""
        weights = weights / weights.sum()
        overall = fit_affine(basis @ self.controls, targets, weights)[:2]
        # Matches across a subject that faces the other way would flatten it, and then flip it.
        self.overall = overall = (
            overall if torch.det(overall) > 0 and torch.linalg.cond(overall) < FLATTEST else self.overall
        )
        system = basis.T @ (weights[:, None] * basis) + stiffness * self._bending
        pulls, slopes, inverse = basis.T @ (weights[:, None] * targets), self._slopes.flatten(0, 1), overall.inverse()
        # Matches across a subject that faces the other way outweigh a fixed barrier, and fold the spline over it.
        # So the barrier stiffens wherever it gives way.
        for _ in range(STIFFENINGS):
            left, stretch, right = torch.linalg.svd(self._slopes @ self.values @ inverse)
            flipped = torch.det(left @ right).sign()
            left[:, :, 1] *= flipped[:, None]
            stretch[:, 1] *= flipped
            allowed = stretch.clamp(1 / limit, limit)
            barrier = (self._barrier * ((allowed != stretch).any(1) | (self._barrier > BARRIER)))[:, None, None]
            wanted = (MEMBRANE * overall + barrier * (left * allowed[:, None] @ right @ overall)).flatten(0, 1)
            resisting = slopes.T @ ((MEMBRANE + barrier) * self._slopes).flatten(0, 1) / len(barrier)
            self.values = torch.linalg.solve(system + resisting, pulls + slopes.T @ wanted / len(barrier))
            if not (folding := torch.det(self._slopes @ self.values @ inverse) < FOLDING).any():
                break
            self._barrier = torch.where(folding, 3 * self._barrier, self._barrier).clamp(max=100)


def fit_spline(
    comparison: Comparison,
    matrix: Tensor,
    half: Tensor,
    outlines: tuple[Outline, Outline] | None = None,
    pins: tuple[Tensor, Tensor] | None = None,
) -> tuple[Spline, Tensor]:
    """Alternate between matching near the current spline and refitting it. Also returns each patch's weight.

    `pins` are points that are known to match, and their sources.
    """
    spline = Spline(half, matrix)
    basis = spline.basis(comparison.points)
    affinity = ((comparison.similarity - comparison.similarity.max()) / TEMPERATURE).clamp_min(-40).exp()
    # A patch whose good matches are all out of reach gives its weight to this slack instead of to a poor match.
    slack = [0.2 * affinity.sum(axis, keepdim=True) for axis in (0, 1)]
    for reach in REACHES:
        distances = torch.cdist(basis @ spline.values, comparison.sources).square()
        near = affinity * (-distances / (2 * reach**2)).clamp_min(-30).exp()
        forward, backward = (near / (near.sum(axis, keepdim=True) + slack[axis]) for axis in (1, 0))
        matches = forward.clamp_min(1e-12) * backward.clamp_min(1e-12) * comparison.worth.clamp_min(1e-6)
        weights = matches.sum(1)
        targets, weights = matches @ comparison.sources / weights[:, None], weights / weights.sum()
        if pins:
            sure = torch.full((len(pins[0]),), PIN_WEIGHT / len(pins[0]))
            rows = torch.cat([basis, spline.basis(pins[0])]), torch.cat([targets, pins[1]]), torch.cat([weights, sure])
            spline.refit(*rows, STIFFNESS * reach**2, STRETCH_LIMIT)
        elif outlines is None:
            spline.refit(basis, targets, weights, STIFFNESS * reach**2, STRETCH_LIMIT)
        else:
            points, pulls = pair_outlines(*outlines, spline(outlines[0].points))
            rim = torch.full((len(points),), OUTLINE_WEIGHT / len(points))
            rows = torch.cat([basis, spline.basis(points)]), torch.cat([targets, pulls]), torch.cat([weights, rim])
            spline.refit(*rows, STIFFNESS * reach**2 / 4, OUTLINE_STRETCH_LIMIT)
    return spline, weights
