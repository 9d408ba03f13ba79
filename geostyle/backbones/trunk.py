"""The slim trunk: VGG-16 up to relu4_1 at half its widths, which ships with geostyle."""

from collections.abc import Collection
from itertools import takewhile

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..storage.checkpoints import load_network
from ..storage.files import shipped
from .normalise import imagenet_normalise
from .vgg import layer_map

LAYERS = tuple(takewhile(lambda name: name != "relu4_2", (name for name, _ in layer_map("vgg16"))))
WIDTHS = {"1": 32, "2": 64, "3": 128, "4": 256}  # By block


class Trunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolutions, inputs = nn.ModuleDict(), 3
        for name in LAYERS:
            if name.startswith("relu"):
                self.convolutions[name] = nn.Conv2d(inputs, inputs := WIDTHS[name[4]], 3, padding=1)

    def forward(self, pixels: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        """The named layers' outputs for (B, 3, H, W) in [0, 1]. Nothing past the last of them is computed."""
        features, found = imagenet_normalise(pixels).contiguous(memory_format=torch.channels_last), {}
        for name in LAYERS[: 1 + max(map(LAYERS.index, layers))]:
            features = found[name] = self.layer(name, features)
        return {name: found[name] for name in layers}

    def layer(self, name: str, features: Tensor) -> Tensor:
        if name.startswith("pool"):
            return F.max_pool2d(features, 2, ceil_mode=True)
        return self.convolutions[name](features).relu_()


def load_trunk(device: torch.device) -> Trunk:
    torch.backends.cudnn.deterministic = True  # Or the same seed would not give the same picture on CUDA.
    return load_network(shipped("weights") / "trunk.safetensors", "trunk", lambda _: Trunk(), device)
