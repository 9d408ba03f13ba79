"""align, and the choice of the warp that gets rendered."""

from pathlib import Path
from threading import Condition

from cachetools import LRUCache, cached
from PIL import Image

from ..geometry.alignment import MIRRORED_NOTE, align_by_matching, align_by_regression
from ..geometry.drawing import morph_frames
from ..geometry.warp import Alignment, Warp
from ..imaging.tensors import digest
from ..runtime.device import memory_guard
from ..settings import AlignSettings, WarpSettings
from ..storage.files import FilePath, check_output, replacing, shipped
from ..storage.images import Picture, Size, load_image, load_reduced

WORKING_SIDE = 1024
MORPH_SUFFIXES = (".gif", ".webp")
Reduced = tuple[Image.Image, Size]  # A picture at the working size, and its full size


def align(
    content: Picture,
    geometry: Picture,
    *,
    method: str = AlignSettings.method,
    mirror: bool = AlignSettings.mirror,
    weights: FilePath | None = None,
) -> Alignment:
    """The affine and TPS warps that give `content` the shape of `geometry`.

    `weights` is a folder from `geostyle train warp`, to use in place of the shipped regressors.
    """
    settings = AlignSettings(method, mirror)
    return align_reduced(load_reduced(content, WORKING_SIDE), load_reduced(geometry, WORKING_SIDE), settings, weights)


def _key(content: Reduced, geometry: Reduced, settings: AlignSettings, weights: FilePath | None = None) -> tuple:
    return digest(content[0]), content[1], digest(geometry[0]), geometry[1], settings, weights


@cached(LRUCache(32), key=_key, condition=Condition())
def align_reduced(
    content: Reduced, geometry: Reduced, settings: AlignSettings, weights: FilePath | None = None
) -> Alignment:
    sizes = content[1], geometry[1]
    with memory_guard():
        if settings.method == "regressor":
            return align_by_regression(content[0], geometry[0], sizes, Path(weights or shipped("weights")))
        return align_by_matching(content[0], geometry[0], sizes, settings.mirror)


def adjust(warp: Warp, settings: WarpSettings) -> Warp:
    """Apply the strength and the framing."""
    warp = warp.with_strength(settings.strength)
    return warp.in_photo_frame() if settings.keep_framing else warp


def choose(alignment: Alignment, settings: WarpSettings) -> Warp:
    """The warp that the settings ask for; with "none", one that changes nothing."""
    if settings.warp == "none":
        return Warp.covering(alignment.tps.content_size, alignment.tps.content_size)
    return adjust(alignment.tps if settings.warp == "tps" else alignment.affine, settings)


def notes_on(alignment: Alignment, settings: WarpSettings) -> tuple[str, ...]:
    """Those that apply: a photo that keeps its framing is never mirrored."""
    if settings.warp == "none":
        return ()
    return tuple(note for note in alignment.notes if not (settings.keep_framing and note == MIRRORED_NOTE))


def save_morph(content: Picture, warp: Warp, path: FilePath, result: Picture | None = None, size: int = 480) -> None:
    """Write a looping GIF or WebP in which the photo takes the warp's shape and then, if given, `result`'s paint."""
    path = check_output(path, MORPH_SUFFIXES, [p for p in (content, result) if not isinstance(p, Image.Image)])
    photo = load_image(content, max_side=min(WORKING_SIDE, warp.source_side((size, size))))
    frames = list(morph_frames(photo, warp, load_image(result, max_side=size) if result else None, size, 20))
    durations = [700, *[50] * (len(frames) - 2), 1500]
    with replacing(path) as scratch:
        frames[0].save(scratch, save_all=True, append_images=frames[1:], duration=durations, loop=0, quality=85)
