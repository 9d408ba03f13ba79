"""The named endpoints. Pictures arrive only as uploads; settings are checked by name, so none is a path."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

import gradio as gr

from ..errors import InputError
from ..pipeline import aligning, engraving, segmenting
from ..pipeline.stylizing import SETTING_GROUPS
from ..runtime.device import CPU
from ..settings import AlignSettings, EngraveSettings, PrintSettings, Settings, WarpSettings, completed, refuse_unknown
from ..storage.metadata import save_result
from .hosting import HEAVY, LIGHT, check_size, download_path, limits, paint_frames
from .stylize_tab import prepare_within_limits
from .widgets import as_listener

LARGEST_WARP = 4096


def _checked(settings: Any, *groups: type[Settings]) -> dict[str, Any]:
    if not isinstance(settings := settings or {}, dict):
        raise InputError("settings must be an object of names and values.")
    refuse_unknown(settings, *groups)
    return completed(settings, *groups)


def _given(*paths: str | None) -> None:
    if not all(paths):
        raise InputError("A picture is missing.")


def warp(content: str, geometry: str, settings: Any = None) -> tuple[str, str]:
    """Reshape `content` like `geometry`. Returns the picture and the warp's JSON file."""
    _given(content, geometry)
    settings = _checked(settings, AlignSettings, WarpSettings)
    alignment = aligning.align(content, geometry, **asdict(AlignSettings.taken_from(settings)))
    chosen = aligning.choose(alignment, WarpSettings.taken_from(settings))
    picture, file = download_path("warped.png"), download_path("warp.json")
    save_result(chosen.apply(content, min(max(chosen.frame_size), LARGEST_WARP, limits().max_size)), picture)
    chosen.save(file)
    return str(picture), str(file)


def stylize(content: str, style: str, geometry: str | None = None, settings: Any = None) -> Iterator[Any]:
    """Reshape and repaint `content` like `style`, or in the shape of `geometry`. Returns a PNG."""
    _given(content, style)
    pictures = {"content": content, "style": style, "geometry": geometry}
    for frame in paint_frames(prepare_within_limits(_checked(settings, *SETTING_GROUPS) | pictures)):
        if frame.fraction == 1 and frame.image:
            save_result(frame.image, path := download_path("stylized.png"))
            yield str(path)
        else:
            yield None  # A job can be cancelled only where it yields.


def segment(image: str) -> str:
    """Find a portrait's twelve regions. Returns the mask's PNG."""
    _given(image)
    segmenting.segment(image).save(path := download_path("mask.png"))
    return str(path)


def engrave(image: str, mask: str | None = None, settings: Any = None, file_type: str = "png") -> str:
    """Engrave a portrait. Returns a PNG, TIFF or SVG."""
    _given(image)
    settings = _checked(settings, EngraveSettings, PrintSettings)
    printing = PrintSettings.taken_from(settings)
    engraver = engraving.open_engraver("guided", CPU)
    result = engraving.engrave(image, mask, engraver=engraver, **asdict(EngraveSettings.taken_from(settings)))
    check_size(max(result.print_size(printing)))
    result.save(path := download_path(f"engraved.{file_type}"), **asdict(printing))
    return str(path)


def add_endpoints() -> None:
    def files(count: int) -> list[Any]:
        return [gr.File(visible=False) for _ in range(count)]

    kinds = gr.Radio(["png", "tif", "svg"], value="png", visible=False)
    endpoints: list[tuple[Callable[..., Any], list[Any], int, dict[str, Any]]] = [
        (warp, [*files(2), gr.JSON(visible=False)], 2, LIGHT),
        (stylize, [*files(3), gr.JSON(visible=False)], 1, HEAVY),
        (segment, files(1), 1, LIGHT),
        (engrave, [*files(2), gr.JSON(visible=False), kinds], 1, LIGHT),
    ]
    for function, inputs, results, queue in endpoints:
        public = queue | {"api_visibility": "public", "api_name": function.__name__}
        gr.Button(visible=False).click(as_listener(function), inputs, files(results), **public)
