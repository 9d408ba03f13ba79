"""The photo summed up in a few hundred anchors, each a colour at a place, and what kind of place each is.

Every pixel follows the anchors that it is like, so new colours change exactly where the photo's do.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from scipy import ndimage
from torch import Tensor

from ..imaging.maps import as_map, as_rows, ramp, scaled, steepness, structure, weighted_quantiles, with_area
from ..imaging.tensors import blur, pixel_grid, sample, size_of
from ..storage.images import Size

CELLS, ANCHORS = 2500, 400


@dataclass(frozen=True)
class Reaches:
    """Colours are in opponent units, places in half pictures, and areas in shares of the picture."""

    colour: float = 0.06  # Of an anchor
    place: float = 0.22
    alike_colour: float = 0.04  # Of cells that pool what DINOv2 says of them
    alike_place: float = 0.28
    kind: float = 0.39  # Between the meanings of one kind of place
    kind_colour: float = 0.4
    subject_from: tuple[float, float] = (0.15, 0.38)  # DINOv2 marks a head more strongly than its body.
    plain_steepness: float = 0.024
    unbroken_steepness: float = 0.011
    open_from: tuple[float, float] = (0.01, 0.04)  # The area of an unbroken place that is plain up to its edges
    too_large: tuple[float, float] = (0.5, 0.35)  # Likewise, for it to be a subject
    expanse_from: tuple[float, float] = (0.06, 0.18)  # The area of one kind of place
    unlike_backdrop: tuple[float, float] = (0.5, 0.3)  # In brightness


REACHES = Reaches()


@dataclass(frozen=True)
class Clues:
    """What ties the photo to the stock. Each pair is a map of the photo, then one of the stock."""

    meaning: tuple[Tensor, Tensor]
    subject: Tensor
    parts: Tensor  # (1, K, H, W) soft masks of the photo, whose borders colours do not cross
    stock_parts: Tensor | None  # The same K, if the artwork has them
    regions: tuple[Tensor, Tensor]  # A region of the photo may only be painted from its own mask of the stock.

    @property
    def has_sitter(self) -> bool:
        return self.parts.shape[1] > 1

    @property
    def has_regions(self) -> bool:
        return self.regions[0].shape[1] > 1


class Anchors:
    """Tensors have a row for each anchor."""

    def __init__(self, content: Tensor, clues: Clues) -> None:
        r, self.content, self.clues = REACHES, content, clues
        self.grid, self._borders = with_area(size_of(content), CELLS), torch.cat([clues.parts, 2 * clues.regions[0]], 1)
        # Points, not averages: a cell across an edge would have a colour that the photo lacks.
        centres = pixel_grid(self.grid)
        colours, sides = (as_rows(sample(values, centres)) for values in (blur(content, 1), self._borders))
        places = centres.view(-1, 2)
        chosen = torch.randperm(len(places), generator=torch.Generator().manual_seed(0))[:ANCHORS]
        self.colours, self.places, self._sides = colours[chosen], places[chosen], sides[chosen]
        self.parts, regions = self._sides.split([clues.parts.shape[1], clues.regions[0].shape[1]], 1)
        self.region, cells = regions.argmax(1), _signature(colours, places, sides)
        self._signatures = cells[chosen]
        self.membership = nearness(cells, self._signatures)  # (cells, anchors)

        # DINOv2's patches see a subject from the backdrop beside it. Mixing among like places removes that halo.
        alike = nearness(*[torch.cat([colours / r.alike_colour, places / r.alike_place, 2 * sides], 1)] * 2)
        said = torch.cat([scaled(values, self.grid) for values in (clues.meaning[0], clues.subject)], 1)
        said, unbroken = _pooled(said, torch.cat([content, 0.3 * self._borders], 1))
        said[:, -1:] *= ramp(unbroken * (not clues.has_sitter), *r.too_large)
        said = alike @ (alike @ said)
        subject = said[:, -1:].minimum(1.15 * alike @ (alike @ (alike @ (alike @ said[:, -1:]))))
        self.meaning, self.interest = said[chosen, :-1], subject[chosen] / subject.max().clamp_min(0.5)
        self.subject = ramp(self.interest, *r.subject_from)
        self.plain = torch.maximum(
            ramp(alike[chosen] @ busyness(content, self.grid), r.plain_steepness, 0),
            ramp(alike[chosen] @ ramp(unbroken, *r.open_from), 0.1, 0.6),
        )

    @cached_property
    def kin(self) -> Tensor:
        """(anchors, anchors). Backdrops move kind by kind. The subject moves as one, or it would fall apart."""
        kinds = (1 - self.subject) * torch.cat([self.meaning / REACHES.kind, self.colours / REACHES.kind_colour], 1)
        return nearness(*[torch.cat([kinds, 3 * self.subject, 2 * self._sides], 1)] * 2)

    @cached_property
    def close(self) -> Tensor:
        """(anchors, anchors): those of about the same colour and place."""
        return nearness(*[self._signatures / 1.5] * 2)

    @cached_property
    def _area(self) -> Tensor:
        return (1 - self.subject) / self.kin.square().sum(1, keepdim=True) / len(self.kin)

    @cached_property
    def expanse(self) -> Tensor:
        """1 where one kind of place, such as sky, grass or a wall, covers much of the picture."""
        return ramp(self._area, *REACHES.expanse_from)

    @cached_property
    def free(self) -> Tensor:
        """A plain sky may turn from white to blue. A thing, or a place that has shapes, keeps more of itself."""
        free = self.expanse * (0.2 + 0.8 * ramp(self.close @ self.plain, 0.1, 0.7))
        # Behind a sitter there is one backdrop. What is far lighter or darker than it is a thing.
        usual = weighted_quantiles(self.colours[:, 0], (free * self._area)[:, 0], 0.5)
        return free * ramp((self.colours[:, :1] - usual).abs() * self.clues.has_sitter, *REACHES.unlike_backdrop)

    @cached_property
    def ground(self) -> Tensor:
        """1 on the largest free expanse, which everything else is seen against."""
        area = self._area * self.free
        return (area / area.max().clamp_min(0.05)).square()

    @cached_property
    def scene(self) -> Tensor:
        """1 on things: all that is neither free nor a sitter. Regions were chosen for their colours, and have none."""
        return (1 - self.free) * (1 - self.subject * self.clues.has_sitter) * (not self.clues.has_regions)

    def on_pixels(self, values: Tensor) -> Tensor:
        """(anchors, C) values as a map at the content's size."""
        size = size_of(self.content)
        pixels = _signature(as_rows(self.content), pixel_grid(size).view(-1, 2), as_rows(self._borders))
        return as_map(torch.cat([nearness(part, self._signatures) @ values for part in pixels.split(4096)]), size)


