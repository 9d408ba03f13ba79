"""The JSON that geostyle's PNG files carry: a mask's names, or the recipe that made a result."""

import json
from pathlib import Path
from typing import Any

from PIL import Image, PngImagePlugin

from ..errors import InputError
from .files import FilePath, check_format, check_output, format_header, replacing
from .images import open_upright

KEY = "geostyle"
RECIPE_VERSION = 1
RESULT_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")


def png_text(document: dict[str, Any]) -> PngImagePlugin.PngInfo:
    info = PngImagePlugin.PngInfo()
    text = json.dumps(document, separators=(",", ":"))
    info.add_text(KEY, text, zip=len(text) > 4096)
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
    with replacing(path) as scratch:
        quality: dict[str, Any] = {"quality": 95} if path.suffix.lower() in (".jpg", ".jpeg", ".webp") else {}
        image.save(scratch, pnginfo=png_text(recipe) if recipe else None, compress_level=3, **quality)


def recipe_text(settings: dict[str, Any], **more: Any) -> str:
    return json.dumps(format_header("recipe", RECIPE_VERSION) | {"settings": settings} | more)


def read_recipe(path: FilePath) -> dict[str, Any]:
    """The recipe in a result's PNG: its "settings", and its "warp" if that was corrected by hand or loaded."""
    name = Path(path).name
    recipe = read_text(open_upright(path, min_side=1)[0], name)
    if recipe is None:
        raise InputError(f"{name} holds no geostyle settings. Use the PNG as it was saved; editors often drop them.")
    check_format(recipe, "recipe", RECIPE_VERSION, name)
    if not isinstance(recipe.get("settings"), dict):
        raise InputError(f"The geostyle data in {name} is damaged.")
    return recipe
