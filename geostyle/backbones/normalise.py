"""The input scaling that every backbone here was trained with."""

from functools import cache

import torch
from torch import Tensor

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def imagenet_normalise(pixels: Tensor) -> Tensor:
    """Grey or RGB in [0, 1] to normalised RGB."""
    mean, std = _statistics(pixels.device)
    return (pixels - mean) / std


@cache
def _statistics(device: torch.device) -> Tensor:
    return torch.tensor([MEAN, STD], device=device).view(2, 1, 3, 1, 1)
