"""Plans a Gram painting: matched parts, what stands in beyond the photo, and what must stay like the photo."""

import torch
from PIL import Image, ImageStat
from torch import Tensor

from ..backbones.tokens import describe, whole_view
from ..gram.job import GramJob
from ..gram.objective import STYLE_LAYERS
from ..imaging.surround import Surround
from ..imaging.swatches import RegionPlan, Swatch
from ..imaging.tensors import blur, resize, resize_labels, size_of, to_tensor
from ..segmentation.parts import match_parts
from ..storage.images import fit_size, resized
from .region_plan import TINY_SHARE, share_of
from .request import PaintRequest
from .reshaping import Reshaped, related

# Deep Gram matrices of a face are close to a drawing of that face, and matching them draws it a second time.
PART_LAYERS = STYLE_LAYERS[:3]
# Added to 1 on the subject's features. Matched parts pull much harder toward the artwork's own face.
SUBJECT_WEIGHT, PARTS_WEIGHT = 2.0, 12.0
BOLD_CONTRAST = 42  # Standard deviation of 8-bit brightness
LEAST_WEIGHT, SURROUND_WEIGHT = 0.4, 0.3


def plan_gram(request: PaintRequest, reshaped: Reshaped, style: Image.Image, regions: RegionPlan | None) -> GramJob:
    """Departure: the content term holds the subject's features hardest, and lets go where the photo ends."""
    thumbnail, known = resized(reshaped.opaque, fit_size(reshaped.opaque.size, 448)), reshaped.coverage
    tokens = describe(whole_view(thumbnail))
    subject = resize(blur(tokens.as_map(tokens.subject), 0.7), size_of(known), "bilinear")
    by_parts = not regions and request.settings.match_parts and related(request, request.style, reshaped.warp)
    # The Gram term grows with the fourth power of a style's contrast. A pale style needs little holding back.
    boldness = min(1, (ImageStat.Stat(request.style.paint().convert("L")).stddev[0] / BOLD_CONTRAST) ** 4)
    if by_parts:
        weight = 1 + PARTS_WEIGHT * boldness * subject.square()
    else:
        weight = max(LEAST_WEIGHT, boldness) * (1 + SUBJECT_WEIGHT * boldness * subject.square())
    surround = Surround.around(reshaped.surround, known, subject) if reshaped.surround else None
    known = surround.known if surround else known
    weight = weight * known**3 + (SURROUND_WEIGHT * (1 - 4 * blur(known, 2)).clamp_min(0) if surround else 0)
    borrowed = bool(surround) and request.takes_shape_from(request.style)
    layers: tuple[str, ...] = STYLE_LAYERS
    if not regions and (by_parts or borrowed):
        regions, layers = _plan_parts(thumbnail, known, style, by_parts, borrowed), PART_LAYERS
    return GramJob(to_tensor(reshaped.opaque), style, request.settings, regions, weight, surround, region_layers=layers)


def _plan_parts(content: Image.Image, known: Tensor, style: Image.Image, by_parts: bool, borrowed: bool) -> RegionPlan:
    maps = match_parts(content, style, known) if by_parts else torch.zeros(2, *known.shape[2:]).long()
    # A surround that is borrowed from the style already has that style, so it is a part of its own.
    outside, label = (known[0, 0] < 0.5) & borrowed, int(max(maps[0].max(), maps[1].max())) + 1
    here, there = (labels.masked_fill(resize_labels(outside, size_of(labels)), label) for labels in maps)
    parts = range(int(here.max()) + 1)
    return RegionPlan(
        here, tuple(Swatch(style, there, n) if share_of(there, n) >= TINY_SHARE else Swatch(style) for n in parts)
    )
