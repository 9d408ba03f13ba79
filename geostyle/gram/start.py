"""Where each level of the pyramid starts. A good start saves the optimiser its slowest work."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..imaging.colour import THUMBNAIL, match_colours
from ..imaging.swatches import region_mask
from ..imaging.tensors import blur, luminance, resize, size_of, to_tensor
from ..optimising.preconditioner import Preconditioner, hue_directions, pace_for
from ..storage.images import Size, fit_size
from .job import GramJob

TONED_SIDE = 1024
NOISE, DETAIL = 0.015, 0.85


@dataclass(frozen=True)
class Initialiser:
    content: Tensor
    toned: Tensor  # The photo in its styles' colours, at up to TONED_SIDE
    preconditioner: Preconditioner

    def first_start(self, size: Size, seed: int) -> Tensor:
        noise = torch.randn(1, 1, *size[::-1], generator=torch.Generator().manual_seed(seed))
        return resize(self.toned, size) + NOISE * noise

    def next_start(self, coarser: Tensor, size: Size) -> Tensor:
        """Departure: the level before, plus the detail of the photo that the smaller size lacked."""
        photo = resize(self.toned if max(size) <= TONED_SIDE else luminance(self.content), size)
        detail = photo - resize(resize(photo, size_of(coarser)), size)
        return resize(coarser.cpu(), size).add(detail, alpha=DETAIL).clamp_(0, 1)


def initialiser_for(job: GramJob) -> Initialiser:
    size = size_of(job.content)
    content = resize(job.content, fit_size(size, min(max(size), TONED_SIDE)))
    small = resize(content, fit_size(size, THUMBNAIL), "bilinear")
    thumbnails = {id(image): to_tensor(image, fit_size(image.size, THUMBNAIL)) for image in job.styles}
    toning, pace = torch.zeros_like(content), torch.zeros_like(small[:, :1])
    for region, swatch in enumerate(job.swatches):
        style = thumbnails[id(swatch.image)]
        here = region_mask(job.regions.labels if job.regions else None, region, size_of(small))
        there = region_mask(swatch.labels, swatch.region, size_of(style))
        change = match_colours(content, small, style, here, there) - content
        toning.addcmul_(change, resize(blur(here, 1), size_of(content), "bilinear"))
        pace += here * pace_for(style, there)
    toned = content + toning * min(1.0, 10 * job.settings.alpha)  # Alpha 0 asks for no style at all.
    if job.surround:
        around = to_tensor(job.surround.image, size_of(content))
        around = match_colours(around, resize(around, size_of(small), "bilinear"), thumbnails[id(job.style)])
        toned = job.surround.behind(toned, around)
    preconditioner = Preconditioner(hue_directions(list(thumbnails.values())), blur(pace, 1) if job.regions else None)
    return Initialiser(job.content, toned, preconditioner)
