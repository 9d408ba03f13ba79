"""Reads one face's landmarks off the parser's heat maps, and the end of its neck off the regions. All in pixels."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.landmarks import AVERAGE_FACE, face_axes, indices, middle
from ..imaging.regions import PORTRAIT_NAMES, Regions

SPREAD, CENTRE = 0.66, 0.45  # Of an average face's features, and their height, in lengths from the eyes to the mouth
FIRST_LEEWAY, LEEWAY = 0.7, 0.4  # How far a point may lie from an average face's, in the same unit
NEAREST_EDGE, FURTHEST_EDGE = 0.3, 0.9
SKIN = PORTRAIT_NAMES.index("skin")
LONGEST_NECK, SHOULDER_WIDENING = 1.6, 1.6


def locate_points(heat: Tensor, places: Tensor, centre: Tensor, spread: float) -> tuple[Tensor, Tensor]:
    """(K, 2) points and their doubts, from (K, h, w) logits at (h, w, 2) places.

    An average face is laid over the features and then fitted to the points, so that a neighbour's are not taken.
    """
    places, logits, unit = places.view(-1, 2), heat.flatten(1), spread / SPREAD
    near = (places - centre).norm(dim=1) < 4.5 * unit + (places[1] - places[0]).norm()
    places, logits = (places[near] - centre) / unit, logits[:, near]
    expected, average = AVERAGE_FACE - torch.tensor([0, CENTRE]), torch.cat([AVERAGE_FACE, AVERAGE_FACE[:, :1] ** 0], 1)
    for leeway in (FIRST_LEEWAY, LEEWAY, LEEWAY):
        chances = (logits - torch.cdist(expected, places).square() / (2 * leeway**2)).softmax(1)
        points = chances @ places
        doubt = (chances * torch.cdist(points, places)).sum(1)
        weights = 1 / (doubt[:, None] + 0.1)
        expected = average @ torch.linalg.lstsq(average * weights, points * weights).solution
    return points * unit + centre, doubt / face_axes(points)[1][1].norm().clamp_min(0.1)


def out_to_edge(points: Tensor, regions: Regions) -> Tensor:
    """On a head much rounder than any person's, the outline's points fall short. They go out to the skin's edge."""
    outline, (origin, axes) = indices("temple", "ear", "cheek", "jaw", "jowl"), face_axes(points)
    rays = F.normalize(points[outline] - origin - CENTRE * axes[1], dim=1) * axes[1].norm()
    steps = torch.linspace(0, FURTHEST_EDGE, 25)
    labels = _labels_at(points[outline, None] + steps[:, None] * rays[:, None], regions)
    first = (labels != SKIN).int().argmax(1)
    lengths, to_backdrop = steps[first], labels.gather(1, first[:, None])[:, 0] == 0
    if (lengths * to_backdrop)[[outline.index(n) for n in indices("cheek")]].max() < NEAREST_EDGE:
        return points
    return points.index_add(0, torch.tensor(outline), lengths[:, None] * rays)


def find_collar(points: Tensor, regions: Regions) -> Tensor:
    """Below the chin, where the skin ends or widens into shoulders."""
    axes, chin = face_axes(points)[1], middle(points, "chin")
    downs, acrosses = torch.linspace(0, LONGEST_NECK, 33), torch.linspace(-2, 2, 41)
    skin = _labels_at(chin + torch.cartesian_prod(downs, acrosses).flip(1) @ axes, regions) == SKIN
    widths = skin.view(len(downs), -1).sum(1) * (acrosses[1] - acrosses[0])
    neck = (widths > 0.45) & (widths < SHOULDER_WIDENING * widths.cummin(0).values.clamp_min(1))
    return chin + (0.1 + downs[1] * neck.cumprod(0).sum()) * axes[1]


def _labels_at(points: Tensor, regions: Regions) -> Tensor:
    inside = ((points >= 0) & (points < torch.tensor(regions.size))).all(-1)
    x, y = (points * inside[..., None]).long().unbind(-1)
    return torch.from_numpy(regions.labels)[y, x] * inside
