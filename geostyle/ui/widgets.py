"""Pieces that the tabs share: controls made from settings, picture slots, and text that stays text."""

import base64
import html
import inspect
import io
import json
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import wraps
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar, cast

import gradio as gr
from PIL import Image

from ..errors import GeostyleError, InputError
from ..pipeline.source import WORKING_SIDE, Source
from ..runtime.allocator import release_workers
from ..settings import Settings
from ..storage.images import fit_size, resized
from .hosting import LIGHT, limits, visitor_error

Values = dict[Any, Any]  # From components to their values: what Gradio passes for a set of inputs.
Listener = TypeVar("Listener", bound=Callable[..., Any])
CHOICE_NAMES = {
    "tps": "TPS",
    "vgg16": "VGG-16",
    "vgg19": "VGG-19",
    "match": "Matcher",
    "sum": "Summed",
    "hard": "Hard edge",
}
FRAMINGS = {
    "My photo's": {"keep_framing": True, "borrow_surround": False},
    "The artwork's": {"keep_framing": False, "borrow_surround": False},
    "The artwork's, with its surround": {"keep_framing": False, "borrow_surround": True},
}


def asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def scripted(name: str, constants: dict[str, Any] | None = None, **options: Any) -> gr.HTML:
    """A component drawn by assets/NAME.js, in a shadow root, where Gradio's re-rendering cannot reach it."""
    given = {"style": asset("canvas.css")} | (constants or {})
    opening = "".join(f"const {key} = {json.dumps(value)};\n" for key, value in given.items())
    opening += "const root = element.firstElementChild.attachShadow({mode: 'open'});\n"
    return gr.HTML(html_template="<div></div>", js_on_load=opening + asset(f"{name}.js"), **options)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except GeostyleError as error:
        raise visitor_error(error) from error
    finally:
        release_workers()


def as_listener(listener: Listener) -> Listener:
    """Show geostyle's errors to the visitor, and release the OpenMP workers of the thread that Gradio lent."""

    @wraps(listener)
    def stream(*arguments: Any, **keywords: Any) -> Iterator[Any]:
        with _explaining(), closing(listener(*arguments, **keywords)) as updates:
            for update in updates:
                release_workers()  # The next update may be asked for on another thread.
                yield update

    return cast(Listener, stream if inspect.isgeneratorfunction(listener) else _explaining()(listener))


class Controls(dict[str, Any]):
    """Components by setting name."""

    def add(self, group: type[Settings], *names: str, **options: Any) -> None:
        for name in names:
            spec = group.specs()[name]
            common = {"value": spec["default"], "label": spec["title"], "info": spec["description"]} | options
            common["interactive"] = True
            if "enum" in spec:
                self[name] = gr.Radio([(CHOICE_NAMES.get(c, c.capitalize()), c) for c in spec["enum"]], **common)
            elif name in ("seed", "dpi", "width_mm", "min_line_mm"):
                self[name] = gr.Number(step=spec["step"], **common)
            elif "maximum" in spec:
                high = min(spec["maximum"], limits().max_size) if name == "size" else spec["maximum"]
                common["value"] = min(spec["default"], high)
                self[name] = gr.Slider(spec["minimum"], high, step=spec["step"], **common)
            else:
                self[name] = gr.Checkbox(**common) if spec["type"] == "boolean" else gr.ColorPicker(**common)

    def add_framing(self) -> None:
        """Two settings as one choice."""
        info = "With its surround, what the photo does not cover is the artwork's own."
        self["keep_framing"] = self["borrow_surround"] = gr.Radio(
            list(FRAMINGS), value=next(iter(FRAMINGS)), label="Frame", info=info, interactive=True
        )

    def read(self, values: Values) -> dict[str, Any]:
        settings = {name: values[component] for name, component in self.items() if component in values}
        return settings | FRAMINGS.get(settings.get("keep_framing", ""), {})

    def showing(self, settings: dict[str, Any]) -> Values:
        """The opposite of `read`."""
        frames = [name for name, pair in FRAMINGS.items() if pair.items() <= settings.items()] or list(FRAMINGS)
        return {self[name]: value for name, value in settings.items()} | {self["keep_framing"]: frames[0]}

    def pick(self, *groups: type[Settings]) -> set[Any]:
        return {self[name] for group in groups for name in group.specs() if name in self}


