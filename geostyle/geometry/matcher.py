"""Finds a warp from DINOv2 features, with no training. Not in the paper.

A first look at both whole pictures finds the subject they share. A second look, cropped to that subject and with the
photo roughly in place, gives the matches that the spline is fitted to.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import torch
from PIL import Image
from torch import Tensor

from ..backbones.dino import patch_size_for
from ..backbones.tokens import PATCHES, describe, whole_view
from ..imaging.tensors import pixel_grid, sample, to_tensor
from ..storage.images import Size, fit_size
from .bending import fit_spline
from .consensus import Comparison, Consensus, find_consensus
from .outlines import Outline, box_matrix, find_outline
from .points import true_scale
from .splines import apply_affine, fit_affine
from .warp import NODES, PointMap

# A mirror image is tried for a small gain in support, but kept only for a clear one: a subject that is nearly
# symmetric, such as a car from the side, can gain 40% from its viewpoint alone.
TRY_MIRROR, KEEP_MIRROR = 1.3, 1.6
# Unrelated pictures reach a support of 2 to 5; pictures of one kind of subject mostly reach 15 to 80.
SOLID_SUPPORT, FAINT_SUPPORT, OUTLINE_SUPPORT = 14, 7, 5
FEATURELESS = 24  # With less support than this, outlines are asked to help.
PLAIN_WORTH = 0.4
FLIP = torch.tensor([-1.0, 1.0])


@dataclass(frozen=True)
class Match:
    """Maps and points are in [-1, 1] of the whole pictures."""

    affine: PointMap
    tps: PointMap
    points: Tensor  # (N, 2) in the geometry picture
    weights: Tensor  # (N,): how well each is matched, and how far it is on the subject
    confidence: float
    nodes: int = NODES  # Each way, to hold its finest bends


@dataclass(frozen=True)
class Window:
    """A box in the geometry picture, with coordinates of its own that are equal in x and y."""

    centre: Tensor
    scale: Tensor  # From the window's coordinates to the picture's
    half: Tensor

    @classmethod
    def between(cls, low: Tensor, high: Tensor, frame_scale: Tensor) -> "Window":
        """From two corners, in the picture's coordinates times `frame_scale`."""
        low, high = low.maximum(-frame_scale), high.minimum(frame_scale)
        unit = ((high - low) / 2).prod().sqrt()
        return cls((low + high) / 2 / frame_scale, unit / frame_scale, (high - low) / 2 / unit)

    def to_picture(self, points: Tensor) -> Tensor:
        return points * self.scale + self.centre

    def from_picture(self, points: Tensor) -> Tensor:
        return (points - self.centre) / self.scale


@dataclass(frozen=True)
class CloseLook:
    window: Window
    to_photo: PointMap  # From the window's coordinates to [-1, 1] of the photo; affine
    views: tuple[Tensor, Tensor]  # Of the geometry picture and the photo
    comparison: Comparison
    consensus: Consensus

    @property
    def support(self) -> float:
        return self.consensus.support


def match(photo: Image.Image, geometry: Image.Image, may_mirror: bool) -> Match:
    photo_view, geometry_view = whole_view(photo), whole_view(geometry)
    frame_scale, photo_scale = true_scale(geometry.size), true_scale(photo.size)

    first_look = partial(_first_look, photo, geometry, geometry_view)

    def second_look(first: Consensus, to_photo: Tensor) -> CloseLook:
        window = _window_around(first, frame_scale)
        return look_closely(
            photo, geometry, window, lambda p: apply_affine(first.matrix, window.to_picture(p) * frame_scale) * to_photo
        )

    straight = first_look(photo_view)
    look = second_look(straight, 1 / photo_scale)
    if may_mirror and (flipped := first_look(photo_view.flip(-1))).support > TRY_MIRROR * straight.support:
        mirrored = second_look(flipped, FLIP / photo_scale)
        if mirrored.support > TRY_MIRROR * look.support:
            # The mirrored look may only have found a better place. Turn the photo back in that place, and compare.
            look = max(look, _turned_back(photo, geometry, mirrored), key=lambda other: other.support)
            look = mirrored if mirrored.support > KEEP_MIRROR * look.support else look
    # Two blank surfaces match well everywhere, so their support says nothing of where.
    outlines = _outlines(geometry_view, photo_view)
    if outlines and (look.support < FEATURELESS or all(outline.blank for outline in outlines)):
        return _fit_outlines(photo, geometry, look, *outlines)
    return _fit(_seen_both_ways(look) if look.support > FAINT_SUPPORT else look, None, look.support)


def relatedness(photo: Image.Image, geometry: Image.Image) -> float:
    """A match's confidence, from the first look alone."""
    return _confidence(_first_look(photo, geometry, whole_view(geometry), whole_view(photo)).support)


def _confidence(support: float) -> float:
    return 1 - math.exp(-((support / SOLID_SUPPORT) ** 2))


def _first_look(photo: Image.Image, geometry: Image.Image, geometry_view: Tensor, photo_view: Tensor) -> Consensus:
    whole, patches = describe(geometry_view), describe(photo_view)
    places = whole.points * true_scale(geometry.size), patches.points * true_scale(photo.size)
    return find_consensus(Comparison.of(whole, patches, *places))


