import numpy as np
from PIL import Image

from geostyle.pipeline.request import PaintRequest
from geostyle.pipeline.stylizing import prepare

QUICK = {"size": 64, "quality": "draft", "levels": 1}


def difference(first, second):
    assert first.size == second.size
    return np.abs(np.asarray(first.convert("RGB"), float) - np.asarray(second.convert("RGB"), float)).mean()


def speckled(colour, size=(96, 96)):
    noise = np.random.default_rng(0).normal(0, 14, (size[1], size[0], 1))
    return Image.fromarray((noise + colour).clip(0, 255).astype(np.uint8))


def halves(left, right):
    image = speckled(left)
    image.paste(speckled(right, (48, 96)), (48, 0))
    return image


def mean_colour(image, box):
    """`box` is left, top, right, bottom as shares of the picture."""
    left, top, right, bottom = np.multiply(box, image.size * 2).round().astype(int)
    return np.asarray(image.convert("RGB"), float)[top:bottom, left:right].mean((0, 1))


def planned(content, style, **options):
    return prepare(PaintRequest.build(content=content, style=style, **options))
