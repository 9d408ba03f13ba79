"""segment: the twelve portrait regions of a photo."""

from pathlib import Path

import numpy as np
from PIL import Image

from ..imaging.regions import Regions
from ..runtime.device import memory_guard
from ..segmentation.parser import LABEL_SIDE, load_parser, parse_portrait
from ..storage.files import FilePath, shipped
from ..storage.images import Picture, load_reduced


def segment(image: Picture, *, weights: FilePath | None = None) -> Regions:
    """The portrait's regions, at the picture's size. Raises NoFaceError (an InputError) if there is no face.

    `weights` is a file from `geostyle train parser`, to use in place of the shipped one.
    """
    reduced, size = load_reduced(image, LABEL_SIDE)
    with memory_guard():
        labels = parse_portrait(reduced, load_parser(Path(weights or shipped("weights") / "parser.safetensors")))
        return Regions(np.array(Image.fromarray(labels).resize(size, Image.Resampling.NEAREST)))
