"""Improves a field at one size, by PatchMatch (Barnes et al. 2009) with patches free to turn and flip.

Each round tries the best of a fresh sample of the whole stock, then the neighbours' patches. Its work grows with the
number of spots alone.
"""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..imaging.maps import roughness, scaled, structure
from ..imaging.tensors import blur, pixel_grid, size_of
from .field import STRIDE, Field, cell_at, read
from .palette import Palette


@dataclass(frozen=True)
class Costs:
    """A patch's cost is its mean squared error, plus these. Those marked * are in units of its marks' variance."""

    held_colour: float = 0.2  # Weights on the error of the patch's mean
    free_colour: float = 0.1
    roughness: float = 1.5  # On the error of its contrast. Without it, flat patches fit everything best.
    reluctance: float = 0.32  # * For each unit of the palette's reluctance
    overuse: float = 0.4  # * For each unit of the logarithm of how often its place is used
    flow: float = 0.8  # * For lying across the form
    tilt: float = 0.6  # * For a quarter turn, where there is no form to follow
    stray: float = 0.006  # For a lone mark where the photo has no edge
    excluded: float = 0.06
    free_seam: float = 2.0  # Added where nothing is held, so that a plain backdrop gets whole swirls
    free_reach: float = 0.6  # The share of the reluctance that is let off there
    least_variance: float = 3e-4


COSTS = Costs()
# Two sweeps. Without the diagonal one, seams run only across and down.
NEIGHBOURS = (((1, 1), (-1, 1), (1, -1), (-1, -1)), ((1, 0), (-1, 0), (0, 1), (0, -1)))
SAMPLED = 2400  # Patches of the stock that each spot is compared with at once
_SQUARE = pixel_grid((2 * STRIDE,) * 2) * STRIDE
OFFSETS = _SQUARE[(torch.arange(2 * STRIDE)[:, None] + torch.arange(2 * STRIDE)) % 2 == 0]  # Every other pixel


@dataclass(frozen=True)
class Demand:
    """What the picture asks for. Maps are (1, C, h, w) at any size."""

    guide: Tensor
    hold: Tensor
    edges: Tensor
    skin: Tensor
    flow: Tensor
    palette: Palette
    roughness: Tensor  # (anchors,): the contrast that each one's marks should have
    coherence: float


