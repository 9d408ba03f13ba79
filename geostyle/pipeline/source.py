"""A picture of a request: read once at the working size, and again only when more detail is needed."""

from dataclasses import dataclass, field
from typing import TypeVar

from PIL import Image

from ..imaging.tensors import digest
from ..storage.images import Picture, Size, load_image, load_reduced

WORKING_SIDE = 1024
Opened = TypeVar("Opened", bound="Source")


@dataclass(frozen=True)
class Source:
    origin: Picture = field(compare=False, repr=False)
    image: Image.Image = field(compare=False, repr=False)  # At the working size
    size: Size  # Before it was reduced
    fingerprint: str

    @classmethod
    def open(cls: type[Opened], picture: "Picture | Opened") -> Opened:
        if isinstance(picture, Source):
            return picture
        image, size = load_reduced(picture, WORKING_SIDE)
        return cls(picture, image, size, f"{size}{digest(image)}")

    def at(self, side: int) -> Image.Image:
        """With a long side of at least `side`, as far as the picture has it."""
        return self.image if min(side, max(self.size)) <= WORKING_SIDE else load_image(self.origin, max_side=side)
