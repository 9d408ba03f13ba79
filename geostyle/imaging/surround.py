"""A picture that stands in where a warped photo does not reach."""

from dataclasses import dataclass

import torch
from PIL import Image
from scipy.ndimage import distance_transform_edt
from torch import Tensor

from .tensors import blur, resize, size_of


@dataclass(frozen=True)
class Surround:
    image: Image.Image
    known: Tensor  # (1, 1, h, w): 0 where the image stands in

    @classmethod
    def around(cls, image: Image.Image, coverage: Tensor, subject: Tensor) -> "Surround":
        """The photo's backdrop gives way well before its subject does, so no straight edge shows."""
        depth = torch.from_numpy(distance_transform_edt(coverage[0, 0].numpy() > 0.3)).float() / coverage.sum().sqrt()
        steepness = 3 / (2 * (1 - coverage.mean())).clamp(max=1)  # A small gap takes only a little of the photo.
        fade = (depth * (steepness + 30 * blur(subject, 3).square()) - 0.15).clamp(0, 1)
        return cls(image, blur(fade, 1.5) * coverage)

    def behind(self, content: Tensor, pixels: Tensor) -> Tensor:
        return torch.lerp(pixels, content, resize(self.known, size_of(content), "bilinear"))