class Search:
    def __init__(
        self, field: Field, stock: Tensor, warnings: Tensor, demand: Demand, generator: torch.Generator
    ) -> None:
        """`stock` may be finer than the field. `warnings` (1, 2, h, w) are its excluded places and its lone marks."""
        self.field, self.stock, self.generator, self.palette = field, stock, generator, demand.palette
        device, palette = stock.device, demand.palette
        self.offsets = OFFSETS.to(device)
        self.size = field.extent.new_tensor(field.size)
        plain = scaled(stock, (max(4, round(float(field.extent[0]))), max(4, round(float(field.extent[1])))))
        direction, energy = structure(plain[:, :1], 0.6, 2)
        self.facts = torch.cat([direction / (energy + 3e-5), roughness(plain), scaled(warnings, size_of(plain))], 1)
        self.overuse = stock.new_zeros(1, 1, *(math.ceil(side / STRIDE) for side in plain.shape[2:]))
        self.hold, edges, skin = (self.at_spots(m)[:, 0] for m in (demand.hold, demand.edges, demand.skin))
        self.flow, self.calm, self.emphasis = (
            self.at_spots(demand.flow),
            (0.5 + 0.5 * skin) * (1 - edges),
            1.25 - 0.1 * skin,
        )
        marks = self.at_spots(palette.on_photo(demand.roughness))[:, 0]
        self.roughness = torch.hypot(marks, self.at_spots(roughness(demand.guide))[:, 0])
        self.unit = marks.square() + COSTS.least_variance
        free = (1 - self.hold) ** 4
        self.seam = demand.coherence * self.unit * (1 - 0.7 * self.hold + COSTS.free_seam * free)
        self.tilt = COSTS.tilt * self.unit * (1 - self.flow.norm(dim=1))
        self.colour_weight = COSTS.free_colour + (COSTS.held_colour - COSTS.free_colour) * (2 * self.hold).clamp(max=1)
        self.guide_colours = self._around_spots(demand.guide, torch.eye(2, device=device))[1]
        cells = cell_at(field.centres / self.size, palette.grid)
        self.anchor, self.palette_weight = (
            palette.membership.argmax(1).to(device)[cells],
            (1 - 0.6 * edges) * (1 - COSTS.free_reach * free),
        )
        scale = COSTS.reluctance * (demand.roughness[:, None].square() + 0.004)
        self.palette_cost = scale * palette.reluctance.to(device) + palette.forbidden.to(device)

    def at_spots(self, values: Tensor) -> Tensor:
        """(spots, C)."""
        return read(scaled(values, self.field.grid), self.field.centres / self.size * 2 - 1).T

    def improve(self, picture: Tensor, loyalty: float) -> Field:
        """One round toward `picture`. A free spot leaves its patch for a far one only to gain `loyalty` units."""
        placements, spots = self.field.placements.clone(), torch.arange(len(self.hold), device=picture.device)
        self.shape, colours = self._around_spots(picture, torch.eye(2, device=picture.device))
        self.shape, self.colours = self.shape * self.emphasis[:, None], torch.lerp(colours, self.guide_colours, 0.25)
        cost, toll = self._cost(placements, spots), loyalty * self.unit * (1 - self.hold).square()

        def offer(offered: Tensor, to: Tensor, handicap: Tensor) -> None:
            price = self._cost(offered, to)
            better = price + handicap < cost[to]
            placements[to[better]], cost[to[better]] = offered[better], price[better]

        restless = spots[cost > toll]
        for turned in (False, True):
            offer(self._best_of_sample(picture, restless, turned), restless, toll[restless])
        for directions in NEIGHBOURS:
            field = replace(self.field, placements=placements)
            steps = STRIDE * picture.new_tensor(directions)
            beside = torch.stack(
                [field.continued(field.centres, field.spot_at(field.centres + step)) for step in steps]
            )
            nudged = placements.clone()
            nudged[:, 2] += 3 * (self._random(len(spots), 2) - 0.5)
            # If all moved at once, neighbours would swap patches for ever.
            moving = self._random(len(spots)) < 0.8
            for offered in (*beside, nudged):
                to = spots[moving & (_mismatch(offered, placements) > 0.05)]
                seams = [_mismatch(beside[:, to], own[to]).mean(0) for own in (offered, placements)]
                offer(offered[to], to, (seams[0] - seams[1]) * self.seam[to])
        self.field = replace(self.field, placements=placements)
        cells = cell_at(placements[:, 2] / self.field.extent, size_of(self.overuse))
        counts = torch.bincount(cells, minlength=self.overuse.numel()).float().view_as(self.overuse)
        self.overuse = 0.6 * self.overuse + blur(counts, 1).log1p()
        return self.field

    def _random(self, *shape: int) -> Tensor:
        return torch.rand(*shape, generator=self.generator).to(self.stock.device)

    def _around_spots(
        self, picture: Tensor, axes: Tensor, spots: Tensor | slice = slice(None)
    ) -> tuple[Tensor, Tensor]:
        return _split(read(picture, (self.offsets @ axes + self.field.centres[spots, None]) / self.size * 2 - 1))

    def _describe(self, placements: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Patches less their means; the means; and the facts that `_weights` prices, as (N, 7)."""
        relative = placements * (2 / self.field.extent)
        centres = relative[:, 2] - 1
        shape, colours = _split(
            read(
                self.stock, torch.baddbmm(centres[:, None], self.offsets.expand(len(centres), -1, -1), relative[:, :2])
            )
        )
        facts = read(self.facts, centres).T
        contrast, excluded, stray = facts[:, 2:].unbind(1)
        fixed = COSTS.roughness * contrast.square() + COSTS.excluded * excluded + (centres.abs().amax(1) > 1)
        more = [contrast, stray, read(self.overuse, centres)[0], colours.square().sum(1), fixed]
        return shape, colours, torch.cat([_turned(facts[:, :2], placements), torch.stack(more, 1)], 1)

    def _weights(self, spots: Tensor, flow: Tensor) -> Tensor:
        unit, contrast = self.unit[spots], -2 * COSTS.roughness * self.roughness[spots]
        more = [
            contrast,
            COSTS.stray * self.calm[spots],
            COSTS.overuse * unit,
            self.colour_weight[spots],
            torch.ones_like(unit),
        ]
        return torch.cat([-COSTS.flow * unit[:, None] * flow, torch.stack(more, 1)], 1)

    def _cost(self, placements: Tensor, spots: Tensor) -> Tensor:
        shape, colours, facts = self._describe(placements)
        wanted, cells = self.colours[spots], cell_at(placements[:, 2] / self.field.extent, self.palette.stock_grid)
        return (
            shape.sub_(self.shape[spots]).square_().sum(1)
            + self.colour_weight[spots] * (wanted * (wanted - 2 * colours)).sum(1)
            + COSTS.roughness * self.roughness[spots].square()
            + (facts * self._weights(spots, self.flow[spots])).sum(1)
            + self.palette_weight[spots] * self.palette_cost[self.anchor[spots], cells]
            + self.tilt[spots] * (1 - placements[:, 1, 1])
        )

    def _best_of_sample(self, picture: Tensor, spots: Tensor, turned: bool) -> Tensor:
        """The same cost, as one matrix product. Turned, both sides are compared along their own strokes."""
        centres, flips = self._random(SAMPLED, 2), (self._random(SAMPLED) - 0.5).sign()
        angles, own_angles = torch.zeros_like(flips), torch.zeros_like(self.hold[spots])
        if turned:
            angles = _angle(read(self.facts[:, :2], centres * 2 - 1).T) + math.pi * self._random(SAMPLED).round()
            direction = read(structure(picture[:, :1], 0.6, 2)[0], self.field.centres[spots] / self.size * 2 - 1).T
            own_angles = _angle(direction + 1e-4 * self.flow[spots])
        sampled, axes = (
            torch.cat([_axes(angles, flips), (centres * self.field.extent)[:, None]], 1),
            _axes(own_angles, 1),
        )
        shape, colours, facts = self._describe(sampled)
        facts[:, -1] += shape.square().sum(1)
        wanted = (
            self._around_spots(picture, axes, spots)[0] * self.emphasis[spots, None] if turned else self.shape[spots]
        )
        asked = [-2 * wanted, -2 * self.colour_weight[spots, None] * self.colours[spots]]
        queries = torch.cat([*asked, self._weights(spots, _turned(self.flow[spots], axes))], 1)
        keys, palette_cost = (
            torch.cat([shape, colours, facts], 1).T,
            self.palette_cost[:, cell_at(centres, self.palette.stock_grid)],
        )
        best = torch.cat(
            [
                palette_cost[self.anchor[part]].mul_(self.palette_weight[part, None]).addmm_(rows, keys).min(1).indices
                for part, rows in zip(spots.split(512), queries.split(512), strict=True)
            ]
        )
        return torch.cat([axes.mT @ sampled[best, :2], sampled[best, 2:]], 1)


def _split(patches: Tensor) -> tuple[Tensor, Tensor]:
    """(3, N, K) samples as (N, 3 K) differences from their means, scaled to give mean squares; and the means."""
    means = patches.mean(2, keepdim=True)
    return (patches - means).mul_(patches.shape[2] ** -0.5).transpose(0, 1).flatten(1), means[..., 0].T


def _mismatch(first: Tensor, second: Tensor) -> Tensor:
    """0 for placements that are the same, up to 1 for those with a seam between them."""
    gaps = (first - second).abs_().flatten(-2)
    return (gaps @ gaps.new_tensor([1, 1, 1, 1, 0.4, 0.4])).clamp_(max=1)


def _angle(direction: Tensor) -> Tensor:
    return torch.atan2(direction[:, 1], direction[:, 0]) / 2


def _axes(angles: Tensor, flips: Tensor | int) -> Tensor:
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([cos * flips, sin * flips, -sin, cos], 1).view(-1, 2, 2)


def _turned(direction: Tensor, axes: Tensor) -> Tensor:
    """A doubled-angle (N, 2) direction as it appears along the given x and y axes."""
    (a, b), (xx, xy), (yx, yy) = direction.unbind(1), axes[:, 0].unbind(1), axes[:, 1].unbind(1)
    return torch.stack(
        [a * (xx * xx - xy * xy) + 2 * b * xx * xy, a * (xx * yx - xy * yy) + b * (xx * yy + xy * yx)], 1
    )
