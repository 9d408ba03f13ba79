"""Runs a patch job: paints or traces it at the base size, enlarges it, and reports as it goes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch
from PIL import Image
from torch import Tensor

from ..imaging.colour import from_opponent, step_share, to_opponent, with_colours_of
from ..imaging.maps import scaled
from ..imaging.tensors import blur, resize, size_of, to_image, to_tensor
from ..runtime.device import memory_guard
from ..runtime.progress import Progress, Stopwatch
from ..storage.images import Size, fit_size
from .field import Field
from .job import BASE_SIDE, SECONDS_PER_COST, PatchJob
from .manner import Manner
from .synthesis import State, Synthesis

FITTED_SIDE = 1024  # Up to here an enlargement's patches are fitted again. Beyond it they are only drawn larger.
GRAINLESS, GRAIN = 1.5, 0.9  # The enlargement of an artwork that still looks sharp; and the contrast of added grain


def paint_patches(job: PatchJob, device: torch.device) -> Iterator[Progress]:
    """Yield before the work, and then after every round of search and every finishing step."""
    with memory_guard():
        watch, size = Stopwatch(job.cost, job.cost * SECONDS_PER_COST), job.content.size
        glaze, start = job.underpainting.glaze, _paint_in(job.start, job) if job.start else None
        yield watch.report("Starting", partial(_draw, job, job.underpainting.guide + glaze if start is None else start))
        synthesis = Synthesis(job, device)
        for state in _states(synthesis, start):
            picture = resize(state.picture.cpu(), size_of(glaze)) + glaze
            if start is not None:  # Whatever is finer than the base size is kept.
                picture = start + resize(picture - resize(start, size_of(glaze)), size_of(start))
            watch.advance(state.cost)
            yield watch.report(f"Level {state.level + 1} of {len(job.levels)}", partial(_draw, job, picture))
        if max(size) > max(size_of(picture)):
            picture = _enlarge(synthesis, picture, state.field)
        result = _draw(job, picture)
    yield Progress(1.0, 0.0, "Done", lambda: result)


def _paint_in(start: Image.Image, job: PatchJob) -> Tensor:
    """An earlier result, less the photo that a low alpha or kept colours let through."""
    content, settings = to_tensor(job.content, start.size), job.start_settings or job.settings
    pixels = content + (to_tensor(start) - content) / max(0.05, Manner.of(settings).cover)
    if 0 < (share := step_share(settings.keep_colours)) < 1:
        pixels = with_colours_of(pixels, content, share / (share - 1))
    return to_opponent(pixels.clamp_(0, 1))


def _states(synthesis: Synthesis, start: Tensor | None) -> Iterator[State]:
    if start is None:
        yield from synthesis.paint()
        return
    job, glaze = synthesis.job, synthesis.under.glaze
    for state in synthesis.trace(resize(start.to(glaze.device), size_of(glaze)) - glaze):
        yield state
    if max(size_of(start)) >= max(job.content.size):
        yield from synthesis.refine(state)


def _enlarge(synthesis: Synthesis, picture: Tensor, field: Field) -> Tensor:
    """Adds only what is finer than `picture`: the patches' own detail, and the photo's in the eyes and the mouth."""
    job, under, size = synthesis.job, synthesis.under, synthesis.job.content.size
    fitted = fit_size(size, min(FITTED_SIDE, max(size)))
    if max(fitted) > 1.4 * BASE_SIDE and min(fitted) >= 8:
        target = resize(picture.to(under.glaze.device), fitted) - scaled(under.glaze, fitted)
        field = synthesis.search_for(target, field, under.hold).improve(target, job.levels[-1].loyalty)
    scale = max(size) / max(size_of(picture))
    zoom = job.zoom * max(size) / max(size_of(under.guide))
    stock = job.stock.shelf.pixels(1.4 * zoom, in_detail=True)[:, :1].to(under.glaze.device)
    detail = field.vote(stock, size, crispness=4).cpu()
    photo = to_tensor(job.content.convert("L"))
    detail.lerp_(photo, scaled(0.5 * under.features.cpu(), size))
    detail -= blur(detail, 0.6 * scale)
    if (shortfall := zoom * job.stock.shelf.size[0] / stock.shape[3] * 1.4) > GRAINLESS:
        detail += _grain(stock, field, size, shortfall).cpu()
    result = resize(picture, size)
    result[:, :1] += detail
    return result


def _grain(stock: Tensor, field: Field, size: Size, shortfall: float) -> Tensor:
    """For a result that is larger than its artwork allows: each patch's finest marks once more, at their true size."""
    finest = stock - blur(stock, 1.6)
    usual = 2 * finest[..., ::7, ::7].abs().median() + 1e-4
    placements = field.placements * field.placements.new_tensor([shortfall, shortfall, 1]).view(3, 1)
    grain = replace(field, placements=placements).vote(usual * (finest / usual).tanh(), size)
    return min(1, shortfall - GRAINLESS) * GRAIN * grain


def _draw(job: PatchJob, picture: Tensor) -> Image.Image:
    pixels = from_opponent(resize(picture, job.content.size))
    cover, kept = job.manner.cover, step_share(job.settings.keep_colours)
    if kept or cover < 1:
        content = to_tensor(job.content)
        pixels = torch.lerp(content, with_colours_of(pixels, content, kept), cover)
    return to_image(pixels)
