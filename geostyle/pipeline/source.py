"""A picture of a request: read once at the working size, and again only when more detail is needed."""

from dataclasses import dataclass, field
from threading import Condition

from cachetools import LRUCache, cached
from PIL import Image

from ..imaging.tensors import digest
from ..imaging.transparency import all_paint
from ..storage.images import Box, Layers, Picture, Size, load_layers

WORKING_SIDE = 1024


@dataclass(frozen=True)
class Source:
    origin: Picture = field(compare=False, repr=False)
    image: Image.Image = field(compare=False, repr=False)  # At the working size, over white
    size: Size  # Before it was reduced
    fingerprint: str
    alpha: Image.Image | None = field(default=None, compare=False, repr=False)  # Likewise; None if it is opaque
    box: Box | None = None  # The part of the origin that this is

    @classmethod
    def open(cls, picture: "Picture | Source", box: Box | None = None) -> "Source":
        if isinstance(picture, Source):
            return picture
        image, alpha, size = load_layers(picture, WORKING_SIDE, box)
        return cls(picture, image, size, f"{size}{digest(image)}{digest(alpha) if alpha else ''}", alpha, box)

    def layers(self, side: int) -> Layers:
        """With a long side of at least `side`, as far as the picture has it."""
        if min(side, max(self.size)) <= WORKING_SIDE:
            return Layers(self.image, self.alpha, self.size)
        return load_layers(self.origin, side, self.box)

    def at(self, side: int) -> Image.Image:
        return self.layers(side).image

    def paint(self, side: int = WORKING_SIDE) -> Image.Image:
        """As `at`, for an artwork: what is transparent shows its own paint, not white."""
        return all_paint(self.at(side), self.alpha) if self.alpha else self.at(side)

    def cropped(self, box: Box) -> "Source":
        return _cropped(self, box)


# The entry holds on to the origin, so its id is not used again while the key lasts.
@cached(LRUCache(4), key=lambda source, box: (id(source.origin), source.fingerprint, box), condition=Condition())
def _cropped(source: Source, box: Box) -> Source:
    return Source.open(source.origin, box)
