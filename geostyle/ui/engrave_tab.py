"""The Engrave tab: drop in a portrait, then adjust it region by region."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
from PIL import Image

from ..imaging.regions import PORTRAIT_NAMES, Regions
from ..intaglio.engraving import TRANSPARENT, Engraving
from ..intaglio.network import Engraver
from ..pipeline.engraving import engrave, on_bare_paper, open_engraver
from ..pipeline.segmenting import sitter_regions
from ..runtime.device import CPU
from ..settings import Cut, EngraveRequestSettings, EngraveSettings, PrintSettings, WarpSettings
from ..storage.images import fit_size
from .examples import PORTRAIT, locate
from .hosting import LATEST, LIGHT, check_print_size, download_path
from .painter import Painter, needed, painted_regions, painter_shows
from .regions_panel import follow_names
from .widgets import Controls, Saver, Slot, Upload, Values, as_listener, data_uri, scripted, status_line

EVERY_REGION = "(every region)"
PROOF_SIDE, LOUPE_SIDE = 768, 2000
VIEWS = ("Engraving", "Compare merges", "Guided and classic")
FILES: dict[str, tuple[str, dict[str, bool]]] = {
    "Grey PNG": (".png", {}),
    "1-bit PNG": (".png", {"binary": True}),
    "1-bit TIFF": (".tif", {"binary": True}),
    "SVG": (".svg", {}),
    "PDF": (".pdf", {}),
    "SVG for a plotter": (".svg", {"centre_lines": True}),
}
TOUCHES = ("untouched", "line direction", "lighter", "darker")
SHAPE_CONTROLS = ("warp", "strength", "caricature", "head", "eyes", "nose", "mouth")
WELCOME = "Drop in a picture, and it is engraved at once."
Cuts = dict[str, dict[str, Any]]  # For each region, and for EVERY_REGION, the fields of Cut that were changed


class EngraveTab:
    def __init__(self) -> None:
        self.controls, self.cut_controls = Controls(), Controls()
        self.cuts, self.engraver = gr.State({}), gr.State(None)
        with gr.Row():
            with gr.Column(scale=2, min_width=320, elem_id="engrave-settings"):
                self.slot = Slot("Portrait", "Drop a portrait, a pet, a building…", "portrait")
                self.example = gr.Button("Try an example", size="sm")
                self.controls.add(EngraveSettings, "close_up")
                with gr.Group():
                    self.region = gr.Dropdown([EVERY_REGION, *PORTRAIT_NAMES], label="Region to adjust")
                    hands = open_engraver("guided", CPU).hands
                    self.cut_controls["hand"] = gr.Radio(
                        **_hand_choices(hands), label="Hand", info="Whose marks to use."
                    )
                    self.cut_controls.add(Cut, "material", "angle", "spacing", "darkness", "blank")
                with gr.Accordion("Ground and frame", open=False):
                    self.controls.add(EngraveSettings, "ground", "vignette", "oval", "border")
                with gr.Accordion("Shape and caricature", open=False):
                    self.shape = Slot("Shape", "Drop an artwork to take proportions from", "engrave-shape")
                    self.controls.add(WarpSettings, *SHAPE_CONTROLS)
                with gr.Accordion("Ink, paper and fineness", open=False):
                    with gr.Row():
                        self.controls.add(EngraveSettings, "ink", "paper", info=None)
                    self.transparent = gr.Checkbox(label="Transparent paper")
                    self.controls.add(EngraveSettings, "fineness", "merge")
                    self.load = gr.UploadButton("Load your own engraver", size="sm")
            with gr.Column(scale=3, min_width=320):
                self.view = gr.Radio(list(VIEWS), value=VIEWS[0], show_label=False, container=False)
                self.status = gr.HTML(status_line(WELCOME), elem_id="engrave-status")
                self.proofs = scripted("loupe", elem_id="proofs")
                with gr.Row(elem_classes="buttons"):
                    self.savers = {name: Saver(name) for name in FILES}
                with gr.Accordion("Size of the download", open=False):
                    self.controls.add(EngraveSettings, "size")
                    with gr.Row():
                        self.controls.add(PrintSettings, "width_mm", "dpi", "min_line_mm")
                with gr.Accordion("Correct the regions", open=False):
                    self.painter = Painter(self.slot.state, "portrait-painter", PORTRAIT_NAMES)
                with gr.Accordion("Lead the lines, lighten and darken", open=False):
                    self.touches = Painter(self.slot.state, "touch-painter", TOUCHES, brush_only=True)
        self._wire()

    def _wire(self) -> None:
        inputs = {self.slot.state, self.painter.canvas, self.cuts, self.engraver, *self.controls.values()}
        inputs |= {self.shape.state, self.transparent, self.touches.canvas}
        example = [*self.slot.outputs, self.controls["close_up"]]
        self.example.click(lambda: (*self.slot.show(Upload.open(locate(PORTRAIT))), True), None, example, **LIGHT)
        opened = self.slot.state.change(
            as_listener(self._open), self.slot.state, [self.painter.canvas, self.touches.canvas, self.status], **LATEST
        )
        shown = {self.region, self.cuts, self.slot.state, self.painter.canvas, self.engraver, self.controls["ground"]}
        editing = shown | set(self.cut_controls.values())
        gr.on(
            [control.change for control in self.cut_controls.values()],
            as_listener(self._edit),
            editing,
            self.cuts,
            **LATEST,
        )
        gr.on(
            [self.region.change, self.controls["ground"].change],
            as_listener(self._show_cut),
            shown,
            list(self.cut_controls.values()),
            **LATEST,
        )
        loaded = self.load.upload(
            as_listener(self._load), self.load, [self.engraver, self.cut_controls["hand"]], **LIGHT
        )
        follow_names(self.painter, self.region, EVERY_REGION)
        looks = [*self.controls.values(), self.transparent, self.shape.state, self.view, self.cuts]
        changes = [*(each.change for each in looks), self.painter.canvas.input, self.touches.canvas.input]
        draw = (as_listener(self._draw), inputs | {self.view}, [self.proofs, self.status])
        gr.on(changes, *draw, **LATEST)
        for after in (opened.success, loaded.success, *self.painter.replaced):
            after(*draw, **LATEST)
        for name, saver in self.savers.items():
            saver.on_click(partial(self._save, *FILES[name]), inputs)

    def _open(self, upload: Upload) -> Iterator[tuple[Any, ...]]:
        yield gr.skip(), gr.skip(), status_line("Finding the regions…")
        yield (
            self.painter.opened(upload, sitter_regions(upload)),
            self.touches.opened(upload),
            status_line("Engraving…"),
        )

    def _edit(self, values: Values) -> Cuts:
        """Only what the visitor changed is kept for a region. The rest follows the settings for every region."""
        cuts, region, chosen = values[self.cuts], values[self.region], dict(Cut(**self.cut_controls.read(values)))
        before = self._shown_cut(values)
        changed = {name: value for name, value in chosen.items() if value != before[name]}
        if not changed:
            return gr.skip()
        if region == EVERY_REGION:
            cuts = {
                key: {name: value for name, value in own.items() if name not in changed} for key, own in cuts.items()
            }
        return cuts | {region: cuts.get(region, {}) | changed}

    def _shown_cut(self, values: Values) -> dict[str, Any]:
        cut = self._cut_of(values, values[self.region])
        hands = self._engraver(values).hands
        return dict(cut) | {"hand": cut.hand if cut.hand in hands else hands[0]}

    def _show_cut(self, values: Values) -> Values:
        return {self.cut_controls[name]: value for name, value in self._shown_cut(values).items()}

    def _regions(self, values: Values) -> Regions | None:
        return painted_regions(values[self.painter.canvas], values[self.slot.state])

    def _engraver(self, values: Values) -> Engraver:
        return values[self.engraver] or open_engraver("guided", CPU)

    def _cut_of(self, values: Values, region: str) -> Cut:
        """Only a portrait starts on bare paper: on any other picture, a first region must not blank the rest."""
        cuts, painted = values[self.cuts], self._regions(values)
        behind = painted and region == painted.names[0] and painted.face()
        bare = {"blank": True} if painted and behind and on_bare_paper(painted, values[self.controls["ground"]]) else {}
        return Cut(**cuts.get(EVERY_REGION, {}) | bare | cuts.get(region, {}))

    def _touches(self, values: Values) -> dict[str, Image.Image]:
        if (painted := painted_regions(values[self.touches.canvas], values[self.slot.state])) is None:
            return {}
        greys = {"strokes": [255, 0, 255, 255], "retouch": [128, 128, 215, 40]}
        return {
            name: Image.fromarray(np.take(np.array(each, np.uint8), painted.labels, mode="clip"))
            for name, each in greys.items()
        }

    def _engrave(self, values: Values, engraver: Engraver | None = None, **overrides: Any) -> Engraving:
        upload, engraver = needed(values[self.slot.state]), engraver or self._engraver(values)
        regions = self._regions(values) or Regions(np.zeros(upload.image.size[::-1], np.uint8))
        settings = dict(EngraveRequestSettings.taken_from(self.controls.read(values) | overrides))
        settings["ink"] = _css_colour(settings["ink"])
        settings["paper"] = TRANSPARENT if values[self.transparent] else _css_colour(settings["paper"])
        cuts = {name: self._cut_of(values, name) for name in regions.names}
        cuts = {name: cut if cut.hand in engraver.hands else cut.changed(hand="") for name, cut in cuts.items()}
        pictures = self._touches(values) | {"geometry": values[self.shape.state]}
        return engrave(upload, regions, engraver=engraver, cuts=cuts, **pictures, **settings)

    def _printing(self, values: Values, **overrides: Any) -> PrintSettings:
        """An emptied box means its default."""
        given = {name: value for name, value in self.controls.read(values).items() if value is not None}
        return PrintSettings.taken_from(given | overrides)

    def _draw(self, values: Values) -> Iterator[tuple[Any, Any]]:
        if not painter_shows(values[self.painter.canvas], values[self.slot.state]):
            yield gr.skip(), gr.skip()  # There is no picture yet, or its regions are on their way.
            return
        if values[self.view] == VIEWS[1]:
            plates = {
                "Summed features": self._engrave(values, merge="sum"),
                "Hard edge": self._engrave(values, merge="hard"),
            }
        elif values[self.view] == VIEWS[2]:
            plates = {
                "Line-guided": self._engrave(values),
                "Classic": self._engrave(values, open_engraver("classic", CPU)),
            }
        else:
            plates = {"": self._engrave(values)}
        printing, first = self._printing(values), next(iter(plates.values()))
        plates = {caption: plate.for_press(printing) for caption, plate in plates.items()}
        proofs = [{"caption": caption, "small": _proof(plate, PROOF_SIDE, False)} for caption, plate in plates.items()]
        status = status_line(
            f"{first.lines_per_mm(**dict(printing)):.1f} lines per mm. Point at the engraving for the loupe.",
            None,
            first.notes,
        )
        yield [proof | {"large": proof["small"]} for proof in proofs], status
        sharp = [_proof(plate, LOUPE_SIDE, plate.line_art) for plate in plates.values()]
        yield [proof | {"large": large} for proof, large in zip(proofs, sharp, strict=True)], status

    def _save(self, suffix: str, overrides: dict[str, bool], values: Values) -> Path:
        engraving, printing = self._engrave(values, None, **overrides), self._printing(values, **overrides)
        check_print_size(engraving, suffix, printing)
        path = download_path(f"{values[self.slot.state].file.stem[:80]}_engraved{suffix}")
        engraving.save(path, **dict(printing))
        return path

    @staticmethod
    def _load(path: str) -> tuple[Engraver, dict[str, Any]]:
        engraver = open_engraver(Path(path), CPU)
        return engraver, gr.update(**_hand_choices(engraver.hands))


def _hand_choices(hands: tuple[str, ...]) -> dict[str, Any]:
    return {"choices": [(hand.capitalize(), hand) for hand in hands], "value": hands[0]}


def _proof(engraving: Engraving, side: int, binary: bool) -> str:
    return data_uri(engraving.draw(fit_size(engraving.photo_size, side), binary), side, "png")


def _css_colour(colour: str) -> str:
    """The colour picker writes rgba(12.3, 45.6, 78.9, 1), whose fractions Pillow does not read."""
    parts = re.fullmatch(r"rgba?\((\d+)[\d.]*, *(\d+)[\d.]*, *(\d+).*\)", colour)
    return "rgb({}, {}, {})".format(*parts.groups()) if parts else colour
