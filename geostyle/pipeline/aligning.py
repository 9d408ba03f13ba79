"""align: the whole correspondence of two pictures, and the morph that shows it."""

from pathlib import Path
from threading import Condition

from cachetools import LRUCache, cached
from PIL import Image

from ..errors import InputError
from ..geometry.alignment import align_by_matching, align_by_regression
from ..geometry.drawing import morph_frames
from ..geometry.regressor import KINDS, weights_name
from ..geometry.warp import Alignment, Warp
from ..runtime.device import memory_guard
from ..settings import AlignSettings
from ..storage.checkpoints import file_digest
from ..storage.files import FilePath, check_output, replacing, shipped
from ..storage.images import Picture, load_image, own_marks
from .segmenting import faces_in
from .source import WORKING_SIDE, Source

MORPH_SUFFIXES = (".gif", ".webp")
DEFAULTS = AlignSettings()


def align(
    content: Picture,
    geometry: Picture,
    *,
    method: str | None = None,
    mirror: bool = DEFAULTS.mirror,
    landmarks: bool = DEFAULTS.landmarks,
    weights: FilePath | None = None,
) -> Alignment:
    """The affine and TPS warps that give `content` the shape of `geometry`.

    `weights` is a folder from `geostyle train warp`, to use in place of the shipped regressors. With it the
    method is "regressor", and otherwise "match" by default.
    """
    settings = DEFAULTS.changed(method=method_for(method, weights), mirror=mirror, landmarks=landmarks)
    return align_sources(Source.open(content), Source.open(geometry), settings, weights)


def method_for(method: str | None, weights: FilePath | None) -> str:
    if weights and method == "match":
        raise InputError("weights are for the regressors, so they cannot go with the method match.")
    return method or ("regressor" if weights else DEFAULTS.method)


def regressors_digest(weights: FilePath | None) -> str:
    return "".join(file_digest(Path(weights or shipped("weights"), weights_name(kind)))[:16] for kind in KINDS)


def _key(content: Source, geometry: Source, settings: AlignSettings, weights: FilePath | None = None) -> tuple:
    method = regressors_digest(weights) if settings.method == "regressor" else (settings.mirror, settings.landmarks)
    return content.fingerprint, geometry.fingerprint, method


@cached(LRUCache(32), key=_key, condition=Condition())
def align_sources(
    content: Source, geometry: Source, settings: AlignSettings, weights: FilePath | None = None
) -> Alignment:
    sizes = content.size, geometry.size
    with memory_guard():
        if settings.method == "regressor":
            return align_by_regression(content.image, geometry.image, sizes, Path(weights or shipped("weights")))
        theirs = faces_in(geometry) if settings.landmarks else []
        ours = faces_in(content) if theirs else []
        faces = (ours[0], theirs[0]) if ours else None
        return align_by_matching(content.image, geometry.image, sizes, settings.mirror, faces)


def save_morph(content: Picture, warp: Warp, path: FilePath, result: Picture | None = None, size: int = 480) -> None:
    """Write a looping GIF or WebP in which the photo takes the warp's shape and then, if given, `result`'s paint."""
    path = check_output(path, MORPH_SUFFIXES, [p for p in (content, result) if not isinstance(p, Image.Image)])
    source = load_image(content, max_side=min(WORKING_SIDE, warp.source_side((size, size))))
    frames = list(morph_frames(source, warp, load_image(result, max_side=size) if result else None, size, 20))
    durations = [700, *[50] * (len(frames) - 2), 1500]
    with replacing(path) as scratch:
        frames[0].save(
            scratch,
            save_all=True,
            append_images=frames[1:],
            duration=durations,
            loop=0,
            quality=85,
            **own_marks(path.suffix),
        )
