"""Finds a sitter's beard, which the parser calls skin, so that it is painted and cut like hair."""

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from ..imaging.maps import weighted_quantiles
from ..imaging.regions import PORTRAIT_NAMES, Regions
from ..imaging.tensors import blur, luminance, to_tensor
from ..storage.images import fit_size

FACE_HEIGHT = 260  # Pixels, at which bristles are measured
BRISTLY, LEAST_GRAIN = 2.7, 0.026  # Against the cheeks' grain; and as a share of the brightness
LEAST_MOUSTACHE = 0.4  # Of the upper lip
THINNER, THICKER = 0.8, 1.3  # Of that grain: at a beard's edges, and over the whole of it
UNLIKE_SKIN = (0.82, 0.38)  # Its redness, or else its brightness, against the cheeks'. Stubble has the skin's.
SMALLEST = 0.012  # Of the face's height, squared. A crease or a stud is smaller.


def with_beard_as_hair(image: Image.Image, mask: Regions) -> Regions:
    """Of the largest face. Grain tells it from a shadow, and colour from stubble."""
    if mask.names != PORTRAIT_NAMES or (face := mask.face()) is None:
        return mask
    size = fit_size(mask.size, min(1024, max(mask.size) * FACE_HEIGHT / face[2]))
    x, y, height = np.multiply(face, size[0] / mask.size[0])
    level, labels = (luminance(pixels := to_tensor(image, size)) + 0.1).log(), mask.at(size)
    skin, below = labels == PORTRAIT_NAMES.index("skin"), (torch.arange(size[1])[:, None] - y) / height
    skin &= (torch.arange(size[0]) - x).abs() < 0.65 * height
    # A median, which the lines of a smile are too thin to move
    grain = torch.from_numpy(ndimage.median_filter((level - blur(level, 1.3)).abs()[0, 0].numpy()[::2, ::2], 7))
    grain = blur(grain.repeat_interleave(2, 0).repeat_interleave(2, 1)[None, None, : size[1], : size[0]], 4)[0, 0]
    cheeks = weighted_quantiles(grain, (skin & (below < 0.1)).float(), 0.5)
    bristles = (skin & (below > 0.12) & (below < 0.8)) * grain / (BRISTLY * cheeks).clamp_min(LEAST_GRAIN)
    # Stubble and wrinkles are as grainy on a chin, so there must be a moustache too.
    lip = skin & (below > 0.17) & (below < 0.3) & ((torch.arange(size[0]) - x).abs() < 0.16 * height)
    if not (bristles[lip] > 1).float().mean() > LEAST_MOUSTACHE:
        return mask
    pieces = ndimage.label(ndimage.binary_opening((bristles > THINNER).numpy(), iterations=4))[0]
    red, green, _ = pixels[0].numpy()
    redness, bare = (red - green) / (red + green + 0.2), (skin & (below < 0.1)).numpy()
    numbers = np.arange(pieces.max() + 1)
    large = ndimage.sum_labels((bristles > 1).numpy(), pieces, numbers) > SMALLEST * height**2
    large &= ndimage.mean(bristles.numpy(), pieces, numbers) > THICKER
    greyer = ndimage.mean(redness, pieces, numbers) < UNLIKE_SKIN[0] * redness[bare].mean()
    darker = ndimage.mean(green, pieces, numbers) < UNLIKE_SKIN[1] * green[bare].mean()
    bristly = (large & (greyer | darker) & (numbers > 0))[pieces]
    if not bristly.any():
        return mask
    beard = Regions((blur(torch.from_numpy(bristly).float()[None, None], 5)[0, 0] > 0.35).numpy()).at(mask.size).numpy()
    on_skin = mask.labels == PORTRAIT_NAMES.index("skin")
    return Regions(np.where(on_skin & (beard > 0), PORTRAIT_NAMES.index("hair"), mask.labels))
