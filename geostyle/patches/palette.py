"""Decides which part of the stock each part of the photo is painted from, by optimal transport, and recolours it.

The photo is summed up in a few hundred anchors, each a colour at a place. Every pixel follows the anchors that it is
like, so the new colours change exactly where the photo's do.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..imaging.tensors import blur, pixel_grid, sample, size_of
from ..storage.images import Size
from .maps import as_map, as_rows, ramp, scaled, steepness, weighted_quantiles, with_area
from .stock import Stock

CELLS, ANCHORS = 2500, 400


@dataclass(frozen=True)
class Transport:
    """Costs are in units of the cosine between two meanings."""

    part: float = 1.0  # For another part of a portrait
    height: float = 0.25  # For half the picture's height, squared; off the subject only
    busy: float = 0.7  # For a place four times as busy as the stock's calm ones, where the photo is plain
    intrusion: float = 1.0  # For the artwork's subject, where the photo is empty
    loose_colour: float = 3.0  # For a colour's distance, squared, while meanings are matched
    firm_colour: float = 25.0  # Likewise, once each area has moved to its match's colours
    softness: float = 0.03
    balance: float = 0.45  # 0 lets every anchor take its favourite; 1 uses all of the stock evenly.
    backdrop_shift: float = 0.95  # How far an area moves to its match's colours
    subject_shift: float = 0.35
    subject_from: tuple[float, float] = (0.15, 0.38)  # DINOv2 marks a head more strongly than its body.
    figure: float = 0.5  # For painting the subject from the artwork's backdrop
    own_shading: float = 0.55  # How much of its own light and dark the subject keeps, against its paint's
    range_shares: tuple[float, float] = (0.04, 0.96)  # Where the result's darks and lights should match the stock's
    colour_reach: float = 0.06  # Of an anchor
    place_reach: float = 0.22  # Of an anchor, in half pictures
    plain_steepness: float = 0.024
    contrast: tuple[float, float, float] = (1.1, 0.7, 0.7)  # Kept of what the anchors do not capture


TRANSPORT = Transport()


@dataclass(frozen=True)
class Clues:
    """What ties the photo to the stock. Each pair is a map of the photo, then one of the stock."""

    meaning: tuple[Tensor, Tensor]
    subject: Tensor
    parts: Tensor  # (1, K, H, W) soft masks of the photo, whose borders colours do not cross
    stock_parts: Tensor | None  # The same K, if the artwork has them
    regions: tuple[Tensor, Tensor]  # A region of the photo may only be painted from its own mask of the stock.


@dataclass(frozen=True)
class Palette:
    grid: Size  # Of the photo's cells
    stock_grid: Size
    membership: Tensor  # (cells, anchors), each row adding up to 1
    plan: Tensor  # (anchors, stock cells), likewise
    reluctance: Tensor  # (anchors, stock cells): 0 where an anchor's paint is, up to about 6 far from it
    forbidden: Tensor  # (anchors, stock cells): 1 outside the anchor's region, and a little for intrusions
    subject: Tensor  # (1, 1, H, W): all of it, up to the photo's own edges

    def typical(self, values: Tensor, power: float) -> Tensor:
        """(anchors,): a power mean of a positive map of the stock, over each anchor's paint."""
        return (self.plan.to(values.device) @ as_rows(scaled(values**power, self.stock_grid))[:, 0]) ** (1 / power)

    def on_photo(self, values: Tensor) -> Tensor:
        return as_map(self.membership.to(values.device) @ values[:, None], self.grid)


