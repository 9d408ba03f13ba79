"""The line guide. Not in the paper: a small network cannot invent long, even lines, so it is handed them.

There are three layers of marks: lines, crossings and dots. The weave says, from place to place, how much of each to
use. Features are drawn over them.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from ..imaging.maps import ramp
from ..imaging.tensors import blur, resize, size_of
from ..settings import Cut, EngraveSettings
from .features import find_features, outline
from .framing import border, ground_darkness, presence
from .sitter import Sitter
from .tone import darkness_of
from .waves import Pattern, draw_waves
from .weaves import HANDS, HEAD, WEAVES, Hand, Weave

PERIOD, FINEST = 6.0, 3.2  # Pixels from line to line
RETOUCH = 0.3  # The darkness that a full touch of the brush adds or takes


@dataclass(frozen=True)
class Guide:
    """Maps are (1, C, H, W), at the sitter's size unless they say otherwise."""

    sitter: Sitter
    cuts: list[Cut]  # One for each of the sitter's labels
    settings: EngraveSettings
    light_ink: bool = False  # Then the lines stand for the lights.
    strokes: Tensor | None = None  # 1 on strokes that the lines should follow; any size
    retouch: Tensor | None = None  # From -1, lighter, to 1, darker; any size

    @cached_property
    def darkness(self) -> Tensor:
        """The share of the paper to ink."""
        darkness = darkness_of(self.sitter)
        if self.settings.ground != "none":
            behind = blur(self.sitter.mask("background"), 1.2)
            darkness = torch.lerp(darkness, ground_darkness(self.sitter, self.settings.ground), behind)
        wanted = self.sitter.spread([cut.darkness for cut in self.cuts])
        darkness = darkness + wanted * (0.1 + darkness.clamp(0, 1) * (1 - darkness.clamp(0, 1)))
        if self.retouch is not None:
            darkness = darkness + RETOUCH * blur(resize(self.retouch, self.sitter.size, "bilinear"), 5)
        return (0.78 - 0.9 * darkness if self.light_ink else darkness).clamp(max=0.92)

    @cached_property
    def weave(self) -> Tensor:
        """Darkness, the share of it that crossings carry, dot size and flick depth."""
        start, dots, flicks = (self._spread(name) for name in ("crossing_from", "dots", "flicks"))
        if self.settings.ground == "crossed":
            start = torch.lerp(start, torch.tensor(0.05), blur(self.sitter.mask("background"), 1.5))
        crossings = 0.75 * (1 - start / self.darkness.clamp_min(0.01)).clamp(min=-0.7)
        return torch.cat([self.darkness, crossings, dots, flicks * (1.5 - self.darkness / 0.16).clamp(0, 1.3)], 1)

    @cached_property
    def periods(self) -> list[float]:
        """Each label's, in pixels."""
        scales = (self.sitter.head_spacing if role in HEAD else 1 for role in self.sitter.roles)
        cutting = zip(self._weaves, self.cuts, scales, strict=True)
        return [
            max(FINEST, PERIOD * cut.spacing * weave.spacing * (1 if weave.spiral else scale))
            for weave, cut, scale in cutting
        ]

    @cached_property
    def waves(self) -> Tensor:
        """At ZOOM, from -1 to 1: lines, crossings, dots and flicks."""
        waves, groups = torch.zeros(1, 4, *self.sitter.fine_labels.shape), defaultdict(list)
        for label, (weave, cut, period) in enumerate(zip(self._weaves, self.cuts, self.periods, strict=True)):
            if not cut.blank:
                spiral = weave.spiral and not cut.angle
                pattern = Pattern(weave.angle, cut.angle, period, weave.crossing, weave.follow, weave.flat, spiral)
                groups[pattern].append(label)
        strokes = None if self.strokes is None else resize(self.strokes, self.sitter.size, "bilinear")
        for pattern, labels in groups.items():
            if drawn := draw_waves(self.sitter, tuple(labels), pattern, strokes):
                area, mask, values = drawn
                waves[area] = torch.where(mask, values, waves[area])
        return waves

    @cached_property
    def presence(self) -> Tensor:
        return presence(self.sitter, self._inked, self.settings)

    @cached_property
    def drawing(self) -> tuple[Tensor, Tensor]:
        """At ZOOM: positive where there is solid ink; and positive where the hatching leaves bare paper."""
        found, sitter = find_features(self.sitter), self.sitter
        marks = torch.maximum(found.marks, found.creases * self._spread("drawn") - 1)
        marks, clearings = (found.clearings, marks) if self.light_ink else (marks, found.clearings)
        figure = self._inked * (1 - sitter.mask("background")) if self.settings.ground != "none" else self._inked
        if not self.light_ink:
            marks = torch.maximum(
                marks, outline(sitter, figure, self.darkness) - 1 + ramp(self._spread("drawn"), -0.3, 0.1)
            )
        # The outline lies where the hatching already fades, so only the frame's own fading counts against it.
        framed = presence(sitter, torch.ones_like(marks), self.settings) * ramp(blur(self._inked, 3.5), 0.3, 0.4)
        marks = marks.clamp(max=1) - 1.6 * (1 - framed)
        marks = torch.maximum(marks, border(sitter, self.settings)) if self.settings.border else marks
        fine = resize(torch.cat([marks, clearings], 1).clamp(-2, 1), size_of(sitter.fine_labels))
        return fine[:, :1], fine[:, 1:]

    @cached_property
    def _weaves(self) -> list[Weave]:
        pairs = zip(self.sitter.roles, self.cuts, strict=True)
        return [HANDS.get(cut.hand, Hand()).applied(WEAVES[role]) for role, cut in pairs]

    @cached_property
    def _inked(self) -> Tensor:
        return torch.tensor([not cut.blank for cut in self.cuts]).float()[self.sitter.labels][None, None]

    def _spread(self, name: str) -> Tensor:
        return self.sitter.spread([getattr(weave, name) for weave in self._weaves])
