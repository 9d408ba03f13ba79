"""Painting regions on the photo and the artwork, and giving a region a style of its own."""

from typing import Any, cast

import gradio as gr

from ..imaging.regions import BACKGROUND, check_names
from ..pipeline.request import PaintRequest
from .hosting import LATEST, LIGHT
from .painter import Painter, painted_regions
from .pictures_panel import PicturesPanel
from .widgets import Upload, Values, as_listener, status_line

STARTING_NAMES = (BACKGROUND, "subject", "sky", "ground")
Styles = dict[str, Upload | None]  # None: as photographed


def painter_names(value: Any) -> list[str]:
    return list(check_names(value.get("names"))) if isinstance(value, dict) else []


class RegionsPanel:
    def __init__(self, pictures: PicturesPanel) -> None:
        self.pictures, self.styles = pictures, gr.State({})
        with gr.Accordion("Regions: a style for each part", open=False):
            gr.HTML("<p class='aside'>Paint regions of the same name on both pictures, and sky takes sky.</p>")
            with gr.Row():
                with gr.Column():
                    self.photo = Painter(pictures.photo.state, "photo-painter", STARTING_NAMES)
                with gr.Column():
                    self.artwork = Painter(pictures.style.state, "artwork-painter", STARTING_NAMES)
            with gr.Row(elem_classes="sentence"):
                region = gr.Dropdown(list(STARTING_NAMES), value="subject", label="Paint this region of the photo")
                matched = gr.Button("like the artwork", size="md")
                own = gr.UploadButton("like another picture", size="md")
                untouched = gr.Button("not at all", size="md")
            self.summary = gr.HTML()
        for painter, slot in ((self.photo, pictures.photo), (self.artwork, pictures.style)):
            slot.state.change(painter.opened, slot.state, painter.canvas, **LATEST)
        follow_names(self.photo, region)

        inputs, outputs = [self.styles, region], [self.styles, self.summary]
        matched.click(
            lambda styles, name: _assign({k: v for k, v in styles.items() if k != name}), inputs, outputs, **LIGHT
        )
        untouched.click(lambda styles, name: _assign(styles | {name: None}), inputs, outputs, **LIGHT)
        choose_own = as_listener(lambda styles, name, path: _assign(styles | {name: Upload.open(path)}))
        own.upload(choose_own, [*inputs, own], outputs, **LIGHT)
        pictures.photo.state.change(lambda: _assign({}), None, outputs, **LIGHT)
        self.inputs = {self.photo.canvas, self.artwork.canvas, self.styles}

    def options(self, values: Values) -> dict[str, Any]:
        """Keywords for a request."""
        photo = painted_regions(values[self.photo.canvas], values[self.pictures.photo.state])
        if photo is None:
            return {}
        artwork = painted_regions(values[self.artwork.canvas], values[self.pictures.style.state])
        styles = {name: style for name, style in values[self.styles].items() if name in photo.names}
        return {"regions": photo, "style_regions": artwork, "region_styles": styles}

    def showing(self, request: PaintRequest) -> Values:
        """Updates that put a request's masks in the painters."""
        updates: Values = dict(zip((self.styles, self.summary), _assign(request.region_styles), strict=True))
        sides = (self.photo, request.content, request.regions), (self.artwork, request.style, request.style_regions)
        return updates | {painter.canvas: painter.opened(cast(Upload, upload), mask) for painter, upload, mask in sides}


def _assign(styles: dict[str, Any]) -> tuple[Styles, str]:
    notes = [f"{name}: {f'like {style.file.name}' if style else 'as photographed'}" for name, style in styles.items()]
    return styles, status_line("", None, notes)


def follow_names(painter: Painter, dropdown: gr.Dropdown, *first: str) -> None:
    """Keep a dropdown's choices the same as the painter's names."""

    def update(value: Any, chosen: str) -> dict[str, Any]:
        names = [*first, *painter_names(value)]
        if not names:
            return gr.skip()
        return gr.update(choices=names) if chosen in names else gr.update(choices=names, value=names[-1])

    painter.canvas.change(as_listener(update), [painter.canvas, dropdown], dropdown, **LATEST)
