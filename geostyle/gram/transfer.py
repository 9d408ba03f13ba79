"""Coarse-to-fine optimisation of the picture's pixels (section 6 of the geometric paper)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch
from PIL import Image
from torch import Tensor

from ..backbones.vgg import load_vgg
from ..imaging.colour import THUMBNAIL, in_colours_of, step_share, with_colours_of
from ..imaging.tensors import resize, size_of, to_image, to_tensor
from ..optimising.lbfgs import Lbfgs
from ..runtime.allocator import return_freed_memory
from ..runtime.device import memory_guard
from ..runtime.progress import Progress, Stopwatch
from ..storage.images import Size, fit_size
from .job import GramJob
from .objective import GramMeter, Labels, Objective
from .schedule import BASE_SIDE, seconds_per_cost
from .start import initialiser_for
from .targets import style_targets

GAMUT_PENALTY = 15000.0  # Without it the optimiser finds its gains in colours that no file can hold.
HISTORY, HISTORY_BYTES = 20, 700 << 20


def transfer_texture(job: GramJob, device: torch.device) -> Iterator[Progress]:
    """Yield before the work, with the expected time, and then after every step or every tile of a step."""
    with memory_guard():
        job = _in_photo_colours(job) if job.settings.keep_colours else job
        levels, initialiser = job.levels, initialiser_for(job)
        watch = Stopwatch(job.cost, job.cost * seconds_per_cost(job.settings.backbone, device))
        pixels = to_tensor(job.start) if job.start else initialiser.first_start(levels[0].size, job.settings.seed)
        yield watch.report("Starting", partial(_draw, job, pixels))
        for number, level in enumerate(levels, 1):
            if size_of(pixels) != level.size:
                pixels = initialiser.next_start(pixels, level.size)
            pixels = pixels.to(device)
            objective = _objective(job, level.size, device)
            memory = min(HISTORY, max(1, HISTORY_BYTES // (2 * pixels.nbytes)), level.steps)
            optimiser = Lbfgs(pixels, memory, initialiser.preconditioner.at(level.size, pixels.device))
            for _ in range(level.steps):
                gradient = (pixels - pixels.clamp(0, 1)).mul_(GAMUT_PENALTY / pixels.numel())
                for _loss in objective.evaluate(pixels, gradient):
                    watch.advance(level.step_cost / len(objective.meter.tiles))
                    yield watch.report(f"Level {number} of {len(levels)}", partial(_draw, job, pixels))
                if len(objective.meter.tiles) > 1:
                    return_freed_memory()  # What the tiles used, before the optimiser asks for whole pictures.
                pixels = optimiser.step(pixels, gradient)
            del objective, optimiser
        result = _draw(job, pixels)
    yield Progress(1.0, 0.0, "Done", lambda: result)


def _objective(job: GramJob, size: Size, device: torch.device) -> Objective:
    settings, plan = job.settings, job.regions
    vgg = load_vgg(settings.backbone, device)
    swatches, layers = job.swatches, job.region_layers
    targets = style_targets(vgg, job.style, swatches, layers, size, settings.stroke_scale)
    meter = GramMeter(vgg, size, Labels(plan.labels, len(swatches), layers) if plan else None)
    content = resize(job.content, size).clamp(0, 1)
    content = job.surround.behind(content, to_tensor(job.surround.image, size)) if job.surround else content
    # Gram errors shrink as the picture grows. Unless the content term does too, the photo comes back through the paint.
    content_weight = None if job.content_weight is None else job.content_weight * min(1, BASE_SIDE / max(size)) ** 2
    return Objective(meter, targets, content.to(vgg.device), settings.alpha, settings.beta, content_weight)


def _in_photo_colours(job: GramJob) -> GramJob:
    photo = resize(job.content, fit_size(size_of(job.content), THUMBNAIL), "bilinear")
    toned = {id(image): in_colours_of(image, photo, job.settings.keep_colours) for image in job.styles}
    swatches = tuple(replace(swatch, image=toned[id(swatch.image)]) for swatch in job.swatches)
    return replace(job, style=toned[id(job.style)], regions=job.regions and replace(job.regions, swatches=swatches))


def _draw(job: GramJob, pixels: Tensor) -> Image.Image:
    size = size_of(job.content)
    pixels = resize(pixels.cpu(), size)
    if job.settings.keep_colours:
        pixels = with_colours_of(pixels, job.content, step_share(job.settings.keep_colours))
    return to_image(pixels)
