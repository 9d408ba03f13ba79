"""The semantic transformer of the intaglio paper (section 4.2, Eq. 12). With one region it is the plain transformer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..errors import InputError
from ..imaging.regions import PORTRAIT_NAMES, check_names
from ..imaging.tensors import bounding_box, scale_box
from ..storage.checkpoints import load_network
from .weaves import GUIDE_VERSION

WIDTH, STRIDE = 128, 4
WEAVE = 4  # Channels of the line guide's weave.
REACH, BLOCK = 3, 12  # In feature cells: how far around a region the decoder looks, and the grain of its box.


def _convolve(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Conv2d:
    # Departure: repeated edges, not reflected ones, which a region one cell thick does not have.
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, padding_mode="replicate" if kernel > 1 else "zeros")


def _unit(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    # With the paper's batch of one, instance norm with running statistics is batch norm.
    return [nn.BatchNorm2d(inputs, momentum=None), nn.ReLU(inplace=True), _convolve(inputs, outputs, kernel, stride)]


class Residual(nn.Module):
    """Figure 5: a bottleneck that keeps, halves (`scale` 0.5) or doubles (2) the size."""

    def __init__(self, inputs: int, outputs: int, scale: float = 1) -> None:
        super().__init__()
        narrow, stride = outputs // 4, 2 if scale < 1 else 1
        grow = [nn.Upsample(scale_factor=2)] if scale > 1 else []
        self.branch = nn.Sequential(
            *_unit(inputs, narrow, 1), *grow, *_unit(narrow, narrow, 3, stride), *_unit(narrow, outputs, 1)
        )
        self.direct = nn.Identity() if scale == 1 else nn.Sequential(_convolve(inputs, outputs, 1, stride), *grow)

    def forward(self, features: Tensor) -> Tensor:
        return self.branch(features) + self.direct(features)


class RegionTransform(nn.Module):
    """CoMatch, then three residual blocks."""

    grams: Tensor

    def __init__(self, hands: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.rand(hands, WIDTH, WIDTH) * 0.02)
        self.register_buffer("grams", torch.zeros(hands, WIDTH, WIDTH))
        self.blocks = nn.Sequential(*(Residual(WIDTH, WIDTH) for _ in range(3)))

    def forward(self, features: Tensor, hand: int) -> Tensor:
        # Departure: (W G)^T X is added to X, not put in its place, and each hand has a W of its own. G is close to
        # rank one, so on its own it starves a short training run of the picture and makes all hands alike.
        return self.blocks(features + F.conv2d(features, (self.weights[hand] @ self.grams[hand]).T[..., None, None]))


class Engraver(nn.Module):
    def __init__(self, hands: Sequence[str], guided: bool, by_region: bool = True) -> None:
        """A `guided` one reads the line guide's weave and adjusts it; otherwise it maps grey to grey."""
        super().__init__()
        self.hands, self.guided = check_names(hands), guided
        self.channels = WEAVE if guided else 1
        self.encoder = nn.Sequential(_convolve(self.channels, 32, 7), Residual(32, 64, 0.5), Residual(64, WIDTH, 0.5))
        self.transforms = nn.ModuleList(
            RegionTransform(len(hands)) for _ in range(len(PORTRAIT_NAMES) if by_region else 1)
        )
        self.decoder = nn.Sequential(Residual(WIDTH, 64, 2), Residual(64, 32, 2), *_unit(32, self.channels, 7))

    def transform_for(self, role: int) -> RegionTransform:
        return self.transforms[role % len(self.transforms)]  # type: ignore[return-value]

    def encode(self, inputs: Tensor) -> Tensor:
        return self.encoder(inputs.contiguous(memory_format=torch.channels_last))

    def forward(self, inputs: Tensor, labels: Tensor, styles: dict[int, tuple[int, int]], hard: bool = False) -> Tensor:
        """`styles` gives each label of (B, H, W) `labels` its (portrait role, hand). Other labels are skipped.

        Sides are multiples of STRIDE. Each region is computed only within its bounding box.
        """
        features = self.encode(inputs)
        merged = torch.zeros_like(inputs if hard else features)
        for label, (role, hand) in styles.items():
            pixels = (labels == label)[:, None]
            mask = F.avg_pool2d(pixels.to(features.dtype), STRIDE)
            # Boxes come in whole blocks, since each new shape costs the compiling of its kernels.
            blocks = F.max_pool2d(F.max_pool2d(mask, 2 * REACH + 1, 1, REACH), BLOCK, ceil_mode=True)
            if (box := bounding_box(blocks.amax((0, 1)) > 0)) is None:
                continue
            box = scale_box(box, BLOCK)
            cells, transform = (..., *box), self.transform_for(role)
            if hard:
                area = (..., *scale_box(box, STRIDE))
                merged[area] += self.decoder(transform(features[cells], hand)) * pixels[area]
            else:
                merged[cells] += transform(features[cells] * (mask[cells] > 0), hand) * mask[cells]
        output = (merged if hard else self.decoder(merged)).float()
        # Departure: with no guide, the output is added to the photo, which a short run would otherwise have to relearn.
        return output if self.guided else output + inputs

    def train(self, mode: bool = True) -> "Engraver":
        """Norms keep the statistics that they were calibrated with, so tone never depends on the crop or the region."""
        return super().train(False)


def _build(settings: dict[str, Any]) -> Engraver:
    if settings.get("guide", 1) > GUIDE_VERSION:
        raise InputError("This engraver was trained for a newer line guide. Upgrade geostyle to use it.")
    return Engraver(settings["hands"], bool(settings["guided"]), bool(settings["by_region"]))


def load_engraver(path: Path, device: torch.device) -> Engraver:
    return load_network(path, "engraver", _build, device)
