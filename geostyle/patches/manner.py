"""How the settings become the painter's constants."""

import math
from dataclasses import dataclass

from ..settings import TextureSettings


@dataclass(frozen=True)
class Manner:
    """The defaults are for alpha 1, beta 1 and three levels."""

    cover: float = 1.0  # The share of the result that is paint; the rest is the photo.
    faithfulness: float = 1.0  # A hold of h becomes 1 - (1 - h) ** faithfulness.
    stroke_size: float = 1.0  # Of the artwork, against one that has the picture's area
    roughness: float = 1.25  # Of marks, against the artwork's own in the matching place
    impasto: float = 0.3  # Added to the contrast of single strokes, which blending takes down
    coherence: float = 4.0  # The cost of a seam on every side, in units of the marks' variance
    pattern_size: float = 6.0  # A sigma in pixels. Broader changes of colour come from the underpainting.
    ink: float = 0.8  # The opacity of a bold artwork's lines
    own_hue: float = 1.0  # Scales how much of its own hue the subject keeps.

    @classmethod
    def of(cls, settings: TextureSettings) -> "Manner":
        usual = cls()
        daring = math.log(max(settings.alpha, 0.1), 3)  # -1 at a mild 0.33, 0 at 1, and 1 at a bold 3
        breadth = 1.5 ** (settings.levels - 3)
        return cls(
            cover=min(1.0, settings.alpha) ** 0.6,
            faithfulness=(0.04 + 0.96 * settings.beta) ** 0.65 * 1.2**-daring,
            stroke_size=usual.stroke_size * settings.stroke_scale * 1.12**daring,
            roughness=usual.roughness * 1.4**daring,
            impasto=max(0.0, usual.impasto + 0.25 * daring),
            coherence=usual.coherence * breadth * 1.3**daring,
            pattern_size=usual.pattern_size * breadth,
            ink=min(1.0, usual.ink * 1.25**daring),
            own_hue=0.6 ** max(0.0, daring),
        )
