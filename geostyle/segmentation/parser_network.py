"""The portrait parser's network: a small head on frozen DINOv2 that gives the twelve regions, and landmarks."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..backbones.dino import PATCH, WIDTH
from ..backbones.tokens import BLOCKS
from ..imaging.landmarks import POINT_NAMES
from ..imaging.regions import PORTRAIT_NAMES
from ..imaging.tensors import resize
from ..storage.checkpoints import load_network

CELL = 8  # Output pixels a patch


def _block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Parser(nn.Module):
    """DINOv2 says what is where, a patch at a time; two small branches on the pixels find the exact edges."""

    def __init__(self, with_points: bool = False) -> None:
        super().__init__()
        count = len(PORTRAIT_NAMES)
        self.meaning = nn.Sequential(
            nn.Dropout2d(0.15),
            _block(WIDTH * len(BLOCKS), 128, 1),
            _block(128, 128, 3),
            nn.Conv2d(128, 16 * 16, 1),
            nn.PixelShuffle(4),
        )
        self.pixels = _block(3, 16, 4, 2)
        self.half_size = nn.Sequential(_block(32, 32, 3), _block(32, 32, 3), nn.Conv2d(32, count, 1))
        self.full_size = nn.Sequential(_block(count + 3, 16, 3), nn.Conv2d(16, count, 1))
        self.landmarks = _Landmarker() if with_points else None

    def forward(self, features: Tensor, pixels: Tensor) -> tuple[Tensor, Tensor | None]:
        """Regions' logits at the size of `pixels`, which has CELL pixels a patch; and landmarks' at half that."""
        pixels = (pixels * 4 - 2).to(features.dtype).contiguous(memory_format=torch.channels_last)
        edges = self.half_size[:2](torch.cat([self.meaning(features), self.pixels(pixels)], 1))
        coarse = F.interpolate(self.half_size[2](edges), scale_factor=2, mode="bilinear")
        regions = (coarse + self.full_size(torch.cat([coarse, pixels], 1))).float()
        return regions, self.landmarks(features, edges).float() if self.landmarks else None


class _Landmarker(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.meaning = nn.Sequential(nn.Dropout2d(0.15), _block(WIDTH * len(BLOCKS), 128, 1))
        self.context = nn.Sequential(_block(128, 96, 3, 2), _block(96, 96, 3), _block(96, 128, 3))
        self.coarse = nn.Sequential(_block(128, 128, 3), nn.Conv2d(128, 4 * len(POINT_NAMES), 1), nn.PixelShuffle(2))
        self.fine = nn.Conv2d(32, len(POINT_NAMES), 1)

    def forward(self, features: Tensor, edges: Tensor) -> Tensor:
        meaning = self.meaning(features)
        meaning = meaning + F.interpolate(self.context(meaning), meaning.shape[2:], mode="bilinear")
        return F.interpolate(self.coarse(meaning), scale_factor=2, mode="bilinear") + self.fine(edges)


def parser_inputs(pixels: Tensor, layers: Tensor) -> tuple[Tensor, Tensor]:
    """From (B, 3, H, W) with sides in whole patches, and DINOv2's features of it after BLOCKS."""
    features = layers.float().contiguous(memory_format=torch.channels_last)
    return features, resize(pixels, (pixels.shape[3] // PATCH * CELL, pixels.shape[2] // PATCH * CELL), "bilinear")


def load_parser(path: Path) -> Parser:
    return load_network(path, "parser", lambda settings: Parser(settings.get("points", False)))
