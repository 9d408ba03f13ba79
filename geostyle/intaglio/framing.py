"""Where the plate is cut at all: the subject, its ground, the vignette, the oval and its border."""

import torch
from torch import Tensor

from ..imaging.maps import ramp
from ..imaging.tensors import blur, pixel_grid
from ..settings import EngraveSettings
from .sitter import Sitter
from .weaves import FACE

OVAL_FADE = 0.14  # In half pictures
BORDER = ((5.0, 0.8), (11.0, 2.0))  # Each rule's distance outside the oval or the frame, and half its width, in pixels
GROUND = {"ruled": (0.2, 0.14), "crossed": (0.36, 0.2)}  # Its darkness, and how much that grows from left to right


def ground_darkness(sitter: Sitter, kind: str) -> Tensor:
    """Darker to one side and toward the subject, as a studio's backdrop is, so that a light cheek stands out."""
    (level, slope), x = GROUND[kind], pixel_grid(sitter.size)[..., 0]
    return level + slope * (0.4 * x + blur(1 - sitter.mask("background"), max(sitter.size) / 12) - 0.2)


def presence(sitter: Sitter, inked: Tensor, settings: EngraveSettings) -> Tensor:
    """Falls to 0 where the paper stays bare, so that lines taper to a point."""
    present, (x, y) = ramp(blur(inked, 1.6), 0.4, 0.8), pixel_grid(sitter.size).unbind(-1)
    if settings.vignette:
        depth = 1 - (x.abs() ** 2.6 + y.clamp_min(0) ** 2.6) ** (1 / 2.6)
        present = present * torch.maximum(ramp(depth, 0, 0.3), blur(sitter.mask(*FACE), 10) * ramp(depth, 0, 0.1))
    if settings.oval or settings.border:
        fade = 1 if settings.border else OVAL_FADE * min(sitter.size) / 2
        present = present * ramp(-_beyond_frame(sitter, settings), 0, fade)
    return present


def border(sitter: Sitter, settings: EngraveSettings) -> Tensor:
    """Positive on its rules."""
    beyond = _beyond_frame(sitter, settings)
    return torch.stack([half - (beyond - place).abs() for place, half in (*BORDER, (0, 0.8))]).amax(0)[None, None]


def _beyond_frame(sitter: Sitter, settings: EngraveSettings) -> Tensor:
    """(H, W) in pixels."""
    half = torch.tensor(sitter.size) / 2
    places, radii = pixel_grid(sitter.size) * half, (half - sum(BORDER[-1]) - 3).clamp_min(2)
    if not settings.oval:
        return (places.abs() - radii).amax(-1)
    radius = (places / radii).norm(dim=-1) + 1e-6
    return (radius - 1) * radius / ((places / radii.square()).norm(dim=-1) + 1e-9)
