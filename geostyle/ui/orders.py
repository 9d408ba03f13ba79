"""What the page sends. Each order is complete in itself, and unchecked until it is read here."""

from pathlib import Path
from threading import Condition
from typing import Annotated, Any, TypeVar

import numpy as np
from cachetools import LRUCache, cached
from gradio.utils import get_upload_folder
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, InstanceOf, ValidationError

from ..errors import GeostyleError, InputError
from ..geometry.points import MAX_PAIRS
from ..geometry.warp import Warp
from ..imaging.regions import Regions
from ..pipeline.request import PaintRequest, Request
from ..pipeline.reshaping import correspondence
from ..pipeline.source import Source
from ..settings import MOST_ARTWORKS, WarpSettings

DAMAGED = "What the browser sent is damaged. Reload the page."
UNMARKED = 255
Order = TypeVar("Order", bound=BaseModel)


class NotUploadedError(GeostyleError):
    """The file has expired, or went to another server. The page sends it again."""


def _uploaded(path: Path) -> Path:
    if not (path.resolve().is_relative_to(Path(get_upload_folder()).resolve()) and path.is_file()):
        raise NotUploadedError("A picture did not reach the server. Try again.")
    return path


@cached(LRUCache(24), condition=Condition())
def _opened(path: Path) -> Source:
    """Gradio files an upload under a hash of its bytes, so a path is always the same picture."""
    return Source.open(path)


Upload = Annotated[Path, AfterValidator(_uploaded)]
UploadedPicture = Annotated[InstanceOf[Source], BeforeValidator(lambda path: _opened(_uploaded(Path(str(path)))))]
Place = Annotated[float, Field(gt=-20, lt=20)]  # From 0 to 1 across a picture, or a little beyond it


def read_order(kind: type[Order], sent: Any) -> Order:
    try:
        return kind.model_validate(sent)
    except ValidationError as error:
        cause = error.errors()[0].get("ctx", {}).get("error")
        raise InputError(str(cause) if isinstance(cause, InputError) else DAMAGED) from None


def encode_runs(labels: np.ndarray) -> list[int]:
    """Label, length, label, length... in reading order."""
    flat = labels.ravel().astype(np.int64)
    starts = np.flatnonzero(np.diff(flat, prepend=-1))
    return np.stack([flat[starts], np.diff(starts, append=len(flat))], 1).ravel().tolist()


def decode_runs(runs: Any, picture: Source) -> np.ndarray:
    width, height = picture.image.size
    try:
        labels, lengths = np.array(runs, np.int32).reshape(-1, 2).T
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(DAMAGED) from error
    if lengths.sum(dtype=np.int64) != width * height or min(lengths.min(), labels.min()) < 0 or labels.max() > UNMARKED:
        raise InputError(DAMAGED)
    return labels.astype(np.uint8).repeat(lengths).reshape(height, width)


class Mask(BaseModel):
    """At its picture's working size."""

    names: list[str]
    runs: list[int]

    @classmethod
    def of(cls, regions: Regions, picture: Source) -> "Mask":
        return cls(names=list(regions.names), runs=encode_runs(regions.at(picture.image.size).numpy()))

    def on(self, picture: Source) -> Regions:
        return Regions(decode_runs(self.runs, picture), tuple(self.names))


class Handles(BaseModel):
    """A warp from a file, or the one that `found_with` gives; and its pairs, if they were edited."""

    warp: Upload | None = None
    found_with: WarpSettings = WarpSettings()
    pairs: Annotated[list[tuple[Place, Place, Place, Place]], Field(max_length=MAX_PAIRS)] | None = None


class PictureOrder(BaseModel):
    content: UploadedPicture


class ShapeOrder(PictureOrder):
    geometry: UploadedPicture | None = None
    handles: Handles | None = None
    settings: dict[str, Any] = {}

    def request(self, **changes: Any) -> Request:
        settings = WarpSettings.taken_from(self.settings | changes)
        return Request.checked(
            content=self.content, geometry=self.geometry, own_warp=self.own_warp(), settings=settings
        )

    def own_warp(self) -> Warp | None:
        if (handles := self.handles) is None:
            return None
        automatic = Request.checked(content=self.content, geometry=self._shape_picture(), settings=handles.found_with)
        base = Warp.load(handles.warp) if handles.warp else correspondence(automatic)
        if base is None or handles.pairs is None:
            return base
        points = np.reshape(handles.pairs, (-1, 4)) * [*base.content_size, *base.frame_size] - 0.5
        return base.with_pairs(points[:, :2], points[:, 2:])

    def _shape_picture(self) -> Source | None:
        return self.geometry


class PaintOrder(ShapeOrder):
    styles: Annotated[list[UploadedPicture], Field(min_length=1, max_length=MOST_ARTWORKS)]
    regions: Mask | None = None
    style_regions: Mask | None = None
    region_styles: dict[str, UploadedPicture | None] = {}
    start: Upload | None = None
    earlier: Annotated[list[dict[str, Any]], Field(max_length=100)] = []

    def request(self, **changes: Any) -> PaintRequest:
        return PaintRequest.checked(
            settings=self.settings | changes,
            content=self.content,
            styles=self.styles,
            geometry=self.geometry,
            own_warp=self.own_warp(),
            regions=self.regions and self.regions.on(self.content),
            style_regions=self.style_regions and self.style_regions.on(self.styles[0]),
            region_styles=self.region_styles,
            start=self.start,
            earlier=self.earlier,
        )

    def _shape_picture(self) -> Source:
        return self.model_copy(update={"handles": None}).request().shape_source
