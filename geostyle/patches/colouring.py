"""The colours that the anchors ask for: the photo's own, moved into the stock's range with no shape lost."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..imaging.colour import colour_moments, colour_transport
from ..imaging.maps import weighted_quantiles
from .anchors import Anchors, nearness
from .stock import Stock


@dataclass(frozen=True)
class Colouring:
    """Triples are for brightness and the two hues."""

    vividness: float = 1.15  # Of a scene's hues, against the stock's
    own_spread: float = 0.7  # The least share of its variance in brightness that a scene keeps
    own_mean: tuple[float, float, float] = (0.25, 0.35, 0.35)
    stock_mean: tuple[float, float, float] = (0.75, 0.8, 0.8)
    daylight: float = 0.48  # A scene that would be darker than this is lifted most of the way to it.
    range_shares: tuple[float, float] = (0.04, 0.96)  # Where the result's darks and lights should match the stock's
    lit_share: float = 0.8  # Of a scene, which is darker than a face after it
    skin_shadow: float = 0.6  # Of the depth that such a face's shadows would have
    kept_contrast: float = 0.75  # At least, between neighbouring anchors
    plain_contrast: float = 0.36  # What is easily seen, so that no more is asked for
    legible: tuple[float, float, float] = (1.0, 0.6, 0.6)  # What each channel adds to a contrast
    neighbourhood: float = 0.25  # In half pictures


COLOURING = Colouring()


def first_colours(anchors: Anchors, paints: Tensor, supply: Tensor, stock_subject: Tensor) -> Tensor:
    """`supply` (regions, stock cells) says how much of each paint there is."""
    # Things are matched apart from the sky, or a white one would leave them all in the dark.
    weights = (1 - anchors.free).square() * (0.5 + anchors.subject) + 0.03
    matched = _matched(anchors.colours, weights[:, 0], paints, supply[0] * (0.5 + stock_subject))
    return torch.lerp(_standardised(anchors.colours, anchors.region, paints, supply), matched, anchors.scene)


def kept_apart(paint: Tensor, anchors: Anchors, stock: Stock) -> Tensor:
    """With its brightness changed until neighbours that the photo tells apart can be told apart."""
    if anchors.clues.has_regions:
        return paint
    c, own, brightness = COLOURING, anchors.colours[:, :1], paint[:, :1]
    apart = c.kept_contrast * _distances(anchors.colours * torch.tensor(c.legible)).clamp(max=c.plain_contrast)
    needed = (apart.square() - _distances(paint[:, 1:] * c.legible[1]).square()).clamp_min(0).sqrt()
    # Which of two is the lighter is the photo's choice, unless the paint has plainly turned it round.
    order = (brightness - brightness.T + 0.8 * (own - own.T)).sign()
    pull = order * nearness(*[anchors.places / c.neighbourhood] * 2)
    together = torch.lerp(anchors.close, anchors.kin, anchors.free) * (1 - 0.8 * anchors.ground)
    for _ in range(12):
        push = (pull * (needed - order * (brightness - brightness.T)).clamp_min(0)).sum(1, keepdim=True)
        brightness = torch.lerp(brightness, paint[:, :1], 0.08) + 0.7 * together @ push
        brightness = brightness.clamp(stock.darkest, stock.lightest)
    return torch.cat([brightness, paint[:, 1:]], 1)


def with_lit_skin(paint: Tensor, anchors: Anchors, paints: Tensor, supply: Tensor) -> Tensor:
    """After a scene, a face is painted from its lights, and its shadows stay out of the cypresses."""
    skin, brightness = anchors.parts[:, 1], paint[:, 0]
    usual = weighted_quantiles(brightness, skin**3, 0.6)
    lit = torch.maximum(usual, weighted_quantiles(paints[:, 0], supply, COLOURING.lit_share))
    lifted = lit + (brightness - usual) * torch.where(brightness < usual, COLOURING.skin_shadow, 1)
    return torch.cat([torch.lerp(brightness, lifted, skin)[:, None], paint[:, 1:]], 1)


def with_range(brightness: Tensor, paints: Tensor, supply: Tensor) -> Tensor:
    """Stretched about its median toward the stock's dark and light, by up to 80%."""
    middle, shares = brightness.median(), COLOURING.range_shares
    wanted, ends = weighted_quantiles(paints[:, 0], supply, *shares), brightness.quantile(torch.tensor(shares))
    darker, lighter = (((wanted - middle) * torch.tensor([-1, 1])) / ((ends - middle).abs() + 0.02)).clamp(1, 1.8)
    return middle + (brightness - middle) * torch.where(brightness < middle, darker, lighter)


def _distances(rows: Tensor) -> Tensor:
    return torch.cdist(rows, rows)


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


def _matched(colours: Tensor, weights: Tensor, paints: Tensor, supply: Tensor) -> Tensor:
    """With the stock's covariance, as the Gram painter starts: its shadows' hue, its lights' hue and its saturation."""
    c, hues = COLOURING, torch.tensor([0, 1, 1])
    (mean, own), (centre, theirs) = colour_moments(colours.T, weights), colour_moments(paints.T, supply)
    own += (0.1 * theirs.diag() * hues + torch.tensor([2e-3, 2e-4, 2e-4])).diag()  # Or noise would be blown up.
    theirs *= torch.outer(*[c.vividness**hues] * 2)
    theirs[0, 0] = max(theirs[0, 0], c.own_spread * own[0, 0])
    centre = mean * torch.tensor(c.own_mean) + centre * torch.tensor(c.stock_mean)
    centre[0] += 0.6 * (c.daylight - centre[0]).clamp_min(0)
    return ((colours - mean) @ colour_transport(own, theirs) + centre).float()
