"""Measures how an artwork draws its lines."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..imaging.maps import ramp, scaled, weighted_mean, weighted_quantiles
from ..imaging.tensors import blur, size_of
from .stock import Stock

LINE_WIDTHS = (1.0, 1.6, 2.5)  # Sigmas, in pixels
FAINT_LINE, BOLD_LINE = 0.05, 0.17  # How much darker than its surroundings an artwork's strongest line is


@dataclass(frozen=True)
class Pen:
    width: float  # A sigma, in pixels
    boldness: float  # 0 to 1
    colour: Tensor  # (1, 3, 1, 1)

    @classmethod
    def of(cls, stock: Stock, zoom: float) -> "Pen":
        brightness, usable = stock.shelf.pixels(zoom)[:, :1], 1 - stock.excluded
        weights = scaled((stock.subject + 0.05) * usable, size_of(brightness))
        depths = torch.cat([weighted_quantiles(_ridges(brightness, width), weights, 0.99) for width in LINE_WIDTHS])
        width = float((6 * (depths + 1e-6).log()).softmax(0) @ torch.tensor(LINE_WIDTHS))
        dark = stock.colours[:, :1] <= weighted_quantiles(stock.colours[:, :1], usable, 0.02)
        colour = weighted_mean(stock.colours, dark * usable)
        colour[:, 0] = stock.darkest
        return cls(width, float(ramp(depths.max(), FAINT_LINE, BOLD_LINE)), colour)

    def heavier(self, amount: float) -> "Pen":
        """A pen that hardly draws stays as it is."""
        amount *= self.boldness
        return Pen(self.width * (1 + 0.3 * amount), min(1.0, self.boldness + 0.3 * amount), self.colour)


def _ridges(brightness: Tensor, width: float) -> Tensor:
    """The depth of dark lines, from the Hessian. Dots and steps do not count."""
    down, across = torch.gradient(blur(brightness, width), dim=(2, 3))
    (xy, xx), yy = torch.gradient(across, dim=(2, 3)), torch.gradient(down, dim=2)[0]
    mean, half_gap = (xx + yy) / 2, torch.hypot((xx - yy) / 2, xy)
    return (2 * width**2 * (mean + half_gap - (mean - half_gap).abs()) - width * torch.hypot(across, down)).clamp_min(0)