def nearness(points: Tensor, others: Tensor) -> Tensor:
    """Gaussian weights that add up to 1 for each point. The floor keeps them clear of slow denormal numbers."""
    scores = torch.addmm(others.square().sum(1) / -2, points, others.T)
    return scores.sub_(scores.amax(1, keepdim=True)).clamp_(min=-25).softmax(1)


def busyness(pixels: Tensor, grid: Size) -> Tensor:
    """Shapes count, and brushwork does not."""
    return as_rows(scaled(steepness(scaled(pixels, (3 * grid[0], 3 * grid[1]))), grid))


def _signature(colours: Tensor, places: Tensor, sides: Tensor) -> Tensor:
    return torch.cat([colours / REACHES.colour, places / REACHES.place, 2.5 * sides], 1)


def _pooled(values: Tensor, content: Tensor) -> tuple[Tensor, Tensor]:
    """As rows, evened out over each unbroken area, since the sky between two ears is sky; and each one's area."""
    width, height = size_of(values)
    energy = structure(scaled(content, (4 * width, 4 * height)), 0.6, 0.7)[1][0, 0]
    labels = ndimage.label(ndimage.binary_opening((energy < REACHES.unbroken_steepness**2).numpy()))[0]
    areas = torch.from_numpy(ndimage.grey_dilation(labels, 3)[2::4, 2::4].copy()).flatten().long()
    rows, counts, unbroken = as_rows(values), areas.bincount()[:, None], (areas > 0)[:, None]
    means = rows.new_zeros(len(counts), rows.shape[1]).index_add_(0, areas, rows) / counts.clamp_min(1)
    return torch.lerp(rows, means[areas], 0.95 * unbroken), counts[areas] / len(areas) * unbroken
