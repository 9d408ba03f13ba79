"""Random, bold changes to a face's proportions, with its landmarks and regions carried along."""

import random

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..geometry.points import from_pixels, to_pixels
from ..geometry.warp import Warp
from ..imaging.landmarks import indices
from .portraits import Portrait


def caricature(portrait: Portrait, boldness: float = 1.0) -> Portrait:
    """Draws on Python's `random`. A portrait without landmarks comes back as it is."""
    if np.isnan(portrait.points).any():
        return portrait
    size, points = portrait.image.size, torch.from_numpy(portrait.points).float()

    def at(*names: str) -> Tensor:
        return points[indices(*names)].mean(0)

    def draw(mean: float, across: float, down: float) -> Tensor:
        shared = random.gauss(0, 1)
        return boldness * torch.tensor([mean + s * (0.7 * shared + 0.7 * random.gauss(0, 1)) for s in (across, down)])

    unit, eyes, nothing = float((at("mouth_corner") - at("eye")).norm()), draw(0.2, 0.3, 0.35), torch.zeros(2)
    # Each is a centre, radii, the logarithm of a growth, and a shift; lengths are in units.
    bulges = [
        (at("nose_tip"), (1.1, 1.5), nothing, draw(0, 0.25, 0.08)),  # Features off centre, as on a turned head
        (at("chin"), (1.1, 0.7), draw(0, 0.3, 0.3), draw(0, 0.05, 0.15)),
        (at("forehead"), (1.4, 0.8), draw(0, 0.25, 0.3), draw(0, 0.03, 0.15)),
        (at("mouth_corner"), (0.55, 0.3), draw(-0.1, 0.45, 0.3), draw(0, 0.03, 0.1)),
        (at("nostril", "nose_tip"), (0.3, 0.33), draw(0, 0.4, 0.3), draw(0, 0.05, 0.1)),
        *((at(f"{side}_eye"), (0.32, 0.25), eyes, draw(0, 0.03, 0.04)) for side in ("left", "right")),
    ]
    aspect, half = boldness * random.gauss(0.03, 0.13), torch.tensor(size) / 2

    def mapping(places: Tensor) -> Tensor:
        places = at("nose_tip") + ((places + 1) * half - at("nose_tip")) * torch.tensor([aspect, -aspect]).exp()
        for centre, radii, growth, shift in bulges:
            offset = places - centre
            near = (-(offset / unit / torch.tensor(radii)).square().sum(1, keepdim=True) / 2).exp()
            places = places + near * (offset * ((-growth.clamp(-0.7, 0.8)).exp() - 1) - shift * unit)
        return places / half - 1

    warp = Warp.sampled(mapping, size, size)
    labels = warp.apply_labels(torch.from_numpy(np.array(portrait.labels)), size).byte().numpy()
    moved = to_pixels(warp.unmap(from_pixels(portrait.points, size)), size)
    return Portrait(warp.apply(portrait.image), Image.fromarray(labels), moved)
