"""stylize: reshape the photo, then hand it to a renderer."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import accumulate
from typing import Any

import torch
from PIL import Image

from ..errors import InputError
from ..gram.schedule import levels_note
from ..gram.transfer import transfer_texture
from ..imaging.mixing import blended
from ..patches.render import paint_patches
from ..runtime.device import best_device, memory_guard
from ..runtime.progress import Progress, finish
from ..settings import PaintSettings
from ..storage.images import Picture, fit_size, resized, same_shape
from .cropping import cropped, on_whole_photo
from .gram_plan import plan_gram
from .patch_plan import plan_patches
from .recipe import Recipe
from .region_plan import plan_regions
from .request import PaintRequest
from .reshaping import Reshaped, apply_shape
from .toning import Toning

# Each renderer plans a job on the CPU, and then runs it on a device.
# A job has `settings`, `start`, `start_settings`, `steps` and `cost`.
RENDERERS: dict[str, tuple[Callable[..., Any], Callable[[Any, torch.device], Iterator[Progress]]]] = {
    "patches": (plan_patches, paint_patches),
    "gram": (plan_gram, transfer_texture),
}


@dataclass(frozen=True)
class Sitting:
    """One picture: a job for each artwork, and how their paintings become one."""

    jobs: tuple[Any, ...]
    weights: tuple[float, ...]
    toning: Toning

    def picture(self, paintings: Sequence[Image.Image], start: Image.Image | None) -> Image.Image:
        with memory_guard():
            return self.toning.applied(blended(paintings, self.weights[: len(paintings)], self.toning.photo), start)


@dataclass(frozen=True)
class Painting:
    """A planned request. It pickles, so it can be prepared here and painted on a shared GPU."""

    sittings: tuple[Sitting, ...]  # The last gives the result; each before it gives the next one's start.
    start: Image.Image | None
    reshaped: Reshaped
    notes: tuple[str, ...]
    recipe: Recipe

    @property
    def jobs(self) -> list[Any]:
        return [job for sitting in self.sittings for job in sitting.jobs]


def stylize(content: Picture, style: Picture | Sequence[Picture], **options: Any) -> Image.Image:
    """Reshape and repaint `content` like `style`.

    style: an artwork, or a list of up to four, which are blended by the weights in `blend`.
    geometry: the picture whose shape the result takes, if not `style`.
    warp: "tps", "affine", "none", or a Warp.
    regions, style_regions: masks of the content and the style; regions of one name share a style.
    region_styles: a style picture of its own for some regions, or None to leave one as photographed.
    region_amounts: Amounts of brushwork and colour for some regions. A portrait needs no mask for them.
    start: an earlier result to refine, or to enlarge to `size`.
    recipe: an earlier result to repeat, or to take the settings from. Other keywords override it.
    weights: a folder of regressors from `geostyle train warp`.
    Also any field of PaintSettings, such as alpha, beta, levels, size and seed.
    """
    last = finish(stylize_steps(content, style, **options))
    for note in last.notes:
        logging.getLogger("geostyle").warning(note)
    return last.image


def stylize_steps(content: Picture, style: Picture | Sequence[Picture], **options: Any) -> Iterator[Progress]:
    """As `stylize`, step by step. Closing the generator stops the job."""
    yield from paint(prepare(*paint_request(content=content, style=style, **options)))


def paint_request(recipe: Picture | None = None, **options: Any) -> tuple[PaintRequest, list[str]]:
    return (PaintRequest.build(**options), []) if recipe is None else Recipe.read(recipe).restore(**options)


def prepare(request: PaintRequest, notes: list[str] | None = None) -> Painting:
    sittings, before, start_size = [], Recipe.settings_of(request.start), request.start and request.start.size
    for settings in (*request.earlier, request.settings):
        whole = request.model_copy(update={"settings": settings})
        stage = cropped(whole)
        reshaped = apply_shape(stage, settings.size)
        if start_size and not same_shape(start_size, reshaped.image.size):
            raise InputError(
                "The picture to carry on from has another shape than this result. Use the same pictures and warp."
            )
        with memory_guard():
            jobs, job_notes = zip(*(_plan(stage.alone(n), reshaped, before) for n in stage.shares), strict=True)
            toning = Toning.of(stage, reshaped, before)
        if start_size:  # A stand-in, for its size, until the job runs
            jobs = tuple(replace(job, start=_fitted(Image.new("L", start_size), toning.photo)) for job in jobs)
        sittings.append(Sitting(jobs, tuple(stage.shares.values()), toning))
        before, start_size = settings, reshaped.image.size
    reshaped = replace(reshaped, warp=on_whole_photo(reshaped.warp, stage, whole))
    all_notes = (*(notes or ()), *reshaped.notes, *job_notes[0])
    return Painting(tuple(sittings), request.start, reshaped, all_notes, Recipe.of(request))


def _plan(request: PaintRequest, reshaped: Reshaped, before: PaintSettings | None) -> tuple[Any, list[str]]:
    settings = request.settings
    side = round(1.5 * settings.size * settings.stroke_scale)
    style = request.style.paint(side)
    regions, notes = plan_regions(request, reshaped, style, side)
    job = RENDERERS[settings.texture][0](request, reshaped, style, regions)
    notes += levels_note(reshaped.image.size, settings) if settings.texture == "gram" else []
    return replace(job, start_settings=before), notes


def paint(painting: Painting, device: torch.device | None = None) -> Iterator[Progress]:
    """The last record's image is the result. Every image carries the recipe."""
    *_, total = accumulate(job.cost for job in painting.jobs)  # Rounded as `done` is, so that the end is exactly 1.
    done, start = 0.0, painting.start

    def stamped(picture: Callable[[], Image.Image], finished: bool) -> Image.Image:
        return painting.recipe.stamp(resized(picture(), painting.reshaped.image.size), finished)

    for sitting in painting.sittings:
        start, paintings = start and _fitted(start.convert("RGB"), sitting.toning.photo), list[Image.Image]()
        for job in sitting.jobs:
            for progress in RENDERERS[job.settings.texture][1](replace(job, start=start), device or best_device()):
                fraction = (done + progress.fraction * job.cost) / total
                left = progress.seconds_left * (1 - fraction) * total / max(1e-9, (1 - progress.fraction) * job.cost)
                picture = cache(partial(_so_far, sitting, paintings, progress, start))
                stage = "Painting on" if progress.fraction == 1 > fraction else progress.stage
                yield Progress(fraction, left, stage, partial(stamped, picture, fraction == 1), painting.notes)
            done, paintings = done + job.cost, [*paintings, progress.image]
        start = picture()


def _so_far(sitting: Sitting, done: list[Image.Image], progress: Progress, start: Image.Image | None) -> Image.Image:
    return sitting.picture([*done, progress.image], start)


def _fitted(start: Image.Image, frame: Image.Image) -> Image.Image:
    return resized(start, fit_size(start.size, min(max(start.size), max(frame.size))))
