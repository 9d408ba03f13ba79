"""Parses a picture: finds each face, looks closer at the small ones, and gives the regions and the landmarks."""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor

from ..backbones.tokens import describe, whole_view
from ..imaging.edges import drop_specks, snap_to_edges
from ..imaging.landmarks import Landmarks, confidence
from ..imaging.regions import PORTRAIT_NAMES, Regions
from ..imaging.tensors import blur, pixel_grid, resize, size_of, to_tensor
from ..runtime.device import CPU, fast_precision
from ..storage.images import Size
from .face_points import find_collar, locate_points, out_to_edge
from .parser_network import Parser, parser_inputs

CLOSER_LOOKS, MOST_FACES, MOST_MISSES = 2, 12, 2
FAINTEST_FACE, FAINTEST_COMPANION = 0.002, 0.01  # A small face gives only a faint sign at first.
LEAST_CONFIDENCE = 0.6
HEAD_REACH = 5.0  # In spreads of the features
CLOSE_ENOUGH = 0.5  # The share of a look that a head's box must fill
FEATURES = [PORTRAIT_NAMES.index(name) for name in ("nose", "glasses", "eye", "brows", "lips")]
Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Parsed:
    regions: Regions
    faces: tuple[Landmarks, ...]  # Largest first. A parser that was trained without landmarks gives none.


@dataclass(frozen=True)
class _Spot:
    """Where a face's features lie, in pixels."""

    centre: Tensor
    spread: float

    def box(self, size: Size) -> Box:
        reach, centre = max(24, HEAD_REACH * self.spread), self.centre.numpy()
        left, top, right, bottom = np.clip([*(centre - reach), *(centre + reach)], 0, size * 2).astype(int).tolist()
        return left, top, right, bottom

    def distances(self, places: Tensor) -> Tensor:
        return (places - self.centre).norm(dim=-1) / self.spread


class _Look:
    def __init__(self, image: Image.Image, box: Box, parser: Parser) -> None:
        view = whole_view(image.crop(box))
        inputs = parser_inputs(view, describe(view).layers)
        with fast_precision(CPU):
            logits, self.heat = parser(*inputs)
        self.box, self.scores = box, logits.softmax(1)
        self.features = self.scores[:, FEATURES].sum(1, keepdim=True)

    def places(self, values: Tensor) -> Tensor:
        """(h, w, 2): the picture's pixels under a map of this look."""
        corner, opposite = torch.tensor(self.box).view(2, 2)
        return corner + (pixel_grid(size_of(values)) + 1) / 2 * (opposite - corner)

    def next_spot(self, taken: list[_Spot], faintest: float, near: _Spot | None = None) -> _Spot | None:
        """The likeliest face that is not yet taken."""
        places, free = self.places(self.features), self.features.clone()
        for spot in taken:
            free *= spot.distances(places) > 2.6
        signs = blur(free, 4)[0, 0]
        if signs.max() < faintest:
            return None
        pieces = ndimage.label(ndimage.binary_dilation((signs > 0.25 * signs.max()).numpy(), iterations=3))[0]
        weights = signs * (1 / (1 + near.distances(places).square()) if near else 1)
        face = torch.from_numpy(
            pieces == np.bincount(pieces.ravel(), weights.numpy().ravel() * (pieces.ravel() > 0)).argmax()
        )
        points, weights = places[face], free[0, 0][face] + 1e-3 * signs[face]
        spread = torch.cov(points.T, aweights=weights, correction=0).trace().sqrt()
        return _Spot(weights @ points / weights.sum(), max(2.0, float(spread)))

    def shows_face(self, spot: _Spot) -> bool:
        near = spot.distances(self.places(self.scores)) < 2.6
        nose, *others = ((self.scores[0, FEATURES] * near).amax((1, 2)) > 0.8).tolist()
        return nose and any(others)


