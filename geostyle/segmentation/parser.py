"""The portrait parser: a small head on frozen DINOv2 that gives the twelve regions."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from scipy import ndimage
from torch import Tensor, nn

from ..backbones.dino import PATCH, WIDTH, load_dino, patch_size_for
from ..imaging.regions import PORTRAIT_NAMES
from ..imaging.tensors import blur, resize, to_tensor
from ..runtime.device import CPU, fast_precision
from ..storage.checkpoints import load_network
from ..storage.images import Size
from .edges import drop_specks, snap_to_edges

BLOCKS = (4, 8, 12)
CELL = 8  # Output pixels a patch
PATCHES = 1024
CLOSER_LOOKS, FAINTEST_FACE = 2, 1e-4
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


def load_parser(path: Path) -> Parser:
    return load_network(path, "parser", lambda _: Parser())


def parse_portrait(image: Image.Image, parser: Parser) -> np.ndarray | None:
    """Labels at the picture's size, if it has a face. A first look finds the head; closer looks draw its features."""
    latest, box = _scores(image, parser), (0, 0, *image.size)
    scores = resize(latest, image.size, "bilinear")
    for _ in range(CLOSER_LOOKS):
        closer = _head_box(latest, box, image.size)
        if closer is None or _area(closer) > 0.62 * _area(box):
            break
        latest, box = _scores(image.crop(closer), parser), closer
        _blend_in(scores, latest, box)
    if (latest[0, FEATURES].amax((1, 2)) > 0.8).sum() < 2:
        return None
    scores = blur(scores, max(0.5, (box[2] - box[0]) / 400))
    # Only the silhouette is snapped: inside the face, colour edges are as often shadows as borders.
    background = snap_to_edges(scores[:, :1], to_tensor(image), max(image.size) / 300)[0, 0].numpy()
    labels = (scores[0, 1:].permute(1, 2, 0).contiguous().argmax(2) + 1).numpy().astype(np.uint8)
    labels[~_silhouette(background, labels)] = 0
    return drop_specks(labels, 0.0006 * _area(box) / labels.size, labels == PORTRAIT_NAMES.index("eye"))


def _scores(image: Image.Image, parser: Parser) -> Tensor:
    inputs = parser_inputs(to_tensor(image, patch_size_for(image.size, PATCHES)), CPU)
    with fast_precision(CPU):
        logits = parser(*inputs)
    return logits.softmax(1)


def _head_box(scores: Tensor, seen: Box, size: Size) -> Box | None:
    """Around the likeliest face in the box that `scores` cover. A small face gives only a faint sign at first."""
    features = blur(scores[:, FEATURES].sum(1, keepdim=True), 5)[0, 0].numpy()
    if features.max() < FAINTEST_FACE:
        return None
    pieces, _ = ndimage.label(ndimage.binary_dilation(features > 0.25 * features.max(), iterations=5))
    face = features * (pieces == np.bincount(pieces.ravel(), features.ravel() * (pieces.ravel() > 0)).argmax())
    points = (
        np.stack(np.nonzero(face)[::-1], 1) * np.divide(np.subtract(seen[2:], seen[:2]), face.shape[::-1]) + seen[:2]
    )
    centre = np.average(points, axis=0, weights=face[face > 0])
    reach = max(24, 5 * np.sqrt(np.cov(points.T, aweights=face[face > 0]).trace()))
    left, top, right, bottom = np.clip([*(centre - reach), *(centre + reach)], 0, size * 2).astype(int).tolist()
    return left, top, right, bottom


def _area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


def _blend_in(scores: Tensor, close: Tensor, box: Box) -> None:
    left, top, right, bottom = box
    weight, area = torch.zeros_like(scores[:, :1]), (..., slice(top, bottom), slice(left, right))
    weight[area] = 1
    weight = (2 * blur(weight, (right - left) / 30) - 1).clamp(0, 1)
    scores[area].lerp_(resize(close, (right - left, bottom - top), "bilinear"), weight[area])


def _silhouette(background: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whatever joins a face, without its doubtful holes. Clothes get the benefit of the doubt: few were labelled."""
    person = background < np.where(labels == PORTRAIT_NAMES.index("body"), 0.72, 0.5)
    pieces, _ = ndimage.label(person)
    person &= np.isin(pieces, np.unique(pieces[person & np.isin(labels, FEATURES)]))
    # The picture's lower edge closes a hole too, since the body goes on below it.
    gaps, count = ndimage.label(~person)
    outside = np.concatenate([gaps[0], gaps[:, 0], gaps[:, -1]])
    doubtful = ndimage.mean(background, gaps, np.arange(count + 1)) < 0.93
    doubtful[outside] = False
    return person | doubtful[gaps]
