"""The paper's geometric warping network: correlation of pool4 features (Eq. 1) and two regression CNNs.

Sizes that the paper leaves out follow Rocco, Arandjelovic and Sivic (2017), whose architecture it uses.
"""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..backbones.vgg import load_vgg
from ..imaging.tensors import pixel_grid, sample
from ..runtime.device import CPU
from ..storage.checkpoints import load_network
from .splines import apply_affine, lattice, tps_basis

SIDE, CELLS = 240, 15
KINDS = ("affine", "tps")
CONTROLS = lattice(3, 3).view(-1, 2)


def geometric_features(pixels: Tensor, device: torch.device) -> Tensor:
    """pool4 of (B, 3, 240, 240), as (B, 512, 15, 15). Departure: VGG-16, not VGG-19."""
    return load_vgg("vgg16", device)(pixels.to(device), ["pool4"])["pool4"]


def correlate(content: Tensor, geometry: Tensor) -> Tensor:
    """Eq. 1: at each cell of the geometry picture, its likeness to all 225 cells of the content."""
    content, geometry = (F.normalize(features.flatten(2).mT, dim=2) for features in (content, geometry))
    return F.normalize((geometry @ content.mT).relu(), dim=2).mT.unflatten(2, (CELLS, CELLS))


def transform_points(kind: str, parameters: Tensor, points: Tensor) -> Tensor:
    """Apply (B, 6) or (B, 18) parameters, which are zero for the identity, to (N, 2) or (B, N, 2) points."""
    offsets = parameters.unflatten(1, (-1, 2))
    if kind == "affine":
        return points + apply_affine(offsets, points)
    return points + tps_basis(CONTROLS, points.cpu()).to(offsets.device) @ offsets


class Regressor(nn.Module):
    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind
        self.trunk = nn.Sequential(
            *(nn.Conv2d(CELLS**2, 128, 7, bias=False), nn.BatchNorm2d(128), nn.ReLU()),
            *(nn.Conv2d(128, 64, 5, bias=False), nn.BatchNorm2d(64), nn.ReLU()),
            nn.Flatten(),
        )
        self.head = nn.Linear(64 * 5 * 5, 6 if kind == "affine" else 18)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, content: Tensor, geometry: Tensor) -> Tensor:
        return self.head(self.trunk(correlate(content, geometry))).float()


def weights_name(kind: str) -> str:
    return f"warp_{kind}.safetensors"


def load_regressors(folder: Path) -> tuple[Regressor, ...]:
    return tuple(
        load_network(folder / weights_name(kind), f"{kind}-regressor", lambda s: Regressor(s["kind"])) for kind in KINDS
    )


def regress_maps(content: Tensor, geometry: Tensor, points: Tensor, folder: Path) -> list[Tensor]:
    """Where (N, 2) points of the geometry picture lie in the content, by the affine and by affine(tps(x))."""
    affine_net, tps_net = load_regressors(folder)
    target = geometric_features(geometry, CPU).float()
    affine = affine_net(geometric_features(content, CPU).float(), target)
    grid = transform_points("affine", affine, pixel_grid((SIDE, SIDE)).view(-1, 2)).view(SIDE, SIDE, 2)
    placed = geometric_features(sample(content, grid, padding="reflection"), CPU).float()
    bent = transform_points("tps", tps_net(placed, target), points)
    return [transform_points("affine", affine, where)[0] for where in (points, bent)]