@dataclass(frozen=True)
class Upload(Source):
    # Tells the browser's drawings for this picture from those for an earlier one.
    token: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def file(self) -> Path:
        return Path(str(self.origin))

    def at(self, side: int) -> Image.Image:
        if min(side, max(self.size)) > WORKING_SIDE and not self.file.exists():
            raise InputError(f"{self.file.name} has expired on the server. Drop it in again.")
        return super().at(side)


class Slot:
    """A drop zone that shows its picture. gr.File takes the bytes, since gr.Image misreads many ordinary files."""

    def __init__(self, title: str, hint: str, name: str, visible: bool = True) -> None:
        self.title, self.hint, self.state = title, hint, gr.State(None)
        with gr.Column(min_width=96, visible=visible, elem_classes="slot", elem_id=name) as self.column:
            self.view = gr.HTML(self.show(None)[1])
            self.file = gr.File(label=title, show_label=False)
        self.outputs = [self.state, self.view]
        self.file.upload(as_listener(self._receive), self.file, [self.file, *self.outputs], **LIGHT)

    def _receive(self, path: str) -> Iterator[tuple[Any, ...]]:
        yield None, gr.skip(), gr.skip()  # Emptied first, so that it takes another file even if this one is refused.
        yield None, *self.show(Upload.open(path))

    def show(self, upload: Upload | None) -> tuple[Upload | None, str]:
        body = picture_tag(upload.image, upload.file.name, 360) if upload else f"<span><i>+</i>{self.hint}</span>"
        return (
            upload,
            f"<figure class='{'filled' if upload else 'empty'}'>{body}<figcaption>{self.title}</figcaption></figure>",
        )


class Saver:
    """A button that makes a file and then downloads it. gr.DownloadButton alone needs the file before the click."""

    def __init__(self, label: str, **options: Any) -> None:
        self.button, self._file = gr.Button(label, **{"size": "sm"} | options), gr.File(visible=False)

    def on_click(self, make: Callable[..., Path], inputs: Any, queue: dict[str, Any] = LIGHT) -> None:
        @wraps(make)
        def as_text(*arguments: Any) -> str:
            return str(make(*arguments))

        made = self.button.click(as_listener(as_text), inputs, self._file, **queue)
        made.success(None, self._file, js=asset("download.js"), api_visibility="private")


def shrunk(image: Image.Image, side: int) -> Image.Image:
    return resized(image, fit_size(image.size, side)) if max(image.size) > side else image


def data_uri(image: Image.Image, side: int, kind: str = "jpeg") -> str:
    shrunk(image, side).save(buffer := io.BytesIO(), kind, quality=88, compress_level=1)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def picture_tag(image: Image.Image, description: str, side: int) -> str:
    return f'<img src="{data_uri(image, side)}" alt="{html.escape(description)}">'


def figure(image: Image.Image, caption: str, side: int, attributes: str = "") -> str:
    picture = picture_tag(image, caption, side)
    return f"<figure {attributes}>{picture}<figcaption>{html.escape(caption)}</figcaption></figure>"


def clickable(**options: Any) -> gr.HTML:
    """HTML whose elements with a data-choice attribute raise `select`."""
    return gr.HTML(js_on_load=asset("choices.js"), **options)


def status_line(text: str, fraction: float | None = None, notes: Iterable[str] = ()) -> str:
    bar = "" if fraction is None else f"<progress value='{fraction:.3f}'></progress>"
    listed = "".join(f"<p class='note'>{html.escape(note)}</p>" for note in notes)
    return f"<div class='status' role='status'>{bar}<p>{html.escape(text)}</p>{listed}</div>"
