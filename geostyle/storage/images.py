"""The one picture loader behind the page, the command line and Python."""

import io
import math
import os
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from ..errors import InputError
from .files import open_input

Picture = str | os.PathLike[str] | Image.Image
Size = tuple[int, int]  # width, height
Box = tuple[int, int, int, int]  # left, top, right, bottom

MIN_SIDE = 32
MAX_PIXELS = 250_000_000
MAX_BYTES = 100 * 2**20
# Listed so that Pillow never hands a file to an outside program, as it does for PostScript.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF", "JPEG2000", "PPM", "PSD")
SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".gif", ".bmp", ".avif", ".heic", ".heif"})


class Layers(NamedTuple):
    image: Image.Image  # sRGB, over white
    alpha: Image.Image | None  # None if it is opaque
    size: Size  # Upright, before it was shrunk


def load_image(picture: Picture, *, max_side: int | None = None) -> Image.Image:
    """Return a path or PIL image as upright 8-bit sRGB, over white, with no metadata.

    `max_side` shrinks a larger picture to that long side, which is far quicker for a big JPEG than loading it whole.
    Raises InputError naming the cause.
    """
    return load_layers(picture, max_side).image


def load_layers(picture: Picture, max_side: int | None, box: Box | None = None) -> Layers:
    """As `load_image`, with the transparency and the full size. With a `box`, all are of that part."""
    image, size = open_upright(picture, None if box else max_side)
    if box:
        image = image.crop(box)
        size = image.size
    image, alpha = to_srgb(image), alpha_of(image)
    if max_side and max(size) > max_side:
        # A sliver stays thick enough to be loaded again.
        reduced = fit_size(size, max(max_side, MIN_SIDE * max(size) / min(size)))
        image, alpha = resized(image, reduced), alpha and resized(alpha, reduced)
    image.info = {}
    return Layers(image, alpha, size)


def open_upright(picture: Picture, max_side: int | None = None, min_side: int = MIN_SIDE) -> tuple[Image.Image, Size]:
    """Check, decode and turn a picture upright, leaving its mode, palette and metadata as they are."""
    if isinstance(picture, Image.Image):
        return _decode(picture, "The picture", None, min_side)
    with open_input(picture, MAX_BYTES) as file:
        name = Path(picture).name
        return _decode(_identify(file, name), name, max_side, min_side)


def fit_size(size: Size, long_side: float) -> Size:
    """`size` scaled to the given long side."""
    scale = long_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def same_shape(size: Size, other: Size) -> bool:
    """Whether one size could be the other resized, allowing for rounding."""
    slack = 0.01 + 1 / max(16, min(*size, *other))
    return abs(math.log(size[0] * other[1] / (size[1] * other[0]))) <= slack


def resized(image: Image.Image, size: Size) -> Image.Image:
    return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)


def pictures_in(folder: str | os.PathLike[str]) -> list[Path]:
    """The picture files in a folder and below it, in name order."""
    found = sorted(p for p in Path(folder).rglob("[!.]*") if p.suffix.lower() in SUFFIXES)
    if not found:
        raise InputError(f"There are no pictures in {folder}.")
    return found


def _identify(file: BinaryIO, name: str) -> Image.Image:
    pillow_heif.register_heif_opener()
    if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below ours, and has no per-call form.
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    head = file.read(1024)
    try:
        # A file object, not a path: given a path, Pillow maps grey TIFFs into memory and scrambles rotated ones.
        return Image.open(file, formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except UnidentifiedImageError as error:
        if head.startswith(b"%PDF") or b"<svg" in head:
            kind = "a PDF" if head.startswith(b"%PDF") else "an SVG drawing"
            raise InputError(f"{name} is {kind}, not a picture made of pixels. Export it as PNG or JPEG.") from error
        raise InputError(
            f"{name} is not a picture that geostyle can read. Use JPEG, PNG, HEIC, WebP or TIFF."
        ) from error
    except (OSError, ValueError, EOFError) as error:
        raise _damaged(name, error) from error


def _decode(image: Image.Image, name: str, max_side: int | None, min_side: int) -> tuple[Image.Image, Size]:
    width, height = image.size
    if min(width, height) < min_side:
        raise InputError(f"{name} is too small: {width} x {height} px. Each side needs at least {min_side} px.")
    if width * height > MAX_PIXELS:
        raise _too_large(name)
    try:
        if max_side and image.format in ("JPEG", "MPO"):
            image.draft(None, fit_size(image.size, max_side))
        image.load()
        turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return ImageOps.exif_transpose(image), (height, width) if turned else (width, height)
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise _damaged(name, error) from error


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is too large: the limit is {MAX_PIXELS // 10**6} megapixels.")


def _damaged(name: str, error: Exception) -> InputError:
    return InputError(f"{name} is damaged or was cut short ({error}). Save or download it again.")


def alpha_of(image: Image.Image) -> Image.Image | None:
    """None if every pixel is opaque."""
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    return alpha if alpha and alpha.getextrema() != (255, 255) else None


def to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    image, alpha = _to_8_bit(image), alpha_of(image)
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("L" if image.mode in ("1", "LA") else "RGBA" if image.has_transparency_data else "RGB")
        image = image.convert("RGB") if image.mode == "RGBA" else image
    image = _apply_profile(image, profile) if profile else image
    image = image if image.mode == "RGB" else image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha) if alpha else image


def _to_8_bit(image: Image.Image) -> Image.Image:
    """Scale deep grey to 8 bits; `convert` would clip it to white."""
    if image.mode != "F" and not image.mode.startswith("I"):
        return image
    values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
    # Floats and 32-bit integers state no white point: take the smallest usual one that holds the picture,
    # with room for highlights that overshoot.
    whites = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535, 2**31)
    white = next((white for white in whites if values.max() <= 4 * white), values.max())
    return Image.fromarray(np.rint(np.clip(values * (255 / white), 0, 255)).astype(np.uint8))


def _apply_profile(image: Image.Image, profile: bytes) -> Image.Image:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if source.profile.profile_description and source.profile.profile_description.startswith("sRGB IEC"):
            return image
        return ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode="RGB") or image
    except (OSError, ImageCms.PyCMSError):
        return image  # A broken profile, or one left over from another colour mode: viewers ignore it too.
