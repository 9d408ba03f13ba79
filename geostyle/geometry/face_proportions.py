"""A face's proportions, feature by feature, with its turn and its expression taken out."""

import math
from dataclasses import dataclass
from statistics import median

import numpy as np
import torch
from torch import Tensor

from ..imaging.landmarks import AVERAGE_FACE, MIRRORED, Landmarks, face_axes, middle
from ..settings import WarpSettings
from ..storage.images import Size
from .points import true_scale
from .proportions import Bulge, Proportions, within
from .subjects import face_at
from .warp import Warp


@dataclass(frozen=True)
class Trait:
    """Limits are logarithms of a stretch, and are what a sitter can bear and still be known."""

    control: str  # The setting that scales it
    least: float
    most: float
    ordinary: float = 0.1  # Two ordinary faces differ by about this much, which is no artist's doing.
    telling: float = 1.0  # How much it says of who the sitter is


TRAITS = {
    "aspect": Trait("head", 0.32, 0.32, ordinary=0.001),
    "forehead": Trait("head", 0.1, 0.25, telling=0.3),
    "chin": Trait("head", 0.08, 0.2, ordinary=0.4, telling=0.7),
    "neck": Trait("head", 0.05, 0.5, ordinary=0.25, telling=0.1),
    "temple": Trait("head", 0.08, 0.16),
    "cheek": Trait("head", 0.08, 0.18),
    "jaw": Trait("head", 0.08, 0.17, ordinary=0.2, telling=0.8),
    "brow": Trait("eyes", 0.05, 0.15, ordinary=0.25),
    "eye_width": Trait("eyes", 0.05, 0.22, ordinary=0.15),
    "eye_height": Trait("eyes", 0.05, 0.25, ordinary=0.3, telling=0.6),  # Lowered lids are expression.
    "nose_length": Trait("nose", 0.1, 0.12, ordinary=0.2, telling=1.5),
    "nose_width": Trait("nose", 0.1, 0.2, ordinary=0.5),
    "upper_lip": Trait("mouth", 0.1, 0.12, ordinary=0.7),
    "mouth_width": Trait("mouth", 0.13, 0.25, ordinary=0.35, telling=1.3),
}
# Of all the traits together, beyond which a sitter is no longer plainly themselves; and what a long face leaves of it
LIKENESS_BUDGET, LEAST_LEFT = 0.29, 0.1
DEPTH, LARGEST_TURN = 0.9, 0.85  # Of the features before the ears, in half widths; and in radians
SMILE_WIDENING = 0.9  # Of a mouth, for each unit that its corners rise above the lips' middle
NECK_SPAN = 0.8  # The part below the chin that a longer neck stretches
ASPECT_GAIN = 1.22  # Landmarks lean toward an average face, and the map's smoothing loses a little more.
EYE_GAIN = 1.3  # An eye's corners lie on the slope of its bulge, and grow less than its middle.
CHIN_MARGIN = 0.25
BEHIND_GLASSES = 0.35  # The share of the eyes' growth that frames can take without bending
CARICATURE_GAIN = 1.6
AVERAGE_COLLAR = torch.tensor([0.0, 2.3])
Changes = dict[str, float]


def head_turn(points: Tensor) -> float:
    """In radians, toward the picture's right; from (K, 2) landmarks in units that are equal in x and y."""
    origin, axes = face_axes(points)
    left, right = (
        float((middle(points, f"{side}_ear", f"{side}_cheek") - origin) @ axes[0]) for side in ("left", "right")
    )
    return max(-LARGEST_TURN, min(LARGEST_TURN, math.atan2(-(left + right), DEPTH * abs(right - left))))


def changes_under(warp: Warp, matched: Landmarks, face: Landmarks) -> Changes:
    """How the warp changes each trait of the matched face, less what is ordinary.

    Another `face` in the photo takes no more of that than it lacks: one that is long already is not made longer.
    """
    after = warp.unmap(_with_collar(matched)) * true_scale(warp.frame_size)
    wanted = _traits(after[[*MIRRORED, -1]] if warp.mirrored else after)
    full, lacking = (
        _differences(wanted, _traits(_with_collar(f) * true_scale(warp.content_size))) for f in (matched, face)
    )
    changes = {name: median([0, full[name], lacking[name]]) for name in TRAITS}
    return {name: value * (1 - math.exp(-((value / TRAITS[name].ordinary) ** 2))) for name, value in changes.items()}


def peculiarities(face: Landmarks, size: Size) -> Changes:
    """How the face differs from an average one. A neck's length is its collar's doing."""
    own = _traits(_with_collar(face) * true_scale(size))
    return _differences(own, _traits(torch.cat([AVERAGE_FACE, AVERAGE_COLLAR[None]]))) | {"neck": 0.0}


