"""The guided Gram loss on shallow layers (Eq. 8 and section 5.2 of the intaglio paper), against a plate's swatches."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.vgg import load_vgg, stride_of
from ..device import best_device
from ..losses import Partition, gram_loss, gram_sums, normalise_grams
from ..regions import PORTRAIT_NAMES
from ..settings import EngraverTraining
from .plates import TEACHERS, Plate

STYLE_LAYERS = ("relu1_1", "relu2_1", "relu3_1")
CONTENT_LAYER = "relu2_2"
SWATCHES = 64
SMALLEST_AREA = 300  # Pixels of a crop. Less holds no pattern.
# The paper's weights assume Caffe's VGG; these are for torchvision's.
STYLE_WEIGHT, CONTENT_WEIGHT = 0.02, 0.25


def _grams(grey: Tensor, labels: Tensor, count: int) -> tuple[list[Tensor], list[Tensor]]:
    """For each style layer, the Gram matrices and areas of `count` labels."""
    grams, areas = [], []
    for layer, features in load_vgg("vgg16", grey.device)(grey, STYLE_LAYERS).items():
        partition = Partition.of(labels[:, :: stride_of(layer), :: stride_of(layer)], count)
        areas.append(torch.tensor(partition.counts, device=grey.device).float())
        grams.append(normalise_grams(gram_sums(features, partition), areas[-1]))
    return grams, areas


def _flat(grams: list[Tensor]) -> Tensor:
    """Vectors whose distances rank swatches as the loss would. A quarter of the rows is enough to rank by."""
    return torch.cat([gram[:, ::4].flatten(1) / gram.shape[-1] for gram in grams], 1)


class PlateLoss:
    def __init__(self, plates: list[Plate], settings: EngraverTraining) -> None:
        self.targets: dict[tuple[int, int], tuple[list[Tensor], Tensor]] = {}
        for hand, plate in enumerate(plates):
            measured = {}
            for role, name in enumerate(PORTRAIT_NAMES):
                key = TEACHERS[name] if settings.by_region else None
                if key not in measured:
                    sitter = plate.labels > 0 if plate.labels.any() else plate.teacher(name)
                    measured[key] = self._measure(plate, plate.teacher(name) if key else sitter, settings.guided)
                self.targets[hand, role] = measured[key]

    @staticmethod
    def _measure(plate: Plate, mask: Tensor, guided: bool) -> tuple[list[Tensor], Tensor]:
        """The paper has one matrix for a region. A guided engraver has one a swatch, at every angle, and is held to
        the nearest: a highlight then learns from highlights, and a line from lines that run its way."""
        grey, inside = (part.to(best_device()) for part in plate.swatches(mask, SWATCHES, turn=guided))
        own = torch.arange(SWATCHES, device=grey.device).view(-1, 1, 1) * guided
        grams, _ = _grams(grey, own.where(inside, -1), SWATCHES if guided else 1)
        return grams, _flat(grams)

    def __call__(self, result: Tensor, labels: Tensor, hand: int) -> Tensor:
        regions = len(PORTRAIT_NAMES)
        pieces = labels + regions * torch.arange(len(labels), device=labels.device).view(-1, 1, 1)
        large = pieces.flatten().bincount() >= SMALLEST_AREA
        kept = large.nonzero().flatten().tolist()
        grams, areas = _grams(result, (large.cumsum(0) - 1).where(large, -1)[pieces], len(kept))
        nearest = []
        for piece, vector in zip(kept, _flat(grams).detach(), strict=True):
            candidates, vectors = self.targets[hand, piece % regions]
            best = (vectors - vector).square().sum(1).argmin()
            nearest.append([layer[best] for layer in candidates])
        targets = [torch.stack(layer) for layer in zip(*nearest, strict=True)]
        return (
            STYLE_WEIGHT * torch.stack([gram_loss(*layer) for layer in zip(grams, targets, areas, strict=True)]).sum()
        )


def content_loss(result: Tensor, photo: Tensor) -> Tensor:
    vgg = load_vgg("vgg16", result.device)
    return CONTENT_WEIGHT * F.mse_loss(*(vgg(grey, [CONTENT_LAYER])[CONTENT_LAYER].float() for grey in (result, photo)))
