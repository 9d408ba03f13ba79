"""What sharing a machine needs: limits, one queue for heavy jobs, the GPU call, and files that expire."""

import html
import inspect
import multiprocessing
import os
import secrets
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import gradio as gr
import spaces
import torch
from gradio.utils import get_upload_folder
from PIL import Image

from ..errors import GeostyleError, InputError
from ..gram.schedule import plan_levels, total_cost
from ..intaglio.engraving import VECTOR_WRITERS, Engraving
from ..patches import job as patch_job
from ..pipeline.request import PaintRequest
from ..pipeline.stylizing import Painting, paint, prepare
from ..runtime.allocator import release_workers
from ..runtime.device import is_gpu_lent
from ..settings import HostLimits, PrintSettings, TextureSettings
from ..storage.images import Size, fit_size

# Listeners are private and share one of two queues, so that quick jobs never wait behind a painting.
LIGHT: dict[str, Any] = {
    "api_visibility": "private",
    "concurrency_id": "light",
    "concurrency_limit": 4,
    "show_progress": "hidden",
}
HEAVY: dict[str, Any] = LIGHT | {"concurrency_id": "heavy", "concurrency_limit": 1}
# A cautious guess, not a measurement: a quarter of the pace at which 512 px would take one second.
GPU_SECONDS_PER_COST = 4 / 1e7
PREVIEW_SECONDS, PREVIEW_SHARE = 1.25, 0.03
Listener = TypeVar("Listener", bound=Callable[..., Any])


def limits() -> HostLimits:
    given: dict[str, Any] = {name: os.environ.get(f"GEOSTYLE_{name.upper()}") for name in HostLimits.specs()}
    return HostLimits(**{name: text for name, text in given.items() if text})


def check_size(side: float) -> None:
    if side > limits().max_size:
        raise InputError(f"This host allows results of up to {limits().max_size} px. Choose a smaller size.")


def check_print_size(engraving: Engraving, suffix: str, printing: PrintSettings) -> None:
    if suffix not in VECTOR_WRITERS:
        check_size(max(engraving.print_size(printing)))


def prepare_within_limits(request: PaintRequest) -> Painting:
    """ZeroGPU refuses outright a job that asks for more than a visitor's quota, so there its quality is lowered.

    The recipe states what was painted.
    """
    wanted = painting = _prepare_allowed(request)
    while is_gpu_lent() and gpu_seconds(painting) > limits().max_gpu_seconds:
        if (lower := {"best": "standard", "standard": "draft"}.get(request.settings.quality)) is None:
            raise InputError(f"{_over_quota(painting)} Choose a smaller size, or the patch painter.")
        request = request.model_copy(update={"settings": request.settings.changed(quality=lower)})
        painting = _prepare_allowed(request)
    if painting is wanted:
        return painting
    note = f"{_over_quota(wanted)} It has {request.settings.quality} quality instead."
    return replace(painting, notes=(*painting.notes, note))


def _prepare_allowed(request: PaintRequest) -> Painting:
    check_size(max(settings.size for settings in (*request.earlier, request.settings)))
    painting = prepare(request)
    if sum(job.steps for job in painting.jobs) > limits().max_steps:
        raise InputError(f"This host allows {limits().max_steps} steps. Choose a lower quality or fewer levels.")
    return painting


def _over_quota(painting: Painting) -> str:
    seconds, most = gpu_seconds(painting), limits().max_gpu_seconds
    return f"This needs about {seconds} s of the shared GPU, and a painting may have {most} s."


@dataclass(frozen=True)
class Frame:
    """Progress in a form that pickles."""

    fraction: float
    text: str
    image: Image.Image | None


def expected_seconds(shape: Size, settings: TextureSettings, pace: float) -> float:
    """For a picture of this shape, at a draft's `pace` in seconds per cost. A shared GPU paints no drafts."""
    size = fit_size(shape, settings.size)
    cost = (
        total_cost(plan_levels(size, settings)) if settings.texture == "gram" else patch_job.total_cost(size, settings)
    )
    return cost * (GPU_SECONDS_PER_COST if is_gpu_lent() else pace)


def gpu_seconds(painting: Painting) -> int:
    return round(6 + sum(job.cost for job in painting.jobs) * GPU_SECONDS_PER_COST)


@spaces.GPU(duration=gpu_seconds)
def paint_frames(painting: Painting) -> Generator[Frame, None, None]:
    """Pictures come at most every PREVIEW_SECONDS, and more rarely when drawing one is slow."""
    if multiprocessing.parent_process():  # ZeroGPU forks, and OpenMP's threads do not survive that.
        torch.set_num_threads(1)
    next_picture = next_word = 0.0
    try:
        for progress in paint(painting):
            now, image = time.perf_counter(), None
            if progress.fraction == 1 or now >= next_picture:
                image = progress.image
                next_picture = now + max(PREVIEW_SECONDS, (time.perf_counter() - now) / PREVIEW_SHARE)
            if image or now >= next_word:
                next_word = now + PREVIEW_SECONDS
                yield Frame(progress.fraction, f"{progress.stage}, {progress.time_left}", image)
    except GeostyleError as error:  # From ZeroGPU's process, only a gr.Error keeps its message.
        raise visitor_error(error) from error


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except GeostyleError as error:
        raise visitor_error(error) from error
    finally:
        release_workers()


def as_listener(listener: Listener) -> Listener:
    """Show geostyle's errors to the visitor, and release the OpenMP workers of the thread that Gradio lent."""

    @wraps(listener)
    def stream(*arguments: Any, **keywords: Any) -> Iterator[Any]:
        with _explaining(), closing(listener(*arguments, **keywords)) as updates:
            for update in updates:
                release_workers()  # The next update may be asked for on another thread.
                yield update

    return cast(Listener, stream if inspect.isgeneratorfunction(listener) else _explaining()(listener))


def visitor_error(error: Exception) -> gr.Error:
    # Gradio shows these messages as HTML, and they can hold a file's name.
    return gr.Error(html.escape(str(error), quote=False), title="That did not work", print_exception=False)


def download_path(name: str) -> Path:
    """An unguessable place in Gradio's cache, which deletes what it has served once it expires."""
    folder = Path(get_upload_folder(), secrets.token_hex(20))
    folder.mkdir(parents=True)
    return folder / name
