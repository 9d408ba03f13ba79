"""Warps as versioned JSON."""

import json
import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..errors import InputError
from ..storage.files import FilePath, check_format, format_header, open_input, replacing
from ..storage.images import MAX_PIXELS, Size
from .points import MAX_PAIRS, on_a_line
from .unfold import corner_areas

VERSION = 1
MAX_BYTES = 64 * 2**20  # Over 1025 x 1025 nodes
MAX_NODES = 1025  # Each way


def to_document(
    nodes: Tensor, content_size: Size, frame_size: Size, anchors: Tensor, confidence: float | None
) -> dict[str, Any]:
    if max(nodes.shape) > MAX_NODES:
        raise InputError(f"A warp can be saved with up to {MAX_NODES} nodes each way, and this has {max(nodes.shape)}.")
    facts = {"content_size": list(content_size), "frame_size": list(frame_size), "confidence": confidence}
    return format_header("warp", VERSION) | facts | {"anchors": anchors.tolist(), "nodes": nodes.tolist()}


def write_json(path: FilePath, document: dict[str, Any]) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(document, separators=(",", ":")), encoding="utf-8")


def read_json(path: FilePath) -> Any:
    with open_input(path, MAX_BYTES) as file:
        try:
            return json.load(file)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{Path(path).name} is damaged, or is not a warp file: it is not valid JSON.") from error


def from_document(document: Any, name: str) -> tuple[Tensor, Size, Size, Tensor, float | None]:
    check_format(document, "warp", VERSION, name)
    try:
        content_size, frame_size = _size(document["content_size"]), _size(document["frame_size"])
        nodes, anchors = _points(document["nodes"], 3), _points(document["anchors"], 2)
        if not 3 <= len(anchors) <= MAX_PAIRS or on_a_line(anchors) or len(anchors.unique(dim=0)) < len(anchors):
            raise ValueError("its anchors are too few, too many, repeated or on one line")
        if max(nodes.shape) > MAX_NODES:
            raise ValueError(f"it has more than {MAX_NODES} nodes each way")
        if (confidence := document.get("confidence")) is not None and not 0 <= confidence <= 1:
            raise ValueError("its confidence is not from 0 to 1")
        areas = corner_areas(nodes)
        if not ((areas > 0).all() or (areas < 0).all()):
            raise ValueError("it folds over itself")
    except KeyError as error:
        raise InputError(f"{name} is damaged: it has no {error}.") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is damaged: {error}.") from error
    return nodes, content_size, frame_size, anchors, confidence


def _size(entry: list[int]) -> Size:
    if len(entry) != 2 or not all(type(n) is int and n > 0 for n in entry) or math.prod(entry) > MAX_PIXELS:
        raise ValueError("a size is not a picture's width and height")
    return entry[0], entry[1]


def _points(entry: list, dimensions: int) -> Tensor:
    points = torch.tensor(entry, dtype=torch.float32)
    if points.dim() != dimensions or points.shape[-1] != 2 or min(points.shape) < 2 or not (points.abs() < 1e4).all():
        raise ValueError("its points are not (x, y) numbers")
    return points
