"""The parts of picture files that are not pixels. Cameras and editors write them wrongly, and decoders then give up."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from PIL import ExifTags, Image

PNG_START, JPEG_START = b"\x89PNG\r\n\x1a\n", b"\xff\xd8"
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
ORIENTATION = ExifTags.Base.Orientation
# What TIFF 6.0 and its supplements need in order to lay out and decode the pixels
TIFF_PIXEL_TAGS = frozenset(
    {254, 255, 256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 284, 292, 293, 317, 320, 322, 323, 324, 325, 332}
    | {338, 339, 340, 341, 347, *range(512, 522), 529, 530, 531, 532}
)
NUMBER_TYPES = {1: "B", 3: "H", 4: "I", 6: "b", 7: "B", 8: "h", 9: "i", 11: "f", 16: "Q"}
TEXT_TYPE = 2
TIFF_USEFUL_TAGS: dict[int, tuple[int, ...]] = {
    ExifTags.Base.InterColorProfile: (1, 7),
    ExifTags.Base.Software: (TEXT_TYPE,),
}  # With their types
MOST_TRIALS = 300  # Pieces of metadata to try in one file. A long profile fills up to 255 of a JPEG's.


class Entry(NamedTuple):
    """Of a TIFF directory, which EXIF is too."""

    place: int
    tag: int
    kind: int
    length: int
    value: bytes  # Or where it lies, if it is longer
    order: str


def orientation_of(image: Image.Image) -> int:
    """EXIF's 1 to 8, from wherever it can be read; 1 if it cannot."""
    exif, xmp = image.info.get("exif"), image.info.get("xmp") or image.info.get("XML:com.adobe.xmp")
    if isinstance(exif, bytes | bytearray) and (found := tiff_orientation(re.sub(rb"^(Exif\0\0)+", b"", exif))):
        return found
    with suppress(Exception):  # Pillow knows of more places, and raises anything on what it finds there.
        if (found := int(image.getexif()[ORIENTATION])) in range(1, 9):
            return found
    return _xmp_orientation(xmp.encode() if isinstance(xmp, str) else xmp if isinstance(xmp, bytes) else b"") or 1


def tiff_orientation(data: bytes) -> int | None:
    """Whatever type it was written as."""
    for entry in (each for each in _entries(data) if each.tag == ORIENTATION):
        code = NUMBER_TYPES.get(entry.kind)
        if entry.kind == TEXT_TYPE:
            value = entry.value[0] - ord("0")
        elif code and struct.calcsize(code) <= len(entry.value):
            value = struct.unpack_from(entry.order + code, entry.value)[0]
        else:
            continue
        return int(value) if value in range(1, 9) else None
    return None


def plain_tiff(data: bytes) -> tuple[bytes, int]:
    """With nothing but its pixels, its profile and its maker; and its orientation.

    Pillow stops at the first entry that it cannot read, and would lose the ones after it without an error.
    """
    plain, turn = bytearray(data), tiff_orientation(data)
    for entry in _entries(data):
        start = int.from_bytes(entry.value, "little" if entry.order == "<" else "big")
        turn = turn or (
            _xmp_orientation(data[start : start + entry.length]) if entry.tag == ExifTags.Base.XMLPacket else None
        )
        is_useful = entry.kind in TIFF_USEFUL_TAGS.get(entry.tag, ()) and start + entry.length <= len(data)
        if entry.tag not in TIFF_PIXEL_TAGS and not is_useful:
            unused = struct.pack(entry.order + ("HHQ" if len(entry.value) == 8 else "HHI"), 65535, 1, 1)
            plain[entry.place : entry.place + len(unused)] = unused
    return bytes(plain), turn or 1


def without_bad_metadata(data: bytes) -> bytes:
    """The file less each piece of metadata that stops Pillow. The pieces that it can read stay."""
    if data[4:8] == b"ftyp":  # AVIF and HEIF hold their rotation and their profile apart from these items.
        return re.sub(rb"(?s)(infe(?:\x02.{7}|\x03.{9}))(?:Exif|mime)", rb"\1skip", data[: 2**20]) + data[2**20 :]
    if data.startswith(PNG_START):
        kind, pieces, place = "PNG", _png_extras(data), len(PNG_START) + 25  # After the header
    elif data.startswith(JPEG_START):
        kind, pieces, place = "JPEG", _jpeg_extras(data), len(JPEG_START)
    else:
        return data
    Image.new("RGB", (1, 1)).save(dot := io.BytesIO(), kind)
    kept, end = [], 0
    for piece in islice(pieces, MOST_TRIALS):
        try:
            Image.open(io.BytesIO(dot.getvalue()[:place] + data[piece] + dot.getvalue()[place:]), formats=[kind]).load()
        except Exception:  # Each of Pillow's parsers has its own.
            kept.append(data[end : piece.start])
            end = piece.stop
    return b"".join([*kept, data[end:]])


def _xmp_orientation(xmp: bytes) -> int | None:
    return int(found[1]) if (found := re.search(rb"tiff:Orientation(?:=[\"']|>)([1-8])", xmp)) else None


def _entries(data: bytes) -> Iterator[Entry]:
    """The first directory's, as far as the data goes."""
    order, is_big = "<" if data.startswith(b"II") else ">", data[2:4] in (b"+\0", b"\0+")
    first, number, entry = (
        struct.Struct(order + each) for each in (("8xQ", "Q", "HHQ8s") if is_big else ("4xI", "H", "HHI4s"))
    )
    with suppress(struct.error, OverflowError):
        (start,) = first.unpack_from(data)
        for index in range(min(number.unpack_from(data, start)[0], 2**16)):
            tag, kind, count, value = entry.unpack_from(data, place := start + number.size + index * entry.size)
            yield Entry(place, tag, kind, count, value, order)


def _png_extras(data: bytes) -> Iterator[slice]:
    start = len(PNG_START)
    while name := data[start + 4 : start + 8]:
        stop = start + 12 + int.from_bytes(data[start : start + 4], "big")
        if name[:1].islower() and name != b"tRNS":
            yield slice(start, stop)
        start = stop


def _jpeg_extras(data: bytes) -> Iterator[slice]:
    start = len(JPEG_START)
    while (marker := data[start : start + 2]).startswith(b"\xff") and marker != b"\xff\xda":  # The pixels' start
        stop = start + 2 + int.from_bytes(data[start + 2 : start + 4], "big")
        if marker >= b"\xff\xe0":
            yield slice(start, stop)
        start = stop