def recolour(content: Tensor, stock: Stock, clues: Clues) -> tuple[Tensor, Palette]:
    """The content in the stock's colours, and the plan behind them."""
    t, count = TRANSPORT, min(4, len(stock.shelf.sizes))
    grid, stock_grid = with_area(size_of(content), CELLS), with_area(stock.shelf.size, CELLS * count)
    borders, centres = torch.cat([clues.parts, 2 * clues.regions[0]], 1), pixel_grid(grid)
    # Points, not averages: a cell across an edge would have a colour that the photo lacks.
    colours, sides = (as_rows(sample(values, centres)) for values in (blur(content, 1), borders))
    places, (parts, regions) = centres.view(-1, 2), sides.split([clues.parts.shape[1], clues.regions[0].shape[1]], 1)
    # DINOv2's patches see a subject from the backdrop beside it. Mixing among like colours removes that halo.
    alike = _nearness(*[torch.cat([colours / 0.04, places / 0.28, 2 * sides], 1)] * 2)
    meaning, subject = (alike @ (alike @ as_rows(scaled(m, grid))) for m in (clues.meaning[0], clues.subject))
    subject = subject.minimum(1.15 * alike @ (alike @ (alike @ (alike @ subject))))
    subject = subject / subject.max().clamp_min(0.5)
    chosen = torch.randperm(len(places), generator=torch.Generator().manual_seed(0))[:ANCHORS]
    region, on_subject = regions[chosen].argmax(1), ramp(subject[chosen], *t.subject_from)

    def in_stock(values: Tensor) -> Tensor:
        return as_rows(scaled(values, stock_grid))

    paints, allowed = in_stock(stock.colours), in_stock(clues.regions[1]).T
    supply = ((1 - in_stock(stock.excluded).T) ** 3 + 1e-6) * (allowed + 1e-9)
    supply = supply / supply.sum(1, keepdim=True)
    plain = 1 - ramp(alike[chosen] @ _busyness(content, grid), 0, t.plain_steepness)
    busyness = _busyness(stock.colours, stock_grid).T + 0.003
    busy = ramp(busyness / weighted_quantiles(busyness, supply.mean(0), 0.12), 1.5, 4)
    heights = (places[chosen, 1:] - pixel_grid(stock_grid).view(-1, 2)[:, 1]).square()
    cost = (1 - on_subject) * (t.height * heights + t.busy * plain * busy)
    # An empty place beside the subject resembles the artwork's subject, and would be given its hat, lid or spire.
    intruding = ramp(plain, 0, 0.6) * ramp(subject[chosen], 0.6, 0.3) * in_stock(stock.subject).T * busy
    cost += t.intrusion * intruding
    cost -= meaning[chosen] @ in_stock(clues.meaning[1]).T
    if clues.stock_parts is not None:
        cost -= t.part * parts[chosen] @ in_stock(clues.stock_parts).T
    elif parts.shape[1] == 1:
        cost -= t.figure * on_subject * in_stock(stock.subject).T
    else:  # A face after a scene: its calm places have strokes, and its busy ones have stars and windows.
        cost += t.busy * on_subject * busy

    wanted = _standardised(colours[chosen], region, paints, supply)
    loose = t.loose_colour * (0.15 + on_subject) * torch.cdist(wanted, paints).square()
    plan = _transport(cost + loose, supply[region])
    # Backdrops move kind by kind. The subject moves as one, or it would fall apart.
    kin = _nearness(*[torch.cat([(1 - on_subject) * meaning[chosen] / 0.39, 3 * on_subject, 2 * sides[chosen]], 1)] * 2)
    free = (1 - on_subject) * (0.4 + 0.6 * plain)  # A sky may turn from white to blue. What has shapes keeps them.
    wanted += (t.subject_shift + (t.backdrop_shift - t.subject_shift) * free) * (kin @ (plan @ paints - wanted))
    plan = _transport(cost + t.firm_colour * torch.cdist(wanted, paints).square(), supply[region])

    anchors = _signature(colours, places, sides)[chosen]
    paint = torch.lerp(_mixed(plan, paints), wanted, (1 - free) * torch.tensor([t.own_shading, 0.2, 0.2]))
    if clues.stock_parts is None and len(allowed) == 1:
        paint[:, 0] = _with_range(paint[:, 0], weighted_quantiles(paints[:, 0], supply[0], *t.range_shares))
    moves, pixels = torch.cat([_stretched(paint) - _kept(colours[chosen]), on_subject], 1), as_rows(content)
    signatures = _signature(pixels, pixel_grid(size_of(content)).view(-1, 2), as_rows(borders))
    moved, figure = torch.cat([_nearness(part, anchors) @ moves for part in signatures.split(4096)]).split([3, 1], 1)
    moved = moved + _kept(pixels)
    moved[:, 0] = (moved[:, 0].sigmoid() * 1.12 - 0.06).clamp(stock.darkest, stock.lightest)

    near = as_rows(blur(as_map(torch.lerp(plan, kin @ plan, 0.3).T, stock_grid), 1)).T
    reluctance = -(near / near.topk(min(30, len(paints))).values[:, -1:].clamp_min(1e-12) + 0.003).clamp(max=1).log()
    membership, forbidden = (
        _nearness(_signature(colours, places, sides), anchors),
        (allowed[region] < 0.5) + 0.06 * intruding,
    )
    palette = Palette(grid, stock_grid, membership, plan, reluctance, forbidden, as_map(figure, size_of(content)))
    return as_map(moved, size_of(content)), palette


