"""What a portrait needs beyond any other picture: its parts, the artwork's range of skin, and the artist's planes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from ..imaging.maps import channels, ramp, scaled, spread, steepness, weighted_mean, weighted_quantiles, with_area
from ..imaging.regions import PORTRAIT_NAMES, Regions
from ..imaging.tensors import blur, fill_smoothly, pixel_grid, sample, size_of
from .stock import Stock

FEATURES = ("eye", "brows", "nose", "lips", "glasses")
TUNED_RADIUS = 45  # Pixels. Widths here are for a face of this size.
SHARES = (0.1, 0.22, 0.36, 0.5, 0.64, 0.77, 0.88, 0.97)  # Where the skin's tone curve is pinned
FLATTEST, STEEPEST = 0.65, 2.0  # The tone curve's slope
DEEPEST_PLANE = channels(-0.09, -0.25, -0.25)  # A turned head's shadow suits no other face.
CHIN_SHARE = channels(0.3, 1.0, 1.0)  # Of that depth below the nose, where it would be a beard
FACETED_FROM = (0.0075, 0.011)  # The planes' mean steepness. A face that is built of facets is followed further.
PLANE_SHARE = channels(0.8, 1.15, 1.15)  # Of brightness and the two hues
PLANES_AREA, PLANE_WIDTH = 260**2, 11  # Pixels: what is narrower is a line or a stroke.


@dataclass(frozen=True)
class Face:
    regions: Regions  # At the underpainting's size

    def among(self, centres: Tensor) -> list["Face"]:
        """One for each sitter, from the (N, 2) places of their faces. A neck lies below its head, not beside it."""
        stretch = torch.tensor(self.regions.size) * torch.tensor([1, 0.6])
        nearest = torch.cdist(pixel_grid(self.regions.size).view(-1, 2) * stretch, centres * stretch).argmin(1)
        shares = (nearest.view(self.regions.labels.shape) == number for number in range(len(centres)))
        return [Face(Regions(self.regions.labels * share.numpy())) for share in shares]

    @property
    def has_features(self) -> bool:
        return bool(set(FEATURES) & set(self.regions.present))

    def mask(self, *names: str) -> Tensor:
        return torch.from_numpy(np.isin(self.regions.labels, [PORTRAIT_NAMES.index(n) for n in names])).float()[
            None, None
        ]

    @cached_property
    def skin(self) -> Tensor:
        return blur(self.mask("skin", "ears", *FEATURES), 1.2)

    @cached_property
    def behind(self) -> Tensor:
        return blur(self.mask("background"), 2)

    @cached_property
    def bare(self) -> Tensor:
        """Skin that is clear of the eyes, brows and lips."""
        return self.skin * (1 - spread(self.mask("eye", "brows", "lips"), 1.5 * self.scale))

    @cached_property
    def upper(self) -> Tensor:
        """Bare skin that no beard or chin can darken."""
        return (self.bare * (self.offsets[..., 1] < 0.55)).square()

    @cached_property
    def _centre_and_radius(self) -> tuple[Tensor, float]:
        """In pixels, of the largest face's features."""
        heads = ndimage.label(self.mask("skin", *FEATURES)[0, 0].numpy())[0] * self.mask(*FEATURES)[0, 0].int().numpy()
        points = torch.from_numpy(np.argwhere(heads == np.bincount(heads[heads > 0]).argmax())).flip(1) + 0.5
        return points.mean(0), max(2.0, float(points.std(0, correction=0).norm()))

    @property
    def scale(self) -> float:
        return min(1.3, max(0.4, self._centre_and_radius[1] / TUNED_RADIUS))

    @property
    def line_scale(self) -> float:
        """A small face would be lost under the lines that suit a large one."""
        return min(self.scale, self.scale**0.5)

    @property
    def centre(self) -> Tensor:
        return self._centre_and_radius[0] * 2 / torch.tensor(self.regions.size) - 1

    @cached_property
    def offsets(self) -> Tensor:
        """(H, W, 2): each pixel from the centre, in radii."""
        return (
            (pixel_grid(self.regions.size) - self.centre)
            * torch.tensor(self.regions.size)
            / 2
            / self._centre_and_radius[1]
        )


