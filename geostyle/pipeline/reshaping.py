"""The first stage: the one place that decides which warp applies."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ..errors import InputError
from ..geometry.alignment import RELATED
from ..geometry.resample import coverage
from ..geometry.warp import Warp
from ..imaging.regions import Regions
from ..imaging.tensors import pixel_grid
from ..imaging.transparency import backed, cut_out
from ..runtime.device import memory_guard
from ..settings import AlignSettings
from ..storage.images import MAX_PIXELS, Picture, fit_size, resized, same_shape
from .aligning import align_sources
from .cropping import cropped, on_whole_photo
from .proportioning import matched_face, with_faces_changed, with_thing_changed
from .request import Request
from .source import WORKING_SIDE, Source
from .unheeded import unheeded

COVERAGE_SIDE = 256
NO_FACE = "No face was found to reshape, so the controls for its features and the caricature do nothing."
SMALLEST_GAP = 0.06  # Of the frame. A smaller gap is left to the smooth fill.


@dataclass(frozen=True)
class Reshaped:
    """What is previewed, saved, painted or engraved."""

    image: Image.Image  # RGBA if the content has transparency
    warp: Warp  # With its strength, framing and crop built in
    regions: Regions | None  # The request's, in this frame
    coverage: Tensor  # (1, 1, h, w): 1 where the content shows, 0 where there is only fill
    surround: Image.Image | None  # A picture in this frame, to stand in for the fill

    @property
    def alpha(self) -> Image.Image | None:
        return self.image.getchannel("A") if self.image.mode == "RGBA" else None

    @cached_property
    def opaque(self) -> Image.Image:
        """What the renderers work from."""
        return backed(self.image)

    @property
    def confidence(self) -> float | None:
        return self.warp.confidence

    @property
    def notes(self) -> tuple[str, ...]:
        return self.warp.all_notes


def reshape(content: Picture, geometry: Picture | None = None, *, size: int | None = None, **options: Any) -> Reshaped:
    """Give `content` the proportions of `geometry`, or make a caricature of it, without repainting.

    size: the result's long side; its frame's own by default.
    Also any field of WarpSettings, such as strength, eyes and caricature; `warp` may be a Warp.
    """
    if size is not None and not 1 <= size <= math.isqrt(MAX_PIXELS):
        raise InputError(f"size must be from 1 to {math.isqrt(MAX_PIXELS)}, not {size}.")
    return apply_shape(Request.build(content=content, geometry=geometry, **options), size)


def apply_shape(request: Request, side: int | None = None, *, largest: int | None = None) -> Reshaped:
    """The result's long side is `side`, or else its frame's own, up to `largest`."""
    if (part := cropped(request)) is not request:
        reshaped = apply_shape(part, side, largest=largest)
        return replace(reshaped, warp=on_whole_photo(reshaped.warp, part, request))
    settings, content, shape = request.settings, request.content, request.shape_source
    with memory_guard():
        found = _applied(correspondence(request), request)
        warp = found or Warp.covering(content.size, content.size)
        side = side or min(max(warp.frame_size), largest or max(warp.frame_size))
        size, regions = fit_size(warp.frame_size, side), request.regions
        if regions and found:
            labels = warp.apply_labels(torch.from_numpy(regions.labels), fit_size(size, min(side, 2 * WORKING_SIDE)))
            regions = Regions(labels.numpy(), regions.names)
        shown, surround = coverage(warp.map(pixel_grid(fit_size(size, COVERAGE_SIDE)))), None
        has_gap = SMALLEST_GAP < (shown < 0.5).float().mean() < 1
        if settings.borrow_surround and has_gap and shape and same_shape(size, shape.size):
            surround = shape.paint() if related(request, shape, warp) else None
        photo, alpha, _ = content.layers(warp.source_side(size) if found else side)
        image = warp.apply(photo, side) if found else resized(photo, size)
        if alpha:
            image = cut_out(image, warp.apply(alpha, side).convert("L") if found else resized(alpha, size))
    return Reshaped(image, replace(warp, notes=(*warp.notes, *unheeded(request))), regions, shown, surround)


def correspondence(request: Request) -> Warp | None:
    """The warp before its strength and framing; None if the content keeps its shape."""
    kind, shape = request.settings.warp, request.shape_source
    if (part := cropped(request)) is not request:
        return (found := correspondence(part)) and on_whole_photo(found, part, request)
    if kind != "none" and request.own_warp:
        return request.own_warp if kind == "tps" else request.own_warp.as_affine()
    if kind == "none" or shape is None:
        return None
    alignment = align_sources(request.content, shape, request.settings, request.weights)
    return alignment.tps if kind == "tps" else alignment.affine


def _applied(found: Warp | None, request: Request) -> Warp | None:
    """None if the content keeps its shape."""
    settings, content = request.settings, request.content
    in_place, face = settings.keep_framing and settings.keep_pose, found and matched_face(content, found)
    if found and face and in_place:
        return with_faces_changed(content, found, settings)
    if found and in_place:
        warp: Warp | None = with_thing_changed(content, found, settings.strength)
    elif found:
        warp = found.with_strength(settings.strength)
        warp = warp.in_photo_frame() if settings.keep_framing else warp
    else:
        warp = None
    by_feature = found is not None and {settings.head, settings.eyes, settings.nose, settings.mouth} != {1}
    if not (by_feature or settings.caricature):
        return warp
    # The whole warp gives each feature its full change, so the faces are first given the difference.
    first = with_faces_changed(content, found, settings, less=1) if face or settings.caricature else None
    if first is None:
        warp = warp or Warp.covering(content.size, content.size)
        return replace(warp, notes=(*warp.notes, NO_FACE))
    return replace(first.then(warp), confidence=warp.confidence, notes=warp.notes) if warp else first


def related(request: Request, other: Source, warp: Warp) -> bool:
    """Whether `other` shows the content's kind of subject. A warp that was found for it already knows."""
    known = warp.confidence if request.takes_shape_from(other) else None
    return (align_sources(request.content, other, AlignSettings()).confidence if known is None else known) >= RELATED
