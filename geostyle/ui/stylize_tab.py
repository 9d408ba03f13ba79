"""The Stylize tab: its layout, and painting, stopping, comparing and carrying on."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import gradio as gr
from PIL import Image

from ..errors import InputError
from ..geometry.warp import Warp
from ..pipeline.aligning import save_morph
from ..pipeline.recipe import Recipe
from ..pipeline.request import PaintRequest
from ..runtime.progress import finish, rough_duration
from ..settings import LARGEST_PAINTING, TextureSettings
from ..storage.metadata import save_result
from .examples import Example
from .hosting import (
    HEAVY,
    LATEST,
    LIGHT,
    download_path,
    downloads,
    expected_seconds,
    limits,
    paint_frames,
    prepare_within_limits,
)
from .pictures_panel import PicturesPanel
from .regions_panel import RegionsPanel
from .warp_panel import WarpPanel
from .widgets import Controls, Saver, Upload, Values, as_listener, asset, figure, shrunk, status_line

SHOWN_SIDE, COMPARE_SIDE = 1400, 288


@dataclass(frozen=True)
class Result:
    image: Image.Image
    warp: Warp
    request: PaintRequest


class StylizeTab:
    def __init__(self, examples: list[Example]) -> None:
        self.controls, self.result, self.restored = Controls(), gr.State(None), gr.State(None)
        with gr.Row():
            with gr.Column(scale=2, min_width=320):
                self.pictures = PicturesPanel(examples)
                with gr.Row(elem_classes="buttons"):
                    self.paint = gr.Button("Paint", variant="primary", scale=2)
                    self.stop = gr.Button("Stop")
                    self.compare = gr.Button("Compare")
                self.controls.add(TextureSettings, "alpha", "beta", "levels", "quality")
                self.expected = gr.HTML()
                with gr.Accordion("More settings", open=False):
                    self.controls.add(
                        TextureSettings,
                        "size",
                        "stroke_scale",
                        "keep_colours",
                        "match_parts",
                        "seed",
                        "texture",
                        "backbone",
                    )
                    self.recipe = gr.File(
                        label="Drop an earlier result here to repeat it", height=130, elem_id="recipe"
                    )
            with gr.Column(scale=3, min_width=320):
                self.warps = WarpPanel(self.pictures, self.controls)
                self.status = gr.HTML(elem_id="status")
                with gr.Column(visible=False) as self.result_area:
                    self.slider = gr.ImageSlider(
                        show_label=False,
                        format="jpeg",
                        buttons=["fullscreen"],
                        max_height=620,
                        slider_position=15,
                        interactive=False,
                        elem_id="result",
                    )
                    with gr.Row(elem_classes="buttons"):
                        self.download = Saver("Download PNG", variant="primary")
                        self.refine = gr.Button("Refine", size="sm")
                        self.enlarge = gr.Button("Enlarge this result", size="sm")
                        self.morph = Saver("Download the morph")
                self.comparison = gr.HTML(elem_id="comparison")
        self.regions = RegionsPanel(self.pictures)
        self._wire()

    def _wire(self) -> None:
        inputs = {*self.warps.inputs, *self.regions.inputs, *self.controls.values(), self.restored}
        outputs = [self.status, self.slider, self.result, self.result_area]
        # Said in the browser at once, since the job may have to queue. Listeners of one click start in this order.
        waiting = _status_script("waiting.js", STATUS=status_line("Waiting for the painter to be free…", 0))
        buttons = (self.paint, self.refine, self.enlarge, self.compare)
        gr.on([button.click for button in buttons], None, None, self.status, js=waiting, api_visibility="private")
        self.pictures.example_loaded.success(None, None, self.status, js=waiting, api_visibility="private")
        starts = [self.paint.click, self.pictures.example_loaded.success]
        jobs = [start(as_listener(self._paint), inputs, outputs, **HEAVY) for start in starts]
        jobs += [
            self.refine.click(as_listener(self._refine), self.result, outputs, **HEAVY),
            self.enlarge.click(as_listener(self._enlarge), self.result, outputs, **HEAVY),
            self.compare.click(as_listener(self._compare), inputs, [self.status, self.comparison], **HEAVY),
        ]
        ended = _status_script(
            "ended.js",
            STOPPED=status_line("Stopped. What was painted so far is kept."),
            FAILED=status_line("That did not finish. Your pictures and settings are kept."),
        )
        for job in jobs:
            job.failure(None, None, self.status, js=ended, api_visibility="private")
        stopping = _status_script("stopping.js", STOPPING=status_line("Stopping…", 0))
        self.stop.click(None, self.status, self.status, js=stopping, cancels=jobs, api_visibility="private")
        timing = self.controls.pick(TextureSettings)
        gr.on(
            [self.controls[name].change for name in ("size", "quality", "levels", "texture")],
            as_listener(self._expect),
            timing,
            self.expected,
            **LATEST,
        )
        self.download.on_click(_save_png, self.result)
        self.morph.on_click(_save_morph, self.result)
        restored = [*set(self.controls.values()), *self.warps.outputs, *self.regions.inputs, self.regions.summary]
        restored += [self.restored, self.status, self.recipe]
        self.recipe.upload(as_listener(self._restore), inputs | self.warps.shown | {self.recipe}, restored, **LIGHT)

    def _expect(self, values: Values) -> str:
        settings = TextureSettings.taken_from(self.controls.read(values))
        seconds = expected_seconds((settings.size, settings.size * 4 // 5), settings)
        return f"<p class='aside'>Painting will take {rough_duration(seconds)}.</p>"

    def _pictures(self, values: Values) -> dict[str, Any]:
        (content, shape), style = self.pictures.photo_and_shape(values), self.pictures.need(self.pictures.style, values)
        return {"content": content, "style": style, "geometry": None if shape is style else shape}

    def _request(self, values: Values, **changes: Any) -> PaintRequest:
        options = self._pictures(values) | self.controls.read(values) | self.regions.options(values) | changes
        request = PaintRequest.build(own_warp=self.warps.by_hand(values), **options)
        return values[self.restored].resume(request) if values[self.restored] else request

    def _paint(self, values: Values) -> Iterator[Values]:
        yield from self._stream(self._request(values))

    def _refine(self, result: Result | None) -> Iterator[Values]:
        result = _needed(result)
        yield from self._stream(result.request.carrying_on(result.image))

    def _enlarge(self, result: Result | None) -> Iterator[Values]:
        result, largest = _needed(result), min(limits().max_size, LARGEST_PAINTING)
        if max(result.image.size) >= largest:
            raise InputError(f"This result already has the largest size, {largest} px.")
        yield from self._stream(result.request.carrying_on(result.image, size=min(largest, 2 * max(result.image.size))))

    def _downloads(self, request: PaintRequest) -> Iterator[Values]:
        return ({self.status: status_line(*step)} for step in downloads(request.settings))

    def _stream(self, request: PaintRequest) -> Iterator[Values]:
        yield from self._downloads(request)
        began = time.perf_counter()
        yield {self.status: status_line("Shaping the photo…", 0)}
        painting = prepare_within_limits(request)
        before = shrunk(painting.reshaped.image, SHOWN_SIDE)
        for number, frame in enumerate(paint_frames(painting)):
            text = frame.text
            if frame.fraction == 1 and frame.image:
                text = f"Done: {frame.image.width} x {frame.image.height} px in {time.perf_counter() - began:.0f} s."
            updates: Values = {
                self.status: status_line(text, frame.fraction if frame.fraction < 1 else None, painting.notes)
            }
            if frame.image:
                updates[self.slider] = before, shrunk(frame.image, SHOWN_SIDE)
                updates[self.result] = Result(frame.image, painting.reshaped.warp, request)
            if number == 0:  # Only once: the browser lays the whole area out again each time.
                updates[self.result_area] = gr.update(visible=True)
            yield updates

    def _compare(self, values: Values) -> Iterator[Values]:
        """Figure 9 of the geometric paper."""
        rows: list[list[str]] = [[], []]
        yield from self._downloads(self._request(values))
        for number, (kind, name) in enumerate((("none", "No warp"), ("affine", "Affine"), ("tps", "TPS"))):
            yield {self.status: status_line(f"Comparing: {name}…", number / 3)}
            size = min(COMPARE_SIDE, limits().max_size)
            painting = prepare_within_limits(self._request(values, warp=kind, quality="draft", size=size))
            painted = finish(paint_frames(painting)).image or painting.reshaped.image
            rows[0].append(figure(painting.reshaped.image, name, size))
            rows[1].append(figure(painted, f"{name}, painted", size))
            cells = "".join("".join(row) + "<span></span>" * (2 - number) for row in rows)
            yield {self.comparison: f"<div class='strip large' style='--columns: 3'>{cells}</div>"}
        yield {self.status: status_line("Compared, as small drafts.")}

    def _restore(self, values: Values) -> Iterator[Values]:
        yield {self.recipe: None}  # Emptied first, so that it can take the file again once a missing picture is in.
        recipe, own = Recipe.read(values[self.recipe]), values[self.regions.styles]
        styles = {name: style for name, style in own.items() if name in recipe.region_styles and style}
        request, notes = recipe.restore(region_styles=styles, **self._pictures(values))
        settings = request.settings.changed(size=min(request.settings.size, limits().max_size))
        if settings != request.settings:
            notes.append(f"This host allows results of up to {settings.size} px, so the size is smaller.")
        updates = self.controls.showing(dict(settings))
        updates |= self.warps.corrected(values | updates, request.own_warp) | self.regions.showing(request)
        yield updates | {self.restored: recipe, self.status: status_line("Restored. Press Paint.", None, notes)}


def _status_script(name: str, **statuses: str) -> str:
    script = asset(name)
    for placeholder, status in statuses.items():
        script = script.replace(placeholder, json.dumps(status))
    return script


def _needed(result: Result | None) -> Result:
    if result is None:
        raise InputError("Paint something first.")
    return result


def _save_png(result: Result | None) -> Path:
    result = _needed(result)
    name = cast(Upload, result.request.content).file.stem[:80]
    save_result(result.image, path := download_path(f"{name}_geostyle.png"))
    return path


def _save_morph(result: Result | None) -> Path:
    result = _needed(result)
    save_morph(result.request.content.image, result.warp, path := download_path("morph.gif"), result.image)
    return path
