"""The JSON that geostyle's PNG files carry: a mask's names, or the recipe that made a result."""

import json
from typing import Any

from PIL import Image, PngImagePlugin

from ..errors import InputError
from .files import FilePath, check_output, replacing
from .images import to_srgb

KEY = "geostyle"
RESULT_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")


def png_text(document: dict[str, Any]) -> PngImagePlugin.PngInfo:
    info = PngImagePlugin.PngInfo()
    text = json.dumps(document, separators=(",", ":"))
    # Pillow refuses to open a PNG whose compressed text unpacks to more than its limit.
    info.add_text(KEY, text, zip=4096 < len(text) < PngImagePlugin.MAX_TEXT_CHUNK)
    return info


def read_text(image: Image.Image, name: str) -> Any:
    """None if the picture carries nothing of geostyle's."""
    try:
        return json.loads(image.info[KEY]) if KEY in image.info else None
    except (ValueError, RecursionError) as error:
        raise InputError(f"The geostyle data in {name} is damaged.") from error


def save_result(image: Image.Image, path: FilePath) -> None:
    """Save a result. A PNG keeps the recipe that `stylize` put in `image.info`; JPEG, WebP and TIFF do not."""
    path = check_output(path, RESULT_SUFFIXES)
    recipe = read_text(image, path.name)
    if path.suffix.lower() in (".jpg", ".jpeg") and image.has_transparency_data:
        image = to_srgb(image)
    with replacing(path) as scratch:
        quality: dict[str, Any] = {"quality": 95} if path.suffix.lower() in (".jpg", ".jpeg", ".webp") else {}
        image.save(scratch, pnginfo=png_text(recipe) if recipe else None, compress_level=3, **quality)
