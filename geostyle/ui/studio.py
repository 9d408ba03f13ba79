"""The studio: one component, drawn by assets/studio.js, and the questions that it may ask.

The browser holds all of a visitor's work, and every question carries what it needs. So a reload, a restart or
another replica loses nothing, and an answer belongs to exactly one state of the controls.
"""

import hashlib
import json
import logging
import secrets
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, get_type_hints

import anyio
import gradio as gr
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from ..errors import GeostyleError
from ..imaging.regions import COLOURS, MAX_NAME, MAX_REGIONS
from ..runtime.allocator import release_workers
from ..runtime.device import device_name, why_no_gpu
from ..settings import (
    MOST_ARTWORKS,
    Amounts,
    Cut,
    EngraveRequestSettings,
    PaintSettings,
    PrintSettings,
    Settings,
    WarpSettings,
)
from ..storage.images import MAX_BYTES
from . import engraving, masking, painting, shaping
from .examples import Examples
from .hosting import HEAVY, as_listener, limits
from .orders import NotUploadedError, read_order
from .replies import Reply

ASSETS = Path(str(resources.files(__package__) / "assets"))
QUESTIONS: tuple[Callable[[Any], Reply], ...] = (
    *(shaping.open_picture, shaping.preview_shape, shaping.find_handles, shaping.find_partner, shaping.find_crop),
    *(shaping.save_warp, shaping.save_reshaped, shaping.save_morph),
    *(masking.find_parts, masking.find_figure, masking.select, masking.grow, masking.load_mask, masking.save_mask),
    *(engraving.describe_engraver, engraving.find_subject, engraving.proof, engraving.save_engraving),
    *(painting.draft, painting.restore, painting.stop, painting.fetch_model),
)
WORKERS = {"draft": 2, "stop": 2, "other": 4}  # Apart, so that neither a preview nor Stop waits behind a draft
GROUPS: dict[str, type[Settings]] = {
    **{"warp": WarpSettings, "paint": PaintSettings, "amounts": Amounts},
    **{"engrave": EngraveRequestSettings, "cut": Cut, "printing": PrintSettings},
}
BUSY = "The server has too many requests waiting. Try again in a moment."
FAILED = "Something went wrong on the server. Your work is kept."


@cache
def assets_route() -> Mount:
    """Named by their content, so that a browser never mixes the scripts of two releases."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(ASSETS.iterdir()))).hexdigest()[:12]
    return Mount(f"/studio/{digest}", StaticFiles(directory=ASSETS))


def add_studio(examples: Examples) -> None:
    questions = {question.__name__: question for question in (*QUESTIONS, examples.open_example)}
    workers = {kind: anyio.CapacityLimiter(count) for kind, count in WORKERS.items()}
    started = secrets.token_hex(8)

    async def ask(sent: Any) -> Reply:
        """A name that is no question's only learns which server this is."""
        if not isinstance(sent, dict) or (name := str(sent.get("question"))) not in questions:
            return {"server": started}
        limiter = workers.get(name, workers["other"])
        if limiter.statistics().tasks_waiting >= limits().max_queue:
            return {"error": BUSY, "passing": True}
        return await anyio.to_thread.run_sync(_answer, questions[name], sent.get("order"), limiter=limiter)

    facts = {
        "specs": {name: group.specs() for name, group in GROUPS.items()},
        "examples": examples.cards(),
        "device": f"Running on {device_name()}. {why_no_gpu()}",
        "colours": COLOURS,
        "most": {"bytes": MAX_BYTES, "side": limits().max_size, "artworks": MOST_ARTWORKS},
        "names": {"most": MAX_REGIONS, "longest": MAX_NAME},
    }
    script = f"""import(new URL(".{assets_route().path}/studio.js", document.baseURI)).then((studio) =>
        studio.open(element.firstElementChild, {json.dumps(facts)}, {{ props, trigger, watch, server, upload }}));"""
    studio = gr.HTML(html_template="<div></div>", js_on_load=script, server_functions=[ask], apply_default_css=False)
    # Paintings alone go through Gradio's queue, which streams them and tells ZeroGPU whose quota they use.
    job = studio.submit(as_listener(_paint), None, studio, trigger_mode="multiple", **HEAVY)
    job.failure(None, js="() => { dispatchEvent(new Event('painting-failed')); }", api_visibility="private")


def _answer(question: Callable[[Any], Reply], sent: Any) -> Reply:
    try:
        return question(read_order(get_type_hints(question)["order"], sent))
    except GeostyleError as error:
        return _refusal(error)
    except Exception:
        logging.getLogger("geostyle").exception("%s failed", question.__name__)
        return {"error": FAILED}
    finally:
        release_workers()


def _paint(event: gr.EventData) -> Iterator[Reply]:
    ticket = {"ticket": getattr(event, "ticket", None)}
    try:
        with closing(painting.paint_in_full(read_order(painting.JobOrder, getattr(event, "order", None)))) as replies:
            for reply in replies:
                yield reply | ticket
    except GeostyleError as error:
        yield _refusal(error) | ticket | {"ended": True}


def _refusal(error: GeostyleError) -> Reply:
    return {"error": str(error), "missing": isinstance(error, NotUploadedError)}
