"""The JSON that geostyle's PNG files carry: a mask's names, or the recipe that made a result."""

import json
from typing import Any

from PIL import Image, PngImagePlugin

from ..errors import InputError
from .files import FilePath, check_output, replacing
from .images import SOFTWARE, own_marks, to_srgb

KEY = SOFTWARE
LONGEST_SIDES = {".jpg": 65500, ".jpeg": 65500, ".webp": 16383}  # The lossy formats
RESULT_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")


def png_text(document: dict[str, Any]) -> PngImagePlugin.PngInfo:
    info = PngImagePlugin.PngInfo()
    text = json.dumps(document, separators=(",", ":"))
    # Other programs that use Pillow refuse a PNG whose compressed text unpacks to more than a megabyte.
    info.add_text(KEY, text, zip=4096 < len(text) < 2**20)
    return info


def read_text(image: Image.Image, name: str) -> Any:
    """None if the picture carries nothing of geostyle's."""
    try:
        return json.loads(image.info[KEY]) if KEY in image.info else None
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"The geostyle data in {name} is damaged.") from error


def save_result(image: Image.Image, path: FilePath) -> None:
    """Save a result. A PNG keeps the recipe that `stylize` put in `image.info`; JPEG, WebP and TIFF do not."""
    path = check_output(path, RESULT_SUFFIXES)
    suffix, recipe = path.suffix.lower(), read_text(image, path.name)
    if max(image.size) > (longest := LONGEST_SIDES.get(suffix, max(image.size))):
        raise InputError(f"Cannot write {path}: that format holds up to {longest} px a side. Use PNG or TIFF.")
    if suffix in (".jpg", ".jpeg") and (image.has_transparency_data or image.mode == "P"):
        image = to_srgb(image)
    options: dict[str, Any] = own_marks(suffix, png_text(recipe) if recipe else None) | (
        {"quality": 95} if suffix in LONGEST_SIDES else {}
    )
    with replacing(path) as scratch:
        image.save(scratch, compress_level=3, **options)
