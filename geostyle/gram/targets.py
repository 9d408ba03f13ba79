"""The Gram matrices that each region of the result should take."""

import math
from collections.abc import Sequence
from threading import Lock

import torch
from cachetools import LRUCache, cached
from PIL import Image
from torch import Tensor

from ..backbones.vgg import Vgg
from ..imaging.swatches import Swatch, style_area
from ..imaging.tensors import digest, to_tensor
from ..storage.images import Size
from .objective import STYLE_LAYERS, GramMeter, Grams, Labels


def style_size(image: Image.Image, level: Size, stroke_scale: float) -> Size:
    """The style at the level's area, so that its marks keep their size relative to the picture."""
    area = style_area(level) * stroke_scale**2
    scale = math.sqrt(area / math.prod(image.size))
    return max(8, round(image.width * scale)), max(8, round(image.height * scale))


def style_targets(
    vgg: Vgg, whole: Image.Image, swatches: Sequence[Swatch], layers: Sequence[str], level: Size, stroke_scale: float
) -> Grams:
    """One Gram matrix a swatch at `layers`, and the `whole` picture's at the other style layers."""
    targets: dict[str, list[Tensor]] = {layer: [] for layer in layers}
    overall = None
    for swatch in swatches:
        grams, areas = measure_style(vgg, swatch.image, style_size(swatch.image, level, stroke_scale), swatch.labels)
        pooled = {layer: torch.einsum("r,rij->ij", area / area.sum(), grams[layer]) for layer, area in areas.items()}
        overall = pooled if swatch.image is whole else overall
        for layer in layers:
            # A region of a few cells has no statistics of its own, so it leans on its picture's.
            area = areas[layer][swatch.region]
            targets[layer].append(torch.lerp(pooled[layer], grams[layer][swatch.region], area / (area + 1)))
    rest = [layer for layer in STYLE_LAYERS if layer not in layers]
    if rest and overall is None:
        raise ValueError("Layers with one region need a swatch from the whole style picture.")
    shared = {layer: overall[layer][None] for layer in rest} if overall else {}
    return shared | {layer: torch.stack(grams) for layer, grams in targets.items()}


def _key(vgg: Vgg, image: Image.Image, size: Size, labels: Tensor | None) -> tuple[object, ...]:
    return vgg, digest(image), size, None if labels is None else digest(labels)


def _bytes(measured: tuple[Grams, dict[str, Tensor]]) -> int:
    return sum(gram.nbytes for gram in measured[0].values())


@cached(LRUCache(160 * 2**20, getsizeof=_bytes), key=_key, lock=Lock())
def measure_style(vgg: Vgg, image: Image.Image, size: Size, labels: Tensor | None) -> tuple[Grams, dict[str, Tensor]]:
    meter = GramMeter(vgg, size, None if labels is None else Labels(labels, int(labels.max()) + 1))
    return meter.measure(to_tensor(image, size).to(vgg.device)), meter.areas
