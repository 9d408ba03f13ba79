"""The warp's previews, its handles, and saving and loading it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
from PIL import Image

from ..errors import InputError
from ..geometry.drawing import with_grid
from ..geometry.points import MAX_PAIRS
from ..geometry.warp import Warp
from ..pipeline.request import Request
from ..pipeline.reshaping import apply_shape, correspondence
from ..settings import LARGEST_PAINTING, AlignSettings, WarpSettings
from ..storage.images import resized
from ..storage.metadata import save_result
from .hosting import LATEST, LIGHT, download_path, downloads, limits
from .painter import checked_rows
from .pictures_panel import PicturesPanel
from .widgets import Controls, Saver, Values, as_listener, clickable, data_uri, figure, scripted, shrunk, status_line

PREVIEW_SIDE = 300
WELCOME = (
    "<div class='welcome'><h2>Drop in a photo and a painting</h2>"
    "<p class='aside'>Or click an example. The photo takes the painting's shape here, before it is painted.</p></div>"
)


@dataclass(frozen=True)
class Correction:
    """A warp that the visitor loaded or dragged. It holds only while the pictures and the method stay the same."""

    made_for: tuple[object, ...]
    base: Warp  # What the handles started from
    warp: Warp


class WarpPanel:
    def __init__(self, pictures: PicturesPanel, controls: Controls) -> None:
        self.pictures, self.controls, self.correction = pictures, controls, gr.State(None)
        self.strip = clickable(value=WELCOME, elem_id="warps")
        with gr.Accordion("Adjust the warp", open=False):
            with gr.Row():
                controls.add(WarpSettings, "strength", "caricature")
            with gr.Row():
                controls.add(WarpSettings, "head", "eyes", "nose", "mouth", min_width=260, info=None)
            controls.add_framing()
            controls.add(WarpSettings, "warp")
            with gr.Row():
                self.grid = gr.Checkbox(label="Show a grid", info="See how the photo bends.")
                self.overlay = gr.Checkbox(label="Overlay on the artwork", info="See how the two line up.")
                controls.add(WarpSettings, "keep_pose")
            self.handles = scripted("handles", elem_id="handles", pictures=None)
            with gr.Row():
                controls.add(AlignSettings, "method", "mirror", "landmarks")
            with gr.Row(elem_classes="buttons"):
                self.save, self.load = Saver("Save the warp"), gr.UploadButton("Load a warp", size="sm")
                self.save_picture = Saver("Download the reshaped photo")
        self.inputs = {*pictures.inputs, self.correction, *controls.pick(AlignSettings, WarpSettings)}
        self._wire()

    def _wire(self) -> None:
        shown, everything = self.inputs | {self.grid, self.overlay}, [self.strip, self.handles, self.correction]
        realign = [component.change for component in (*self.pictures.inputs, *self.controls.pick(AlignSettings))]
        gr.on(
            realign,
            as_listener(self._realign),
            shown,
            everything,
            **LATEST | {"show_progress": "minimal", "show_progress_on": self.strip},
        )
        redraw = [component.change for component in (self.grid, self.overlay, *self.controls.pick(WarpSettings))]
        gr.on(redraw, as_listener(self._previews), shown, self.strip, **LATEST)
        self.handles.input(as_listener(self._drag), shown | {self.handles}, [self.strip, self.correction], **LATEST)
        self.handles.clear(as_listener(lambda values: self.corrected(values, None)), shown, everything, **LIGHT)
        self.load.upload(
            as_listener(self._load), shown | {self.load}, [*everything, *self.controls.pick(WarpSettings)], **LIGHT
        )
        self.strip.select(_chosen_kind, None, self.controls["warp"], **LIGHT)
        self.save.on_click(self._save, self.inputs)
        self.save_picture.on_click(self._save_picture, self.inputs)
        self.shown, self.outputs = shown, everything

    def by_hand(self, values: Values) -> Warp | None:
        correction = values[self.correction]
        return correction.warp if correction and correction.made_for == self._identity(values) else None

    def request(self, values: Values, **changes: Any) -> Request:
        content, geometry = self.pictures.need(self.pictures.photo, values), self.pictures.shape_if_any(values)
        settings = dict(WarpSettings.taken_from(self.controls.read(values))) | changes
        return Request.build(content=content, geometry=geometry, own_warp=self.by_hand(values), **settings)

    def corrected(self, values: Values, warp: Warp | None) -> Values:
        """Updates for a loaded warp, or with None for the automatic one."""
        correction = Correction(self._identity(values), warp, warp) if warp else None
        return self._refresh(values | {self.correction: correction}) | {self.correction: correction}

    def _handled(self, values: Values) -> Warp:
        warp = correspondence(self.request(values, warp="tps"))
        assert warp
        return warp

    def _identity(self, values: Values) -> tuple[object, ...]:
        pictures = values[self.pictures.photo.state], self.pictures.shape_if_any(values)
        return *pictures, AlignSettings.taken_from(self.controls.read(values))

    def _realign(self, values: Values) -> Iterator[Values]:
        for step in downloads(WarpSettings.taken_from(self.controls.read(values))):
            yield {self.strip: status_line(*step)}
        yield self._refresh(values)

    def _refresh(self, values: Values) -> Values:
        if not self.pictures.can_warp(values):
            return {self.strip: self._previews(values)}
        warp, uploads = self._handled(values), self.pictures.photo_and_shape(values)
        pairs = (np.hstack(warp.pairs()) + 0.5) / [*warp.content_size, *warp.frame_size]
        pictures = [data_uri(upload.image, 640) for upload in uploads]
        return {self.strip: self._previews(values), self.handles: gr.update(value=pairs.tolist(), pictures=pictures)}

    def _drag(self, values: Values) -> Values:
        base = values[self.correction].base if self.by_hand(values) else self._handled(values)
        points = checked_rows(values[self.handles], 4, MAX_PAIRS) * [*base.content_size, *base.frame_size] - 0.5
        try:
            correction = Correction(self._identity(values), base, base.with_pairs(points[:, :2], points[:, 2:]))
        except InputError as error:  # Common in mid-edit, so it is a note under the last good warp.
            return {self.strip: self._previews(values, str(error))}
        return {self.strip: self._previews(values | {self.correction: correction}), self.correction: correction}

    def _previews(self, values: Values, *notes: str) -> str:
        if not self.pictures.can_warp(values):
            return self._caricature(values) if values[self.pictures.photo.state] else WELCOME
        request, shape = self.request(values), self.pictures.photo_and_shape(values)[1]
        settings, tiles = request.settings, {}
        shapes = {
            kind: apply_shape(self.request(values, warp=kind), PREVIEW_SIDE) for kind in ("none", "affine", "tps")
        }
        lined = with_grid(shrunk(request.content.image, 2 * PREVIEW_SIDE)) if values[self.grid] else None
        for kind, reshaped in shapes.items():
            tiles[kind] = reshaped.warp.apply(lined, PREVIEW_SIDE) if lined else reshaped.image
            if values[self.overlay] and kind != "none" and not settings.keep_framing:
                tiles[kind] = Image.blend(tiles[kind], resized(shape.image, tiles[kind].size), 0.45)
        figures = [
            figure(
                image,
                caption,
                PREVIEW_SIDE,
                f"data-choice='{kind}' tabindex='0' class='{'chosen' * (kind == settings.warp)}'",
            )
            for (kind, image), caption in zip(tiles.items(), ("Original", "Affine", "TPS"), strict=True)
        ]
        verdict = "Your own warp." if self.by_hand(values) else f"Match confidence: {shapes['tps'].confidence:.0%}."
        status = status_line(
            f"{verdict} The outlined shape is painted; click another to choose it.",
            None,
            [*shapes[settings.warp].notes, *notes],
        )
        return f"<div class='strip'>{''.join(figures)}{figure(shape.image, 'Artwork', PREVIEW_SIDE)}</div>{status}"

    def _caricature(self, values: Values) -> str:
        if not (request := self.request(values)).settings.caricature:
            return WELCOME
        reshaped = apply_shape(request, PREVIEW_SIDE)
        tiles = figure(request.content.image, "Original", PREVIEW_SIDE) + figure(
            reshaped.image, "Caricature", PREVIEW_SIDE
        )
        status = status_line("Drop in a painting to paint it.", None, reshaped.notes)
        return f"<div class='strip'>{tiles}</div>{status}"

    def _load(self, values: Values) -> Values:
        # A saved warp has its strength and framing built in, so they must not be applied again.
        plain = self.controls.showing(WarpSettings(keep_framing=False).model_dump(exclude=set(AlignSettings.specs())))
        return self.corrected(values | plain, Warp.load(values[self.load])) | plain

    def _save(self, values: Values) -> Path:
        path = download_path("warp.json")
        apply_shape(self.request(values), PREVIEW_SIDE).warp.save(path)
        return path

    def _save_picture(self, values: Values) -> Path:
        reshaped = apply_shape(self.request(values), largest=min(LARGEST_PAINTING, limits().max_size))
        save_result(reshaped.image, path := download_path("reshaped.png"))
        return path


def _chosen_kind(event: gr.EventData) -> str:
    return WarpSettings(warp=event.choice).warp
