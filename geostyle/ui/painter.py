"""The mask painter's Python side. What the browser sends is unchecked, so all of it is validated here."""

from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
import torch

from ..backbones.sam import embed
from ..errors import InputError
from ..imaging.regions import COLOURS, MAX_NAME, MAX_REGIONS, Regions
from ..pipeline.segmenting import segment
from ..segmentation.mask_files import load_regions
from ..segmentation.selecting import grow_scribbles, select_object
from .hosting import LATEST, LIGHT, download_path
from .widgets import Saver, Upload, as_listener, data_uri, scripted

UNMARKED, MAX_CLICKS = 255, 64
DAMAGED = "The painting that the browser sent is damaged. Reload the page."


def encode_runs(labels: np.ndarray) -> list[int]:
    """Label, length, label, length... in reading order."""
    flat = labels.ravel().astype(np.int64)
    starts = np.flatnonzero(np.diff(flat, prepend=-1))
    return np.stack([flat[starts], np.diff(starts, append=len(flat))], 1).ravel().tolist()


def decode_runs(runs: Any, upload: Upload) -> np.ndarray:
    width, height = upload.image.size
    try:
        labels, lengths = np.array(runs, np.int32).reshape(-1, 2).T
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(DAMAGED) from error
    if lengths.sum(dtype=np.int64) != width * height or min(lengths.min(), labels.min()) < 0 or labels.max() > UNMARKED:
        raise InputError(DAMAGED)
    return labels.astype(np.uint8).repeat(lengths).reshape(height, width)


def painter_shows(value: Any, upload: Upload | None) -> bool:
    return upload is not None and isinstance(value, dict) and value.get("token") == upload.token


def painted_regions(value: Any, upload: Upload | None) -> Regions | None:
    """What is painted on this picture; None if nothing is."""
    if upload is None or not painter_shows(value, upload):
        return None
    regions = Regions(decode_runs(value.get("runs"), upload), value.get("names", ()))
    return regions if regions.labels.any() else None


def painter_value(upload: Upload, regions: Regions) -> dict[str, Any]:
    return {"token": upload.token, "names": regions.names, "runs": encode_runs(regions.at(upload.image.size).numpy())}


class Painter:
    def __init__(self, picture: gr.State, name: str, names: tuple[str, ...], brush_only: bool = False) -> None:
        """Paints over the Upload in `picture`, starting with these `names`."""
        self.names = names
        constants = {"colours": COLOURS, "most": MAX_REGIONS, "longest": MAX_NAME, "brushOnly": brush_only}
        self.canvas = scripted("painter", constants, elem_id=name, picture=None, answer=None)
        if brush_only:
            return
        with gr.Row(elem_classes="buttons"):
            automatic = gr.Button("Find portrait regions", size="sm")
            load = gr.UploadButton("Load a mask", size="sm")
            save = Saver("Save the mask")
        self.canvas.select(as_listener(self._help), picture, self.canvas, **LATEST)
        self.replaced = [
            automatic.click(as_listener(self._segment), picture, self.canvas, **LIGHT).success,
            load.upload(as_listener(self._load), [picture, load], self.canvas, **LIGHT).success,
        ]
        save.on_click(self._save, [picture, self.canvas])

    def opened(self, upload: Upload | None, regions: Regions | None = None) -> dict[str, Any]:
        if upload is None:
            return gr.skip()
        picture = {
            "token": upload.token,
            "source": data_uri(upload.image, max(upload.image.size)),
            "size": upload.image.size,
        }
        return gr.update(
            value=painter_value(upload, regions or Regions(np.zeros((1, 1), int), self.names)), picture=picture
        )

    @staticmethod
    def _segment(upload: Upload | None) -> dict[str, Any]:
        return painter_value(upload := needed(upload), segment(upload))

    @staticmethod
    def _load(upload: Upload | None, path: str) -> dict[str, Any]:
        (regions := load_regions(path)).check_fits((upload := needed(upload)).size, "picture")
        return painter_value(upload, regions)

    @staticmethod
    def _save(upload: Upload | None, value: Any) -> Path:
        if upload is None or (regions := painted_regions(value, upload)) is None:
            raise InputError("Nothing is painted yet.")
        regions.save(path := download_path(f"{upload.file.stem[:80]}.mask.png"))
        return path

    @staticmethod
    def _help(upload: Upload | None, event: gr.EventData) -> dict[str, Any]:
        """Answers clicks with a selection and scribbles with regions. With neither, it gets ready for clicks."""
        request = {name: getattr(event, name, None) for name in ("id", "scribbles", "clicks")}
        upload = needed(upload)
        runs = None
        if request["scribbles"] is not None:
            marks = decode_runs(request["scribbles"], upload).astype(int)
            marks[marks >= MAX_REGIONS] = -1
            if marks.max() < 1:
                raise InputError("Scribble inside each region first, then grow.")
            runs = encode_runs(grow_scribbles(upload.image, marks))
        elif request["clicks"]:
            clicks = checked_rows(request["clicks"], 3, MAX_CLICKS)
            runs = encode_runs(
                select_object(upload.image, torch.from_numpy(clicks[:, :2] * 2 - 1), torch.from_numpy(clicks[:, 2] > 0))
            )
        else:
            embed(upload.image)
        return gr.update(answer={"id": request["id"], "runs": runs})


def checked_rows(rows: Any, columns: int, most: int) -> np.ndarray:
    """Rows of numbers near [0, 1], as the canvases send them."""
    try:
        values = np.array(rows, np.float32).reshape(len(rows), columns)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(DAMAGED) from error
    if len(values) > most or not (np.abs(values) < 20).all():
        raise InputError(f"There can be at most {most} points, all on or near the picture.")
    return values


def needed(upload: Upload | None) -> Upload:
    if upload is None:
        raise InputError("Drop in a picture first.")
    return upload
