"""The page's questions about a picture's shape: previews, handles, the crop, and files of the warp."""

import hashlib
from typing import Annotated, Literal

import numpy as np
import torch
from PIL import Image
from pydantic import Field

from ..errors import InputError
from ..geometry.drawing import with_artwork, with_grid
from ..geometry.warp import Warp
from ..imaging.transparency import cut_out
from ..pipeline import aligning
from ..pipeline.cropping import crop_box, cropped
from ..pipeline.request import Request
from ..pipeline.reshaping import Reshaped, apply_shape, correspondence
from ..pipeline.source import WORKING_SIDE, Source
from ..settings import LARGEST_PAINTING, WarpSettings
from ..storage.images import same_shape
from ..storage.metadata import save_result
from .hosting import limits
from .orders import PictureOrder, Place, ShapeOrder, Upload
from .replies import Reply, shown, stem_of, written


class PreviewOrder(ShapeOrder):
    side: Annotated[int, Field(ge=32, le=WORKING_SIDE)]
    grid: bool = False
    overlay: bool = False


class PointOrder(ShapeOrder):
    point: tuple[Place, Place]
    on: Literal["photo", "shape"]


class MorphOrder(ShapeOrder):
    result: Upload


def open_picture(order: PictureOrder) -> Reply:
    """The same picture always has the same id, whatever its file is called."""
    picture = order.content
    identity = hashlib.sha256(picture.fingerprint.encode()).hexdigest()[:24]
    return {"id": identity, "size": picture.image.size, "view": shown(_as_it_is(picture), WORKING_SIDE)}


def preview_shape(order: PreviewOrder) -> Reply:
    request = order.request()
    reshaped = apply_shape(request, order.side)
    picture = reshaped.warp.apply(with_grid(request.content.image), order.side) if order.grid else reshaped.image
    if order.overlay and order.geometry and (found := correspondence(order.request(warp="tps"))):
        picture = with_artwork(picture, reshaped.warp, order.geometry.image, found)
    before = shown(picture_before(request, reshaped), order.side)
    notes = reshaped.notes
    return {"picture": shown(picture, order.side), "before": before, "notes": notes, "confidence": reshaped.confidence}


def picture_before(request: Request, reshaped: Reshaped) -> Image.Image:
    """The photo itself where the result has its frame; else the photo as it lies in the other frame."""
    photo = cropped(request).content
    in_place = request.settings.keep_framing and same_shape(photo.size, reshaped.image.size)
    return _as_it_is(photo) if in_place else reshaped.image


def find_handles(order: ShapeOrder) -> Reply:
    """A loaded warp may have a frame of its own, which is then shown in place of the shape picture."""
    warp = _handled(order)
    pairs = (np.hstack(warp.pairs()) + 0.5) / [*warp.content_size, *warp.frame_size]
    fits = order.geometry and warp.frame_size == order.geometry.size
    return {"pairs": pairs.tolist(), "frame": None if fits else shown(warp.apply(order.content.image, 640), 640)}


def find_partner(order: PointOrder) -> Reply:
    """The pair that a new point makes with the place that it already goes to."""
    warp, point = _handled(order), torch.tensor([order.point]) * 2 - 1
    pair = (point, warp.unmap(point)) if order.on == "photo" else (warp.map(point), point)
    return {"pair": ((torch.cat(pair, 1)[0] + 1) / 2).tolist()}


def find_crop(order: ShapeOrder) -> Reply:
    size = order.content.size
    box = crop_box(order.content, WarpSettings.taken_from(order.settings).crop) or (0, 0, *size)
    return {"box": np.divide(box, size * 2).tolist()}


def save_warp(order: ShapeOrder) -> Reply:
    request = order.request()
    if correspondence(request) is None and not request.settings.caricature:
        raise InputError("The photo keeps its original shape, so there is no warp to save. Choose Affine or TPS.")
    return written(f"{stem_of(order.content)}.warp.json", apply_shape(request, 64).warp.save)


def save_reshaped(order: ShapeOrder) -> Reply:
    image = apply_shape(order.request(), largest=min(LARGEST_PAINTING, limits().max_size)).image
    return written(f"{stem_of(order.content)}_reshaped.png", lambda path: save_result(image, path))


def save_morph(order: MorphOrder) -> Reply:
    photo, warp = order.content.image, apply_shape(order.request(), 64).warp
    return written(f"{stem_of(order.content)}_morph.gif", lambda p: aligning.save_morph(photo, warp, p, order.result))


def _handled(order: ShapeOrder) -> Warp:
    if (warp := correspondence(order.request(warp="tps"))) is None:
        raise InputError("Handles need a picture to take the shape from.")
    return warp


def _as_it_is(picture: Source) -> Image.Image:
    return cut_out(picture.image, picture.alpha) if picture.alpha else picture.image
