"""Colour statistics: the optimisation's start, and "keep the photo's colours"."""

import torch
from PIL import Image
from torch import Tensor

from .tensors import luminance, to_image, to_tensor

THUMBNAIL = 192  # Colour statistics need no more pixels than this on the long side.
OPPONENT = torch.tensor([[0.299, 0.587, 0.114], [0.7, -0.587, -0.113], [-0.237, -0.463, 0.7]])


def match_colours(
    pixels: Tensor, source: Tensor, like: Tensor, weight: Tensor | None = None, like_weight: Tensor | None = None
) -> Tensor:
    """Recolour `pixels` by the smallest change that gives `source` the mean and covariance of `like`.

    That is the linear Monge-Kantorovich map. `source` and `like` may be thumbnails, with a weight for each pixel.
    """
    mean, covariance = colour_moments(source[0], weight)
    covariance += 2e-4 * torch.eye(3)  # Or a grey or flat picture's noise would be blown up.
    like_mean, like_covariance = colour_moments(like[0], like_weight)
    matrix = colour_transport(covariance, like_covariance)
    shift = (like_mean - matrix @ mean).float().to(pixels.device).view(1, 3, 1, 1)
    return (torch.einsum("ij,bjhw->bihw", matrix.float().to(pixels.device), pixels) + shift).clamp_(0, 1)


def step_share(amount: float) -> float:
    """The photo's colours are kept in two steps, before painting and after. Each takes this share of the way."""
    return 1 - (1 - amount) ** 0.5


def in_colours_of(style: Image.Image, like: Tensor, amount: float) -> Image.Image:
    pixels = to_tensor(style)
    return to_image(torch.lerp(pixels, match_colours(pixels, pixels[..., ::4, ::4], like), step_share(amount)))


def with_colours_of(pixels: Tensor, photo: Tensor, share: float) -> Tensor:
    """The brightness of `pixels`, under hues that go a `share` of the way to those of `photo`."""
    return torch.lerp(pixels, photo + (luminance(pixels) - luminance(photo)), share)


def colour_transport(covariance: Tensor, wanted: Tensor) -> Tensor:
    """The symmetric matrix that turns one covariance into the other."""
    root, inverse_root = matrix_power(covariance, 0.5), matrix_power(covariance, -0.5)
    return inverse_root @ matrix_power(root @ wanted @ root, 0.5) @ inverse_root


def colour_moments(colours: Tensor, weight: Tensor | None) -> tuple[Tensor, Tensor]:
    """The mean and covariance of (3, ...) colours."""
    colours = colours.flatten(1).cpu().double()
    weights = None if weight is None else weight.flatten().cpu().double().clamp_min(1e-9)
    mean = colours.mean(1) if weights is None else colours @ weights / weights.sum()
    return mean, torch.cov(colours, aweights=weights, correction=0)


def matrix_power(matrix: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(matrix)
    return vectors * values.clamp_min(1e-12) ** exponent @ vectors.T


def to_opponent(pixels: Tensor) -> Tensor:
    """RGB to brightness and two hues, scaled so that distances are roughly as the eye finds them."""
    return torch.einsum("ij,bjhw->bihw", OPPONENT.to(pixels.device), pixels)


def from_opponent(pixels: Tensor) -> Tensor:
    return torch.einsum("ij,bjhw->bihw", OPPONENT.inverse().to(pixels.device), pixels)
