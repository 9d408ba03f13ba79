"""The glaze: what is added to the finished paint so that the photo keeps its own colouring.

Added afterwards, since a pale artwork has no dark skin to paint from, and a blue one no orange coat.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..imaging.maps import channels, ramp, weighted_mean
from ..imaging.tensors import blur
from .face import Face

OWN_COLOUR = 0.2  # Kept by an animal or a building
VIVID_FROM, VIVID_KEPT = (0.1, 0.28), 0.7  # A painter leaves a red dress red.
FOCUS_KEPT = 0.6  # Of the photo's own detail, in an animal's eyes


@dataclass(frozen=True)
class Complexion:
    """How much of the sitter's own colouring is kept, from 0 to 1."""

    usual_skin: float = 0.62  # The brightness that the artwork's skin is taken to stand for
    skin_tone: float = 0.78
    steepest: float = 2.4  # The largest gamma
    hair_tone: float = 0.5
    clothes_tone: float = 0.35
    skin_hue: float = 0.3
    dark_skin_hue: float = 1.6  # Added for each unit of darkening, or a green-faced artwork would turn swampy.
    foreign_skin_hue: float = 0.5  # After an artwork with no skin in it
    hair_hue: float = 0.3
    rouge: float = 0.11
    feature_hue: float = 0.7  # Lips, teeth and eyes


COMPLEXION = Complexion()


def things_colouring(content: Tensor, guide: Tensor, subject: Tensor, wearable: Tensor, hue: float) -> Tensor:
    """Some of the `subject`'s own colour, and most of any vivid hue that is `wearable`. `hue` scales the hues kept."""
    glaze, own = OWN_COLOUR * subject * blur(content - guide, 1.5) * channels(1, hue, hue), content[:, 1:]
    kept = VIVID_KEPT * hue * blur(ramp(_length(own), *VIVID_FROM), 1) * wearable
    hues = (guide + glaze)[:, 1:]
    glaze[:, 1:] += blur(_mixture(hues, own, kept) - hues, 1)
    return glaze


def focus_detail(content: Tensor, guide: Tensor, focus: Tensor, hue: float) -> Tensor:
    missing = content - guide
    return FOCUS_KEPT * focus * (missing - blur(missing, 7)) * channels(1, 1.5 * hue, 1.5 * hue)


def sitter_colouring(
    content: Tensor, guide: Tensor, face: Face, sitters: list[Face], like_skin: bool, hue: float
) -> Tensor:
    """Each sitter's complexion, hair and lips. `face` holds them all."""
    c, brightness = COMPLEXION, guide[:, :1].clamp(0.004, 1)
    hair, clothes = (blur(face.mask(*names), 1.5) for names in (["hair"], ["body", "headwear", "accessory"]))

    def tones(weights: Tensor, kept: float, usual: float | None = None) -> tuple[Tensor, Tensor]:
        """The brightness that the paint has there, and the one that it should."""
        ours, painted = (weighted_mean(values[:, :1], weights).clamp(0.05, 0.95) for values in (content, guide))
        return painted, (painted + kept * (ours - (usual or painted))).clamp(0.08, 0.92)

    skins = [tones(sitter.upper, c.skin_tone, c.usual_skin if like_skin else None) for sitter in sitters]
    parts = [(hair, tones(hair.square(), c.hair_tone)), (clothes, tones(clothes.square(), c.clothes_tone))]
    parts += zip((sitter.skin for sitter in sitters), skins, strict=True)
    log_gamma = torch.stack([mask * (wanted.log() / painted.log()).log() for mask, (painted, wanted) in parts]).sum(0)
    inner, gamma = blur(face.mask("eye", "lips"), 0.8), log_gamma.exp()
    # A steep curve would blacken every shadow, so the rest of a large darkening is an even one.
    even = torch.stack([mask * painted.log() for mask, (painted, _) in parts]).sum(0).exp()
    toned = brightness ** gamma.clamp(max=c.steepest) * even ** ((gamma - c.steepest).relu() * (1 - 0.7 * inner))
    hues = guide[:, 1:] * (toned / brightness).clamp(0.3, 1.3).sqrt()
    missing = blur(content[:, 1:] - hues, 0.8)
    tint = hair * c.hair_hue * missing
    for sitter, (painted, wanted) in zip(sitters, skins, strict=True):
        share = (c.skin_hue if like_skin else c.foreign_skin_hue) + c.dark_skin_hue * (painted - wanted).clamp(0, 0.25)
        theirs, own = weighted_mean(hues, sitter.bare), weighted_mean(content[:, 1:], sitter.bare)
        tint += sitter.skin * (1 - inner) * (_mixture(theirs, own, share) - theirs)
    own = weighted_mean(content[:, 1:], face.bare)
    # Lips are hardly darker than skin, and differ by their red, which an artist plays up.
    rouge = blur(face.mask("lips"), 1) * ramp(blur(_redness(content) - _redness(own), 0.8), 0, 0.05)
    toned = toned * (1 - c.rouge * rouge)
    tint += rouge * c.rouge * torch.tensor([0.3, 0.0]).view(1, 2, 1, 1)
    tint += inner * c.feature_hue * missing
    return torch.cat([toned - brightness, hues - guide[:, 1:] + hue * tint * (4 * toned * (1 - toned)).sqrt()], 1)


def _redness(colours: Tensor) -> Tensor:
    """Red less green, from the last two channels."""
    return colours[:, -2:-1] + 0.5 * colours[:, -1:]


def _mixture(first: Tensor, second: Tensor, share: Tensor) -> Tensor:
    """Of two hues. Halfway from green to orange is grey, so it is given most of their saturation."""
    mixed, saturation = torch.lerp(first, second, share), torch.lerp(_length(first), _length(second), share)
    return mixed * (saturation / _length(mixed)).clamp(max=2)


def _length(hues: Tensor) -> Tensor:
    return torch.hypot(hues[:, :1], hues[:, 1:]) + 1e-3
