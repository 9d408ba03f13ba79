"""Cuts the plate: runs the engraver, and gives a smooth field that is positive wherever there is ink."""

import math

import torch
from torch import Tensor

from ..errors import InputError
from ..imaging.regions import PORTRAIT_NAMES
from ..imaging.tensors import blur, resize, size_of
from ..runtime.device import fast_precision
from ..settings import Cut
from .framing import border
from .guide import PERIOD, Guide
from .network import Engraver
from .weaves import WEAVES

FREEDOM = (0.05, 0.45, 0.16, 0.9)  # How far the network may change each part of the weave.
HAIRLINE = 0.045  # Marks thinner than this share of a period would print as dust.


def network_input(weave: Tensor) -> Tensor:
    """From the weave, or from the darkness alone for an engraver with no guide."""
    return torch.cat([2 - 4 * weave[:, :1].clamp(0, 1), 3 * weave[:, 1:]], 1)


def mark_widths(weave: Tensor, output: Tensor, flick_wave: Tensor) -> Tensor:
    """The inked share of a period for lines, crossings and dots, at the wave's size.

    The network only changes the mix, smoothly and within bounds, and lines take up the rest of the tone. Left free to
    touch single pixels, it lowers its loss with grain and moire.
    """
    changes = blur(output.tanh(), 2) * output.new_tensor(FREEDOM).view(1, -1, 1, 1)
    darkness, crossings, dots, flicks = (weave + changes).split(1, 1)
    darkness = torch.lerp(weave[:, :1], darkness, (5 * weave[:, :1]).clamp(0, 1))  # Highlights keep their ink.
    ink = darkness.clamp(0, 1)
    crossings = ink * crossings.clamp(0, 0.6)
    crossings = crossings * ((crossings - HAIRLINE) / HAIRLINE + 0.5).clamp(0, 1)
    dots = dots.clamp(0, 0.24) * (1 - ((ink - 0.33) / 0.22).square()).clamp_min(1e-6).sqrt()
    lines = 1 - (1 - darkness + 1.57 * dots.square()) / (1 - crossings)
    flicks = flicks.clamp(0, 1.3) * torch.minimum(lines, 0.6 - lines).clamp_min(0)
    widths = resize(torch.cat([lines, crossings, dots, flicks], 1), size_of(flick_wave), "bilinear")
    return torch.cat([widths[:, :1].addcmul(widths[:, 3:], flick_wave), widths[:, 1:3]], 1)


def soft_ink(waves: Tensor, widths: Tensor) -> Tensor:
    """The inked share of each pixel, differentiably: what `cut_plate`'s marks look like at one sample a pixel."""
    distance = waves.clamp(-1, 1).acos() / math.pi
    widths = widths.clamp_min(0)
    near, far = (((edge - distance) * PERIOD / 2 + 0.5).clamp(0, 1) for edge in (widths, -widths))
    return 1 - (1 - (near - far)).prod(1, keepdim=True)


def cut_plate(guide: Guide, engraver: Engraver, thinnest: float = 0.0) -> Tensor:
    """(H, W) at the sitter's fine size. For an engraver with no guide it is the darkness less a half.

    Where a line or the gap beside it would be under `thinnest` pixels, it is broken into dashes of that width.
    """
    sitter = guide.sitter
    styles = {
        label: (PORTRAIT_NAMES.index(WEAVES[role].taught_by), _hand(engraver, cut))
        for label, (role, cut) in enumerate(zip(sitter.roles, guide.cuts, strict=True))
        if not cut.blank
    }

    def run(weave: Tensor) -> Tensor:
        device, hard = next(engraver.parameters()).device, guide.settings.merge == "hard"
        with torch.no_grad(), fast_precision(device):
            output = engraver(network_input(weave).to(device), sitter.labels[None].to(device), styles, hard)
        return output.cpu().contiguous()

    fine = size_of(sitter.fine_labels)
    if not engraver.guided:
        # A little grain, or a perfectly flat area would give the network nothing to start its marks from.
        grain = 0.004 * torch.randn(sitter.grey.shape, generator=torch.Generator().manual_seed(0))
        darkness = resize(run(guide.darkness.clamp(0.01, 0.99) + grain), fine).neg().sigmoid()
        plate = darkness * resize(guide.presence, fine, "bilinear") - 0.5
        if guide.settings.border:
            plate = torch.maximum(plate, resize(border(sitter, guide.settings), fine).clamp(-0.5, 0.5))
        return plate[0, 0]
    if thinnest:
        widths, waves = _printable_widths(guide, thinnest), guide.waves[:, :1]
    else:
        widths, waves = mark_widths(guide.weave, run(guide.weave), guide.waves[:, 3:]), guide.waves[:, :3]
        widths *= resize(guide.presence, fine, "bilinear")
    # Comparing cosines, not distances, keeps the field smooth at a mark's centre, so it enlarges without beading.
    level = widths.clamp(0, 1).mul_(math.pi).cos_()
    level += (HAIRLINE - widths).clamp_(0, HAIRLINE).mul_(3) - (widths - 0.93).clamp_(min=0).mul_(2)
    marks, clearings = guide.drawing
    return torch.maximum(torch.minimum((waves - level).amax(1), -clearings[0]), marks[0])[0]


def _printable_widths(guide: Guide, thinnest: float) -> Tensor:
    """Lines alone, since the corners between crossings would fill in."""
    darkness = (blur(guide.darkness, 1) * guide.presence).clamp(0, 0.8)  # Any darker, and it would print solid.
    least = (thinnest / guide.sitter.spread(guide.periods)).clamp(max=0.45)
    darkness, least = resize(torch.cat([darkness, least], 1), size_of(guide.waves), "bilinear").split(1, 1)
    dashes = guide.waves[:, 3:].clamp(-1, 1).acos() / math.pi
    inked, bare = (
        ((share / least - dashes) * 6 + 0.5).clamp(0, 1) * (share > 0.02) for share in (darkness, 1 - darkness)
    )
    return torch.where(darkness < least, least * inked, torch.where(darkness > 1 - least, 1 - least * bare, darkness))


def _hand(engraver: Engraver, cut: Cut) -> int:
    if cut.hand and cut.hand not in engraver.hands:
        raise InputError(f"This engraver has no hand called {cut.hand!r}. It has: {', '.join(engraver.hands)}.")
    return engraver.hands.index(cut.hand) if cut.hand else 0
