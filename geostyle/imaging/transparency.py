"""Pictures with transparent areas: a photo's are kept, and an artwork's give no paint."""

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from ..errors import InputError
from ..storage.images import fit_size, resized
from .tensors import pixel_grid, resize_labels, sample, to_image, to_tensor

MAP_SIDE, MOST_COPIES = 384, 200


def cut_out(over_white: Image.Image, alpha: Image.Image) -> Image.Image:
    """RGBA, with the white taken out of the colours again, or every soft edge would have a pale fringe."""
    darkness = Image.merge("RGBa", (*over_white.point(lambda value: 255 - value).split(), alpha)).convert("RGBA")
    return Image.merge("RGBA", (*(band.point(lambda value: 255 - value) for band in darkness.split()[:3]), alpha))


def backed(image: Image.Image) -> Image.Image:
    """RGB to paint from. Only what is nearly invisible gives way to white."""
    if image.mode != "RGBA":
        return image
    shown = image.getchannel("A").point(lambda value: min(255, 4 * value))
    return Image.composite(image.convert("RGB"), Image.new("RGB", image.size, "white"), shown)


def paint_mask(alpha: Image.Image) -> np.ndarray:
    """Where an artwork has paint, short of its edges, at up to MAP_SIDE."""
    values = np.array(resized(alpha, fit_size(alpha.size, min(MAP_SIDE, max(alpha.size)))))
    if not values.any():
        raise InputError("The artwork is transparent all over, so it has no paint to give.")
    solid = values >= 0.6 * values.max()
    inner = ndimage.binary_erosion(solid, iterations=2, border_value=1)
    return inner if inner.sum() > 0.3 * solid.sum() else solid


def all_paint(artwork: Image.Image, alpha: Image.Image) -> Image.Image:
    """The artwork, with shifted copies of its own paint laid under its transparent areas."""
    paint, chance = paint_mask(alpha), np.random.default_rng(0)
    places, gaps, shifts = np.argwhere(paint), ~paint, np.zeros((*paint.shape, 2), np.float32)
    for _ in range(MOST_COPIES):
        if not len(open_places := np.argwhere(gaps)):
            break
        shift = chance.choice(places) - chance.choice(open_places)
        covered = open_places[paint[tuple(((open_places + shift) % paint.shape).T)]]
        shifts[tuple(covered.T)], gaps[tuple(covered.T)] = (covered + shift) % paint.shape - covered, False
    # Specks that no copy reached take paint from anywhere.
    shifts[gaps] = chance.choice(places, gaps.sum()) - np.argwhere(gaps)
    moves = torch.from_numpy(shifts / paint.shape).float().flip(2)
    grid = pixel_grid(artwork.size).add_(resize_labels(moves, artwork.size), alpha=2)
    return to_image(sample(to_tensor(artwork), grid, "nearest"))
