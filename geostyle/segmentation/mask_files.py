"""Reads masks: geostyle's own indexed PNG, and masks as other programs save them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from ..errors import InputError
from ..imaging.regions import BACKGROUND, COLOURS, MAX_REGIONS, PORTRAIT_NAMES, VERSION, Regions
from ..storage.files import check_format
from ..storage.images import Picture, fit_size, open_upright, to_srgb
from ..storage.metadata import read_text

# Table 1 of the intaglio paper, in the order of CelebAMask-HQ's own preprocessing script.
CELEBA = (
    *("background", "skin", "nose", "glasses", "eye", "eye", "brows", "brows", "ears", "ears"),
    *("lips", "lips", "lips", "hair", "headwear", "accessory", "accessory", "skin", "body"),
)
# The order that the widely used BiSeNet face parsers give the same 19 labels.
BISENET = (
    *("background", "skin", "brows", "brows", "eye", "eye", "glasses", "ears", "ears", "accessory"),
    *("nose", "lips", "lips", "lips", "skin", "accessory", "body", "hair", "headwear"),
)
SCHEMES = {"portrait": PORTRAIT_NAMES, "celeba": CELEBA, "bisenet": BISENET}
PAINTED_SIDE = 2048
SAME_COLOUR = 30.0  # Distance in 8-bit RGB within which two paints are one.
HUES = {
    **{"white": (255, 255, 255), "grey": (128, 128, 128), "black": (0, 0, 0), "red": (235, 20, 20)},
    **{"green": (20, 190, 40), "blue": (20, 60, 240), "yellow": (250, 240, 20), "cyan": (30, 225, 235)},
    **{"magenta": (240, 30, 240), "orange": (255, 140, 10), "purple": (125, 30, 170), "brown": (125, 70, 25)},
    **{"pink": (255, 165, 195)},
}


def load_regions(mask: Regions | Picture, *, scheme: str | None = None) -> Regions:
    """Read a mask of any usual kind.

    Painted colours are named after themselves ("red", "white"), so that two masks painted alike correspond; black
    and transparent are the background. Small whole numbers are labels: `scheme` ("portrait", "celeba" or "bisenet")
    says whose, where the numbers alone do not.
    """
    if isinstance(mask, Regions):
        return mask
    if scheme is not None and scheme not in SCHEMES:
        raise InputError(f"scheme must be one of {', '.join(SCHEMES)}, not {scheme!r}.")
    name = "The mask" if isinstance(mask, Image.Image) else Path(mask).name
    image = open_upright(mask, min_side=1)[0]
    if (header := read_text(image, name)) is not None:
        check_format(header, "mask", VERSION, name)
        if image.mode == "P" and _has_our_palette(image):
            return Regions(np.array(image), header.get("names"))
    numbers = _label_numbers(image, scheme)
    if numbers is not None and header is None:
        return _numbered(numbers, scheme, name)
    return _painted(image, name, Regions(np.zeros((1, 1), int), header.get("names")).names if header else None)


def _has_our_palette(image: Image.Image) -> bool:
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    used = np.flatnonzero(image.histogram())
    return used.max() < min(MAX_REGIONS, len(palette)) and bool((palette[used] == np.array(COLOURS)[used]).all())


def _label_numbers(image: Image.Image, scheme: str | None) -> np.ndarray | None:
    """The pixels, if they are label numbers rather than paint."""
    if image.mode == "P":
        # Any editor may index a painted mask, so indices are labels only when said to be, or plainly a face's.
        indices = np.array(image)
        if scheme or (len(PORTRAIT_NAMES) <= indices.max() < len(CELEBA) and _face_scheme(indices)):
            return indices
    pixels = np.array(image if image.mode in ("L", "I", "I;16") else image.convert("RGB"))
    if pixels.ndim == 3 and (pixels == pixels[..., :1]).all():
        pixels = pixels[..., 0]
    return pixels if pixels.ndim == 2 and pixels.min() >= 0 and 0 < pixels.max() < MAX_REGIONS else None


def _face_scheme(numbers: np.ndarray) -> str | None:
    """Which 19-label order makes a face: the one whose nose lies below the eyes and above the lips."""
    step = max(1, max(numbers.shape) // 512)
    numbers = numbers[::step, ::step]
    for scheme in ("celeba", "bisenet"):
        parts = np.array(SCHEMES[scheme])[numbers]
        rows = [np.nonzero(np.isin(parts, part))[0] for part in (["eye", "glasses"], ["nose"], ["lips"], ["skin"])]
        if all(map(len, rows)) and rows[0].mean() < rows[1].mean() < rows[2].mean() and len(rows[1]) < len(rows[3]):
            return scheme
    return None


def _numbered(numbers: np.ndarray, scheme: str | None, name: str) -> Regions:
    top = int(numbers.max())
    if scheme is None and top == 1:
        return Regions(numbers, (BACKGROUND, "white"))
    if scheme is None and top >= len(CELEBA):
        return Regions(numbers, (BACKGROUND, *(f"region {n}" for n in range(1, top + 1))))
    scheme = scheme or ("portrait" if top < len(PORTRAIT_NAMES) else _face_scheme(numbers) or "celeba")
    if top >= len(SCHEMES[scheme]):
        raise InputError(f"{name} has label {top}, and {scheme} masks end at {len(SCHEMES[scheme]) - 1}.")
    return Regions(np.array([PORTRAIT_NAMES.index(part) for part in SCHEMES[scheme]], np.uint8)[numbers])


def _painted(image: Image.Image, name: str, names: Sequence[str] | None) -> Regions:
    pixels = _paint_of(image)
    # Anti-aliased and JPEG-blurred edges hold mixed colours. Paints are found in flat areas only.
    spread = (ndimage.maximum_filter(pixels, (3, 3, 1)) - ndimage.minimum_filter(pixels, (3, 3, 1))).max(2)
    paints = _main_colours(pixels[spread <= 10], pixels.size // 3)
    nearest, distance = _nearest(pixels, paints) if paints else (spread, np.full(spread.shape, np.inf))
    if len(paints) >= MAX_REGIONS or (distance < SAME_COLOUR / 2).mean() < 0.75:
        raise InputError(f"{name} does not look like a mask: it should hold up to {MAX_REGIONS - 1} flat colours.")
    nearest = _settle_edges(pixels, paints, nearest, (distance < SAME_COLOUR) & (spread <= 40))
    ours, offset = _nearest(np.array(paints)[None], COLOURS[: len(names or PORTRAIT_NAMES)])
    if (offset < 12).all() and len(paints) > 1:  # One of geostyle's masks that an editor saved again.
        return Regions(ours[0][nearest], tuple(names or PORTRAIT_NAMES))
    found = [BACKGROUND]
    lookup = np.zeros(len(paints), np.uint8)
    for index in sorted(range(len(paints)), key=paints.__getitem__):
        if max(paints[index]) >= SAME_COLOUR:
            hue = list(HUES)[_nearest(np.array([[paints[index]]]), list(HUES.values()))[0].item()]
            lookup[index] = len(found)
            found.append(next(n for n in (hue, *(f"{hue} {k}" for k in range(2, MAX_REGIONS))) if n not in found))
    return Regions(lookup[nearest], tuple(found))


def _paint_of(image: Image.Image) -> np.ndarray:
    """RGB over black. Black paint on a transparent layer shows as white, or it would vanish."""
    if max(image.size) > PAINTED_SIDE:
        image = image.resize(fit_size(image.size, PAINTED_SIDE), Image.Resampling.NEAREST)
    if not image.has_transparency_data:
        return np.array(to_srgb(image))
    pixels = np.array(image.convert("RGBA"))
    painted = pixels[..., 3:] >= max(1, pixels[..., 3].max() / 2)
    black = painted & (pixels[..., :3].max(2, keepdims=True) < SAME_COLOUR) & ~painted.all()
    return np.where(black, 255, pixels[..., :3] * painted).astype(np.uint8)


def _main_colours(flat: np.ndarray, total: int) -> list[tuple[int, ...]]:
    bins = (flat >> 3).astype(np.int32) @ [1024, 32, 1]
    counts = np.bincount(bins, minlength=1)
    means = np.stack([np.bincount(bins, flat[:, c], 1) for c in range(3)], 1) / np.maximum(counts, 1)[:, None]
    paints: list[tuple[int, ...]] = []
    for index in np.argsort(-counts)[: int((counts >= max(12, total / 20000)).sum())]:
        if all(np.linalg.norm(means[index] - paint) > SAME_COLOUR for paint in paints):
            paints.append(tuple(round(part) for part in means[index]))
    return paints


def _nearest(pixels: np.ndarray, paints: Sequence[tuple[int, ...]]) -> tuple[np.ndarray, np.ndarray]:
    colours, values = np.array(paints, np.float32), pixels.astype(np.float32)
    squared = np.square(colours).sum(1) - 2 * values @ colours.T
    return squared.argmin(2), np.sqrt(np.maximum(squared.min(2) + np.square(values).sum(2), 0))


def _settle_edges(
    pixels: np.ndarray, paints: list[tuple[int, ...]], nearest: np.ndarray, sure: np.ndarray
) -> np.ndarray:
    """A mixed pixel takes the likest of the paints beside it, not a third paint that its mixture resembles."""
    if sure.all() or not sure.any():
        return nearest
    closest = nearest[tuple(ndimage.distance_transform_edt(~sure, return_distances=False, return_indices=True))]
    mixed, distances = pixels[~sure].astype(np.float32), []
    for index, paint in enumerate(paints):
        distance = np.linalg.norm(mixed - paint, axis=1)
        beside = ndimage.maximum_filter(closest == index, 7)[~sure]
        distances.append(np.where(beside | (distance < 2), distance, np.inf))
    closest[~sure] = np.argmin(distances, 0)
    return closest
