"""What the optimisation is asked to do."""

import math
from dataclasses import dataclass, replace

from PIL import Image
from torch import Tensor

from ..imaging.surround import Surround
from ..imaging.swatches import RegionPlan, Swatch
from ..imaging.tensors import size_of
from ..settings import TextureSettings
from .objective import STYLE_LAYERS
from .schedule import Level, plan_levels, total_cost


@dataclass(frozen=True)
class GramJob:
    content: Tensor  # (1, 3, H, W), at the result's size
    style: Image.Image
    settings: TextureSettings
    regions: RegionPlan | None = None
    content_weight: Tensor | None = None  # (1, 1, h, w): scales beta from place to place
    surround: Surround | None = None
    start: Image.Image | None = None  # An earlier result to carry on from
    start_settings: TextureSettings | None = None  # Unused: the optimiser starts from any picture alike.
    region_layers: tuple[str, ...] = STYLE_LAYERS  # The others see one region.
    effort: float = 1.0  # Scales the quality's step counts.

    @property
    def swatches(self) -> tuple[Swatch, ...]:
        return self.regions.swatches if self.regions else (Swatch(self.style),)

    @property
    def styles(self) -> list[Image.Image]:
        return list({id(image): image for image in (self.style, *(swatch.image for swatch in self.swatches))}.values())

    @property
    def steps(self) -> int:
        return sum(level.steps for level in self.levels)

    @property
    def cost(self) -> float:
        return total_cost(self.levels)

    @property
    def levels(self) -> list[Level]:
        planned = plan_levels(size_of(self.content), self.settings, max(self.start.size) if self.start else 0)
        return [replace(level, steps=math.ceil(level.steps * self.effort)) for level in planned]