def parse_portrait(image: Image.Image, parser: Parser) -> Parsed | None:
    """At the picture's size, if it has a face."""
    whole, tried, found = _Look(image, (0, 0, *image.size), parser), list[_Spot](), list[tuple[_Spot, _Look]]()
    located: list[tuple[Tensor, Tensor]] = []
    while len(found) < MOST_FACES and len(tried) - len(found) < MOST_MISSES:
        if (spot := whole.next_spot(tried, FAINTEST_COMPANION if tried else FAINTEST_FACE)) is None:
            break
        look = whole
        for _ in range(CLOSER_LOOKS):
            if _area(box := spot.box(image.size)) > CLOSE_ENOUGH * _area(look.box):
                break
            look = _Look(image, box, parser)
            spot = look.next_spot([other for other, _ in found], FAINTEST_FACE, spot) or spot
        tried.append(spot)
        points = (
            None if look.heat is None else locate_points(look.heat[0], look.places(look.heat), spot.centre, spot.spread)
        )
        if look.shows_face(spot) and (points is None or _is_new_face(*points, located)):
            found.append((spot, look))
            located += [points] if points else []
    if not found:
        return None
    regions, half = _regions(image, whole, found), torch.tensor(image.size) / 2
    faces = (
        Landmarks(out_to_edge(points, regions) / half - 1, doubt, find_collar(points, regions) / half - 1)
        for points, doubt in located
    )
    return Parsed(regions, tuple(sorted(faces, key=lambda face: -face.extent)))


def _is_new_face(points: Tensor, doubt: Tensor, others: list[tuple[Tensor, Tensor]]) -> bool:
    distinct = all((points - other).mean(0).norm() > other.std(0).norm() for other, _ in others)
    return distinct and confidence(doubt) > LEAST_CONFIDENCE


def _regions(image: Image.Image, whole: _Look, found: list[tuple[_Spot, _Look]]) -> Regions:
    scores, box = resize(whole.scores, image.size, "bilinear").clone(), min((look.box for _, look in found), key=_area)
    for _, look in sorted(found, key=lambda pair: -_area(pair[1].box)):
        if look is not whole:
            _blend_in(scores, look.scores, look.box)
    scores = blur(scores, max(0.5, (box[2] - box[0]) / 400))
    # Only the silhouette is snapped: inside the face, colour edges are as often shadows as borders.
    background = snap_to_edges(scores[:, :1], to_tensor(image), max(image.size) / 300)[0, 0].numpy()
    labels = (scores[0, 1:].permute(1, 2, 0).contiguous().argmax(2) + 1).numpy().astype(np.uint8)
    labels[~_silhouette(background, labels)] = 0
    return Regions(drop_specks(labels, 0.0006 * _area(box) / labels.size, labels == PORTRAIT_NAMES.index("eye")))


def _area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


def _blend_in(scores: Tensor, close: Tensor, box: Box) -> None:
    left, top, right, bottom = box
    weight, area = torch.zeros_like(scores[:, :1]), (..., slice(top, bottom), slice(left, right))
    weight[area] = 1
    weight = (2 * blur(weight, (right - left) / 30) - 1).clamp(0, 1)
    scores[area].lerp_(resize(close, (right - left, bottom - top), "bilinear"), weight[area])


def _silhouette(background: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whatever joins a face, without its doubtful holes. Clothes get the benefit of the doubt: few were labelled."""
    person = background < np.where(labels == PORTRAIT_NAMES.index("body"), 0.72, 0.5)
    pieces, _ = ndimage.label(person)
    person &= np.isin(pieces, np.unique(pieces[person & np.isin(labels, FEATURES)]))
    # The picture's lower edge closes a hole too, since the body goes on below it.
    gaps, count = ndimage.label(~person)
    outside = np.concatenate([gaps[0], gaps[:, 0], gaps[:, -1]])
    doubtful = ndimage.mean(background, gaps, np.arange(count + 1)) < 0.93
    doubtful[outside] = False
    return person | doubtful[gaps]
