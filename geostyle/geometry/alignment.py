"""From two pictures to an Alignment, by either method, with handles and a fallback for unrelated pictures."""

from dataclasses import replace
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from ..imaging.tensors import to_tensor
from ..storage.images import Size
from .matcher import match
from .points import on_a_line, true_scale
from .regressor import SIDE, regress_maps
from .splines import lattice
from .warp import NODES, Alignment, Warp

UNRELATED, CONFIDENT = 0.16, 0.6
HANDLES = 16


def align_by_matching(photo: Image.Image, geometry: Image.Image, sizes: tuple[Size, Size], mirror: bool) -> Alignment:
    """`sizes` are the two pictures' sizes before they were reduced."""
    found = match(photo, geometry, mirror)
    if found.confidence < UNRELATED:
        plain = Warp.covering(*sizes, whole=True)
        note = "The pictures share no subject, so the photo keeps its shape."
        return _alignment(plain, plain, found.confidence, note)
    anchors = _spread_out(found.points, found.weights, true_scale(sizes[1]))
    affine, tps = (Warp.sampled(mapping, *sizes, anchors) for mapping in (found.affine, found.tps))
    if tps.mirrored != affine.mirrored:  # Matches across a subject that faces the other way can turn the spline over.
        tps = affine
    if found.confidence < CONFIDENT:
        affine, tps = (warp.with_strength(found.confidence / CONFIDENT) for warp in (affine, tps))
        note = "The subjects match only loosely, so the warp is gentler than usual."
        return _alignment(affine, tps, found.confidence, note)
    return _alignment(affine, tps, found.confidence)


def align_by_regression(
    photo: Image.Image, geometry: Image.Image, sizes: tuple[Size, Size], weights: Path
) -> Alignment:
    pixels = [to_tensor(image, (SIDE, SIDE)) for image in (photo, geometry)]
    maps, confidence = regress_maps(pixels[0], pixels[1], lattice(NODES, NODES).view(-1, 2), weights)
    affine, tps = (Warp.from_nodes(nodes.view(NODES, NODES, 2), *sizes) for nodes in maps)
    return _alignment(affine, tps, confidence)


def _alignment(affine: Warp, tps: Warp, confidence: float, *notes: str) -> Alignment:
    return Alignment(*(replace(warp, confidence=confidence, notes=notes, proposed=True) for warp in (affine, tps)))


def _spread_out(points: Tensor, weights: Tensor, scale: Tensor) -> Tensor | None:
    """Well-matched points that lie far from each other; None if they would not fix a warp."""
    chosen, distances = [int(weights.argmax())], torch.full_like(weights, 10)
    for _ in range(HANDLES - 1):
        distances = distances.minimum(((points - points[chosen[-1]]) * scale).norm(dim=1))
        chosen.append(int((distances * weights.sqrt()).argmax()))
    return None if on_a_line(points[chosen]) else points[chosen]
