"""segment: the twelve portrait regions of a photo."""

from pathlib import Path
from threading import Condition

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from ..errors import NoFaceError
from ..imaging.landmarks import Landmarks
from ..imaging.regions import Regions
from ..runtime.device import memory_guard
from ..segmentation.beards import with_beard_as_hair
from ..segmentation.parser import Parsed, parse_portrait
from ..segmentation.parser_network import Parser, load_parser
from ..storage.files import FilePath, shipped
from ..storage.images import Picture
from .source import Source


def segment(image: Picture | Source, *, weights: FilePath | None = None) -> Regions:
    """The portrait's regions, at the picture's size. Raises NoFaceError (an InputError) if there is no face.

    `weights` is a file from `geostyle train parser`, to use in place of the shipped one.
    """
    source = Source.open(image)
    if (found := sitter_regions(source, weights)) is None:
        raise NoFaceError("No face was found in this picture. Paint its regions, or give a mask.")
    with memory_guard():
        return Regions(np.array(found.image.resize(source.size, Image.Resampling.NEAREST)))


def sitter_regions(source: Source, weights: FilePath | None = None) -> Regions | None:
    """The parser's, with a beard as hair."""
    return with_beard_as_hair(source.image, found) if (found := portrait_regions(source, weights)) else None


def portrait_regions(source: Source, weights: FilePath | None = None) -> Regions | None:
    """At the working size; None if there is no face."""
    return found.regions if (found := _parsed(source, _parser(weights))) else None


def faces_in(source: Source) -> list[Landmarks]:
    """Largest first."""
    return list(found.faces) if (found := _parsed(source, _parser(None))) else []


def _parser(weights: FilePath | None) -> Parser:
    return load_parser(Path(weights or shipped("weights") / "parser.safetensors"))


@cached(LRUCache(16), key=lambda source, parser: (source.fingerprint, parser), condition=Condition())
def _parsed(source: Source, parser: Parser) -> Parsed | None:
    with memory_guard():
        return parse_portrait(source.image, parser)
