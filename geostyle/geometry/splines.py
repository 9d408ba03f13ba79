"""Affine maps and thin-plate splines on (..., N, 2) points."""

import torch
from torch import Tensor


def lattice(columns: int, rows: int) -> Tensor:
    """(rows, columns, 2) points from corner to corner of [-1, 1] squared."""
    return torch.stack(torch.meshgrid(torch.linspace(-1, 1, columns), torch.linspace(-1, 1, rows), indexing="xy"), -1)


def homogeneous(points: Tensor) -> Tensor:
    return torch.cat([points, torch.ones_like(points[..., :1])], -1)


def apply_affine(matrix: Tensor, points: Tensor) -> Tensor:
    """`matrix` is (..., 3, 2): rows for x, y and the shift."""
    return homogeneous(points) @ matrix


def fit_affine(points: Tensor, images: Tensor, weights: Tensor | None = None) -> Tensor:
    """The weighted least-squares (..., 3, 2) matrix that takes `points` to `images`."""
    design = homogeneous(points).double()
    weighted = design if weights is None else design * (weights / weights.mean(-1, keepdim=True))[..., None]
    return torch.linalg.solve(weighted.mT @ design + 1e-9 * torch.eye(3), weighted.mT @ images.double()).float()


def fit_similarity(points: Tensor, images: Tensor, weights: Tensor | None = None) -> Tensor:
    """As `fit_affine`, but only turning, scaling evenly and shifting."""
    weights = torch.ones_like(points[..., 0]) if weights is None else weights
    weights = weights / weights.sum(-1, keepdim=True)
    before, after = (torch.view_as_complex(p.contiguous()) for p in (points, images))
    centre, image_centre = ((p * weights).sum(-1, keepdim=True) for p in (before, after))
    before, after = before - centre, after - image_centre
    factor = (weights * after * before.conj()).sum(-1, keepdim=True)
    factor = factor / (weights * before.abs().square()).sum(-1, keepdim=True).clamp_min(1e-12)
    return torch.view_as_real(torch.cat([factor, factor * 1j, image_centre - factor * centre], -1))


def tps_basis(controls: Tensor, points: Tensor) -> Tensor:
    """(..., N, K) weights: the spline that takes the K controls to `values` takes `points` to `weights @ values`."""
    features = torch.cat([_kernel(points.double(), controls.double()), homogeneous(points.double())], -1)
    return (features @ _inverse_system(controls)).float()


def tps_bending(controls: Tensor) -> Tensor:
    """(K, K) matrix E such that trace(values^T E values) is the spline's bending energy."""
    return _inverse_system(controls)[: len(controls)].float()


def _inverse_system(controls: Tensor) -> Tensor:
    controls = controls.double()
    affine = homogeneous(controls)
    top = torch.cat([_kernel(controls, controls), affine], 1)
    system = torch.cat([top, torch.cat([affine.T, affine.new_zeros(3, 3)], 1)])
    return torch.linalg.inv(system)[:, : len(controls)]


def _kernel(points: Tensor, controls: Tensor) -> Tensor:
    squared = (points[..., :1] - controls[:, 0]).square() + (points[..., 1:] - controls[:, 1]).square()
    return squared * (squared + 1e-12).log()
