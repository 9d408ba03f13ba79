"""Training data for the regressors: pool4 features of randomly warped views. Any two views of a photo make a pair."""

import math
from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor

from ..geometry.regressor import SIDE, geometric_features, transform_points
from ..geometry.splines import lattice
from ..gram.job import GramJob
from ..gram.transfer import transfer_texture
from ..imaging.tensors import pixel_grid, resize, sample, to_tensor
from ..runtime.device import best_device
from ..runtime.progress import finish
from ..settings import TextureSettings

GRID = lattice(20, 20).view(-1, 2)  # The sample points of Eq. 2.
CROP = 0.75  # A view shows the middle of its photo, so that warps bring in real surroundings.
TPS_REACH = 0.27  # Between two views, this gives about the spread of the usual +-0.4.


def random_parameters(kind: str, count: int) -> Tensor:
    def uniform(reach: float, *shape: int) -> Tensor:
        return (torch.rand(count, *shape) * 2 - 1) * reach

    def turn(angle: Tensor) -> Tensor:
        return torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], 1).view(-1, 2, 2)

    if kind == "tps":
        return uniform(TPS_REACH, 18)
    axes = turn(uniform(math.pi / 6))
    linear = turn(uniform(math.radians(12))) @ axes.mT @ torch.diag_embed(1 + uniform(0.12, 1) + uniform(0.2, 2)) @ axes
    return torch.cat([linear - torch.eye(2), uniform(0.22, 1, 2)], 1).flatten(1)


def painted_copy(photo: Image.Image, style: Image.Image) -> Tensor:
    """The paper's artistic-texture augmentation, at draft quality."""
    settings = TextureSettings(texture="gram", quality="draft", levels=2, alpha=0.7)
    job = GramJob(to_tensor(photo, (208, 208)), style, settings)
    return to_tensor(finish(transfer_texture(job, best_device())).image)


def make_views(kind: str, copies: list[Tensor], count: int) -> dict[str, Tensor]:
    """`count` warped views, taken in turn from the copies of one photo."""
    parameters = random_parameters(kind, count)
    # Both kinds of warp are smooth, so a coarse grid enlarged is as good as the full one and far cheaper.
    coarse = transform_points(kind, parameters, pixel_grid((60, 60)).view(-1, 2)).mT.unflatten(2, (60, 60))
    grids = resize(coarse, (SIDE, SIDE), "bilinear").permute(0, 2, 3, 1) * CROP
    views = torch.cat([sample(copies[n % len(copies)], grid, padding="reflection") for n, grid in enumerate(grids)])
    tinted = (views ** (0.6 + 0.9 * torch.rand(count, 1, 1, 1)))[:, torch.randperm(3)]
    views = torch.where(torch.rand(count, 1, 1, 1) < 0.5, views, tinted)
    features = geometric_features(views, best_device()).permute(0, 2, 3, 1)
    return {f"{kind}_features": features.to("cpu", torch.bfloat16), f"{kind}_parameters": parameters}


@dataclass(frozen=True)
class Views:
    kind: str
    features: Tensor  # (photos, views, 15, 15, 512)
    parameters: Tensor  # (photos, views, 6 or 18)

    def __getitem__(self, photos: slice) -> "Views":
        return Views(self.kind, self.features[photos], self.parameters[photos])

    def pairs(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """Content features, geometry features, and where the grid's points lie in the content."""
        photos, views = self.features.shape[:2]
        photo, first = torch.randint(photos, (count,)), torch.randint(views, (count,))
        second = (first + torch.randint(1, views, (count,))) % views
        in_photo = transform_points(self.kind, self.parameters[photo, second], GRID)
        truth = in_photo.clone()
        for _ in range(6):  # Invert the content's warp by fixed-point iteration: it is near the identity.
            truth += in_photo - transform_points(self.kind, self.parameters[photo, first], truth)
        flat = self.features.flatten(0, 1)
        content, geometry = (flat.index_select(0, photo * views + view) for view in (first, second))
        return content, geometry, truth