def _signature(colours: Tensor, places: Tensor, sides: Tensor) -> Tensor:
    return torch.cat([colours / TRANSPORT.colour_reach, places / TRANSPORT.place_reach, 2.5 * sides], 1)


def _nearness(points: Tensor, others: Tensor) -> Tensor:
    """Gaussian weights that add up to 1 for each point. The floor keeps them clear of slow denormal numbers."""
    scores = torch.addmm(others.square().sum(1) / -2, points, others.T)
    return scores.sub_(scores.amax(1, keepdim=True)).clamp_(min=-25).softmax(1)


def _busyness(pixels: Tensor, grid: Size) -> Tensor:
    """Shapes count, and brushwork does not."""
    return as_rows(scaled(steepness(scaled(pixels, (3 * grid[0], 3 * grid[1]))), grid))


def _standardised(colours: Tensor, region: Tensor, paints: Tensor, supply: Tensor) -> Tensor:
    """Each region's colours with about the brightness and the spread of its paint, and halfway to its hue."""
    result, hue = torch.empty_like(colours), 0.5 if len(supply) == 1 else 1.0  # Regions were chosen for their colours.
    for number in region.unique().tolist():
        own, mean = colours[region == number], supply[number] @ paints
        gain = ((supply[number] @ (paints - mean).square() + 2e-4) / (own.var(0, correction=0) + 2e-4)).sqrt()
        gain = torch.cat([gain[:1], gain[1:].mean().expand(2)]).clamp(0.6, 1.6)
        centre = torch.lerp(own.mean(0) * gain, mean, torch.tensor([1, hue, hue]))
        result[region == number] = (own - own.mean(0)) * gain + centre
    return result


def _transport(cost: Tensor, supply: Tensor) -> Tensor:
    """Unbalanced Sinkhorn iterations (Chizat et al. 2018): paint that is in too much demand gets dearer."""
    scores = supply.log() - cost / TRANSPORT.softness
    kernel, capacity = (scores - scores.amax(1, keepdim=True)).clamp(min=-40).exp(), supply.mean(0)
    appeal = torch.ones_like(capacity)
    for _ in range(20):
        demand = (kernel.T @ (kernel @ appeal).reciprocal()) / len(kernel)
        appeal = (capacity / demand).clamp(1e-9, 1e9) ** TRANSPORT.balance
    return (kernel * appeal / (kernel @ appeal)[:, None]).clamp(min=1e-12)


def _mixed(plan: Tensor, paints: Tensor) -> Tensor:
    """Each anchor's mean paint, with most of the saturation that mixing takes out."""
    mean, saturation = plan @ paints, plan @ paints[:, 1:].norm(dim=1, keepdim=True)
    mean[:, 1:] *= (saturation / (mean[:, 1:].norm(dim=1, keepdim=True) + 1e-3)).clamp(1, 2.5) ** 0.8
    return mean


def _with_range(brightness: Tensor, wanted: Tensor) -> Tensor:
    """Stretched about its median toward the wanted dark and light, by up to 80%."""
    middle = brightness.median()
    ends = brightness.quantile(torch.tensor(TRANSPORT.range_shares))
    darker, lighter = (((wanted - middle) * torch.tensor([-1, 1])) / ((ends - middle).abs() + 0.02)).clamp(1, 1.8)
    return middle + (brightness - middle) * torch.where(brightness < middle, darker, lighter)


def _stretched(colours: Tensor) -> Tensor:
    """Brightness as a logit, so that moving an area leaves its blacks black and its whites white."""
    return torch.cat([((colours[:, :1].clamp(0, 1) + 0.06) / 1.12).logit(), colours[:, 1:]], 1)


def _kept(colours: Tensor) -> Tensor:
    return _stretched(colours) * torch.tensor(TRANSPORT.contrast)