def look_closely(photo: Image.Image, geometry: Image.Image, window: Window, to_photo: PointMap) -> CloseLook:
    size = patch_size_for((float(window.half[0]), float(window.half[1])), PATCHES)
    views = (
        _view(geometry, lambda p: window.to_picture(p * window.half), size),
        _view(photo, lambda p: to_photo(p * window.half), size),
    )
    close, patches = map(describe, views)
    points = close.points * window.half
    comparison = Comparison.of(close, patches, points, points, real=to_photo(points).abs().amax(1) <= 1)
    return CloseLook(window, to_photo, views, comparison, find_consensus(comparison))


def _seen_both_ways(look: CloseLook) -> CloseLook:
    """Average in the similarities of both views' mirror images, whose errors are partly different."""
    close, patches = (describe(view.flip(-1)) for view in look.views)
    rows = [each.descriptors.unflatten(0, each.shape).flip(1).flatten(0, 1) for each in (close, patches)]
    similarity = (look.comparison.similarity + rows[0] @ rows[1].T) / 2
    # The window is mostly subject by now, so its plainer patches get more of a say.
    worth = look.comparison.worth + PLAIN_WORTH * look.comparison.similarity.clamp_min(0)
    return replace(look, comparison=replace(look.comparison, similarity=similarity, worth=worth))


def _turned_back(photo: Image.Image, geometry: Image.Image, look: CloseLook) -> CloseLook:
    """The same look with the photo flipped about its subject's own axis."""
    matched, weights = apply_affine(look.consensus.matrix, look.consensus.points), look.consensus.agreement
    centre, covariance = weights @ matched / weights.sum(), torch.cov(matched.T, aweights=weights, correction=0)
    axes = torch.linalg.eigh(covariance)
    long, upright = axes.eigenvalues[1] > 3 * axes.eigenvalues[0], axes.eigenvectors[1, 1].abs() > 0.7
    across = axes.eigenvectors[:, 0] if long and upright else torch.tensor([1.0, 0.0])
    return look_closely(
        photo, geometry, look.window, lambda p: look.to_photo(p - 2 * ((p - centre) @ across)[..., None] * across)
    )


def _fit_outlines(
    photo: Image.Image, geometry: Image.Image, look: CloseLook, target: Outline, source: Outline
) -> Match:
    """Start again from the two bounding boxes: on a plain object, the features' idea of its tilt is noise."""
    window, corners = look.window, torch.tensor([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
    flip = FLIP if torch.det(fit_affine(corners, look.to_photo(corners))[:2]) < 0 else torch.ones(2)
    target = Outline(window.from_picture(target.points), target.normals)
    source = Outline(source.points * flip, source.normals * flip)
    there, back = box_matrix(target, source), box_matrix(source, target)
    upright = look_closely(photo, geometry, window, lambda p: apply_affine(there, p) * flip)
    return _fit(
        upright, (target, Outline(apply_affine(back, source.points), source.normals)), look.support + OUTLINE_SUPPORT
    )


def _fit(look: CloseLook, outlines: tuple[Outline, Outline] | None, support: float) -> Match:
    window, points = look.window, look.comparison.points
    start = torch.eye(3, 2) if outlines else look.consensus.matrix
    spline, weights = fit_spline(look.comparison, start, window.half, outlines)
    matrix = fit_affine(points, spline(points), weights)
    matrix = start if outlines or torch.det(matrix[:2]) < 0.2 * torch.det(start[:2]) else matrix
    return Match(
        affine=lambda p: look.to_photo(apply_affine(matrix, window.from_picture(p))),
        tps=lambda p: look.to_photo(spline(window.from_picture(p))),
        points=window.to_picture(points),
        weights=weights * (describe(look.views[0]).subject.square() + 1e-3),
        confidence=_confidence(support),
    )


def _window_around(consensus: Consensus, frame_scale: Tensor) -> Window:
    ordered, order = consensus.points.sort(0)
    share = consensus.agreement[order].cumsum(0) / consensus.agreement.sum()
    low, high = (ordered.gather(0, (share < tail).sum(0, keepdim=True))[0] for tail in (0.02, 0.98))
    margin = 0.15 * (high - low).mean() + 0.04
    return Window.between(low - margin, high + margin, frame_scale)


def _view(image: Image.Image, mapping: PointMap, size: Size) -> Tensor:
    """The picture seen through a map, with its mean colour beyond its edges."""
    grid = mapping(pixel_grid(size))
    skipped = float(((grid[0, 1] - grid[0, 0]) * torch.tensor(image.size) / 2).norm())
    pixels = sample(to_tensor(image, fit_size(image.size, max(image.size) / max(1, skipped))), grid, "bicubic")
    return pixels.where(grid.abs().amax(-1) <= 1, pixels.mean((2, 3), keepdim=True)).clamp(0, 1)


def _outlines(geometry: Tensor, photo: Tensor) -> tuple[Outline, Outline] | None:
    target = find_outline(geometry, describe(geometry))
    source = find_outline(photo, describe(photo)) if target else None
    return (target, source) if target and source else None
