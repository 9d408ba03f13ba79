"""How dark each place is cut: bare paper in the highlights, and the form modelled more boldly than a photo has it."""

import math
from dataclasses import dataclass
from threading import Lock

import numpy as np
import torch
from cachetools import LRUCache, cached
from torch import Tensor

from ..imaging.lines import smooth_along
from ..imaging.maps import ramp, weighted_quantiles
from ..imaging.tensors import blur
from .sitter import Sitter
from .weaves import FACE, WEAVES


@dataclass(frozen=True)
class Skin:
    """Darkness is the share of the paper that is inked."""

    usual_brightness: float = 0.62
    usual_darkness: float = 0.25
    complexion: float = 0.72  # Darkness for each unit of brightness below the usual
    # From a shadow to a highlight: deviations of the skin's brightness, and the darkness that is added there.
    deviations: tuple[float, ...] = (-4.5, -1.9, -0.8, 0.0, 1.3, 3.0)
    shades: tuple[float, ...] = (0.57, 0.405, 0.135, -0.02, -0.262, -0.39)
    least_deviation: float = 0.045  # A face that is lit more flatly than this would only be made blotchy.
    rounding: float = 0.02  # Brightness taken from the sides of a face, as a lamp beside the camera would
    brows: float = 0.1
    lips: float = 0.1


SKIN = Skin()
BARE = -0.04  # The darkness of white
SCENE_MIDDLE, SCENE_LIFT = 0.56, 0.6  # A scene's middle brightness, and how far it is brought there


@cached(LRUCache(3), lock=Lock())
def darkness_of(sitter: Sitter) -> Tensor:
    weaves, grey = [WEAVES[role] for role in sitter.roles], _levelled(sitter)
    smooth = smooth_along(smooth_along(blur(grey, 0.8), sitter.tangent, 5), sitter.tangent, 7)
    level = (smooth + 0.045).log()
    contrast = torch.zeros_like(grey)
    for role in set(sitter.roles) - set(FACE):  # Each against its own surroundings, or its edge would have a halo.
        if (mask := sitter.mask(role)).any():
            inside = mask * blur(mask, 2).square()
            contrast += mask * (level - (_mean_within(level, inside, 13) + _mean_within(level, inside, 4)) / 2)
    darkness = torch.lerp(
        sitter.spread([weave.darkest for weave in weaves]), torch.tensor(BARE), torch.lerp(grey, smooth, 0.7)
    )
    darkness -= sitter.spread([weave.modelling for weave in weaves]) * 0.6 * (contrast / 0.4).tanh()
    face = sitter.mask(*FACE)
    return torch.lerp(darkness, _skin(sitter, face), blur(face, 1.5)).clamp(max=0.9) if face.any() else darkness


def _levelled(sitter: Sitter) -> Tensor:
    """Stretched from black to white, unless the picture is flat."""
    grey, subject = sitter.grey, 1 - sitter.mask("background")
    black, white = weighted_quantiles(grey, subject, 0.005, 0.99).tolist()
    middle = float(weighted_quantiles(grey, subject * (grey < 0.9 * white), 0.5))  # A white sky does not count.
    if white - black < 0.1:
        return grey
    black, white = min(black, 0.15), max(white, 0.55)
    middle = min(0.9, max(0.1, (middle - black) / (white - black)))
    lifted = middle + SCENE_LIFT * (SCENE_MIDDLE - middle) if "scene" in sitter.roles else middle
    return ramp(grey, black, white) ** (math.log(lifted) / math.log(middle))


def _skin(sitter: Sitter, face: Tensor) -> Tensor:
    """Each face is measured against itself, so dark skin stays dark and has as much form as light skin."""
    s, height = SKIN, sitter.face[2] if sitter.face else 200.0
    grey = torch.lerp(blur(sitter.grey, 0.8), smooth_along(blur(sitter.grey, 1.2), sitter.tangent, 4), 0.7)
    bare = sitter.mask("skin", "nose", "ears") * blur(face, 3) ** 4
    if sitter.face:  # The neck lies in the chin's shadow, and says little of the complexion.
        rows = torch.arange(grey.shape[2])[:, None]
        bare = bare * (0.1 + ramp((rows - sitter.face[1]) / height, 0.5, 0.25))
    mean = _mean_within(grey, bare, 0.6 * height)
    grey = grey - s.rounding * ramp(blur(face, height / 14), 0.95, 0.5) * bool(sitter.face)
    deviation = _mean_within((grey - mean).square(), bare, 0.6 * height).sqrt().clamp_min(s.least_deviation)
    shades = torch.from_numpy(np.interp(((grey - mean) / deviation).numpy(), s.deviations, s.shades)).float()
    features = blur(s.brows * sitter.mask("brows") + s.lips * sitter.mask("lips") * (grey < mean), 1.5)
    return s.usual_darkness + s.complexion * (s.usual_brightness - mean) + shades + features


def _mean_within(values: Tensor, weights: Tensor, sigma: float) -> Tensor:
    sums = blur(torch.cat([values * (weights + 1e-5), weights + 1e-5], 1), sigma)
    return sums[:, :1] / sums[:, 1:]
