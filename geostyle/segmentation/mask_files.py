"""Reads masks: geostyle's own indexed PNG, and masks as other programs save them."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import InputError
from ..imaging.regions import BACKGROUND, COLOURS, MAX_REGIONS, PORTRAIT_NAMES, VERSION, Regions
from ..storage.files import check_format
from ..storage.images import Picture, alpha_of, fit_size, open_upright, to_srgb
from ..storage.metadata import read_text
from .paints import SAME_COLOUR, Paint, nearest_paint, split_paints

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
OUR_COLOUR = 12  # How far an editor or JPEG may have moved one of geostyle's colours
BLACK = 30  # A paint with no channel this bright is the background.
HUES = {
    **{"white": (255, 255, 255), "grey": (128, 128, 128), "red": (235, 20, 20), "green": (20, 190, 40)},
    **{"blue": (20, 60, 240), "yellow": (250, 240, 20), "cyan": (30, 225, 235), "magenta": (240, 30, 240)},
    **{"orange": (255, 140, 10), "purple": (125, 30, 170), "brown": (125, 70, 25), "pink": (255, 165, 195)},
}


def load_regions(mask: Regions | Picture, *, scheme: str | None = None) -> Regions:
    """Read a mask of any usual kind.

    Painted colours are named after themselves ("red", "white"), so that two masks painted alike correspond; black
    and transparent are the background. A soft selection or a cut-out is "white" where it is at least half there.
    Small whole numbers are labels: `scheme` ("portrait", "celeba" or "bisenet") says whose, where they alone do not.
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
    if numbers is None and scheme:
        logging.getLogger("geostyle").warning("%s holds no label numbers, so the scheme does nothing.", name)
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
        if scheme or (len(PORTRAIT_NAMES) <= indices.max() < len(CELEBA) and _is_a_face(indices)):
            return indices
    pixels = np.array(image if image.mode in ("L", "I", "I;16") else image.convert("RGB"))
    if alpha_of(image):
        return None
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


def _is_a_face(numbers: np.ndarray) -> bool:
    """The steps of a soft edge can lie in a face's order by chance, but they are thin rings, and a nose is solid."""
    if (scheme := _face_scheme(numbers)) is None:
        return False
    nose = numbers == SCHEMES[scheme].index("nose")
    return bool(nose[nose.any(1)][:, nose.any(0)].mean() > 0.3)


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
    if max(image.size) > PAINTED_SIDE:
        image = image.resize(fit_size(image.size, PAINTED_SIDE), Image.Resampling.NEAREST)
    alpha = np.array(alpha_of(image) or 255)
    shown = np.broadcast_to(alpha >= max(1, alpha.max() / 2), image.size[::-1])
    painted = split_paints(_colours(image) * shown[..., None], MAX_REGIONS)
    if shown.mean() < 0.98 and not (painted and np.max(painted[0]) >= BLACK):
        return Regions(shown, (BACKGROUND, "white"))  # A cut-out, or black paint on a layer: only its outline counts.
    if not painted:
        raise InputError(
            f"{name} does not look like a mask. Give up to {MAX_REGIONS - 1} flat colours with no photo under them, "
            "a black and white selection, or a cut-out."
        )
    return _named(*painted, names)


def _colours(image: Image.Image) -> np.ndarray:
    """As they were painted, whatever their opacity."""
    if image.mode.startswith("I") and np.array(image).max() <= 255:
        image = image.convert("L")
    return np.array(to_srgb(image.convert("RGBA").convert("RGB") if image.has_transparency_data else image))


def _named(paints: list[Paint], numbers: np.ndarray, names: Sequence[str] | None) -> Regions:
    """geostyle's own colours keep their `names`, or take a portrait's. Others are named after themselves."""
    ours, offsets = nearest_paint(np.array(paints), COLOURS[: len(names or PORTRAIT_NAMES)])
    # One colour may be ours by chance, unless it is the first, which is in nearly every mask of ours.
    if names or ((offsets < OUR_COLOUR) & (ours > 0)).sum() > 1 or ((offsets < OUR_COLOUR / 2) & (ours == 1)).any():
        found, labels = list(names or PORTRAIT_NAMES), np.where(offsets < OUR_COLOUR, ours, -1)
    else:
        found, labels = [BACKGROUND], np.full(len(paints), -1)
        if (canvas := _white_canvas(paints, numbers)) is not None:
            found[0], labels[canvas] = "white", 0
    for index in sorted(np.flatnonzero(labels < 0), key=paints.__getitem__):
        if max(paints[index]) >= BLACK:
            hue, labels[index] = _hue(paints[index]), len(found)
            found.append(next(n for n in (hue, *(f"{hue} {k}" for k in range(2, 2 * MAX_REGIONS))) if n not in found))
    return Regions(labels.clip(0)[numbers], tuple(found))


def _white_canvas(paints: list[Paint], numbers: np.ndarray) -> int | None:
    """The paint that the others were laid on, if it is white and there is no black to be the background."""
    shares = np.bincount(rim := np.concatenate([*numbers[[0, -1]], *numbers.T[[0, -1]]])) / len(rim)
    is_canvas = len(paints) > 1 and shares.max() > 0.6 and min(map(max, paints)) >= BLACK
    return int(shares.argmax()) if is_canvas and _hue(paints[shares.argmax()]) == "white" else None


def _hue(paint: Paint) -> str:
    hues = ["white", "grey"] if np.ptp(paint) < SAME_COLOUR else list(HUES)
    return hues[nearest_paint(np.array(paint), [HUES[hue] for hue in hues])[0]]
