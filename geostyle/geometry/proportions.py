"""Reads a subject's proportions off a warp, and gives them to it where it stands. Not in the paper.

A warp lays the photo on the artwork, pose and all: a frontal face on a turned head gets a dented skull. Lengths
between landmarks, taken alike on both sides, hold no turn, lean or hat. A smooth, symmetric map is built from those.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from .points import true_scale
from .splines import lattice
from .subjects import Subject
from .unfold import unfold
from .warp import NODES, Warp


@dataclass(frozen=True)
class Anatomy:
    """Lengths are in the subject's own units, and limits are natural logarithms of a stretch."""

    stations: tuple[float, ...]  # Heights between which lengths are taken
    length_limits: tuple[float, ...]
    widths: tuple[tuple[float, float, float], ...]  # The height, half the width and the limit of each
    aspect_limit: float
    centre: float  # The height about which the change fades out
    reach: tuple[float, float]  # Across and down, of the part that changes fully


# Hairline, eyes, nose, mouth, chin and collar; then temples, cheeks, jaw and neck.
FACE = Anatomy(
    stations=(-1.0, 0.0, 0.62, 1.0, 1.65, 2.4),
    length_limits=(0.1, 0.18, 0.18, 0.15, 0.3),
    widths=((-0.7, 0.9, 0.1), (0.2, 1.0, 0.12), (1.1, 0.8, 0.14), (2.0, 0.6, 0.25)),
    aspect_limit=0.42,
    centre=0.3,
    reach=(1.35, 1.9),
)
THING = Anatomy(
    stations=(-1.0, -0.33, 0.33, 1.0),
    length_limits=(0.2, 0.2, 0.2),
    widths=tuple((height, 0.7, 0.16) for height in (-0.9, -0.3, 0.3, 0.9)),
    aspect_limit=0.7,
    centre=0.0,
    reach=(1.2, 1.2),
)
EYE_SPAN, MOUTH_SPAN, NOSE_SPAN = 0.47, 0.38, 0.26  # Half the distance between the pupils, and half the widths
FEATURE_LIMIT = 0.22
SMILE_LIMIT = 0.07  # A closed mouth is narrower than a smile, and that is expression.
TURN_SINE, LARGEST_TURN = 1.0, 0.45  # The sine of a head's turn for each unit of its cheeks' imbalance; and its limit
FADE, EDGE_FADE = 2.3, 0.25  # In reaches; and in half pictures
CELLS_A_UNIT, MOST_NODES = 12, 241


@dataclass(frozen=True)
class Proportions:
    """Natural logarithms of stretches. All but the aspect are what is left once the aspect is taken out."""

    aspect: float  # Height over width
    lengths: Tensor  # Between the anatomy's stations
    widths: Tensor  # At its widths
    eyes: float = 0.0  # Both ways
    nose: float = 0.0  # Across
    mouth: float = 0.0  # Across

    def times(self, amount: float) -> "Proportions":
        return Proportions(**{name: value * amount for name, value in vars(self).items()})


def anatomy_of(subject: Subject) -> Anatomy:
    return FACE if subject.is_face else THING


def measure(warp: Warp, subject: Subject) -> Proportions:
    """How the subject's lengths change under the warp, within what a sitter can bear."""
    anatomy = anatomy_of(subject)

    def stretch(start: tuple[float, float], end: tuple[float, float]) -> float:
        ends = subject.to_picture(torch.tensor([start, end], dtype=torch.float))
        after, before = warp.unmap(ends) * true_scale(warp.frame_size), ends * true_scale(warp.content_size)
        return float(((after.diff(dim=0).norm() + 1e-6) / before.diff(dim=0).norm()).log())

    def across(height: float, half: float) -> float:
        return stretch((-half, height), (half, height))

    lengths = torch.tensor([stretch((0, top), (0, bottom)) for top, bottom in pairwise(anatomy.stations)])
    widths = torch.tensor([across(height, half) for height, half, _ in anatomy.widths])
    tall, wide, features = float(lengths.mean()), float(widths.mean()), {}
    if subject.is_face:
        left, right = (np.exp(stretch((0, 0.4), (side, 0.4))) for side in (-1.0, 1.0))
        # What lies on the front of a turned head is foreshortened.
        seen = np.log(1 - min(LARGEST_TURN, TURN_SINE * abs(left - right) / (left + right)) ** 2) / 2
        tall, wide = stretch((0, 0), (0, 1)), (2 * (across(0, EYE_SPAN) - seen) + float(widths[1]) - seen / 2) / 3
        widths -= seen / 2
        eye_height = np.mean([stretch((x, -0.2), (x, 0.2)) for x in (-EYE_SPAN, EYE_SPAN)])
        eye_width = np.mean([stretch((x - 0.25, 0), (x + 0.25, 0)) for x in (-EYE_SPAN, EYE_SPAN)]) - seen
        mouth = across(1, MOUTH_SPAN) - seen - wide
        features = {
            "eyes": _within(eye_height - tall + eye_width - wide, FEATURE_LIMIT),
            "nose": _within(across(0.58, NOSE_SPAN) - seen - wide, FEATURE_LIMIT / 2),
            "mouth": _within(mouth, FEATURE_LIMIT if mouth > 0 else SMILE_LIMIT),
        }
    length_limits, width_limits = torch.tensor(anatomy.length_limits), torch.tensor(anatomy.widths)[:, 2]
    return Proportions(
        _within(tall - wide, anatomy.aspect_limit),
        length_limits * ((lengths - tall) / length_limits).tanh(),
        width_limits * ((widths - wide) / width_limits).tanh(),
        **features,
    )


