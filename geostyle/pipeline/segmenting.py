"""segment: the twelve portrait regions of a photo."""

from pathlib import Path
from threading import Condition

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from ..errors import NoFaceError
from ..imaging.landmarks import Landmarks
from ..imaging.regions import BACKGROUND, FACE, FACE_PARTS, Regions
from ..runtime.device import memory_guard
from ..segmentation.beards import with_beard_as_hair
from ..segmentation.parser import Parsed, parse_portrait
from ..segmentation.parser_network import Parser, load_parser
from ..storage.files import FilePath, shipped
from ..storage.images import Picture
from .source import Source

NO_FACE = "No face was found in this picture. Paint its regions, or give a mask."


def segment(image: Picture | Source, *, weights: FilePath | None = None) -> Regions:
    """The portrait's regions, at the picture's size. Raises NoFaceError (an InputError) if there is no face.

    `weights` is a file from `geostyle train parser`, to use in place of the shipped one.
    """
    source = Source.open(image)
    if (found := sitter_regions(source, weights)) is None:
        raise NoFaceError(NO_FACE)
    with memory_guard():
        return Regions(np.array(found.image.resize(source.size, Image.Resampling.NEAREST)))


def figure_regions(source: Source) -> Regions:
    """The few regions that a painter tells apart, at the working size."""
    if (found := portrait_regions(source)) is None:
        raise NoFaceError(NO_FACE)
    names = (BACKGROUND, FACE, "hair", "body")
    merged = [1 if name in FACE_PARTS else names.index(name) if name in names else 3 for name in found.names]
    return Regions(np.array(merged)[found.labels], names)


def sitter_regions(source: Source, weights: FilePath | None = None) -> Regions | None:
    """The parser's, with a beard as hair."""
    return _with_beard(source, found) if (found := portrait_regions(source, weights)) else None


@cached(LRUCache(8), key=lambda source, found: found, condition=Condition())
def _with_beard(source: Source, found: Regions) -> Regions:
    return with_beard_as_hair(source.image, found)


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
