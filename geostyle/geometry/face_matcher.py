"""Matches two faces part to part by their landmarks, and the hair and shoulders by DINOv2. Not in the paper."""

import math

import torch
from PIL import Image
from torch import Tensor

from ..imaging.landmarks import MIRRORED, Landmarks, confidence, face_axes, indices
from .bending import fit_spline
from .face_proportions import head_turn
from .matcher import FLIP, Match, Window, look_closely
from .points import true_scale
from .splines import apply_affine, fit_affine, fit_similarity
from .warp import NODES

# Lengths are from the eyes to the mouth.
BUST = torch.tensor([[-3.2, -2.8], [3.2, 4.5]])  # The corners of what is matched, about the eyes
PIN_REACH = 0.45  # How far a landmark's correction spreads
TRUSTED_DOUBT, COLLAR_DOUBT = 0.6, 0.1  # At the first, a landmark is followed halfway.
CELLS_A_UNIT, MOST_NODES = 9, 161
MIRRORED_TURN = 0.22  # Radians. Heads that are turned opposite ways by this much face different ways.
UNPINNED = indices("mouth_bottom")  # An open mouth cannot be shut without folding it.


def match_faces(
    photo: Image.Image, geometry: Image.Image, faces: tuple[Landmarks, Landmarks], may_mirror: bool
) -> Match:
    (ours, theirs), photo_scale, frame_scale = faces, true_scale(photo.size), true_scale(geometry.size)
    turns = head_turn(ours.points * photo_scale), head_turn(theirs.points * frame_scale)
    mirrored = may_mirror and turns[0] * turns[1] < 0 and min(map(abs, turns)) > MIRRORED_TURN
    order, photo_scale = (MIRRORED, photo_scale * FLIP) if mirrored else (list(range(len(MIRRORED))), photo_scale)
    origin, axes = face_axes(theirs.points * frame_scale)
    low, high = origin + BUST * axes[1].norm()
    window = Window.between(low, high, frame_scale)
    points = window.from_picture(torch.cat([theirs.points, theirs.collar[None]]))
    sources = torch.cat([ours.points[order], ours.collar[None]]) * photo_scale
    doubt = torch.cat([torch.hypot(ours.doubt[order], theirs.doubt), torch.tensor([COLLAR_DOUBT])])
    doubt[UNPINNED] = 10

    weights = 1 / (doubt + 0.1).square()
    there = fit_similarity(points, sources, weights)
    sources = (sources - there[2]) @ torch.linalg.inv(there[:2])
    look = look_closely(photo, geometry, window, lambda p: apply_affine(there, p) / photo_scale)
    matrix = fit_affine(points, sources, weights)
    matrix = matrix if torch.det(matrix[:2]) > 0.2 else torch.eye(3, 2)
    spline = fit_spline(look.comparison, matrix, window.half, pins=(points[doubt < 1], sources[doubt < 1]))[0]

    # What the smooth spline still misses at each landmark is put right around it, as a Gaussian process.
    unit = float(face_axes(points[:-1])[1][1].norm())

    def kernel(places: Tensor) -> Tensor:
        distances = torch.cdist(places, points) / (PIN_REACH * unit)
        return (1 + distances) * (-distances).clamp_min(-30).exp()

    misses = torch.linalg.solve(kernel(points) + ((doubt / TRUSTED_DOUBT) ** 4 + 1e-3).diag(), sources - spline(points))

    def tps(places: Tensor) -> Tensor:
        places = window.from_picture(places)
        return look.to_photo(spline(places) + kernel(places) @ misses)

    return Match(
        affine=lambda p: look.to_photo(apply_affine(matrix, window.from_picture(p))),
        tps=tps,
        points=window.to_picture(points),
        weights=weights,
        confidence=math.sqrt(confidence(ours.doubt) * confidence(theirs.doubt)),
        nodes=min(MOST_NODES, max(NODES, round(2 * CELLS_A_UNIT / (unit * float(window.scale.min()))) | 1)),
    )
