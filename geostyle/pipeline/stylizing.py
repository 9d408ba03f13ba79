"""stylize: reshape the photo, then hand it to a renderer."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

from PIL import Image

from ..errors import InputError
from ..gram.transfer import transfer_texture
from ..patches.render import paint_patches
from ..runtime.device import memory_guard
from ..runtime.progress import Progress, finish
from ..storage.images import Picture, fit_size, resized, same_shape
from .gram_plan import plan_gram
from .patch_plan import plan_patches
from .recipe import Recipe
from .region_plan import plan_regions
from .request import PaintRequest
from .reshaping import Reshaped, apply_shape

# Each renderer plans a job on the CPU, and then runs it. A job has `settings`, `start`, `steps` and `cost`.
RENDERERS: dict[str, tuple[Callable[..., Any], Callable[[Any], Iterator[Progress]]]] = {
    "patches": (plan_patches, paint_patches),
    "gram": (plan_gram, transfer_texture),
}


@dataclass(frozen=True)
class Painting:
    """A planned request. It pickles, so it can be prepared here and painted on a shared GPU."""

    jobs: tuple[Any, ...]  # The last gives the result; each before it gives the next one's start.
    reshaped: Reshaped
    notes: tuple[str, ...]
    recipe: Recipe


def stylize(content: Picture, style: Picture, **options: Any) -> Image.Image:
    """Reshape and repaint `content` like `style`.

    geometry: the picture whose shape the result takes, if not `style`.
    warp: "tps", "affine", "none", or a Warp.
    regions, style_regions: masks of the content and the style; regions of one name share a style.
    region_styles: a style picture of its own for some regions, or None to leave one as photographed.
    start: an earlier result to refine, or to enlarge to `size`.
    recipe: an earlier result to repeat, or to take the settings from. Other keywords override it.
    weights: a folder of regressors from `geostyle train warp`.
    Also any field of PaintSettings, such as alpha, beta, levels, size and seed.
    """
    last = finish(stylize_steps(content, style, **options))
    for note in last.notes:
        logging.getLogger("geostyle").warning(note)
    return last.image


def stylize_steps(content: Picture, style: Picture, **options: Any) -> Iterator[Progress]:
    """As `stylize`, step by step. Closing the generator stops the job."""
    yield from paint(prepare(*paint_request(content=content, style=style, **options)))


def paint_request(recipe: Picture | None = None, **options: Any) -> tuple[PaintRequest, list[str]]:
    return (PaintRequest.build(**options), []) if recipe is None else Recipe.read(recipe).restore(**options)


def prepare(request: PaintRequest, notes: list[str] | None = None) -> Painting:
    jobs, start = [], request.start
    for settings in (*request.earlier, request.settings):
        stage = request.model_copy(update={"settings": settings})
        reshaped, style_side = apply_shape(stage, settings.size), round(1.5 * settings.size * settings.stroke_scale)
        with memory_guard():
            style, plan, region_notes = request.style.at(style_side), None, list[str]()
            if reshaped.regions:
                plan, region_notes = plan_regions(stage, reshaped.regions, style, style_side)
            job = RENDERERS[settings.texture][0](stage, reshaped, style, plan)
        jobs.append(replace(job, start=start and _fitted(start, reshaped.image)))
        start = reshaped.image  # Stands in, for its size, until the job has run.
    return Painting(tuple(jobs), reshaped, (*(notes or ()), *reshaped.notes, *region_notes), Recipe.of(request))


def paint(painting: Painting) -> Iterator[Progress]:
    """The last record's image is the result. Every image carries the recipe."""
    *_, total = accumulate(job.cost for job in painting.jobs)  # Rounded as `done` is, so that the end is exactly 1.
    done, start = 0.0, None

    def draw(progress: Progress, finished: bool) -> Image.Image:
        return painting.recipe.stamp(resized(progress.image, painting.reshaped.image.size), finished)

    for job in painting.jobs:
        job = replace(job, start=resized(start, job.start.size)) if start else job
        for progress in RENDERERS[job.settings.texture][1](job):
            fraction = (done + progress.fraction * job.cost) / total
            left = progress.seconds_left * (1 - fraction) * total / max(1e-9, (1 - progress.fraction) * job.cost)
            yield Progress(fraction, left, progress.stage, partial(draw, progress, fraction == 1), painting.notes)
        done, start = done + job.cost, progress.image


def _fitted(start: Image.Image, frame: Image.Image) -> Image.Image:
    if not same_shape(start.size, frame.size):
        raise InputError(
            "The picture to carry on from has another shape than this result. Use the same pictures and warp."
        )
    return resized(start, fit_size(start.size, min(max(start.size), max(frame.size))))
