"""What every painter's picture goes through last: each region's amounts, and the photo's transparency."""

from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor

from ..errors import NoFaceError
from ..imaging.maps import ramp, scaled
from ..imaging.mixing import in_part
from ..imaging.regions import Regions
from ..imaging.tensors import blur, resize, to_image, to_tensor
from ..settings import Amounts, PaintSettings
from ..storage.images import fit_size
from .request import PaintRequest
from .reshaping import Reshaped
from .segmenting import portrait_regions
from .source import WORKING_SIDE

WHOLE, AS_PHOTOGRAPHED = Amounts(), Amounts(brushwork=0, colour=0)
FADE = 0.03  # Of the long side: paint takes over gradually where the photo ends inside the frame.


@dataclass(frozen=True)
class Toning:
    photo: Image.Image  # Reshaped and opaque, at the result's size
    alpha: Image.Image | None
    amounts: Tensor | None  # (1, 2, h, w): brushwork and colour. None if both are whole everywhere.
    start_amounts: Tensor | None  # Likewise, of the result that this one carries on from

    @classmethod
    def of(cls, request: PaintRequest, reshaped: Reshaped, before: PaintSettings | None) -> "Toning":
        """`before` made the start, if there is one."""
        amounts = _amounts(request, reshaped, request.settings.region_amounts)
        if amounts is None or before is None or before.region_amounts == request.settings.region_amounts:
            return cls(reshaped.opaque, reshaped.alpha, amounts, amounts)
        return cls(reshaped.opaque, reshaped.alpha, amounts, _amounts(request, reshaped, before.region_amounts))

    def applied(self, painted: Image.Image, start: Image.Image | None) -> Image.Image:
        if self.amounts is not None:
            photo = to_tensor(self.photo)
            base, before = (photo, photo) if start is None else self._carried(start, photo, self.amounts)
            painted = to_image(in_part(to_tensor(painted).sub_(before), photo, self.amounts).add_(base))
        return Image.merge("RGBA", (*painted.split(), self.alpha)) if self.alpha else painted

    def _carried(self, start: Image.Image, photo: Tensor, amounts: Tensor) -> tuple[Tensor, Tensor]:
        """The start is toned already, and would fade with every enlargement. So only the new paint is toned.

        Returns the start with today's amounts and the photo's finer detail, and the start as the painter saw it.
        """
        seen, small, size = to_tensor(start), resize(photo, start.size), self.photo.size
        kept = amounts if self.start_amounts is None else (amounts / self.start_amounts.clamp_min(1e-3)).clamp(max=1)
        detail = (photo - resize(small, size)).mul_(1 - scaled(amounts[:, :1], size))
        return detail.add_(resize(small + in_part(seen - small, small, kept), size)), resize(seen, size)


def _amounts(request: PaintRequest, reshaped: Reshaped, amounts: dict[str, Amounts]) -> Tensor | None:
    untouched = {name: AS_PHOTOGRAPHED for name, style in request.region_styles.items() if style is None}
    if not (amounts := amounts | untouched):
        return None
    size = fit_size(reshaped.image.size, min(WORKING_SIDE, max(reshaped.image.size)))
    if (regions := reshaped.regions) is None:
        if (found := portrait_regions(request.content)) is None:
            raise NoFaceError("No face was found, so amounts by region need a mask of the photo.")
        regions = Regions(reshaped.warp.apply_labels(torch.from_numpy(found.labels), size).numpy())
    named = regions.named({name: each for name, each in amounts.items() if regions.group(name)})
    table = torch.tensor([[each.brushwork, each.colour] for each in (named.get(name, WHOLE) for name in regions.names)])
    wanted = blur(table[regions.at(size)].permute(2, 0, 1)[None], max(size) / 400)
    # Beyond the photo's edge there is only fill, which is painted whatever region runs up to it.
    shown = scaled(reshaped.coverage, size)
    return torch.lerp(torch.ones(()), wanted, ramp(shown.minimum(blur(shown, FADE * max(size))), 0.5, 0.98))
