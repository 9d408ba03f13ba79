"""Prepares an engraved plate for training: finds its regions, scales its lines to the guide's, and cuts swatches."""

import math
from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor

from ..errors import InputError
from ..imaging.regions import PORTRAIT_NAMES, Regions
from ..imaging.tensors import blur, luminance, pixel_grid, resize, resize_labels, sample, size_of, to_tensor
from ..intaglio.guide import PERIOD
from ..intaglio.weaves import WEAVES
from ..storage.images import fit_size

CROP = 96
# Which of a plate's regions teach each region. The first entry that the plate has enough of is used.
_FACE, _HAIR, _CLOTH = ("skin", "nose", "ears"), ("hair",), ("body", "headwear")
TEACHERS = {
    **dict.fromkeys(("skin", "nose", "ears", "glasses"), (_FACE,)),
    "eye": (("eye", "glasses"), _FACE),
    "brows": (("brows",), _HAIR, _FACE),
    "lips": (("lips",), _FACE),
    "hair": (_HAIR, _FACE),
    **dict.fromkeys(("body", "headwear", "accessory", "background"), (_CLOTH, _FACE)),
}


@dataclass(frozen=True)
class Plate:
    grey: Tensor  # (1, 1, H, W), levelled and sharpened
    labels: Tensor  # (H, W)

    def teacher(self, role: str) -> Tensor:
        """The (H, W) mask of what teaches this region; the whole plate if it has nothing closer."""
        for names in TEACHERS[role]:
            mask = torch.isin(self.labels, torch.tensor([PORTRAIT_NAMES.index(name) for name in names]))
            if mask.sum() > 1500:
                return mask
        return torch.ones_like(self.labels, dtype=torch.bool)

    def swatches(self, mask: Tensor, count: int, angles: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Crops centred in the mask, and the mask within each. With `angles`, turned so that their lines run so."""
        places = mask.nonzero().flip(1)
        centres = places[torch.randint(len(places), (count,))]
        upright = self._crops(mask, centres, torch.zeros(count))
        if angles is None:
            return upright
        down, across = torch.gradient(upright[0], dim=(2, 3))
        normals = torch.atan2((2 * across * down).sum((1, 2, 3)), (across.square() - down.square()).sum((1, 2, 3))) / 2
        return self._crops(mask, centres, normals - (math.pi / 2 - angles))

    def _crops(self, mask: Tensor, centres: Tensor, angles: Tensor) -> tuple[Tensor, Tensor]:
        count = len(centres)
        rotations = torch.stack([angles.cos(), angles.sin(), -angles.sin(), angles.cos()], 1).view(-1, 1, 2, 2)
        grid = (pixel_grid((CROP, CROP)) * CROP / 2 @ rotations + centres[:, None, None]) * 2 / torch.tensor(
            size_of(mask)
        ) - 1
        grey = sample(self.grey, grid.flatten(0, 1), "bicubic", "reflection").clamp(0, 1)
        inside = sample(mask.float()[None, None], grid.flatten(0, 1), "nearest", "reflection")
        return grey.view(count, 1, CROP, CROP), inside.view(count, CROP, CROP) > 0


def prepare_plate(name: str, image: Image.Image, regions: Regions | None) -> Plate:
    grey = luminance(to_tensor(image))
    labels = regions.at(image.size) if regions else torch.zeros(image.height, image.width, dtype=torch.long)
    period = line_period(Plate(grey, labels))
    if period is None:
        raise InputError(f"{name} shows no engraved lines. Use a scan in which single lines can be seen.")
    size = fit_size(image.size, max(image.size) * PERIOD * WEAVES["skin"].spacing / period)
    grey = resize(grey, size)
    black, white = grey.flatten()[::11].quantile(torch.tensor([0.02, 0.9]))
    grey = ((grey - black) / (white - black + 1e-3)).clamp(0, 1)
    # A scan blurs what was pure ink and paper. Restore the contrast about the local mean.
    mean = blur(grey, PERIOD / 2)
    contrast = blur((grey - mean).square(), PERIOD).sqrt()
    gain = (0.9 * (mean * (1 - mean)).clamp_min(0).sqrt() / (contrast + 0.02)).clamp(1, 3)
    return Plate((mean + gain * (grey - mean)).clamp(0, 1), resize_labels(labels, size))


def line_period(plate: Plate) -> float | None:
    """Pixels from line to line: the median, over crops of the face, of the strongest peak in each one's spectrum."""
    crops = plate.swatches(plate.teacher("skin"), 120)[0][:, 0]
    window = torch.hann_window(CROP)
    power = torch.fft.rfft2((crops - crops.mean((1, 2), keepdim=True)) * window * window[:, None]).abs()
    frequency = torch.hypot(torch.fft.fftfreq(CROP)[:, None], torch.fft.rfftfreq(CROP))
    strength, peak = (power * frequency * ((frequency > 1 / 20) & (frequency < 1 / 2.5))).flatten(1).max(1)
    clear = strength > max(0.3, float(strength.median()))
    return float(1 / frequency.flatten()[peak[clear]].median()) if clear.any() else None
