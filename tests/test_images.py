import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from geostyle import InputError, load_image
from geostyle.storage.images import load_layers

from helpers import difference

TURNS = ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_90", "TRANSVERSE", "ROTATE_270"]
STORED_AS = {tag: Image.Transpose[name] for tag, name in enumerate(TURNS, 2)}


def orientation(value):
    exif = Image.Exif()
    exif[274] = value
    return exif.tobytes()


@pytest.mark.parametrize("tag", range(2, 9))
@pytest.mark.parametrize(("suffix", "mode"), [("jpg", "RGB"), ("png", "RGB"), ("tif", "L")])
def test_orientation_is_applied_once(tmp_path, cat, tag, suffix, mode):
    upright, path = cat.convert(mode), tmp_path / f"turned.{suffix}"
    upright.transpose(STORED_AS[tag]).save(path, exif=orientation(tag), **({"quality": 97} if suffix == "jpg" else {}))
    assert difference(load_image(load_image(path)), upright) < 2.5
    assert load_layers(path, 100).size == cat.size


def test_heic(tmp_path, cat):
    pillow_heif.register_heif_opener()
    cat.transpose(STORED_AS[6]).save(tmp_path / "phone.HEIC", exif=orientation(6), quality=92, chroma=444)
    assert difference(load_image(tmp_path / "phone.HEIC"), cat) < 2.5
    assert load_layers(tmp_path / "phone.HEIC", 100).size == cat.size


@pytest.mark.parametrize(
    ("kind", "scale", "suffix"), [("<u2", 257, "png"), (">u2", 257, "tif"), ("<f4", 1 / 255, "tif")]
)
def test_deep_grey_is_scaled_not_clipped(tmp_path, cat, kind, scale, suffix):
    grey = cat.convert("L")
    Image.fromarray((np.array(grey, float) * scale).astype(kind)).save(tmp_path / f"deep.{suffix}")
    assert difference(load_image(tmp_path / f"deep.{suffix}"), grey) == 0


def test_a_colour_profile_is_applied(tmp_path, cat):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    Image.merge("RGB", cat.split()[::-1]).save(tmp_path / "swapped.png", icc_profile=swapped)
    assert difference(load_image(tmp_path / "swapped.png"), cat) < 1


def test_cmyk(tmp_path, cat):
    cat.convert("CMYK").save(tmp_path / "print.jpg", quality=97)
    assert difference(load_image(tmp_path / "print.jpg"), cat) < 2.5


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_goes_over_white(tmp_path, mode):
    image = Image.new("RGBA", (40, 40), (9, 9, 9, 0))
    image.paste((0, 0, 0, 255), (0, 0, 20, 40))
    image.convert(mode).save(tmp_path / "cut.png")
    loaded = load_image(tmp_path / "cut.png")
    assert (loaded.getpixel((5, 5)), loaded.getpixel((30, 5))) == ((0, 0, 0), (255, 255, 255))


def encoded(size, kind):
    Image.effect_noise(size, 50).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def png_claiming(side):
    whole, header = encoded((40, 40), "PNG"), b"IHDR" + struct.pack(">IIBB3x", side, side, 8, 0)
    return whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"A shopping list", "not a picture"),
        (b"%PDF-1.4", "PDF"),
        (b"<svg/>", "SVG"),
        (encoded((200, 200), "JPEG")[:2000], "cut short"),
        (encoded((500, 31), "PNG"), "too small"),
        (png_claiming(16000), "250 megapixels"),
        (png_claiming(30000), "250 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(tmp_path, data, cause):
    (tmp_path / "bad.jpg").write_bytes(data)
    with pytest.raises(InputError, match=f"bad.jpg.*{cause}"):
        load_image(tmp_path / "bad.jpg")


def test_missing_and_oversized_files(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        load_image(tmp_path / "gone.png")
    with (tmp_path / "big.tif").open("wb") as file:
        file.truncate(101 * 2**20)
    with pytest.raises(InputError, match="100 MB"):
        load_image(tmp_path / "big.tif")
