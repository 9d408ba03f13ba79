"""The one picture loader behind the page, the command line and Python."""

import io
import math
import os
import re
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from ..errors import InputError
from .containers import TIFF_STARTS, orientation_of, plain_tiff, without_bad_metadata
from .files import open_input

Picture = str | os.PathLike[str] | Image.Image
Size = tuple[int, int]  # width, height
Box = tuple[int, int, int, int]  # left, top, right, bottom

MIN_SIDE = 32
MAX_PIXELS = 250_000_000
MAX_BYTES = 100 * 2**20
# Listed so that Pillow never hands a file to an outside program, as it does for PostScript.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF", "JPEG2000", "PPM", "PSD")
# Pillow would read most of these as the thumbnail that they begin with.
RAW_SUFFIXES = (".3fr", ".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw")
MAX_METADATA = 32 * 2**20  # Of one chunk of a PNG, unpacked. A longer one is passed over.
SOFTWARE = "geostyle"  # Written into every result
OWN_XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:CreatorTool="geostyle"/></rdf:RDF></x:xmpmeta>'
)
TURNS = ("FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_270", "TRANSVERSE", "ROTATE_90")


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
        reduced = min(reduced, size, key=max)
        image, alpha = resized(image, reduced), alpha and resized(alpha, reduced)
    image.info = {"Software": SOFTWARE} if min(image.size) < MIN_SIDE else {}  # So that it can be loaded again
    if alpha:
        alpha.info = image.info
    return Layers(image, alpha, size)


def open_upright(picture: Picture, max_side: int | None = None, min_side: int = MIN_SIDE) -> tuple[Image.Image, Size]:
    """Check, decode and turn a picture upright, leaving its mode, palette, profile and text as they are."""
    name = "The picture" if isinstance(picture, Image.Image) else _name_of(picture)
    try:
        if isinstance(picture, Image.Image):
            return _decode(picture, name, None, min_side)
        with open_input(picture, MAX_BYTES) as file:
            return _read(file.read(), name, max_side, min_side)
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except Exception as error:  # Each decoder raises its own kinds, and not only those that it means to.
        raise InputError(f"{name} is damaged or was cut short ({error}). Save or download it again.") from error


def peek(path: Path) -> Image.Image | None:
    """The picture's header and metadata alone; None if the file is in no format that geostyle reads."""
    try:
        with path.open("rb") as file:
            return _identify(file)
    except Exception:
        return None


def is_own(image: Image.Image) -> bool:
    """Whether geostyle made it."""
    marks = [image.info.get(key) for key in ("Software", "comment", "xmp")]
    return SOFTWARE in image.info or any(mark in (SOFTWARE, SOFTWARE.encode(), OWN_XMP) for mark in marks)


def own_marks(suffix: str, text: PngImagePlugin.PngInfo | None = None) -> dict[str, Any]:
    """Options for `Image.save` by which a batch, and the loader, know a result. `text` is more for a PNG."""
    (text := text or PngImagePlugin.PngInfo()).add_text("Software", SOFTWARE)
    options: dict[str, Any] = {".png": {"pnginfo": text}, ".webp": {"xmp": OWN_XMP}, ".tif": {"software": SOFTWARE}}
    return options.get(suffix.lower().replace(".tiff", ".tif"), {"comment": SOFTWARE})


def fit_size(size: Size, long_side: float) -> Size:
    """`size` scaled to the given long side."""
    scale = long_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def same_shape(size: Size, other: Size) -> bool:
    """Whether one size could be the other resized, allowing for rounding."""
    slack, (smaller, larger) = 0.01 + 1 / max(16, min(*size, *other)), sorted([size, other], key=max)
    is_thin_copy = max(smaller) >= MIN_SIDE and math.dist(fit_size(larger, max(smaller)), smaller) <= 1
    return is_thin_copy or abs(math.log(size[0] * other[1] / (size[1] * other[0]))) <= slack


def resized(image: Image.Image, size: Size) -> Image.Image:
    return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)


def _name_of(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A picture must be a path or a PIL image, not {type(path).__name__}.")
    if Path(path).suffix.lower() in RAW_SUFFIXES:
        raise InputError(f"{Path(path).name} is a camera's raw file. Export it as JPEG or TIFF.")
    return Path(path).name


def _identify(file: BinaryIO) -> Image.Image:
    pillow_heif.register_heif_opener()
    # Pillow's own limits are below ours, and have no per-call form.
    Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, MAX_METADATA)
    # A file object, not a path: given a path, Pillow maps grey TIFFs into memory and scrambles rotated ones.
    image = Image.open(file, formats=FORMATS)
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        image.info["Software"] = image.tag_v2.get(TiffImagePlugin.SOFTWARE)
    return image


def _read(data: bytes, name: str, max_side: int | None, min_side: int) -> tuple[Image.Image, Size]:
    def attempt(data: bytes, turn: int | None = None) -> tuple[Image.Image, Size]:
        return _decode(_identify(io.BytesIO(data)), name, max_side, min_side, turn)

    if data.startswith(TIFF_STARTS):
        return attempt(*plain_tiff(data))
    try:
        return attempt(data)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if (mended := without_bad_metadata(data)) != data:
            return attempt(mended)
        if not isinstance(error, UnidentifiedImageError):
            raise
    if data.startswith(b"%PDF") or b"<svg" in data[:1024]:
        kind = "a PDF" if data.startswith(b"%PDF") else "an SVG drawing"
        raise InputError(f"{name} is {kind}, not a picture made of pixels. Export it as PNG or JPEG.")
    raise InputError(
        f"{name} is not a picture that geostyle can read, or is damaged. Use JPEG, PNG, HEIC, WebP or TIFF."
    )


def _decode(
    image: Image.Image, name: str, max_side: int | None, min_side: int, turn: int | None = None
) -> tuple[Image.Image, Size]:
    width, height = image.size
    if min(width, height) < (1 if is_own(image) else min_side):  # A panorama's result can be any thinner.
        raise InputError(f"{name} is too small: {width} x {height} px. Each side needs at least {min_side} px.")
    if width * height > MAX_PIXELS:
        raise _too_large(name)
    if max_side and image.format in ("JPEG", "MPO"):
        image.draft(None, fit_size(image.size, max_side))
    image.load()
    # libheif has turned a HEIF already, and its EXIF only repeats that.
    if (turn := turn or (1 if image.format == "HEIF" else orientation_of(image))) == 1:
        return image.copy(), (width, height)
    upright = image.transpose(Image.Transpose[TURNS[turn - 2]])
    upright.info = {key: value for key, value in image.info.items() if not re.search("exif|xmp", str(key))}
    return upright, (height, width) if turn > 4 else (width, height)


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is too large: the limit is {MAX_PIXELS // 10**6} megapixels.")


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
    except (OSError, TypeError, ValueError, ImageCms.PyCMSError):
        return image  # A broken profile, or one left over from another colour mode: viewers ignore it too.
