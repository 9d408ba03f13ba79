"""The flat colours that a mask was painted in, and which of them each pixel has."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from skimage import measure

Paint = tuple[int, ...]
SAME_COLOUR = 20.0  # Distance in 8-bit RGB within which two paints are one
FLAT = 10  # The most that a paint varies from one pixel to the next, as JPEG leaves it
NEAR, MOST_TRIED, MOST_PIECES = 6.0, 400, 250
# Shares of the picture that may be neither paints nor smooth mixtures of two: in other colours, and in any.
MOST_FOREIGN, MOST_ROUGH = 0.015, 0.04


def find_paints(pixels: np.ndarray, most: int) -> list[Paint]:
    """The peaks among the colours of flat places. A soft edge has none: it grows commoner toward a paint."""
    packed, counts = np.unique(pixels[_spread(pixels) <= FLAT] @ [65536, 256, 1], return_counts=True)
    colours, paints = (packed[:, None] >> [16, 8, 0] & 255).astype(np.float32), list[Paint]()
    untried = counts >= 3

    def near(colour: np.ndarray, reach: float = NEAR) -> np.ndarray:
        return np.square(colours - colour).sum(1) <= reach**2

    for _ in range(MOST_TRIED):
        if not untried.any() or len(paints) > most:
            break
        own = near(colour := colours[np.argmax(counts * untried)])
        on_the_way = counts[near((colour + paints[nearest_paint(colour, paints)[0]]) / 2)].sum() if paints else 0
        is_peak = counts[own].sum() > max(2 * on_the_way, 11, pixels.size / 60000)
        if is_peak:
            paints.append(tuple(round(part) for part in np.average(colours[own], 0, counts[own])))
        untried &= ~near(colour, SAME_COLOUR if is_peak else NEAR)
    return paints if len(paints) > 1 else _ends(pixels)


def _ends(pixels: np.ndarray) -> list[Paint]:
    """Of a picture that is soft all over, or has no flat place: its darkest colour, and the one least like that."""
    colours = pixels.reshape(-1, 3)
    first = tuple(colours[colours.sum(1).argmin()].tolist())
    distances = nearest_paint(colours, [first])[1]
    return [first, tuple(colours[distances.argmax()].tolist())] if distances.max() > SAME_COLOUR else [first]


def is_painted_in(pixels: np.ndarray, paints: Sequence[Paint], numbers: np.ndarray) -> bool:
    """Edges may be any colour, if they are thin. A photo has broad areas that no paint, and no soft edge, explains;
    or, with enough paints to explain it, it falls into crumbs."""
    values = pixels[:: (step := 1 + max(pixels.shape) // 700), ::step].astype(np.float32)
    if len(paints) > 2 and measure.label(numbers[::step, ::step], -1).max() > MOST_PIECES:
        return False
    broad = ndimage.minimum_filter(nearest_paint(values, paints)[1] > NEAR, 5)
    grey = values.mean(2)
    rough = ndimage.maximum_filter(np.abs(grey - ndimage.median_filter(grey, 5)) > 2, 3)  # A median spares any slope.
    sample, gaps = values[broad][:: max(1, int(broad.sum()) // 4000)], []
    for number, first in enumerate(np.array(paints, np.float32)):
        for way in np.array(paints[number:], np.float32) - first:
            along = ((sample - first) @ way / max(1, way @ way)).clip(0, 1)
            gaps.append(np.linalg.norm(sample - first - along[:, None] * way, axis=1))
    foreign = (np.min(gaps, axis=0) > SAME_COLOUR).sum() / max(1, len(sample)) * broad.mean()
    return bool(foreign < MOST_FOREIGN and (broad & rough).mean() < MOST_ROUGH)


def paint_numbers(pixels: np.ndarray, paints: Sequence[Paint]) -> np.ndarray:
    """A mixed pixel takes the likest of the paints beside it, not a third paint that its mixture resembles."""
    nearest, distance = nearest_paint(pixels, paints)
    sure = (distance < SAME_COLOUR) & (_spread(pixels) <= 4 * FLAT)
    if len(paints) < 3 or sure.all() or not sure.any():
        return nearest
    closest = nearest[tuple(ndimage.distance_transform_edt(~sure, return_distances=False, return_indices=True))]
    mixed, distances = pixels[~sure].astype(np.float32), []
    for index, paint in enumerate(paints):
        distance = np.linalg.norm(mixed - paint, axis=1)
        beside = ndimage.maximum_filter(closest == index, 7)[~sure]
        distances.append(np.where(beside | (distance < 2), distance, np.inf))
    closest[~sure] = np.argmin(distances, 0)
    return closest


def nearest_paint(pixels: np.ndarray, paints: Sequence[Paint]) -> tuple[np.ndarray, np.ndarray]:
    """Its number and its distance, for (..., 3) colours."""
    colours, values = np.array(paints, np.float32), pixels.astype(np.float32)
    squared = np.square(colours).sum(1) - 2 * values @ colours.T
    return squared.argmin(-1), np.sqrt(np.maximum(squared.min(-1) + np.square(values).sum(-1), 0))


def _spread(pixels: np.ndarray) -> np.ndarray:
    window = (side := 3 + 2 * (max(pixels.shape) // 1000)), side, 1  # An enlarged mask has wider edges.
    return (ndimage.maximum_filter(pixels, window) - ndimage.minimum_filter(pixels, window)).max(2)
