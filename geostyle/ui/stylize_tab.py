"""The Stylize tab: its layout, and painting, stopping, comparing and carrying on."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr
from PIL import Image

from ..errors import InputError
from ..geometry.warp import Warp
from ..gram.schedule import plan_levels, total_cost
from ..pipeline.aligning import save_morph
from ..pipeline.stylizing import SETTING_GROUPS, Painting, prepare
from ..runtime.progress import finish, rough_duration
from ..settings import LARGEST_PAINTING, TextureSettings, completed
from ..storage.metadata import read_recipe, save_result
from .examples import Example
from .hosting import (
    HEAVY,
    LATEST,
    LIGHT,
    check_size,
    check_steps,
    download_path,
    expected_pace,
    limits,
    paint_frames,
)
from .pictures_panel import PicturesPanel
from .regions_panel import RegionsPanel
from .warp_panel import WarpPanel
from .widgets import Controls, Saver, Upload, Values, as_listener, asset, figure, shrunk, status_line

SHOWN_SIDE, COMPARE_SIDE = 1400, 288


@dataclass(frozen=True)
class Result:
    image: Image.Image
    photo: Upload
    warp: Warp
    arguments: dict[str, Any]  # Those given to `prepare`, so that carrying on does not depend on the controls.


class StylizeTab:
    def __init__(self, examples: list[Example]) -> None:
        self.controls, self.result = Controls(), gr.State(None)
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
                        TextureSettings, "size", "stroke_scale", "keep_colours", "match_parts", "seed", "backbone"
                    )
                    self.recipe = gr.File(
                        label="Drop an earlier result here to restore its settings", height=130, elem_id="recipe"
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
        inputs = {*self.warps.inputs, *self.regions.inputs, *self.controls.values()}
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
            [self.controls[name].change for name in ("size", "quality", "levels")],
            as_listener(self._expect),
            timing,
            self.expected,
            **LATEST,
        )
        self.download.on_click(_save_png, self.result)
        self.morph.on_click(_save_morph, self.result)
        restored = [*self.controls.values(), *self.warps.outputs]
        self.recipe.upload(as_listener(self._restore), self.warps.shown | {self.recipe}, restored, **LIGHT)

    def _expect(self, values: Values) -> str:
        settings = TextureSettings.taken_from(self.controls.read(values))
        cost = total_cost(plan_levels((settings.size, settings.size * 4 // 5), settings))
        return f"<p class='aside'>Painting will take {rough_duration(cost * expected_pace())}.</p>"

    def _arguments(self, values: Values, **overrides: Any) -> dict[str, Any]:
        photo, shape = self.pictures.photo_and_shape(values)
        style = self.pictures.need(self.pictures.style, values)
        arguments = self.controls.read(values) | self.regions.options(values) | overrides
        if (alignment := self.warps.by_hand(values)) and arguments["warp"] != "none":
            arguments["warp"] = alignment.tps if arguments["warp"] == "tps" else alignment.affine
        return arguments | {
            "content": photo.path,
            "style": style.path,
            "geometry": None if shape is style else shape.path,
        }

    def _paint(self, values: Values) -> Iterator[Values]:
        yield from self._stream(self.pictures.need(self.pictures.photo, values), self._arguments(values))

    def _refine(self, result: Result | None) -> Iterator[Values]:
        result = _needed(result)
        yield from self._stream(result.photo, result.arguments | {"start": result.image})

    def _enlarge(self, result: Result | None) -> Iterator[Values]:
        result, largest = _needed(result), min(limits().max_size, LARGEST_PAINTING)
        if max(result.image.size) >= largest:
            raise InputError(f"This result already has the largest size, {largest} px.")
        size = min(largest, 2 * max(result.image.size))
        yield from self._stream(result.photo, result.arguments | {"start": result.image, "size": size})

    def _stream(self, photo: Upload, arguments: dict[str, Any]) -> Iterator[Values]:
        began = time.perf_counter()
        yield {self.status: status_line("Shaping the photo…", 0)}
        painting = prepare_within_limits(arguments)
        before = shrunk(painting.before, SHOWN_SIDE)
        for number, frame in enumerate(paint_frames(painting)):
            text = frame.text
            if frame.fraction == 1 and frame.image:
                text = f"Done: {frame.image.width} x {frame.image.height} px in {time.perf_counter() - began:.0f} s."
            updates: Values = {
                self.status: status_line(text, frame.fraction if frame.fraction < 1 else None, painting.notes)
            }
            if frame.image:
                updates[self.slider] = before, shrunk(frame.image, SHOWN_SIDE)
                updates[self.result] = Result(frame.image, photo, painting.warp, arguments)
            if number == 0:  # Only once: the browser lays the whole area out again each time.
                updates[self.result_area] = gr.update(visible=True)
            yield updates

    def _compare(self, values: Values) -> Iterator[Values]:
        """Figure 9 of the geometric paper."""
        rows: list[list[str]] = [[], []]
        for number, (kind, name) in enumerate((("none", "No warp"), ("affine", "Affine"), ("tps", "TPS"))):
            yield {self.status: status_line(f"Comparing: {name}…", number / 3)}
            size = min(COMPARE_SIDE, limits().max_size)
            painting = prepare_within_limits(self._arguments(values, warp=kind, quality="draft", size=size))
            painted = finish(paint_frames(painting)).image or painting.before
            rows[0].append(figure(painting.before, name, size))
            rows[1].append(figure(painted, f"{name}, painted", size))
            cells = "".join("".join(row) + "<span></span>" * (2 - number) for row in rows)
            yield {self.comparison: f"<div class='strip large' style='--columns: 3'>{cells}</div>"}
        yield {self.status: status_line("Compared, as small drafts.")}

    def _restore(self, values: Values) -> Values:
        recipe = read_recipe(values[self.recipe])
        settings = completed(recipe["settings"], *SETTING_GROUPS)
        settings["size"] = min(settings["size"], limits().max_size)
        updates = {self.controls[name]: value for name, value in settings.items()}
        if "warp" in recipe:
            updates |= self.warps.corrected(values | updates, Warp.from_dict(recipe["warp"]))
        gr.Info("The settings are restored.")
        return updates


def prepare_within_limits(arguments: dict[str, Any]) -> Painting:
    check_size(TextureSettings.taken_from(arguments).size)
    check_steps(painting := prepare(**arguments))
    return painting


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
    save_result(result.image, path := download_path(f"{result.photo.file.stem[:80]}_geostyle.png"))
    return path


def _save_morph(result: Result | None) -> Path:
    result = _needed(result)
    save_morph(result.photo.image, result.warp, path := download_path("morph.gif"), result.image)
    return path
