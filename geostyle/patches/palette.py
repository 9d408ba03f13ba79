"""Decides which part of the stock each part of the photo is painted from, by optimal transport, and recolours it."""

from dataclasses import dataclass
from threading import Lock

import torch
from cachetools import LRUCache, cached
from torch import Tensor

from ..imaging.maps import as_map, as_rows, ramp, scaled, structure, weighted_quantiles, with_area
from ..imaging.tensors import blur, digest, pixel_grid, size_of
from ..storage.images import Size
from .anchors import CELLS, Anchors, Clues, busyness
from .colouring import first_colours, kept_apart, with_lit_skin, with_range
from .stock import Stock


@dataclass(frozen=True)
class Transport:
    """Costs are in units of the cosine between two meanings. Triples are for brightness and the two hues."""

    parts: tuple[float, ...] = (1.0, 1.0, 2.5, 1.0)  # For another part's paint, on backdrop, skin, hair and clothes
    height: float = 0.25  # For half the picture's height, squared; off the subject only
    busy: float = 0.7  # For a place four times as busy as the stock's calm ones, where the photo is plain
    all_over: tuple[float, float] = (0.036, 0.055)  # An artwork that is this busy nearly everywhere is a pattern.
    intrusion: float = 1.0  # For the artwork's subject, where the photo is empty
    foreign: float = 0.25  # Likewise, where the photo has something unlike it
    figure: float = 0.55  # For painting the subject from the artwork's backdrop
    loose_colour: float = 3.0  # For a colour's distance, squared, while meanings are matched
    firm_colour: float = 25.0  # Likewise, once each area has moved to its match's colours
    softness: float = 0.03
    balance: float = 0.45  # 0 lets every anchor take its favourite; 1 uses all of the stock evenly.
    free_shift: float = 0.95  # How far an area moves to its match's colours
    sitter_shift: float = 0.35
    scene_shift: tuple[float, float, float] = (0.25, 0.5, 0.5)
    sitter_shading: tuple[float, float, float] = (0.55, 0.2, 0.2)  # What it asked for, against what its paint has
    scene_shading: tuple[float, float, float] = (0.8, 0.6, 0.6)
    contrast: tuple[float, float, float] = (1.1, 1.0, 1.0)  # Kept of what the anchors do not capture
    busy_freedom: float = 0.55  # Of an expanse that has shapes, such as grass or waves, once its colour is set


TRANSPORT = Transport()


@dataclass(frozen=True)
class Palette:
    grid: Size  # Of the photo's cells
    stock_grid: Size
    membership: Tensor  # (cells, anchors), each row adding up to 1
    plan: Tensor  # (anchors, stock cells), likewise
    reluctance: Tensor  # (anchors, stock cells): 0 where an anchor's paint is, up to about 6 far from it
    forbidden: Tensor  # (anchors, stock cells): 1 outside the anchor's region, and a little for intrusions
    subject: Tensor  # (1, 1, H, W): all of it, up to the photo's own edges
    free: Tensor  # Likewise: 1 on skies, walls and other expanses, where the paint may do as it likes

    def typical(self, values: Tensor, power: float) -> Tensor:
        """(anchors,): a power mean of a positive map of the stock, over each anchor's paint."""
        return (self.plan.to(values.device) @ as_rows(scaled(values**power, self.stock_grid))[:, 0]) ** (1 / power)

    def on_photo(self, values: Tensor) -> Tensor:
        return as_map(self.membership.to(values.device) @ values[:, None], self.grid)


def _key(content: Tensor, stock: Stock, clues: Clues) -> tuple[object, ...]:
    maps = content, stock.colours, stock.subject, stock.excluded, *clues.meaning, clues.subject, clues.parts
    return tuple(digest(each) for each in (*maps, *clues.regions, clues.stock_parts) if each is not None)


