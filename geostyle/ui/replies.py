"""Pictures and files go back inside the reply, so the server keeps no result and any replica can answer."""

import base64
import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image

from ..pipeline.source import Source
from ..storage.images import fit_size, resized

Reply = dict[str, Any]
THUMBNAIL_SIDE = 128  # In the history


def shown(image: Image.Image, side: int, exact: bool = False) -> str:
    """A data URI, no larger than `side`."""
    kind = "png" if exact or image.has_transparency_data else "jpeg"
    small = resized(image, fit_size(image.size, side)) if max(image.size) > side else image
    small.save(buffer := io.BytesIO(), kind, quality=90, subsampling=0, compress_level=1)
    return _data_uri(buffer.getvalue(), f"image/{kind}")


def written(name: str, write: Callable[[Path], object]) -> Reply:
    """The file that `write` makes, for the browser to keep or download."""
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, f"file{Path(name).suffix}"))
        return attached(path, name)


def attached(path: Path, name: str) -> Reply:
    kind = "image/png" if path.suffix == ".png" else "application/octet-stream"
    return {"name": name, "data": _data_uri(path.read_bytes(), kind)}


def stem_of(picture: Source) -> str:
    return Path(str(picture.origin)).stem[:80]


def _data_uri(data: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
