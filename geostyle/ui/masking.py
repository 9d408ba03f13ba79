"""The page's questions about regions: finding, selecting, growing, loading and saving them."""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field

from ..backbones.sam import embed
from ..errors import InputError
from ..imaging.regions import MAX_REGIONS
from ..pipeline.segmenting import figure_regions, segment
from ..segmentation.mask_files import load_regions
from ..segmentation.selecting import grow_scribbles, select_object
from .orders import Mask, PictureOrder, Place, Upload, decode_runs, encode_runs
from .replies import Reply, stem_of, written

MAX_CLICKS = 64


class ClicksOrder(PictureOrder):
    clicks: Annotated[list[tuple[Place, Place, bool]], Field(max_length=MAX_CLICKS)]


class MaskOrder(PictureOrder):
    mask: Mask


class MaskFileOrder(PictureOrder):
    mask: Upload


def find_parts(order: PictureOrder) -> Reply:
    return Mask.of(segment(order.content), order.content).model_dump()


def find_figure(order: PictureOrder) -> Reply:
    return Mask.of(figure_regions(order.content), order.content).model_dump()


def select(order: ClicksOrder) -> Reply:
    """With no clicks it only gets ready for them."""
    if not order.clicks:
        embed(order.content.image)
        return {}
    clicks = torch.tensor(order.clicks)
    return {"runs": encode_runs(select_object(order.content.image, clicks[:, :2] * 2 - 1, clicks[:, 2] > 0))}


def grow(order: MaskOrder) -> Reply:
    marks = decode_runs(order.mask.runs, order.content).astype(np.int64)
    marks[marks >= MAX_REGIONS] = -1
    if marks.max() < 1:
        raise InputError("Scribble inside each region first, then grow.")
    return {"names": order.mask.names, "runs": encode_runs(grow_scribbles(order.content.image, marks))}


def load_mask(order: MaskFileOrder) -> Reply:
    (regions := load_regions(order.mask)).check_fits(order.content.size, "picture")
    return Mask.of(regions, order.content).model_dump()


def save_mask(order: MaskOrder) -> Reply:
    if not (regions := order.mask.on(order.content)).labels.any():
        raise InputError("Nothing is painted yet.")
    return written(f"{stem_of(order.content)}.mask.png", regions.save)
