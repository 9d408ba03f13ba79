"""The guided Gram loss on shallow layers (Eq. 8 and section 5.2 of the intaglio paper), against a plate's swatches."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.vgg import load_vgg, stride_of
from ..imaging.regions import PORTRAIT_NAMES
from ..intaglio.weaves import WEAVES, Weave
from ..optimising.gram_loss import GRAM_UNIT, Partition, gram_loss, gram_sums, normalise_grams
from ..runtime.device import best_device
from ..settings import EngraverTraining
from .plates import TEACHERS, Plate

STYLE_LAYERS = ("relu1_1", "relu2_1", "relu3_1")
CONTENT_LAYER = "relu2_2"
SWATCHES = 96
SMALLEST_AREA = 300  # Pixels of a crop. Less holds no pattern.
# The paper's weights assume Caffe's VGG. Here each layer's error is relative to the size of the plate's matrices.
STYLE_WEIGHT, CONTENT_WEIGHT = 2.0, 0.14


def _grams(grey: Tensor, labels: Tensor, count: int) -> tuple[list[Tensor], list[Tensor]]:
    """For each style layer, the Gram matrices and areas of `count` labels."""
    grams, areas = [], []
    for layer, features in load_vgg("vgg16", grey.device)(grey, STYLE_LAYERS).items():
        partition = Partition.of(labels[:, :: stride_of(layer), :: stride_of(layer)], count)
        areas.append(torch.tensor(partition.counts, device=grey.device).float())
        # In float32, because reduced precision compiles a kernel for every new area.
        grams.append(normalise_grams(gram_sums(features.float(), partition), areas[-1]))
    return grams, areas


def _flat(grams: list[Tensor]) -> Tensor:
    """Vectors whose distances rank swatches as the loss would. A quarter of the rows is enough to rank by."""
    return torch.cat([gram[:, ::4].flatten(1) / gram.shape[-1] for gram in grams], 1)


@dataclass(frozen=True)
class _Swatches:
    grams: list[Tensor]  # (swatches, C, C) for each layer
    vectors: Tensor
    lengths: Tensor  # Of the vectors, squared
    scales: Tensor  # For each layer: brings the loss against a blank matrix to 1

    @classmethod
    def of(cls, grams: list[Tensor]) -> "_Swatches":
        scales = torch.stack([(GRAM_UNIT * layer.square().mean()).rsqrt() for layer in grams])
        return cls(grams, vectors := _flat(grams), vectors.square().sum(1), scales)

    def nearest(self, vector: Tensor) -> list[Tensor]:
        best = (self.lengths - 2 * self.vectors @ vector).argmin()
        return [layer[best] for layer in self.grams]


class PlateLoss:
    def __init__(self, plates: list[Plate], settings: EngraverTraining) -> None:
        self.guided = settings.guided
        self.targets: dict[tuple[int, int], _Swatches] = {}
        for hand, plate in enumerate(plates):
            measured = {}
            for role, name in enumerate(PORTRAIT_NAMES):
                key = (TEACHERS[name], WEAVES[name].angle) if settings.by_region else None
                if key not in measured:
                    sitter = plate.labels > 0 if plate.labels.any() else plate.teacher(name)
                    measured[key] = self._measure(
                        plate, plate.teacher(name) if key else sitter, WEAVES[name], settings.guided
                    )
                self.targets[hand, role] = measured[key]

    @staticmethod
    def _measure(plate: Plate, mask: Tensor, weave: Weave, guided: bool) -> _Swatches:
        """The paper has one matrix for a region. A guided engraver has one a swatch, turned the guide's way, and is
        held to the nearest: a highlight then learns from highlights."""
        degrees = torch.rand(SWATCHES) * 180 if weave.follow else weave.angle + torch.randn(SWATCHES) * 13
        grey, inside = (
            part.to(best_device()) for part in plate.swatches(mask, SWATCHES, degrees.deg2rad() if guided else None)
        )
        own = torch.arange(SWATCHES, device=grey.device).view(-1, 1, 1) * guided
        grams, _ = _grams(grey, own.where(inside, -1), SWATCHES if guided else 1)
        return _Swatches.of(grams)

    def __call__(self, result: Tensor, labels: Tensor, hand: int) -> Tensor:
        regions = len(PORTRAIT_NAMES)
        # With one target for a region, its crops are pooled, or each would be pulled to the plate's average tone.
        pieces = labels + self.guided * regions * torch.arange(len(labels), device=labels.device).view(-1, 1, 1)
        large = pieces.flatten().bincount() >= SMALLEST_AREA
        kept = large.nonzero().flatten().tolist()
        grams, areas = _grams(result, (large.cumsum(0) - 1).where(large, -1)[pieces], len(kept))
        pools = [self.targets[hand, piece % regions] for piece in kept]
        nearest = [pool.nearest(vector) for pool, vector in zip(pools, _flat(grams).detach(), strict=True)]
        scales = torch.stack([pool.scales for pool in pools], 1)[..., None, None]
        losses = [
            gram_loss(gram * scale, torch.stack(targets) * scale, area)
            for gram, targets, scale, area in zip(grams, zip(*nearest, strict=True), scales, areas, strict=True)
        ]
        return STYLE_WEIGHT * torch.stack(losses).sum()


def content_loss(result: Tensor, photo: Tensor) -> Tensor:
    vgg = load_vgg("vgg16", result.device)
    made, wanted = (vgg(grey, [CONTENT_LAYER])[CONTENT_LAYER].float() for grey in (result, photo))
    return CONTENT_WEIGHT * F.mse_loss(made, wanted)
