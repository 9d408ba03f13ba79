"""The first stage: the one place that decides which warp applies."""

from dataclasses import dataclass, replace

import torch
from PIL import Image
from torch import Tensor

from ..geometry.alignment import CONFIDENT
from ..geometry.proportions import measure, reproportion
from ..geometry.resample import coverage
from ..geometry.subjects import around, find_faces
from ..geometry.warp import Warp
from ..imaging.regions import Regions
from ..imaging.tensors import pixel_grid
from ..runtime.device import memory_guard
from ..settings import AlignSettings
from ..storage.images import fit_size, resized, same_shape
from .aligning import align_sources
from .request import Request
from .segmenting import portrait_regions
from .source import WORKING_SIDE, Source

COVERAGE_SIDE = 256
FACE_REACH = 2.6  # In lengths from the eyes to the mouth
SMALLEST_GAP = 0.06  # Of the frame. A smaller gap is left to the smooth fill.


@dataclass(frozen=True)
class Reshaped:
    """What is previewed, saved, painted or engraved."""

    image: Image.Image
    warp: Warp  # With its strength and framing built in
    regions: Regions | None  # The request's, in this frame
    coverage: Tensor  # (1, 1, h, w): 1 where the content shows, 0 where there is only fill
    surround: Image.Image | None  # A picture in this frame, to stand in for the fill

    @property
    def confidence(self) -> float | None:
        return self.warp.confidence

    @property
    def notes(self) -> tuple[str, ...]:
        return self.warp.all_notes


def reshape(request: Request, side: int | None = None, *, largest: int | None = None) -> Reshaped:
    """The result's long side is `side`, or else its frame's own, up to `largest`."""
    settings, content, shape = request.settings, request.content, request.shape_source
    with memory_guard():
        found = correspondence(request)
        warp = _applied(found, request) if found else Warp.covering(content.size, content.size)
        side = side or min(max(warp.frame_size), largest or max(warp.frame_size))
        size, regions = fit_size(warp.frame_size, side), request.regions
        if regions and found:
            labels = warp.apply_labels(torch.from_numpy(regions.labels), fit_size(size, min(side, 2 * WORKING_SIDE)))
            regions = Regions(labels.numpy(), regions.names)
        shown, surround = coverage(warp.map(pixel_grid(fit_size(size, COVERAGE_SIDE)))), None
        has_gap = SMALLEST_GAP < (shown < 0.5).float().mean() < 1
        if settings.borrow_surround and has_gap and shape and same_shape(size, shape.size):
            surround = shape.image if related(request, shape, warp) else None
        image = warp.apply(content.at(warp.source_side(size)), side) if found else resized(content.at(side), size)
    if settings.borrow_surround and settings.keep_framing:
        warp = replace(warp, notes=(*warp.notes, "The photo keeps its own frame, so there is no surround to borrow."))
    return Reshaped(image, warp, regions, shown, surround)


def correspondence(request: Request) -> Warp | None:
    """The warp before its strength and framing; None if the content keeps its shape."""
    kind, shape = request.settings.warp, request.shape_source
    if kind != "none" and request.own_warp:
        return request.own_warp if kind == "tps" else request.own_warp.as_affine()
    if kind == "none" or shape is None:
        return None
    alignment = align_sources(request.content, shape, request.settings, request.weights)
    return alignment.tps if kind == "tps" else alignment.affine


def _applied(found: Warp, request: Request) -> Warp:
    settings = request.settings
    if not (settings.keep_framing and settings.keep_pose):
        warp = found.with_strength(settings.strength)
        return warp.in_photo_frame() if settings.keep_framing else warp
    matched, portrait = found.map(found.anchors), portrait_regions(request.content)
    faces = find_faces(portrait) if portrait else []
    # The face that was matched has the handles around it. A woman beside a matched horse has few.
    handles = [int((face.from_picture(matched).norm(dim=1) < FACE_REACH).sum()) for face in faces]
    if max(handles, default=0) < len(matched) / 3:
        faces, handles = [around(matched, found.content_size)], [1]
    change = measure(found, faces[handles.index(max(handles))]).times(settings.strength)
    return reproportion(found, [(face, change) for face in faces])


def related(request: Request, other: Source, warp: Warp) -> bool:
    """Whether `other` shows the content's kind of subject. A warp that was found for it already knows."""
    known = warp.confidence if request.takes_shape_from(other) else None
    return (align_sources(request.content, other, AlignSettings()).confidence if known is None else known) >= CONFIDENT
