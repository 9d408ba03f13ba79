"""The page's paintings: drafts, the streamed painting itself, stopping either, and repeating an earlier one."""

import time
from collections.abc import Generator
from contextlib import closing
from threading import Lock
from typing import Annotated, Literal

from cachetools import TTLCache
from PIL import Image
from pydantic import BaseModel, Field

from ..backbones.hub import download_share
from ..backbones.vgg import REPOS
from ..pipeline.recipe import Recipe
from ..pipeline.stylizing import paint
from ..runtime.device import analysis_device
from ..runtime.progress import rough_duration
from ..settings import PaintSettings
from ..storage.metadata import save_result
from .hosting import expected_seconds, limits, paint_frames, prepare_within_limits
from .orders import Mask, PaintOrder, Upload
from .replies import THUMBNAIL_SIDE, Reply, shown, stem_of, written
from .shaping import picture_before

DRAFT_SIDES = {"patches": 512, "gram": 256}
SHOWN_SIDE = 1024

# Tickets are random, so only the browser that ordered a job can stop it.
_stopped: TTLCache[str, bool] = TTLCache(10_000, ttl=6 * 3600)
_stopped_lock = Lock()


class Ticket(BaseModel):
    ticket: Annotated[str, Field(max_length=64)]

    def is_stopped(self) -> bool:
        with _stopped_lock:
            return self.ticket in _stopped


class JobOrder(PaintOrder, Ticket):
    pass


class ModelOrder(BaseModel):
    name: Literal["vgg16", "vgg19"]


class RecipeOrder(PaintOrder):
    recipe: Upload


def fetch_model(order: ModelOrder) -> Reply:
    """Only the first paper's methods need one. The page asks until the share is None."""
    return {"share": download_share(REPOS[order.name])}


def stop(order: Ticket) -> Reply:
    with _stopped_lock:
        _stopped[order.ticket] = True
    return {}


def draft(order: JobOrder) -> Reply:
    """Never on a GPU that is only lent, or moving a slider would spend the visitor's quota."""
    if order.is_stopped():
        return {}
    wanted = PaintSettings(**order.settings)
    request = order.request(quality="draft", size=min(wanted.size, DRAFT_SIDES[wanted.texture]))
    painting, began = prepare_within_limits(request), time.perf_counter()
    for progress in paint(painting, analysis_device()):  # noqa: B007 (the last is the result)
        if order.is_stopped():
            return {}
    pace = (time.perf_counter() - began) / sum(job.cost for job in painting.jobs)
    seconds = len(request.shares) * expected_seconds(painting.reshaped.image.size, wanted, pace)
    return {
        "picture": shown(progress.image, SHOWN_SIDE),
        "before": shown(picture_before(request, painting.reshaped), SHOWN_SIDE),
        "reshaped": shown(painting.reshaped.image, SHOWN_SIDE),
        "notes": painting.notes,
        "expected": rough_duration(seconds),
    }


def paint_in_full(order: JobOrder) -> Generator[Reply, None, None]:
    """Each reply stands alone, since the browser may see only the latest. The last has `ended`."""
    if order.is_stopped():
        yield {"ended": True}
        return
    yield {"text": "Shaping the photo…", "fraction": 0}
    began, request = time.perf_counter(), order.request()
    painting = prepare_within_limits(request)
    image: Image.Image | None = None
    with closing(paint_frames(painting)) as frames:
        for frame in frames:
            image = frame.image or image
            if frame.fraction == 1 or order.is_stopped():
                break
            picture = frame.image and shown(frame.image, SHOWN_SIDE)
            yield {"text": frame.text, "fraction": frame.fraction, "picture": picture}
    assert image
    result = image
    yield {
        "ended": True,
        "finished": frame.fraction == 1,
        "seconds": time.perf_counter() - began,
        "size": result.size,
        "quality": painting.recipe.settings.quality,
        "notes": painting.notes,
        "file": written(f"{stem_of(order.content)}_geostyle.png", lambda path: save_result(result, path)),
        "thumbnail": shown(result, THUMBNAIL_SIDE),
        "before": shown(picture_before(request, painting.reshaped), SHOWN_SIDE),
    }


def restore(order: RecipeOrder) -> Reply:
    """What to put in the controls. Pictures that the recipe did not use are left out."""
    recipe = Recipe.read(order.recipe)
    styles = order.styles[: recipe.artworks]
    request, notes = recipe.restore(
        content=order.content,
        style=styles,
        geometry=order.geometry if "geometry" in recipe.inputs or not recipe.inputs else None,
        region_styles={
            name: own for name, own in order.region_styles.items() if own and recipe.region_styles.get(name)
        },
    )
    settings = request.settings.changed(size=min(request.settings.size, limits().max_size))
    if settings != request.settings:
        notes.append(f"This host allows results of up to {settings.size} px, so the size is smaller.")
    amounts = request.regions.named(settings.region_amounts) if request.regions else {}
    return {
        "settings": settings.model_dump(),
        "earlier": [each.model_dump() for each in request.earlier if settings == request.settings],
        "artworks": len(styles),
        "has_shape": request.geometry is not None,
        "regions": request.regions and Mask.of(request.regions, order.content).model_dump(),
        "style_regions": request.style_regions and Mask.of(request.style_regions, styles[0]).model_dump(),
        "named_amounts": {name: each.model_dump() for name, each in amounts.items()},
        "region_styles": {name: style is not None for name, style in request.region_styles.items()},
        "warp": request.own_warp and written("warp.json", request.own_warp.save),
        "notes": notes,
    }
