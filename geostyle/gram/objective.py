"""Eq. 5 and its gradient at one pyramid level, whole or by tiles that share the picture's Gram matrices."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ..backbones.vgg import Vgg, stride_of
from ..imaging.tensors import resize, resize_labels, size_of
from ..optimising.gram_loss import Partition, gram_loss, gram_sums, normalise_grams
from ..storage.images import Size
from .tiles import TILE_SIDE, Tile, cut_tiles

STYLE_LAYERS = ("relu1_1", "relu2_1", "relu3_1", "relu4_1", "relu5_1")
CONTENT_LAYER = "relu4_2"
Grams = dict[str, Tensor]  # (regions, C, C) for each style layer


@dataclass(frozen=True)
class Labels:
    """Which of `count` regions each pixel is in, at any resolution. Layers not in `layers` see one region."""

    map: Tensor
    count: int
    layers: tuple[str, ...] = STYLE_LAYERS


def feature_size(size: Size, layer: str) -> Size:
    return math.ceil(size[0] / stride_of(layer)), math.ceil(size[1] / stride_of(layer))


class GramMeter:
    """Measures the regions' Gram matrices of pictures of one size."""

    def __init__(self, vgg: Vgg, size: Size, labels: Labels | None, tile_side: int = TILE_SIDE) -> None:
        self.vgg, self.tiles = vgg, cut_tiles(size, tile_side)
        self.partitions: list[dict[str, Partition]] = [{} for _ in self.tiles]
        self.areas = {}
        for layer in STYLE_LAYERS:
            counts = [[math.prod(feature_size(size, layer))]]
            if labels and layer in labels.layers:
                whole = resize_labels(labels.map, feature_size(size, layer)).to(vgg.device)
                for tile, partitions in zip(self.tiles, self.partitions, strict=True):
                    partitions[layer] = Partition.of(tile.share(whole, stride_of(layer)), labels.count)
                counts = [partitions[layer].counts for partitions in self.partitions]
            self.areas[layer] = torch.tensor(counts, device=vgg.device).sum(0).float()

    def measure_tile(self, index: int, pixels: Tensor) -> tuple[Grams, Tensor]:
        """One tile's share of the Gram matrices, and its content features, from the pixels that it reads."""
        tile, partitions = self.tiles[index], self.partitions[index]
        features = self.vgg(pixels, (*STYLE_LAYERS, CONTENT_LAYER))
        features = {layer: tile.owned(values, stride_of(layer)) for layer, values in features.items()}
        grams = {
            layer: normalise_grams(gram_sums(features[layer], partitions.get(layer)), self.areas[layer])
            for layer in STYLE_LAYERS
        }
        return grams, features[CONTENT_LAYER]

    @torch.no_grad()
    def measure(self, pixels: Tensor) -> Grams:
        shares = [self.measure_tile(index, tile.read(pixels))[0] for index, tile in enumerate(self.tiles)]
        return {layer: torch.stack([share[layer] for share in shares]).sum(0) for layer in STYLE_LAYERS}


class Objective:
    """alpha * texture + beta * content. As in the authors' code, both are mean squared errors of ReLU outputs."""

    def __init__(
        self,
        meter: GramMeter,
        targets: Grams,
        content: Tensor,
        alpha: float,
        beta: float,
        content_weight: Tensor | None = None,
    ) -> None:
        """`content_weight` (1, 1, h, w) weights the content term from place to place."""
        self.meter, self.targets, self.alpha = meter, targets, alpha
        size, stride = feature_size(size_of(content), CONTENT_LAYER), stride_of(CONTENT_LAYER)
        content_weight = (
            torch.ones(1, 1, *size[::-1]) if content_weight is None else resize(content_weight, size, "bilinear")
        )
        with torch.no_grad():
            self.content = [
                tile.owned(meter.vgg(tile.read(content), [CONTENT_LAYER])[CONTENT_LAYER], stride)
                for tile in meter.tiles
            ]
        self.content_weight = content_weight.to(content.device) * (beta / (math.prod(size) * self.content[0].shape[1]))

    def evaluate(self, pixels: Tensor, gradient: Tensor) -> Iterator[Tensor]:
        """Add the gradient at `pixels` to `gradient`, yielding after each tile. The last yield is the loss."""
        # With several tiles, a first pass finds the whole picture's Gram matrices.
        whole = self.meter.measure(pixels) if len(self.meter.tiles) > 1 else None
        content_loss = pixels.new_zeros(())
        for index, tile in enumerate(self.meter.tiles):
            texture, content, part = self._evaluate_tile(index, tile, pixels, whole)
            tile.read(gradient).add_(part)
            content_loss = content_loss + content
            yield texture + content_loss

    @torch.enable_grad()
    def _evaluate_tile(self, index: int, tile: Tile, pixels: Tensor, whole: Grams | None) -> tuple[Tensor, ...]:
        pixels = tile.read(pixels).detach().requires_grad_()
        grams, features = self.meter.measure_tile(index, pixels)
        if whole:  # The whole picture's value, with this tile's derivative.
            grams = {layer: whole[layer] + (share - share.detach()) for layer, share in grams.items()}
        losses = [gram_loss(grams[layer], self.targets[layer], self.meter.areas[layer]) for layer in STYLE_LAYERS]
        texture = self.alpha * torch.stack(losses).sum()
        errors = (features - self.content[index]).to(pixels.dtype).square().sum(1, keepdim=True)
        content = (errors * tile.share(self.content_weight, stride_of(CONTENT_LAYER))).sum()
        return texture.detach(), content.detach(), torch.autograd.grad(texture + content, pixels)[0]
