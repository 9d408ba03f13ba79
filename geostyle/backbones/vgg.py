"""Frozen VGG-16 and VGG-19 trunks, up to relu5_1."""

from collections.abc import Collection, Iterator
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.device import fast_dtype
from .hub import read_weights
from .normalise import imagenet_normalise

REPOS = {"vgg16": "timm/vgg16.tv_in1k", "vgg19": "timm/vgg19.tv_in1k"}
BLOCK_DEPTHS = {"vgg16": (2, 2, 3, 3, 1), "vgg19": (2, 2, 4, 4, 1)}


def layer_map(name: str) -> Iterator[tuple[str, int]]:
    """Each layer's name, and the index of its convolution or pooling in torchvision's `features`."""
    index = 0
    for block, depth in enumerate(BLOCK_DEPTHS[name], 1):
        for position in range(1, depth + 1):
            yield f"relu{block}_{position}", index
            index += 2
        if block < 5:
            yield f"pool{block}", index
            index += 1


def stride_of(layer: str) -> int:
    """Pixels between neighbouring features of a `relu` layer."""
    return 2 ** (int(layer[4]) - 1)


class Vgg:
    """Differentiable with respect to the picture only."""

    def __init__(self, name: str, weights: dict[str, Tensor], device: torch.device, dtype: torch.dtype) -> None:
        self.name, self.device, self.dtype = name, device, dtype
        self._layers = {
            layer: _pool
            if layer.startswith("pool")
            else _ConvRelu(*(weights[f"features.{index}.{part}"].to(device, dtype) for part in ("weight", "bias")))
            for layer, index in layer_map(name)
        }

    def __call__(self, pixels: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        """The named layers' outputs, channels-last in this trunk's precision, for (B, 1 or 3, H, W) in [0, 1]."""
        features = imagenet_normalise(pixels).to(self.dtype).contiguous(memory_format=torch.channels_last)
        found = {}
        for name, layer in self._layers.items():
            features = layer(features)
            if name in layers:
                found[name] = features
                if len(found) == len(layers):
                    break
        return found


@cache
def load_vgg(name: str, device: torch.device, dtype: torch.dtype | None = None) -> Vgg:
    torch.backends.cudnn.deterministic = True  # Or the same seed would not give the same picture on CUDA.
    return Vgg(name, read_weights(REPOS[name], "features."), device, dtype or fast_dtype(device))


def _pool(features: Tensor) -> Tensor:
    # Rounding up, unlike the original, keeps an odd last row in the loss and lets the thinnest picture through.
    return F.max_pool2d(features, 2, ceil_mode=True)


class _ConvRelu:
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.weight, self.bias = weight.contiguous(memory_format=torch.channels_last), bias

    def __call__(self, features: Tensor) -> Tensor:
        return F.conv2d(features, self.weight, self.bias, padding=1).relu_()