def reproportion(warp: Warp, changes: list[tuple[Subject, Proportions]]) -> Warp:
    """A warp in the content's own frame, with `warp`'s confidence and notes, that changes each subject in its place."""
    smallest = min(float(subject.axes.norm(dim=1).min()) for subject, _ in changes)
    side = min(MOST_NODES, max(NODES, round(2 * CELLS_A_UNIT / smallest) | 1))
    points = lattice(side, side)
    shifts, claims = zip(*(_shift(points, *change) for change in changes), strict=True)
    # Between two heads each gives way to the other, so neither is bent by its neighbour.
    shift = (torch.stack(shifts) * torch.stack(claims).softmax(0)).sum(0)
    inside = ((1 - points.abs()) / EDGE_FADE).clamp(0, 1)
    nodes = unfold(points + shift * inside * (2 - inside), points, movable=(inside > 0).float())
    anchors = changes[0][0].to_picture(0.8 * lattice(3, 3).view(-1, 2))
    return replace(warp, nodes=nodes, frame_size=warp.content_size, anchors=anchors, proposed=False)


def _shift(points: Tensor, subject: Subject, change: Proportions) -> tuple[Tensor, Tensor]:
    """From each point of the result to its source; and how strong the subject's claim on that point is."""
    anatomy, own = anatomy_of(subject), subject.from_picture(points)
    heights, step = np.linspace(-8, 8, 641, retstep=True)
    segment = np.clip(np.searchsorted(anatomy.stations, heights) - 1, 0, len(change.lengths) - 1)
    within = (heights > anatomy.stations[0] - 1) & (heights < anatomy.stations[-1])
    down = gaussian_filter1d((change.lengths.numpy()[segment] + change.aspect / 2) * within, 0.15 / step)
    wide = np.interp(heights, [height for height, _, _ in anatomy.widths], change.widths.numpy())
    wide = gaussian_filter1d(wide - change.aspect / 2, 0.25 / step)
    moved = np.cumsum(np.exp(down)) * step
    moved += anatomy.centre - np.interp(anatomy.centre, heights, moved)
    if subject.is_face:  # Photos leave little room above the head, so a longer one grows downward.
        moved += max(0, anatomy.stations[0] - 0.6 - np.interp(anatomy.stations[0] - 0.6, heights, moved))
    y = np.interp(own[..., 1].numpy(), moved, heights)
    source = torch.from_numpy(np.stack([own[..., 0].numpy() / np.exp(np.interp(y, heights, wide)), y], -1)).float()
    features = [
        *(((x, 0.0), (0.36, 0.3), (change.eyes, change.eyes)) for x in (-EYE_SPAN, EYE_SPAN)),
        ((0.0, 0.55), (0.36, 0.28), (change.nose, 0.0)),
        ((0.0, 1.0), (0.6, 0.3), (change.mouth, change.mouth / 2)),
    ]
    for centre, radii, growth in features if subject.is_face else []:
        offset = source - torch.tensor(centre)
        nearness = (-(offset / torch.tensor(radii)).square().sum(-1, keepdim=True) / 2).exp()
        source = source + offset * nearness * (torch.tensor(growth).neg().exp() - 1)
    distance = ((own - torch.tensor([0, anatomy.centre])) / torch.tensor(anatomy.reach)).norm(dim=-1, keepdim=True)
    share = ((FADE - distance) / (FADE - 1)).clamp(0, 1)
    return (subject.to_picture(source) - points) * share.square() * (3 - 2 * share), -3 * distance


def _within(value: float, limit: float) -> float:
    return float(limit * np.tanh(value / limit))
