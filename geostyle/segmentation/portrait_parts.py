"""A portrait's broad parts, and the same parts of an artwork, however stylised."""

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ..backbones.tokens import Tokens
from ..imaging.colour import to_opponent
from ..imaging.edges import snap_to_edges, weigh_by_colour
from ..imaging.regions import PORTRAIT_NAMES, Regions
from ..imaging.tensors import blur, pixel_grid, resize, to_tensor
from ..storage.images import Size, fit_size

PARTS = {
    "backdrop": ("background",),
    "skin": ("skin", "nose", "glasses", "ears"),
    "hair": ("hair",),
    "clothes": ("body", "headwear", "accessory"),
    "features": ("eye", "brows", "lips"),
}
BACKDROP, SKIN, HAIR, CLOTHES, FEATURES = range(len(PARTS))
SIDE = 192
LIKE_SKIN = 0.22  # The cosine from which an artwork's likest patches count as skin
UNLIKE_SKIN = 0.14  # The distance in colour from which the lower face is something else
_PART_OF = torch.tensor([next(n for n, own in enumerate(PARTS.values()) if name in own) for name in PORTRAIT_NAMES])


def part_masks(portrait: Regions, size: Size) -> Tensor:
    """(1, 5, H, W)."""
    return F.one_hot(_PART_OF[portrait.at(size)], len(PARTS)).permute(2, 0, 1)[None].float()


def find_parts(
    portrait: Regions, known: Tokens, artwork: Image.Image, tokens: Tokens, parsed: Regions | None
) -> Tensor | None:
    """The artwork's (1, 5, h, w) soft masks, by their likeness to the portrait's; None if it shows no face.

    `parsed` is the parser's view of the artwork. It has sharper edges, but often fails on paintings.
    """
    size, masks = (
        fit_size(artwork.size, SIDE),
        resize(part_masks(portrait, portrait.size), known.shape[::-1], "bilinear"),
    )
    likeness = tokens.descriptors @ F.normalize(masks[0].flatten(1).square() @ known.descriptors, dim=1).T
    if likeness[:, SKIN].topk(8).values.mean() < LIKE_SKIN:
        return None
    likeness += 0.25 * (tokens.subject[:, None].sqrt() - 0.5) * torch.tensor([-1, 1, 1, 0.3, 1])
    parts, pixels = resize(tokens.as_map((likeness / 0.08).softmax(1)), size, "bilinear"), to_tensor(artwork, size)
    if parsed:
        parts = weigh_by_colour((parts + part_masks(parsed, size)).square() / 4, pixels, rounds=2)
    return snap_to_edges(parts, pixels, 2).clamp(0, 1)


def find_beard(artwork: Image.Image, parsed: Regions) -> Tensor | None:
    """(1, 1, h, w): whatever on the lower face has a colour that the upper face lacks. The parser calls it skin."""
    size = fit_size(artwork.size, SIDE)
    labels, heights = parsed.at(size).numpy(), pixel_grid(size)[..., 1]
    nose, face = (
        torch.from_numpy(np.isin(labels, [PORTRAIT_NAMES.index(name) for name in names]))
        for names in (["nose"], ["nose", "skin", "lips"])
    )
    if not nose.any():
        return None
    colours = blur(to_opponent(to_tensor(artwork, size)), 1.2)[0].permute(1, 2, 0) * torch.tensor([1, 1.4, 1.4])
    lower = face & (heights > heights[nose].quantile(0.8))
    upper, beard = colours[face & ~lower][::3], torch.zeros(size[::-1])
    beard[lower] = (torch.cdist(colours[lower], upper).kthvalue(len(upper) // 6 + 1).values > UNLIKE_SKIN).float()
    return (2.5 * blur(beard[None, None], 1.5)).clamp(max=1)