@cached(LRUCache(3), key=_key, lock=Lock())
def recolour(content: Tensor, stock: Stock, clues: Clues) -> tuple[Tensor, Palette]:
    """The content in the stock's colours, and the plan behind them. No slider of the painter's changes these."""
    t, anchors = TRANSPORT, Anchors(content, clues)
    grid, free, scene = with_area(stock.shelf.size, CELLS * min(4, len(stock.shelf.sizes))), anchors.free, anchors.scene
    paints, allowed, excluded, figure = (
        as_rows(scaled(values, grid)) for values in (stock.colours, clues.regions[1], stock.excluded, stock.subject)
    )
    supply = (((1 - excluded) ** 3 + 1e-6) * (allowed + 1e-9)).T
    supply = supply / supply.sum(1, keepdim=True)
    cost, intruding = _costs(anchors, stock, grid, supply.mean(0))

    def by_kind(free_value: float, sitter_value: Tensor, scene_value: Tensor) -> Tensor:
        return free * free_value + (1 - free - scene) * sitter_value + scene * scene_value

    wanted = first_colours(anchors, paints, supply, figure[:, 0])
    loose = t.loose_colour * (0.15 + torch.maximum(anchors.subject, 0.6 * scene))
    plan = _transport(cost + loose * torch.cdist(wanted, paints).square(), supply[anchors.region])
    shift = by_kind(t.free_shift, torch.tensor(t.sitter_shift), torch.tensor(t.scene_shift))
    wanted = kept_apart(wanted + shift * (anchors.kin @ (plan @ paints - wanted)), anchors, stock)
    if clues.has_sitter and clues.stock_parts is None and not clues.has_regions:
        wanted = with_lit_skin(wanted, anchors, paints, supply[0])
    plan = _transport(cost + t.firm_colour * torch.cdist(wanted, paints).square(), supply[anchors.region])
    if clues.has_sitter:  # A head of hair is of one paint.
        plan = torch.lerp(plan, anchors.kin @ plan, 0.85 * anchors.parts[:, 2:3])
    shading = by_kind(0, torch.tensor(t.sitter_shading), torch.tensor(t.scene_shading))
    paint = torch.lerp(_mixed(plan, paints), wanted, shading)
    if clues.stock_parts is None and not clues.has_regions:
        on_skin = anchors.parts[:, 1] if clues.has_sitter else 0.0
        paint[:, 0] = torch.lerp(with_range(paint[:, 0], paints, supply[0]), paint[:, 0], on_skin)

    moves = _stretched(kept_apart(paint, anchors, stock)) - _kept(anchors.colours)
    freedom = torch.maximum(free, t.busy_freedom * anchors.expanse * (not clues.has_sitter))
    moved, subject, freedom = anchors.on_pixels(torch.cat([moves, anchors.subject, freedom], 1)).split([3, 1, 1], 1)
    moved = moved + as_map(_kept(as_rows(content)), size_of(content))
    moved[:, 0] = (moved[:, 0].sigmoid() * 1.12 - 0.06).clamp(stock.darkest, stock.lightest)
    reluctance = _reluctance(torch.lerp(plan, anchors.kin @ plan, 0.3 + 0.3 * scene), grid)
    forbidden = (allowed.T[anchors.region] < 0.5) + 0.06 * intruding
    return moved, Palette(anchors.grid, grid, anchors.membership, plan, reluctance, forbidden, subject, freedom)


def _costs(anchors: Anchors, stock: Stock, grid: Size, supply: Tensor) -> tuple[Tensor, Tensor]:
    """(anchors, stock cells): all but the cost of colour; and where the artwork's subject would intrude."""
    t, clues, subject, plain = TRANSPORT, anchors.clues, anchors.subject, anchors.plain
    figure, steep = as_rows(scaled(stock.subject, grid)).T, busyness(stock.colours, grid).T + 0.003
    calm, usual = weighted_quantiles(steep, supply, 0.12, 0.3)
    busy, likeness = ramp(steep / calm, 1.5, 4), anchors.meaning @ as_rows(scaled(clues.meaning[1], grid)).T
    objects = busy * ramp(usual, *t.all_over[::-1])
    # An empty place beside the subject resembles the artwork's subject, and would be given its hat, lid or spire.
    intruding = ramp(plain, 0, 0.6) * ramp(anchors.interest, 0.6, 0.3) * figure * objects
    heights = (anchors.places[:, 1:] - pixel_grid(grid).view(-1, 2)[:, 1]).square()
    off_subject = t.height * heights + objects * (t.busy * plain + t.foreign * figure * ramp(likeness, 0.5, 0))
    cost = (1 - subject) * off_subject + t.intrusion * intruding - likeness
    if clues.stock_parts is not None:  # A thing behind a sitter may take any part's paint.
        theirs = as_rows(scaled(clues.stock_parts, grid)).T
        cost -= (1 - anchors.scene) * ((anchors.parts * torch.tensor(t.parts)) @ theirs)
        misplaced = anchors.parts[:, 2:3] * theirs[1]  # Skin in hair would be a bald patch.
        return cost + t.busy * misplaced, intruding + 0.5 * misplaced
    if clues.has_sitter:  # After a scene, whose calm places have strokes, and whose busy ones have stars and windows
        direction, energy = structure(stock.shelf.pixels(2)[:, :1], 0.6, 5)
        order = as_rows(scaled(torch.hypot(*direction.split(1, 1)) / (energy + 1e-5), grid)).T + 1e-3
        jumbled = ramp(order / weighted_quantiles(order, supply, 0.8), 0.9, 0.5)
        return cost + t.busy * (subject * busy + anchors.parts[:, 1:2] * jumbled), intruding
    return cost + subject * (t.busy * plain * objects - t.figure * figure), intruding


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


def _reluctance(plan: Tensor, grid: Size) -> Tensor:
    near = as_rows(blur(as_map(plan.T, grid), 1)).T
    return -(near / near.topk(min(30, near.shape[1])).values[:, -1:].clamp_min(1e-12) + 0.003).clamp(max=1).log()


def _stretched(colours: Tensor) -> Tensor:
    """Brightness as a logit, so that moving an area leaves its blacks black and its whites white."""
    return torch.cat([((colours[:, :1].clamp(0, 1) + 0.06) / 1.12).logit(), colours[:, 1:]], 1)


def _kept(colours: Tensor) -> Tensor:
    return _stretched(colours) * torch.tensor(TRANSPORT.contrast)
