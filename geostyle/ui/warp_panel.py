"""The warp's previews, its handles, and saving and loading it."""

from dataclasses import dataclass
from pathlib import Path

import gradio as gr
import numpy as np
from PIL import Image

from ..errors import InputError
from ..geometry.drawing import with_grid
from ..geometry.points import MAX_PAIRS
from ..geometry.warp import Alignment, Warp
from ..pipeline.aligning import adjust, align_reduced, choose, notes_on
from ..settings import AlignSettings, WarpSettings
from ..storage.images import load_image, resized
from .hosting import LATEST, LIGHT, download_path
from .painter import checked_rows
from .pictures_panel import PicturesPanel
from .widgets import Controls, Saver, Values, as_listener, clickable, data_uri, figure, scripted, status_line

PREVIEW_SIDE = 300
WELCOME = (
    "<div class='welcome'><h2>Drop in a photo and a painting</h2>"
    "<p class='aside'>Or click an example. The photo takes the painting's shape here, before it is painted.</p></div>"
)


@dataclass(frozen=True)
class Correction:
    """A warp that the visitor loaded or dragged. It holds only while the pictures and the method stay the same."""

    made_for: tuple[object, ...]
    base: Alignment  # What the handles started from
    alignment: Alignment


class WarpPanel:
    def __init__(self, pictures: PicturesPanel, controls: Controls) -> None:
        self.pictures, self.controls, self.correction = pictures, controls, gr.State(None)
        self.strip = clickable(value=WELCOME, elem_id="warps")
        with gr.Accordion("Adjust the warp", open=False):
            with gr.Row():
                controls.add(WarpSettings, "warp", "strength")
            with gr.Row():
                self.grid = gr.Checkbox(label="Show a grid", info="See how the photo bends.")
                self.overlay = gr.Checkbox(label="Overlay on the artwork", info="See how the two line up.")
                controls.add(WarpSettings, "keep_framing")
            self.handles = scripted("handles", elem_id="handles", pictures=None)
            with gr.Row():
                controls.add(AlignSettings, "method", "mirror")
                controls.add(WarpSettings, "borrow_surround")
            with gr.Row(elem_classes="buttons"):
                self.save, self.load = Saver("Save the warp"), gr.UploadButton("Load a warp", size="sm")
        self.inputs = {*pictures.inputs, self.correction, *controls.pick(AlignSettings, WarpSettings)}
        self._wire()

    def _wire(self) -> None:
        shown, everything = self.inputs | {self.grid, self.overlay}, [self.strip, self.handles, self.correction]
        realign = [component.change for component in (*self.pictures.inputs, *self.controls.pick(AlignSettings))]
        gr.on(
            realign,
            as_listener(self._refresh),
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
        self.shown, self.outputs = shown, everything

    def by_hand(self, values: Values) -> Alignment | None:
        correction = values[self.correction]
        return correction.alignment if correction and correction.made_for == self._identity(values) else None

    def alignment(self, values: Values) -> Alignment:
        photo, shape = self.pictures.photo_and_shape(values)
        settings = AlignSettings.taken_from(self.controls.read(values))
        return self.by_hand(values) or align_reduced(photo.reduced, shape.reduced, settings)

    def corrected(self, values: Values, warp: Warp | None) -> Values:
        """Updates for a loaded warp, or with None for the automatic one."""
        correction = None
        if warp:
            photo = self.pictures.photo_and_shape(values)[0]
            warp.check_fits(photo.size)
            loaded = Alignment(Warp.from_points(*warp.pairs(), warp.content_size, warp.frame_size, "affine"), warp, 1.0)
            correction = Correction(self._identity(values), loaded, loaded)
        return self._refresh(values | {self.correction: correction}) | {self.correction: correction}

    def _identity(self, values: Values) -> tuple[object, ...]:
        return *self.pictures.photo_and_shape(values), AlignSettings.taken_from(self.controls.read(values))

    def _refresh(self, values: Values) -> Values:
        if not self.pictures.can_warp(values):
            return {self.strip: WELCOME}
        warp, uploads = self.alignment(values).tps, self.pictures.photo_and_shape(values)
        pairs = (np.hstack(warp.pairs()) + 0.5) / [*warp.content_size, *warp.frame_size]
        pictures = [data_uri(upload.image, 640) for upload in uploads]
        return {self.strip: self._previews(values), self.handles: gr.update(value=pairs.tolist(), pictures=pictures)}

    def _drag(self, values: Values) -> Values:
        base = values[self.correction].base if self.by_hand(values) else self.alignment(values)
        points = checked_rows(values[self.handles], 4, MAX_PAIRS) * [*base.tps.content_size, *base.tps.frame_size] - 0.5
        try:
            correction = Correction(self._identity(values), base, base.with_pairs(points[:, :2], points[:, 2:]))
        except InputError as error:  # Common in mid-edit, so it is a note under the last good warp.
            return {self.strip: self._previews(values, str(error))}
        return {self.strip: self._previews(values | {self.correction: correction}), self.correction: correction}

    def _previews(self, values: Values, *notes: str) -> str:
        if not self.pictures.can_warp(values):
            return WELCOME
        (photo, shape), alignment = self.pictures.photo_and_shape(values), self.alignment(values)
        settings = WarpSettings.taken_from(self.controls.read(values))
        source = load_image(photo.image, max_side=2 * PREVIEW_SIDE)
        source = with_grid(source) if values[self.grid] else source
        tiles = {"none": source}
        for kind, warp in (("affine", alignment.affine), ("tps", alignment.tps)):
            tiles[kind] = adjust(warp, settings).apply(source, PREVIEW_SIDE)
            if values[self.overlay] and not settings.keep_framing:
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
        verdict = "Your own warp." if self.by_hand(values) else f"Match confidence: {alignment.confidence:.0%}."
        status = status_line(
            f"{verdict} The outlined shape is painted; click another to choose it.",
            None,
            [*notes_on(alignment, settings), *notes],
        )
        return f"<div class='strip'>{''.join(figures)}{figure(shape.image, 'Artwork', PREVIEW_SIDE)}</div>{status}"

    def _load(self, values: Values) -> Values:
        # A saved warp has its strength and framing built in, so they must not be applied again.
        plain = {self.controls[name]: getattr(WarpSettings, name) for name in ("warp", "strength", "keep_framing")}
        return self.corrected(values | plain, Warp.load(values[self.load])) | plain

    def _save(self, values: Values) -> Path:
        path = download_path("warp.json")
        choose(self.alignment(values), WarpSettings.taken_from(self.controls.read(values))).save(path)
        return path


def _chosen_kind(event: gr.EventData) -> str:
    return WarpSettings(warp=event.choice).warp
