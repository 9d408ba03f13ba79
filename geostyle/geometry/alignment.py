"""From two pictures to an Alignment, by either method, with handles, and as mild as the match is doubtful."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..imaging.landmarks import Landmarks
from ..imaging.tensors import to_tensor
from ..storage.images import Size
from .face_matcher import match_faces
from .matcher import match, relatedness
from .points import on_a_line, true_scale
from .regressor import SIDE, regress_maps
from .splines import lattice
from .warp import NODES, Alignment, Warp

UNRELATED, RELATED, CONFIDENT = 0.1, 0.35, 0.65
HANDLES = 16
NO_MATCH = "The pictures share no subject, so the photo keeps its shape."
LOOSE_MATCH = "The subjects match only loosely, so the warp is gentler than usual."
Faces = tuple[Landmarks, Landmarks]


def align_by_matching(
    photo: Image.Image, geometry: Image.Image, sizes: tuple[Size, Size], mirror: bool, faces: Faces | None
) -> Alignment:
    """`sizes` are the two pictures' sizes before they were reduced."""
    found = match_faces(photo, geometry, faces, mirror) if faces else match(photo, geometry, mirror)
    anchors = _spread_out(found.points, found.weights, true_scale(sizes[1]))
    affine, tps = Warp.sampled(found.affine, *sizes, anchors), Warp.sampled(found.tps, *sizes, anchors, found.nodes)
    return _restrained(affine, tps, found.confidence)


def align_by_regression(
    photo: Image.Image, geometry: Image.Image, sizes: tuple[Size, Size], weights: Path
) -> Alignment:
    pixels = [to_tensor(image, (SIDE, SIDE)) for image in (photo, geometry)]
    maps = regress_maps(pixels[0], pixels[1], lattice(NODES, NODES).view(-1, 2), weights)
    affine, tps = (Warp.from_nodes(nodes.view(NODES, NODES, 2), *sizes) for nodes in maps)
    # Departure: the paper's networks give a warp for any two pictures, so DINOv2 says whether they are related.
    return _restrained(affine, tps, relatedness(photo, geometry))


def _restrained(affine: Warp, tps: Warp, confidence: float) -> Alignment:
    """The more doubtful the match, the milder the warp, until the photo is only centred in the frame."""
    bend = float(np.interp(confidence, [UNRELATED, CONFIDENT], [0, 1]))
    move = float(np.interp(confidence, [UNRELATED, RELATED], [0, 1]))
    notes = () if bend == 1 else (LOOSE_MATCH if bend else NO_MATCH,)
    warps = (warp.with_strength(bend).toward_centre(1 - move) for warp in (affine, tps))
    return Alignment(*(replace(warp, confidence=confidence, notes=notes, proposed=True) for warp in warps))


def _spread_out(points: Tensor, weights: Tensor, scale: Tensor) -> Tensor | None:
    """Well-matched points that lie far from each other; None if they would not fix a warp."""
    chosen, distances = [int(weights.argmax())], torch.full_like(weights, 10)
    for _ in range(HANDLES - 1):
        distances = distances.minimum(((points - points[chosen[-1]]) * scale).norm(dim=1))
        chosen.append(int((distances * weights.sqrt()).argmax()))
    return None if on_a_line(points[chosen]) else points[chosen]
