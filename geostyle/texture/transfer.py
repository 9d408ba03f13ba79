"""Coarse-to-fine optimisation of the picture's pixels (section 6 of the geometric paper)."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import torch
from PIL import Image
from torch import Tensor

from ..backbones.vgg import load_vgg
from ..device import best_device, memory_guard
from ..images import Size, fit_size
from ..progress import Progress
from ..settings import TextureSettings
from ..tensors import blur, resize, resize_labels, size_of, to_image, to_tensor
from .colour import match_colours, with_colours_of
from .lbfgs import Lbfgs
from .objective import STYLE_LAYERS, GramMeter, Labels, Objective
from .schedule import Level, plan_levels, seconds_per_cost, total_cost
from .steering import Steering, hue_directions, pace_for
from .targets import Swatch, style_targets

THUMBNAIL = 192
START_NOISE = 0.015
GAMUT_PENALTY = 3000.0  # Without it the optimiser finds its gains in colours that no file can hold.
HISTORY_BYTES = 1 << 30


@dataclass(frozen=True)
class RegionPlan:
    """Region `n` of `labels` (H, W) is painted with `swatches[n]`; label -1 stays as photographed."""

    labels: Tensor
    swatches: tuple[Swatch, ...]
    layers: tuple[str, ...] = STYLE_LAYERS


@dataclass(frozen=True)
class Surround:
    """A picture that stands in for the photo where `known` (1, 1, h, w) is 0."""

    image: Image.Image
    known: Tensor

    def behind(self, photo: Tensor, pixels: Tensor) -> Tensor:
        return torch.lerp(pixels, photo, resize(self.known, size_of(photo), "bilinear"))


@dataclass(frozen=True)
class TextureJob:
    content: Tensor  # (1, 3, H, W), at the result's size
    style: Image.Image
    settings: TextureSettings
    regions: RegionPlan | None = None
    care: Tensor | None = None  # (1, 1, h, w): scales beta from place to place
    surround: Surround | None = None
    start: Image.Image | None = None  # An earlier result to carry on from
    effort: float = 1.0  # Scales the quality's step counts.

    @property
    def swatches(self) -> tuple[Swatch, ...]:
        return self.regions.swatches if self.regions else (Swatch(self.style),)

    @property
    def styles(self) -> list[Image.Image]:
        return list({id(image): image for image in (self.style, *(swatch.image for swatch in self.swatches))}.values())

    @property
    def levels(self) -> list[Level]:
        planned = plan_levels(size_of(self.content), self.settings, max(self.start.size) if self.start else 0)
        return [replace(level, steps=math.ceil(level.steps * self.effort)) for level in planned]


def transfer_texture(job: TextureJob) -> Iterator[Progress]:
    """Yield after every step, or every tile of a step."""
    with memory_guard():
        job = _in_photo_colours(job) if job.settings.keep_colours else job
        levels, pace = job.levels, seconds_per_cost(job.settings.backbone, best_device())
        total, done, began = total_cost(levels), 0.0, time.perf_counter()
        toned, steering = _survey(job)
        pixels = to_tensor(job.start) if job.start else None
        noise = torch.Generator().manual_seed(job.settings.seed)
        for number, level in enumerate(levels, 1):
            pixels = _starting_point(pixels, toned, level.size, noise).to(best_device())
            objective = _objective(job, level.size)
            memory = min(20, max(2, HISTORY_BYTES // (2 * pixels.nbytes)), level.steps)
            optimiser = Lbfgs(pixels, memory, steering.at(level.size, pixels.device))
            for _ in range(level.steps):
                gradient = (pixels - pixels.clamp(0, 1)).mul_(GAMUT_PENALTY / pixels.numel())
                for _loss in objective.evaluate(pixels, gradient):
                    # The machine's usual pace counts as a fifth of the job, so the first guesses are steady.
                    left = (total - done) * (time.perf_counter() - began + pace * total / 5) / (done + total / 5)
                    yield Progress(done / total, left, f"Level {number} of {len(levels)}", partial(_draw, job, pixels))
                    done += level.step_cost / len(objective.meter.tiles)
                pixels = optimiser.step(pixels, gradient)
            del objective, optimiser
        assert pixels is not None
        result = _draw(job, pixels)
    yield Progress(1.0, 0.0, "Done", lambda: result)


def _objective(job: TextureJob, size: Size) -> Objective:
    settings, plan = job.settings, job.regions
    vgg = load_vgg(settings.backbone, best_device())
    swatches, layers = job.swatches, plan.layers if plan else STYLE_LAYERS
    targets = style_targets(vgg, job.style, swatches, layers, size, settings.stroke_scale)
    meter = GramMeter(vgg, size, Labels(plan.labels, len(swatches), layers) if plan else None)
    content = resize(job.content, size).clamp(0, 1)
    content = job.surround.behind(content, to_tensor(job.surround.image, size)) if job.surround else content
    return Objective(meter, targets, content.to(vgg.device), settings.alpha, settings.beta, job.care)


def _starting_point(coarser: Tensor | None, toned: Tensor, size: Size, noise: torch.Generator) -> Tensor:
    """Departure: a level starts from the one before plus the detail of the photo that the smaller size lacked."""
    content = resize(toned, size)
    if coarser is None:
        return content + START_NOISE * torch.randn(1, 1, *size[::-1], generator=noise)
    detail = content - resize(resize(content, size_of(coarser)), size)
    return (resize(coarser.cpu(), size) + 0.7 * detail).clamp_(0, 1)


def _survey(job: TextureJob) -> tuple[Tensor, Steering]:
    """The photo in its styles' colours, which saves the optimiser its slowest work, and the steering."""
    small = resize(job.content, fit_size(size_of(job.content), THUMBNAIL), "bilinear")
    thumbnails = {id(image): to_tensor(image, fit_size(image.size, THUMBNAIL)) for image in job.styles}
    toning, pace = torch.zeros_like(job.content), torch.zeros_like(small[:, :1])
    for region, swatch in enumerate(job.swatches):
        style = thumbnails[id(swatch.image)]
        here = _mask(job.regions.labels if job.regions else None, region, size_of(small))
        there = _mask(swatch.labels, swatch.region, size_of(style))
        toning.addcmul_(
            match_colours(job.content, small, style, here, there) - job.content,
            resize(blur(here, 1), size_of(toning), "bilinear"),
        )
        pace += here * pace_for(style, there)
    toned = job.content + toning * min(1.0, 10 * job.settings.alpha)  # Alpha 0 asks for no style at all.
    if job.surround:
        around = to_tensor(job.surround.image, size_of(toned))
        around = match_colours(around, resize(around, size_of(small), "bilinear"), thumbnails[id(job.style)])
        toned = job.surround.behind(toned, around)
    return toned, Steering(hue_directions(list(thumbnails.values())), blur(pace, 1) if job.regions else None)


def _mask(labels: Tensor | None, region: int, size: Size) -> Tensor:
    return (
        torch.ones(1, 1, *size[::-1]) if labels is None else (resize_labels(labels, size) == region).float()[None, None]
    )


def _in_photo_colours(job: TextureJob) -> TextureJob:
    photo = resize(job.content, fit_size(size_of(job.content), THUMBNAIL), "bilinear")
    styles = {id(image): to_tensor(image) for image in job.styles}
    toned = {key: to_image(match_colours(style, style[..., ::4, ::4], photo)) for key, style in styles.items()}
    swatches = tuple(replace(swatch, image=toned[id(swatch.image)]) for swatch in job.swatches)
    return replace(job, style=toned[id(job.style)], regions=job.regions and replace(job.regions, swatches=swatches))


def _draw(job: TextureJob, pixels: Tensor) -> Image.Image:
    size = size_of(job.content)
    pixels = resize(pixels.cpu(), size)
    if job.settings.keep_colours:
        pixels = with_colours_of(pixels, job.content)
    if job.regions and (job.regions.labels < 0).any():
        kept = _mask(job.regions.labels, -1, size)
        pixels = torch.lerp(pixels, job.content, blur(kept, max(size) / 400))
    return to_image(pixels)
