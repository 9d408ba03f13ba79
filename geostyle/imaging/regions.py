"""Named regions of a picture."""

import colorsys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import BinaryIO, TypeVar

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor

from ..errors import InputError
from ..storage.files import FilePath, check_output, format_header, replacing
from ..storage.images import Size, same_shape
from ..storage.metadata import png_text
from .tensors import resize_labels

PORTRAIT_NAMES = (
    *("background", "skin", "nose", "glasses", "eye", "brows"),
    *("ears", "lips", "hair", "headwear", "accessory", "body"),
)
BACKGROUND, FACE = PORTRAIT_NAMES[0], "face"
FACE_PARTS = PORTRAIT_NAMES[1:8]
MAX_REGIONS, MAX_NAME = 32, 60
VERSION = 1
Value = TypeVar("Value")
_FIRST_COLOURS = (
    *((0, 0, 0), (255, 170, 110), (230, 60, 50), (70, 225, 225), (255, 245, 70), (140, 70, 20)),
    *((255, 130, 220), (190, 20, 110), (130, 70, 230), (30, 150, 70), (170, 240, 90), (40, 120, 240)),
)
COLOURS = _FIRST_COLOURS + tuple(
    tuple(round(255 * part) for part in colorsys.hsv_to_rgb(n * 0.381 % 1, 0.4 + 0.25 * (n % 3), 0.85 - 0.3 * (n % 2)))
    for n in range(MAX_REGIONS - len(_FIRST_COLOURS))
)


@dataclass(frozen=True, eq=False)
class Regions:
    """`labels` (H, W, uint8) holds each pixel's index into `names`. Label 0 is what is left unpainted."""

    labels: np.ndarray = field(repr=False)
    names: tuple[str, ...] = PORTRAIT_NAMES

    def __post_init__(self) -> None:
        labels, names = np.asarray(self.labels), check_names(self.names)
        if labels.ndim != 2 or not labels.size or labels.dtype.kind not in "biu":
            raise InputError("Region labels must be a height x width array of whole numbers.")
        if labels.min() < 0 or labels.max() >= len(names):
            raise InputError(f"Region labels must be from 0 to {len(names) - 1}, one for each name.")
        object.__setattr__(self, "labels", np.require(labels, np.uint8, ["C", "W"]))
        object.__setattr__(self, "names", names)

    @property
    def size(self) -> Size:
        return self.labels.shape[1], self.labels.shape[0]

    @property
    def present(self) -> list[str]:
        """The names that have at least one pixel."""
        return [name for name, count in zip(self.names, self.image.histogram(), strict=False) if count]

    @property
    def image(self) -> Image.Image:
        """The labels as a palette picture."""
        image = Image.fromarray(self.labels)
        image.putpalette([part for colour in COLOURS[: len(self.names)] for part in colour])
        return image

    def at(self, size: Size) -> Tensor:
        """The labels at another size, as a long tensor."""
        return resize_labels(torch.from_numpy(self.labels), size).long()

    def face(self, together: bool = False) -> tuple[float, float, float] | None:
        """The centre x and y of a portrait's features, and about the face's height, in pixels of the mask.

        Of the largest face, or of all of them `together`.
        """
        step, features = max(1, max(self.size) // 512), ("nose", "glasses", "eye", "brows", "lips")
        labels = [label for label, name in enumerate(self.names) if name in features]
        shown = np.isin(self.labels[::step, ::step], labels)
        if shown.any() and not together and "skin" in self.names:
            heads = ndimage.label(shown | (self.labels[::step, ::step] == self.names.index("skin")))[0]
            shown &= heads == np.bincount(heads[shown]).argmax()
        points = step * np.stack(np.nonzero(shown)[::-1], 1)
        if len(points) < 20:
            return None
        return float(points[:, 0].mean()), float(points[:, 1].mean()), 4 * float(np.sqrt(points.var(0).sum()))

    def label(self, name: str) -> int | None:
        """Letter case is ignored, unless that is all that tells two regions apart."""
        alike = [label for label, own in enumerate(self.names) if own.casefold() == name.casefold()]
        return self.names.index(name) if name in self.names else next(iter(alike), None)

    def group(self, name: str) -> list[int]:
        """The labels that a name stands for. In a portrait's mask, "face" is skin, ears and all the features."""
        parts = FACE_PARTS if name.casefold() == FACE and self.label(name) is None else [name]
        return [label for label in map(self.label, parts) if label is not None]

    def named(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """The values under the names of the regions that their keys stand for. A part's own outweighs its group's."""
        if unknown := [name for name in values if not self.group(name)]:
            raise InputError(f"The mask has no region called {unknown[0]!r}. It has: {', '.join(self.names)}.")
        widest_first = sorted(values, key=lambda name: -len(self.group(name)))
        return {self.names[label]: values[name] for name in widest_first for label in self.group(name)}

    def check_fits(self, size: Size, picture: str) -> None:
        if not same_shape(self.size, size):
            turned = " It fits when turned by 90 degrees." if same_shape(self.size[::-1], size) else ""
            raise InputError(
                f"The mask is {self.size[0]} x {self.size[1]} px, which is not the shape of the {picture} "
                f"({size[0]} x {size[1]}). Any resolution will do, but the proportions must be the same.{turned}"
            )

    def save(self, path: FilePath) -> None:
        with replacing(check_output(path, [".png"])) as scratch:
            self.write(scratch)

    def write(self, file: FilePath | BinaryIO) -> None:
        """An indexed PNG that carries the names."""
        self.image.save(file, "PNG", pnginfo=png_text(format_header("mask", VERSION) | {"names": self.names}), bits=8)


def check_names(names: object) -> tuple[str, ...]:
    if not isinstance(names, list | tuple) or not 1 <= len(names) <= MAX_REGIONS:
        raise InputError(f"Regions need a list of 1 to {MAX_REGIONS} names.")
    if not all(
        isinstance(name, str) and name.strip() and len(name) <= MAX_NAME and name.isprintable() for name in names
    ):
        raise InputError(f"A region's name must be one line of text, of 1 to {MAX_NAME} characters.")
    if len(set(names)) < len(names):
        raise InputError("Two regions have the same name.")
    return tuple(names)
