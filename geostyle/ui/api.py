"""The named endpoints. Pictures arrive only as uploads; settings are checked by name, so none is a path."""

from collections.abc import Callable, Iterator
from typing import Any

import gradio as gr

from ..errors import InputError
from ..pipeline import engraving, segmenting
from ..pipeline.request import PaintRequest, Request
from ..pipeline.reshaping import apply_shape
from ..runtime.device import CPU
from ..settings import LARGEST_PAINTING, EngraveRequestSettings, PaintSettings, PrintSettings, Settings, WarpSettings
from ..storage.metadata import save_result
from .hosting import (
    HEAVY,
    LIGHT,
    as_listener,
    check_print_size,
    download_path,
    limits,
    paint_frames,
    prepare_within_limits,
)


class EngraveAndPrint(EngraveRequestSettings, PrintSettings):
    pass


def _checked(settings: Any, group: type[Settings]) -> dict[str, Any]:
    if not isinstance(settings := settings or {}, dict):
        raise InputError("settings must be an object of names and values.")
    return group(**settings).model_dump(exclude_unset=True)


def _given(*paths: str | None) -> None:
    if not all(paths):
        raise InputError("A picture is missing.")


def warp(content: str, geometry: str | None = None, settings: Any = None) -> tuple[str, str]:
    """Reshape `content` like `geometry`, or make a caricature of it. Returns the picture and the warp's JSON file."""
    settings = _checked(settings, WarpSettings)
    _given(content, geometry or settings.get("caricature") or settings.get("crop"))
    request = Request.build(content=content, geometry=geometry, **settings)
    reshaped = apply_shape(request, largest=min(LARGEST_PAINTING, limits().max_size))
    save_result(reshaped.image, picture := download_path("warped.png"))
    reshaped.warp.save(file := download_path("warp.json"))
    return str(picture), str(file)


def stylize(
    content: str,
    style: str,
    geometry: str | None = None,
    settings: Any = None,
    more_styles: list[str] | None = None,
    mask: str | None = None,
    style_mask: str | None = None,
) -> Iterator[Any]:
    """Reshape and repaint `content` like `style`, blended with any `more_styles`. Returns a PNG."""
    _given(content, style)
    request = PaintRequest.build(
        content=content,
        style=[style, *(more_styles or ())],
        geometry=geometry,
        regions=mask,
        style_regions=style_mask,
        **_checked(settings, PaintSettings),
    )
    for frame in paint_frames(prepare_within_limits(request)):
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


def engrave(
    image: str, mask: str | None = None, settings: Any = None, file_type: str = "png", geometry: str | None = None
) -> str:
    """Engrave a picture, in the proportions of `geometry` if that is given. Returns a PNG, TIFF, SVG or PDF."""
    _given(image)
    settings = _checked(settings, EngraveAndPrint)
    printing = PrintSettings.taken_from(settings)
    engraver = engraving.open_engraver("guided", CPU)
    options = {name: value for name, value in settings.items() if name not in PrintSettings.specs()}
    result = engraving.engrave(image, mask, engraver=engraver, geometry=geometry, **options)
    check_print_size(result, f".{file_type}", printing)
    result.save(path := download_path(f"engraved.{file_type}"), **dict(printing))
    return str(path)


def add_endpoints() -> None:
    def files(count: int) -> list[Any]:
        return [gr.File(visible=False) for _ in range(count)]

    several = gr.File(visible=False, file_count="multiple")
    kinds = gr.Radio(["png", "tif", "svg", "pdf"], value="png", visible=False)
    endpoints: list[tuple[Callable[..., Any], list[Any], int, dict[str, Any]]] = [
        (warp, [*files(2), gr.JSON(visible=False)], 2, LIGHT),
        (stylize, [*files(3), gr.JSON(visible=False), several, *files(2)], 1, HEAVY),
        (segment, files(1), 1, LIGHT),
        (engrave, [*files(2), gr.JSON(visible=False), kinds, *files(1)], 1, LIGHT),
    ]
    for function, inputs, results, queue in endpoints:
        public = queue | {"api_visibility": "public", "api_name": function.__name__}
        gr.Button(visible=False).click(as_listener(function), inputs, files(results), **public)