def skin_tones(content: Tensor, bristles: Tensor, face: Face, stock: Stock, stock_skin: Tensor) -> Tensor:
    """The content's brightness under a rising curve that gives its upper face the artwork's range of lit skin.

    Only features and `bristles` go much darker than that range. A deep shadow would be taken for a beard.
    """
    lit = stock_skin**3 * (1 - stock.excluded) * (0.3 + stock.colours[:, :1]) ** 2
    ours = weighted_quantiles(content[:, :1], face.upper, *SHARES).numpy()
    theirs = weighted_quantiles(stock.colours[:, :1], lit, *SHARES).numpy()
    runs, middle = np.diff(ours) + 0.004, SHARES.index(0.5)
    xs, ys = (np.cumsum([0, *steps]) for steps in (runs, np.clip(np.diff(theirs), FLATTEST * runs, STEEPEST * runs)))
    xs, ys = xs + ours[middle] - xs[middle], ys + theirs[middle] - ys[middle]
    black, white = min(xs[0] - 0.03, 0.22 * ours[middle]), max(ys[-1], min(ys[-1] + 0.2, stock.lightest))
    curve = [black, *xs, xs[-1] + 0.2], [*ys, white]
    deep, mild = (
        torch.from_numpy(np.interp(content[:, :1].numpy(), curve[0], [darkest, *curve[1]])).float()
        for darkest in (min(stock.darkest, ys[0]), ys[0] - FLATTEST * (xs[0] - black))
    )
    return torch.lerp(mild, deep, torch.maximum(bristles, spread(face.mask(*FEATURES), 2 * face.scale)))


def lay_planes(
    guide: Tensor, face: Face, stock: Stock, stock_skin: Tensor, onto_stock: Tensor
) -> tuple[Tensor, Tensor]:
    """The artwork's broad areas of colour, in their places on the sitter's face; and their edges.

    `onto_stock` (1, 2, h, w) gives each place of the picture its counterpart on the artwork's face.
    """
    size, small = size_of(guide), with_area(size_of(guide), PLANES_AREA / max(0.7, face.scale) ** 2)
    oval = ramp(((face.offsets + torch.tensor([0, 0.3])) / torch.tensor([1.25, 1.3])).norm(dim=-1), 2.4, 1.9)
    centre = sample(onto_stock, face.centre.view(1, 1, 2))
    # A little enlarged, so that the artwork's own outline falls outside the sitter's.
    places = torch.lerp(centre, scaled(onto_stock, small), 0.93)[0].permute(1, 2, 0)
    known = sample(stock_skin, places, padding="zeros") > 0.5
    seen, opposite = torch.cat([sample(stock.shelf.pixels(2), places), known], 1), pixel_grid(small)
    opposite[..., 0] = 2 * face.centre[0] - opposite[..., 0]
    seen = seen.where(known, sample(seen, opposite, "nearest"))  # A turned head shows only one cheek.
    area = face.bare * oval
    if weighted_mean(scaled(seen[:, 3:], size), area) < 0.3:
        return guide, torch.zeros_like(area)
    planes = fill_smoothly(seen[:, :3], seen[:, 3:])
    for _ in range(2):  # A median along each axis, which leaves the edges between planes sharp
        planes = F.pad(planes, (PLANE_WIDTH // 2, PLANE_WIDTH // 2, 0, 0), mode="replicate")
        planes = planes.unfold(3, PLANE_WIDTH, 1).median(4).values.mT
    planes = scaled(planes, size)
    broad = blur(guide * area, 12 * face.scale) / (blur(area, 12 * face.scale) + 1e-3)
    planes = planes - weighted_mean(planes - guide, area) * channels(1, 0, 0)
    steep = steepness(planes)
    bolder = 1 + ramp(weighted_mean(steep, area), *FACETED_FROM)
    deepest = DEEPEST_PLANE * torch.lerp(torch.ones(1, 3, 1, 1), CHIN_SHARE, ramp(face.offsets[..., 1], 0, 0.5))
    laid = guide + area * (planes - broad).clamp(min=deepest * bolder**0.4).clamp(max=0.25) * PLANE_SHARE * bolder**0.35
    return laid, ramp(steep, 0.003, 0.012) * area
