"""Cuts the plate: runs the engraver, and gives a smooth field that is positive wherever there is ink."""

import math

import torch
from torch import Tensor

from ..device import fast_precision
from ..errors import InputError
from ..regions import PORTRAIT_NAMES
from ..settings import Cut, EngraveSettings
from ..tensors import resize, size_of
from .guide import PERIOD, draw_guide, presence, tone
from .network import Engraver
from .sitter import Sitter

FREEDOM = (0.2, 0.2, 0.2)  # How far the network may change the width of lines, crossings and dots.
HAIRLINE = 0.045  # Marks thinner than this share of a period would print as dust.


def adjusted_widths(widths: Tensor, output: Tensor) -> Tensor:
    """The bound matters: left free, the network smooths the lines away. Solid ink and bare paper stay as they are."""
    room = (4 * widths[:, :1]).clamp(0, 1) * (5 * (1 - widths[:, :1])).clamp(0, 1)
    return widths + room * output.tanh() * output.new_tensor(FREEDOM).view(1, 3, 1, 1)


def soft_ink(waves: Tensor, widths: Tensor) -> Tensor:
    """The inked share of each pixel, differentiably: what `cut_plate`'s marks look like at one sample a pixel."""
    distance = waves.clamp(-1, 1).acos() / math.pi
    widths = torch.nn.functional.softplus(widths, beta=40)
    covered = ((widths - distance) * PERIOD / 2 + 0.5).clamp(0, 1) - ((-widths - distance) * PERIOD / 2 + 0.5).clamp(
        0, 1
    )
    return 1 - (1 - covered).prod(1, keepdim=True)


def cut_plate(sitter: Sitter, cuts: list[Cut], engraver: Engraver, settings: EngraveSettings) -> Tensor:
    """(H, W) at the sitter's fine size. For an engraver with no guide it is the darkness less a half."""
    styles = {
        label: (PORTRAIT_NAMES.index(role), _hand(engraver, cut))
        for label, (role, cut) in enumerate(zip(sitter.roles, cuts, strict=True))
        if not cut.blank
    }

    def run(inputs: Tensor) -> Tensor:
        device = next(engraver.parameters()).device
        with torch.no_grad(), fast_precision(device):
            output = engraver(inputs.to(device), sitter.labels[None].to(device), styles, settings.merge == "hard")
        return resize(output.cpu().contiguous(), size_of(sitter.fine_labels), "bilinear")

    if not engraver.guided:
        darkness = run(2 - 4 * tone(sitter, cuts).clamp(0, 1)).neg().sigmoid()
        return (darkness * presence(sitter, cuts, settings.vignette) - 0.5)[0, 0]
    guide = draw_guide(sitter, cuts, settings.vignette)
    widths = adjusted_widths(guide.widths, run(guide.network_input())).mul_(guide.presence)
    # Comparing cosines, not distances, keeps the field smooth at a mark's centre, so it enlarges without beading.
    level = widths.clamp(0, 1).mul_(math.pi).cos_()
    level += (HAIRLINE - widths).clamp_(0, HAIRLINE).mul_(3) - (widths - 0.93).clamp_(min=0).mul_(2)
    return torch.maximum((guide.waves - level).amax(1), (guide.strokes - 2 * (1 - guide.presence))[0].clamp(max=1))[0]


def _hand(engraver: Engraver, cut: Cut) -> int:
    if cut.hand and cut.hand not in engraver.hands:
        raise InputError(f"This engraver has no hand called {cut.hand!r}. It has: {', '.join(engraver.hands)}.")
    return engraver.hands.index(cut.hand) if cut.hand else 0
