"""The portrait parser: a small head on frozen DINOv2 that gives the twelve regions."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from scipy import ndimage
from torch import Tensor, nn

from ..backbones.dino import PATCH, WIDTH, load_dino, patch_size_for
from ..checkpoints import load_network
from ..device import CPU, fast_precision
from ..errors import NoFaceError
from ..regions import PORTRAIT_NAMES
from ..tensors import blur, resize, to_tensor
from .edges import drop_specks, snap_to_edges

BLOCKS = (4, 8, 12)
CELL = 8  # Output pixels a patch
PATCHES = 1024
LABEL_SIDE = 1024
FEATURES = [PORTRAIT_NAMES.index(name) for name in ("nose", "glasses", "eye", "brows", "lips")]
Box = tuple[int, int, int, int]


def _block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Parser(nn.Module):
    """DINOv2 says what is where, a patch at a time; two small branches on the pixels find the exact edges."""

    def __init__(self) -> None:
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

    def forward(self, features: Tensor, pixels: Tensor) -> Tensor:
        """Logits at the size of `pixels`, which has CELL pixels for each patch of `features`."""
        pixels = (pixels * 4 - 2).to(features.dtype).contiguous(memory_format=torch.channels_last)
        coarse = self.half_size(torch.cat([self.meaning(features), self.pixels(pixels)], 1))
        coarse = F.interpolate(coarse, scale_factor=2, mode="bilinear")
        return (coarse + self.full_size(torch.cat([coarse, pixels], 1))).float()


def parser_inputs(pixels: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
    """From (B, 3, H, W) with sides in whole patches."""
    features = torch.cat(load_dino(device)(pixels, BLOCKS).layers, 1).contiguous(memory_format=torch.channels_last)
    return features, resize(pixels, (pixels.shape[3] // PATCH * CELL, pixels.shape[2] // PATCH * CELL), "bilinear")


@cache
def load_parser(path: Path) -> Parser:
    return load_network(path, "parser", lambda _: Parser()).to(CPU, memory_format=torch.channels_last)  # type: ignore[call-overload]


def parse_portrait(image: Image.Image, parser: Parser) -> np.ndarray:
    """Labels at the picture's size. A first look finds the head; a second, cropped to it, draws the features."""
    scores = _scores(image, parser)
    box = _head_box(scores, image)
    if box is None:
        raise NoFaceError("No face was found in this picture. Paint its regions, or give a mask.")
    scores = resize(scores, image.size, "bilinear")
    left, top, right, bottom = box
    if (right - left) * (bottom - top) < 0.7 * image.width * image.height:
        close = resize(_scores(image.crop(box), parser), (right - left, bottom - top), "bilinear")
        weight = torch.zeros(1, 1, image.height, image.width)
        weight[..., top:bottom, left:right] = 1
        weight = (2 * blur(weight, (right - left) / 30) - 1).clamp(0, 1)[..., top:bottom, left:right]
        scores[..., top:bottom, left:right].lerp_(close, weight)
    scores = blur(scores, max(0.5, (right - left) / 400))
    # Only the silhouette is snapped: inside the face, colour edges are as often shadows as borders.
    scores[:, :1] = snap_to_edges(scores[:, :1], to_tensor(image), max(image.size) / 300)
    labels = scores[0].permute(1, 2, 0).contiguous().argmax(2).numpy().astype(np.uint8)
    return drop_specks(
        labels, 0.0006 * (right - left) * (bottom - top) / labels.size, labels == PORTRAIT_NAMES.index("eye")
    )


def _scores(image: Image.Image, parser: Parser) -> Tensor:
    inputs = parser_inputs(to_tensor(image, patch_size_for(image.size, PATCHES)), CPU)
    with fast_precision(CPU):
        logits = parser(*inputs)
    return logits.softmax(1)


def _head_box(scores: Tensor, image: Image.Image) -> Box | None:
    """Around the largest face: skin that holds at least two kinds of feature."""
    labels = scores[0].argmax(0).numpy()
    pieces, count = ndimage.label(np.isin(labels, [PORTRAIT_NAMES.index("skin"), *FEATURES]))
    features = np.isin(labels, FEATURES)
    face = features & (pieces == np.bincount(pieces[features], minlength=count + 1).argmax())
    if len(np.unique(labels[face])) < 2 or face.sum() < 20:
        return None
    points = np.stack(np.nonzero(face)[::-1], 1) * np.divide(image.size, labels.shape[::-1])
    centre, reach = points.mean(0), 5.2 * np.sqrt(points.var(0).sum())
    low, high = np.maximum(centre - reach, 0).astype(int), np.minimum(centre + reach, image.size).astype(int)
    return low[0], low[1], high[0], high[1]
