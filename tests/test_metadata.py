"""Metadata never stops good pixels, and damage is always an InputError."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from geostyle import InputError, load_image

from helpers import difference

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
UPRIGHT = Image.fromarray(np.random.default_rng(0).integers(40, 220, (3, 4, 3), np.uint8)).resize((96, 64))
SIDEWAYS = UPRIGHT.transpose(Image.Transpose.ROTATE_90)
XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/>%s</x:xmpmeta>'
OPTIONS = {"quality": 95, "subsampling": "4:4:4", "chroma": 444, "lossless": True}


def encoded(image, kind, **options):
    pillow_heif.register_heif_opener()
    image.save(file := io.BytesIO(), kind, **(OPTIONS if kind != "TIFF" else {}) | options)
    return file.getvalue()


def directory(*entries):
    return (
        b"II*\0" + struct.pack("<IH", 8, len(entries)) + b"".join(struct.pack("<HHII", *e) for e in entries) + bytes(4)
    )


def chunk(name, body, checksum=None):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", checksum or zlib.crc32(name + body))


def segment(marker, body):
    return bytes([255, marker]) + struct.pack(">H", len(body) + 2) + body


def with_exif(kind, image, exif):
    """In the place of a sound one that is as long."""
    (holder := Image.Exif())[270] = "x" * 200
    whole, sound = encoded(image, kind, exif=holder.tobytes()), holder.tobytes()[6:]
    if kind == "PNG":
        return whole.replace(chunk(b"eXIf", sound), chunk(b"eXIf", exif))
    assert sound in whole
    return whole.replace(sound, exif.ljust(len(sound), b"\0"))


@pytest.fixture
def loaded(tmp_path):
    def load(data):
        (tmp_path / "picture").write_bytes(data)
        return load_image(tmp_path / "picture")

    return load


TURNED = (274, 3, 1, 6)
EXIF = {
    "a signed resolution": directory(TURNED, (282, 10, 1, 38)) + struct.pack("<ii", -1, 0),
    "text for a resolution": directory(TURNED, (282, 2, 2, 65), (296, 2, 2, 65)),
    "an earlier entry that points nowhere": directory((270, 2, 900, 2**31), TURNED),
    "directories that point nowhere": directory(TURNED, (34665, 4, 1, 2**31), (34853, 2, 3, 7)),
    "a byte": directory((274, 1, 1, 6)),
    "a long": directory((274, 4, 1, 6)),
    "text": directory((274, 2, 2, ord("6"))),
    "two numbers": directory((274, 3, 2, 6)),
}


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("fault", EXIF)
def test_a_turned_photo_with_mistyped_exif_is_upright(loaded, kind, fault):
    assert difference(loaded(with_exif(kind, SIDEWAYS, EXIF[fault])), UPRIGHT) < 3


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("exif", [b"not exif at all", b"II*\0\xff\xff\xff\xff", b"MM\0", directory((274, 3, 1, 99))])
def test_unreadable_exif_is_passed_over(loaded, kind, exif):
    assert difference(loaded(with_exif(kind, UPRIGHT, exif)), UPRIGHT) < 3


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"])
def test_an_unreadable_profile_and_xmp_are_passed_over(loaded, kind):
    for profile in (b"junk" * 99, ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()):
        assert difference(loaded(encoded(UPRIGHT, kind, icc_profile=profile, xmp=b"\xff\xfe<\0" * 9)), UPRIGHT) < 3


@pytest.mark.parametrize("after_pixels", [False, True])
@pytest.mark.parametrize(
    "extra",
    [
        chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(40 * 2**20))),
        chunk(b"iCCP", b"x\0\0not compressed"),
        chunk(b"iCCP", b"x\0\7"),
        chunk(b"tEXt", b"a\0b", checksum=1),
        chunk(b"tEXt", b"Raw profile type exif\0\n\n\nnot hex"),
        chunk(b"tEXt", b"geostyle\0{"),
        chunk(b"pHYs", b"\1"),
        chunk(b"gAMA", b""),
    ],
    ids=lambda extra: extra[4:8].decode(),
)
def test_a_png_loses_only_its_bad_chunk(loaded, extra, after_pixels):
    long_xmp = chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(XMP % (b"<li/>" * 400_000)))
    whole, place = encoded(SIDEWAYS, "PNG"), -12 if after_pixels else 33
    assert difference(loaded(whole[:place] + extra + long_xmp + whole[place:]), UPRIGHT) == 0


@pytest.mark.parametrize(
    ("marker", "body"),
    [
        (0xE2, b"ICC_PROFILE\0"),
        (0xE2, b"MPF\0junk"),
        (0xED, b"Photoshop 3.0\08BIM\4\4"),
        (0xE0, b"JFIF\0"),
        (0xEE, b"Adobe"),
    ],
)
def test_a_jpeg_loses_only_its_bad_segment(loaded, marker, body):
    whole = with_exif("JPEG", SIDEWAYS, directory(TURNED))
    assert difference(loaded(whole[:2] + segment(marker, body) + whole[2:]), UPRIGHT) < 3


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
@pytest.mark.parametrize(
    "entry",
    [(270, 2, 900, 2**31), (282, 2, 2, 65), (700, 2, 4, 65), (700, 4, 1, 7), (34675, 3, 1, 7), (34665, 4, 1, 9)],
)
def test_a_tiff_with_a_mistyped_tag_is_upright(loaded, entry, compression):
    whole = encoded(SIDEWAYS, "TIFF", tiffinfo={270: "abc", 274: 6, 283: 1, 296: 3}, compression=compression)
    assert (sound := struct.pack("<HHI", 270, 2, 4) + b"abc\0") in whole
    assert difference(loaded(whole.replace(sound, struct.pack("<HHII", *entry))), UPRIGHT) == 0


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF", "JPEG2000", "PPM"])
def test_damage_is_an_input_error(loaded, kind):
    whole, chance = encoded(UPRIGHT, kind), np.random.default_rng(0)
    for length in (12, 40, len(whole) // 2):
        with pytest.raises(InputError, match="damaged"):
            loaded(whole[:length])
    for _ in range(40):
        scrambled = np.frombuffer(whole, np.uint8).copy()
        scrambled[chance.integers(4, 160, 3)] = chance.integers(0, 256, 3)
        try:
            assert loaded(scrambled.tobytes()).mode == "RGB"
        except InputError as error:
            assert "picture" in str(error)
