"""The optimiser's preconditioner. It changes how each step is taken, not the loss."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.colour import matrix_power
from ..imaging.tensors import blur, resize
from ..storage.images import Size

HUE_PACE, FINE_HUE = 4.0, 0.2
BUSY_DETAIL = 0.012  # Fine contrast from which a style counts as fully textured.


@dataclass(frozen=True)
class Preconditioner:
    hues: Tensor  # (3, 3)
    pace: Tensor | None  # (1, 1, h, w)

    def at(self, size: Size, device: torch.device) -> "Preconditioner":
        pace = None if self.pace is None else resize(self.pace, size, "bilinear").to(device)
        return Preconditioner(self.hues.to(device), pace)

    def __call__(self, gradient: Tensor) -> Tensor:
        gradient = gradient if self.pace is None else gradient * self.pace
        hue = torch.einsum("ij,bjhw->bihw", self.hues, gradient)
        # Hues that change pixel by pixel are what makes rainbow speckle, so they mostly change in patches.
        hue = F.avg_pool2d(F.avg_pool2d(hue, 3, 1, 1), 3, 1, 1).lerp_(hue, FINE_HUE)
        step = hue.add_(gradient.mean(1, keepdim=True))
        return step if self.pace is None else step.mul_(self.pace)


def hue_directions(styles: list[Tensor]) -> Tensor:
    """Favours the hues along which the styles' own colours vary, so that a grey print gains no colour."""
    covariance = torch.cov(torch.cat([style[0].flatten(1) for style in styles], 1))
    without_grey = torch.eye(3) - 1 / 3
    spread = matrix_power(without_grey @ covariance @ without_grey, 0.5)
    return without_grey @ (HUE_PACE * spread / (spread.trace() + 0.02) + 1e-3 * torch.eye(3)) @ without_grey


def pace_for(style: Tensor, mask: Tensor) -> float:
    """Slow where the style is plain, or the marks that the subject has no room for turn up in an empty backdrop."""
    detail = blur((style - blur(style, 1.5)).abs().mean(1, keepdim=True), 1)
    detail = detail[mask > 0] if mask.any() else detail
    return float((detail.median() / BUSY_DETAIL).clamp(0.12, 1))
