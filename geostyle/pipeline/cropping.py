"""A crop comes before all else: the stages see a request for the cropped photo alone."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..geometry.warp import Warp
from ..imaging.regions import Regions
from ..settings import crop_numbers
from ..storage.images import MIN_SIDE, Box, Size
from .request import EngraveRequest, Request
from .segmenting import faces_in
from .source import Source

Cropped = TypeVar("Cropped", bound=Request)
FACE_HEIGHT = 0.6  # Where a crop by ratio puts the faces, from its top


def crop_box(content: Source, crop: str) -> Box | None:
    """None if all of the photo is kept. A ratio takes the largest such box, around the faces if there are any."""
    if not crop:
        return None
    numbers, size = np.array(crop_numbers(crop)), np.array(content.size)
    if len(numbers) == 4:
        corner, extent = numbers[:2] * size, (numbers[2:] - numbers[:2]) * size
    else:
        extent, faces = numbers * (size / numbers).min(), faces_in(content)
        corner = (size - extent) / 2
        if faces:
            points = torch.cat([face.points for face in faces]).numpy()
            corner = ((points.min(0) + points.max(0)) / 4 + 0.5) * size - extent * [0.5, FACE_HEIGHT]
    width, height = extent.round().astype(int).tolist()
    if min(width, height) < MIN_SIDE:
        raise InputError(f"That crop leaves {width} x {height} px. Each side needs at least {MIN_SIDE} px.")
    left, top = corner.clip(0, size - (width, height)).round().astype(int).tolist()
    return None if (width, height) == content.size else (left, top, left + width, top + height)


def cropped(request: Cropped) -> Cropped:
    """Masks, warps and touches are given for the whole photo, and are cropped with it."""
    if (box := crop_box(request.content, request.settings.crop)) is None:
        return request
    content, shares = request.content.cropped(box), np.divide(box, request.content.size * 2)
    changes: dict[str, Any] = {"content": content, "settings": request.settings.changed(crop="")}
    if mask := request.regions:
        part = mask.image.resize(content.image.size, box=tuple(shares * (mask.size * 2)))
        changes["regions"] = Regions(np.array(part), mask.names)
    if warp := request.own_warp:
        centre, reach = _placement(box, request.content.size)
        changes["own_warp"] = replace(warp, nodes=(warp.nodes - centre) / reach, content_size=content.size)
    if isinstance(request, EngraveRequest):
        for name, touch in (("strokes", request.strokes), ("retouch", request.retouch)):
            if touch:
                part = touch.image.resize(content.image.size, box=tuple(shares * (touch.image.size * 2)))
                changes[name] = Source.open(part)
    return request.model_copy(update=changes)


def on_whole_photo(warp: Warp, part: Request, whole: Request) -> Warp:
    """A warp of the cropped request, with the crop built in, so that it applies to the photo as it was given."""
    if part is whole or part.content.box is None:
        return warp
    centre, reach = _placement(part.content.box, whole.content.size)
    return replace(warp, nodes=warp.nodes * reach + centre, content_size=whole.content.size)


def _placement(box: Box, size: Size) -> tuple[Tensor, Tensor]:
    """The box's centre and half its size, in [-1, 1] of the photo."""
    low, high = torch.tensor(box).view(2, 2) / torch.tensor(size)
    return low + high - 1, high - low
