"""A nearest-neighbour field: for each spot of the picture, where its patch lies in the stock and how it is turned."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.tensors import blur, pixel_grid
from ..storage.images import Size

STRIDE = 5  # Pixels between spots. A patch is twice as wide.
STRIP_PIXELS = 2**19


@dataclass(frozen=True)
class Field:
    size: Size  # Of the picture
    extent: Tensor  # (2,): the stock's width and height, in the picture's pixels
    placements: Tensor  # (spots, 3, 2): the patch's x axis, its y axis and its centre, in the stock

    @classmethod
    def blank(cls, size: Size, extent: Tensor) -> "Field":
        upright = torch.cat([torch.eye(2, device=extent.device), extent[None] / 2])
        return cls(size, extent, upright.repeat(math.ceil(size[0] / STRIDE) * math.ceil(size[1] / STRIDE), 1, 1))

    @property
    def grid(self) -> Size:
        return math.ceil(self.size[0] / STRIDE), math.ceil(self.size[1] / STRIDE)

    @cached_property
    def centres(self) -> Tensor:
        """(spots, 2), in pixels."""
        return ((pixel_grid(self.grid) + 1) * torch.tensor(self.grid) * (STRIDE / 2)).view(-1, 2).to(self.extent.device)

    def spot_at(self, points: Tensor) -> Tensor:
        return cell_at(points / (STRIDE * points.new_tensor(self.grid)), self.grid)

    def continued(self, points: Tensor, spots: Tensor) -> Tensor:
        """The placements at (N, 2) points that carry on those spots' patches without a seam."""
        placements = self.placements[spots]
        placements[:, 2] += ((points - self.centres[spots])[..., None] * placements[:, :2]).sum(1)
        return placements

    def enlarged(self, size: Size, extent: Tensor) -> "Field":
        larger = Field.blank(size, extent)
        points = larger.centres * extent.new_tensor([self.size[0] / size[0], self.size[1] / size[1]])
        # Wandering a little to find the parent gives the patches' borders no trace of the grid.
        noise = torch.randn(1, 2, *larger.grid[::-1], generator=torch.Generator().manual_seed(0))
        wander = 1.4 * STRIDE * blur(noise, 1)[0].flatten(1).T.to(points.device)
        placements = self.continued(points, self.spot_at(points + wander))
        placements[:, 2] *= extent / self.extent
        return replace(larger, placements=placements)

    def vote(self, stock: Tensor, size: Size, shifts: Tensor | None = None, crispness: float = 2.8) -> Tensor:
        """The picture at any size: each pixel is a blend of the four patches over it, each plus its (spots, C) shift.

        The crisper, the narrower the seams.
        """
        device, (columns, rows) = stock.device, self.grid
        placements = self.placements * (2 / self.extent)
        origins = placements[:, 2] - 1 - (self.centres[..., None] * placements[:, :2]).sum(1)
        table = torch.cat([placements[:, 0], placements[:, 1], origins, *([] if shifts is None else [shifts])], 1)
        table = table.view(rows, columns, -1)
        xs, ys = (
            (torch.arange(new, device=device) + 0.5) * (old / new) for new, old in zip(size, self.size, strict=True)
        )
        result = stock.new_zeros(1, stock.shape[1], *size[::-1])
        height = max(1, STRIP_PIXELS // size[0])
        for top in range(0, size[1], height):
            strip = ys[top : top + height]
            for row, row_weight in _nearest_two(strip, rows, crispness):
                for column, weight in _nearest_two(xs, columns, crispness):
                    own = table[row][:, column]
                    grid = (
                        own[..., 4:6].addcmul(own[..., :2], xs[:, None]).addcmul_(own[..., 2:4], strip[:, None, None])
                    )
                    paint = read(stock, grid)
                    paint = paint if shifts is None else paint + own[..., 6:].permute(2, 0, 1)
                    result[0, :, top : top + height].addcmul_(paint, row_weight[:, None] * weight)
        return result


def read(pixels: Tensor, points: Tensor) -> Tensor:
    """(C, ...) values of one picture at (..., 2) points in [-1, 1]."""
    flat = points.reshape(-1, 2)
    # On a CPU grid_sample gives each member of a batch one thread, so the points are dealt out as a batch.
    batch = torch.get_num_threads() if pixels.device.type == "cpu" else 1
    dealt = F.pad(flat, (0, 0, 0, -len(flat) % batch)).view(batch, 1, -1, 2)
    values = F.grid_sample(pixels.expand(batch, -1, -1, -1), dealt, padding_mode="border", align_corners=False)
    return values.transpose(0, 1).flatten(1)[:, : len(flat)].unflatten(1, points.shape[:-1])


def cell_at(shares: Tensor, grid: Size) -> Tensor:
    """The index, in reading order, of the cell that holds each (..., 2) point in [0, 1]."""
    column, row = (shares.clamp(0, 0.99999) * shares.new_tensor(grid)).long().unbind(-1)
    return row * grid[0] + column


def _nearest_two(positions: Tensor, count: int, crispness: float) -> list[tuple[Tensor, Tensor]]:
    steps = positions / STRIDE - 0.5
    before, share = steps.floor().long(), steps - steps.floor()
    weight = share**crispness / (share**crispness + (1 - share) ** crispness)
    return [(before.clamp(0, count - 1), 1 - weight), ((before + 1).clamp(0, count - 1), weight)]
