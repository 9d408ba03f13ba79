"""Covers an underpainting with patches, coarse to fine (Kwatra et al. 2005), and finishes it."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import torch
from torch import Tensor

from ..imaging.maps import channels, roughness, scaled
from ..imaging.tensors import blur, resize, size_of
from ..storage.images import Size
from .field import Field, read
from .finishing import finish
from .job import Level, PatchJob
from .search import Demand, Search
from .underpainting import Underpainting


@dataclass(frozen=True)
class Blending:
    # How much of the gap between a patch's surroundings and the underpainting's is closed by tinting the patch.
    calm_tint: float = 0.85  # In flat paint every step of colour would show.
    skin_tint: float = 0.45
    subject_tint: float = 0.75
    least_tint: float = 0.25
    calm_roughness: float = 0.022  # Marks of this contrast hide half of the steps.
    hue_hold: float = 0.5  # Against the hold on brightness
    broad_sigma: float = 24.0  # Pixels. Changes broader than this are held only a little:
    broad_hold: tuple[float, float, float] = (0.2, 0.04, 0.04)
    roughness_growth: float = 1.9  # At most, from one level to the next coarser. More is shapes, not marks.
    leeway: float = 4.0  # How far paint may stray from the underpainting, in units of its marks' contrast
    least_leeway: float = 0.012
    skin_leeway: float = 0.12  # The most that it can be on skin
    subject_leeway: float = 0.14  # And on the rest of the subject
    thing_leeway: float = 0.085
    calm_leeway: float = 2.2  # In units of the contrast of the artwork's calmer marks
    leeway_weights: tuple[float, float, float] = (1.0, 0.3, 0.3)  # On brightness and hues, squared
    broken_colour: float = 0.5  # The share of the tint that hues are let off
    restored: float = 0.8  # The share of the features that goes back in before finishing


BLENDING = Blending()


@dataclass(frozen=True)
class State:
    picture: Tensor
    field: Field
    level: int
    cost: float  # Of the work since the last state


class Synthesis:
    def __init__(self, job: PatchJob, device: torch.device) -> None:
        maps: dict[str, Any] = {
            entry.name: getattr(job.underpainting, entry.name) for entry in fields(job.underpainting)
        }
        self.under = Underpainting(**{name: m if name == "palette" else m.to(device) for name, m in maps.items()})
        self.job, self.device, self.generator = job, device, torch.Generator().manual_seed(job.settings.seed)
        self.warnings = torch.cat([job.stock.excluded, job.stock.marks], 1).to(device)
        self.roughness: dict[Size, Tensor] = {}
        # On a thing, paint that strays much further than the artwork's calm passages is a piece of some other thing.
        marks = roughness(self._stock(job.levels[-1].size))
        self.brushwork = BLENDING.least_leeway + BLENDING.calm_leeway * float(marks.flatten()[::17].quantile(0.4))
        finer = None
        for level in job.levels[::-1]:
            # A negative power leans to the calm places: a few lines on flat paint are not its texture.
            contrast = roughness(self._stock(level.size)) + 0.002
            typical = self.under.palette.typical(contrast, -2 if finer is None else -0.7) * job.manner.roughness
            finer = typical if finer is None else torch.minimum(typical, BLENDING.roughness_growth * finer)
            self.roughness[level.size] = finer

    def paint(self) -> Iterator[State]:
        state = None
        for number, level in enumerate(self.job.levels):
            for state in self._paint_level(level, number, state):  # noqa: B020 (each level goes on from the last)
                yield state

    def trace(self, picture: Tensor) -> Iterator[State]:
        """Finds the patches of a finished picture, and leaves the picture as it is."""
        field = None
        for number, level in enumerate(self.job.levels):
            target = scaled(picture, level.size)
            search = self.search_for(target, field, torch.ones_like(self.under.hold))
            for _ in range(level.rounds):
                field = search.improve(target, 0)
                yield State(picture, field, number, level.round_cost)

    def refine(self, traced: State) -> Iterator[State]:
        """Paints on at the base size."""
        level = self.job.levels[-1]
        yield from self._paint_level(replace(level, steps=max(6, 2 * level.steps)), traced.level, traced)

    def search_for(self, guide: Tensor, coarser: Field | None, hold: Tensor) -> Search:
        size, under = size_of(guide), self.under
        extent = torch.tensor(self.job.stock.shelf.size, device=self.device) * self._zoom(size)
        field = coarser.enlarged(size, extent) if coarser else Field.blank(size, extent)
        wanted = self.roughness.get(size, self.roughness[self.job.levels[-1].size])
        demand = Demand(
            guide, hold, under.edges, under.skin, under.flow, under.palette, wanted, self.job.manner.coherence
        )
        # Finer than the picture, since reading between pixels blurs.
        return Search(field, self._stock(size, 1.4), self.warnings, demand, self.generator)

    def _paint_level(self, level: Level, number: int, before: State | None) -> Iterator[State]:
        b, under, size = BLENDING, self.under, level.size
        shrink = max(size) / max(size_of(under.guide))
        guide, hold = resize(under.guide, size), scaled(under.hold, size) ** (1 if shrink == 1 else 1.3)
        search, stock = self.search_for(guide, before.field if before else None, under.hold), self._stock(size)
        sigma = max(1.5, self.job.manner.pattern_size * shrink)
        guide_wash, stock_wash = search.at_spots(blur(guide, sigma)), blur(stock, sigma)
        tint = search.at_spots(self._tint())
        sharp = scaled(under.features, size) if shrink == 1 else torch.ones_like(hold)
        impasto = self.job.manner.impasto * (1 - hold) * (shrink == 1)
        leeway = scaled(self._leeway(), size) + 0.5 * roughness(guide)

        # Brightness carries the shapes, so hues are left freer: that is the artist's broken colour.
        weights = torch.lerp(
            hold.new_ones(()), channels(*b.leeway_weights).to(self.device), scaled(self._broken(), size)
        )

        def vote(field: Field) -> Tensor:
            gaps = guide_wash - read(stock_wash, field.placements[:, 2] / field.extent * 2 - 1).T
            departure = field.vote(search.stock, size, tint * gaps) - guide
            departure += impasto * (departure - blur(departure, 2))
            # Fades what is a piece of one of the artwork's objects, and leaves what is brushwork.
            excess = blur((departure.square() * weights).sum(1, keepdim=True), 1.5) / leeway.square()
            return guide + departure * (1 + excess.square()) ** -0.25

        def held(paint: Tensor, amount: Tensor) -> Tensor:
            # Outside the features only shapes are held, so the paint's grain lies over them unbroken.
            error = torch.lerp(blur(guide - paint, 1.1), guide - paint, sharp)
            broad = blur(error, max(1.5, b.broad_sigma * shrink))
            fine = (error - broad) * amount * paint.new_tensor([1, b.hue_hold, b.hue_hold]).view(1, 3, 1, 1)
            return paint + fine + broad * paint.new_tensor(b.broad_hold).view(1, 3, 1, 1)

        picture = guide
        if before:  # The coarser picture, with the detail that its patches have at this size
            paint = vote(search.field)
            picture = held(paint + resize(before.picture - resize(paint, size_of(before.picture)), size), hold)
        for _ in range(level.rounds):
            field = search.improve(picture, level.loyalty if before else 0)
            paint = vote(field)
            picture = held(paint, hold)
            shown = held(
                paint,
                b.restored
                * hold
                * scaled(torch.maximum(under.features, under.hold * (0.85 - 0.35 * under.skin)), size),
            )
            yield State(shown, field, number, level.round_cost)
        if level.steps:
            weight = under.hold.square() + 2 * under.features
            for picture in finish(shown, guide, weight, stock, self.warnings[:, :1], level.steps):
                yield State(picture, field, number, level.step_cost)

    def _marks(self) -> Tensor:
        finest = torch.stack([self.roughness[level.size] for level in self.job.levels[-2:]]).mean(0)
        return scaled(self.under.palette.on_photo(finest), size_of(self.under.skin))

    def _broken(self) -> Tensor:
        """Hair and clothes are each of one colour."""
        return (1 - self.under.subject + self.under.things + 0.6 * self.under.skin).clamp(max=1)

    def _leeway(self) -> Tensor:
        b, manner = BLENDING, self.job.manner
        leeway = b.least_leeway + b.leeway * self._marks()
        leeway = torch.lerp(leeway, (0.7 * leeway).clamp(max=b.subject_leeway * manner.roughness), self.under.subject)
        leeway = torch.lerp(leeway, leeway.clamp(max=b.skin_leeway * manner.roughness), self.under.skin)
        leeway = torch.lerp(
            leeway, leeway.clamp(max=min(b.thing_leeway, self.brushwork) * manner.roughness), self.under.things
        )
        return leeway * 2 / (1 + manner.faithfulness**0.7)

    def _tint(self) -> Tensor:
        b, under = BLENDING, self.under
        calm = b.calm_tint / (1 + (self._marks() / b.calm_roughness).square())
        tint = torch.maximum(calm, torch.lerp(b.subject_tint * under.subject, calm.new_tensor(b.skin_tint), under.skin))
        tint = torch.cat(
            [tint, *[torch.maximum(calm, tint * (1 - b.broken_colour * self._broken()))] * 2], 1
        ).clamp_min(b.least_tint)
        return 1 - (1 - tint) ** self.job.manner.faithfulness**0.5

    def _zoom(self, size: Size) -> float:
        return self.job.zoom * max(size) / max(size_of(self.under.guide))

    def _stock(self, size: Size, finer: float = 1.0) -> Tensor:
        """At the scale of a picture of this size, or as much `finer` as the artworks allow."""
        shelf, zoom = self.job.stock.shelf, self._zoom(size)
        pixels, (width, height) = shelf.pixels(zoom * finer), (max(4, round(side * zoom)) for side in shelf.size)
        return (pixels if finer > 1 else resize(pixels, (width, height))).to(self.device)