def weighed(borrowed: Changes, own: Changes, settings: WarpSettings, less: float = 0.0) -> Changes:
    """The artwork's changes and the sitter's own peculiarities together, under the controls, each `less` so much."""

    def bearable(value: float, trait: Trait) -> float:
        return within(value, trait.most if value > 0 else trait.least)

    borrowed = borrowed | {"aspect": ASPECT_GAIN * borrowed.get("aspect", 0)}
    borrowed = {name: bearable(borrowed.get(name, 0), trait) for name, trait in TRAITS.items()}
    spent = math.hypot(*(value * TRAITS[name].telling for name, value in borrowed.items() if name != "aspect")) + 1e-9
    share = within(spent, math.sqrt(max(LEAST_LEFT**2, LIKENESS_BUDGET**2 - borrowed["aspect"] ** 2))) / spent
    changes = {}
    for name, trait in TRAITS.items():
        control, taken = getattr(settings, trait.control), borrowed[name] * (1 if name in ("aspect", "neck") else share)
        exaggerated = bearable(CARICATURE_GAIN * own[name], trait)
        changes[name] = settings.strength * (control - less) * taken + settings.caricature * control * exaggerated
    return changes


def face_proportions(face: Landmarks, size: Size, change: Changes, has_glasses: bool) -> Proportions:
    subject = face_at(face.points, size)
    own = subject.from_picture(face.points)

    def at(*names: str) -> tuple[float, float]:
        x, y = middle(own, *names).tolist()
        return x, y

    nose, chin, brow = min(0.85, max(0.4, at("nose_base")[1])), max(1.4, at("chin")[1]), min(-0.15, at("brow_top")[1])
    lengths = [change[name] for name in ("forehead", "brow", "nose_length", "upper_lip")]
    lengths += [0.0, change["chin"], change["neck"] - change["aspect"] / 2]
    stations = (-1.0, brow, 0.0, nose, 1.0, min(chin - 0.2, max(1.1, at("lip_bottom")[1])), chin, chin + NECK_SPAN)
    widths = (
        change["temple"],
        change["cheek"],
        change["jaw"],
        change["jaw"] / 2 - change["neck"] / 5,
        change["aspect"] / 2,
    )
    eyes, mouth = BEHIND_GLASSES if has_glasses else 1.0, change["mouth_width"]
    eye_growth = (
        EYE_GAIN * eyes * change["eye_width"],
        EYE_GAIN * eyes * (change["eye_width"] + change["eye_height"]) / 1.5,
    )
    unsquashed = 0.4 * max(0, change["aspect"])  # A smile on a long face would become a gape.
    bulges = [
        *(Bulge(at(f"{side}_eye"), (0.36, 0.25), eye_growth) for side in ("left", "right")),
        Bulge(at("nostril"), (0.4, 0.26), (change["nose_width"] + unsquashed / 2, 0.0)),
        Bulge(at("mouth"), (0.62, 0.33), (mouth + unsquashed, mouth - unsquashed)),
    ]
    # Photos leave little room above the head, so a longer one grows downward, as far as its chin stays in the picture.
    # A shorter one sinks to its shoulders.
    growth = float(np.diff(stations) @ np.expm1(np.add(lengths, change["aspect"] / 2)))
    room = float((1 - middle(face.points, "chin")[1]) / subject.axes[1].norm()) - CHIN_MARGIN
    still = float(np.interp(room / growth, [0, 1], [chin, -1.4])) if growth > 0 else stations[-1]
    core = Bulge((0.0, 0.45), (0.72, 0.8), (0.0, 0.0))
    rows = (-0.6, 0.3, 1.35, chin + 0.4, chin + 1.6)
    return Proportions(subject, change["aspect"], stations, lengths, rows, widths, still, (1.7, 2.7), core, bulges)


def _with_collar(face: Landmarks) -> Tensor:
    return torch.cat([face.points, face.collar[None]])


def _differences(traits: Changes, others: Changes) -> Changes:
    return {name: traits[name] - others[name] for name in TRAITS}


def _traits(points: Tensor) -> Changes:
    """Logarithms, from the landmarks and then the collar. Widths are over the eyes' span, as seen from the front."""
    origin, axes = face_axes(points[:-1])
    own, frontal = (points - origin) @ torch.linalg.pinv(axes), 1 / math.cos(head_turn(points[:-1]))

    def height(name: str) -> float:
        return float(middle(own, name)[1])

    def width(name: str) -> float:
        return abs(float((middle(own, f"right_{name}") - middle(own, f"left_{name}"))[0])) * frontal

    span, gap = width("eye_outer") + 1e-3, max(0, height("mouth_bottom") - 1)
    cheeks = width("ear") + width("cheek") + 1e-3
    smile = max(0, 1 + gap / 2 - height("mouth_corner"))
    lengths = {
        "aspect": 1 / span,
        "forehead": height("brow_top") - height("forehead") + 0.3,
        "chin": height("chin") - 1 - gap,
        "neck": NECK_SPAN + max(0, float(own[-1, 1]) - height("chin")),
        "temple": width("temple") / span,
        "cheek": cheeks / span,
        "jaw": (width("jaw") + width("jowl")) / span,
        "brow": -height("brow_top"),
        "eye_width": (span - width("eye_inner")) / cheeks,
        "eye_height": (height("eye_bottom") - height("eye_top") + 0.04) / (height("chin") - gap),
        "nose_length": height("nose_base"),
        "nose_width": width("nostril") / span,
        "upper_lip": 1 - height("nose_base"),
        "mouth_width": width("mouth_corner") / span / (1 + SMILE_WIDENING * smile),
    }
    return {name: math.log(max(0.03, length)) for name, length in lengths.items()}
