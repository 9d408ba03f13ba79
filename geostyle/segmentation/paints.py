"""A painted mask is a few flat colours, with smooth slopes between them. A photo is not."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, spatial
from skimage import measure, morphology

Paint = tuple[int, ...]
SAME_COLOUR, NEAR = 20.0, 6.0  # Distances in 8-bit RGB within which a pixel resembles a paint, and plainly has it
FLAT = 10  # The most that a paint varies from one pixel to the next, as JPEG leaves it
BIN, PEAK = 4, 4  # A paint is PEAK times as common as some colour on every way to a commoner one.
MOST_PIECES = 400
MOST_FOREIGN, MOST_ROUGH = 0.01, 0.005  # Shares of a mask that may be no mixture of two paints, and no smooth one


def split_paints(pixels: np.ndarray, most: int) -> tuple[list[Paint], np.ndarray] | None:
    """The paints of (H, W, 3) pixels, and each pixel's number among them. None if it is no mask of up to `most`."""
    side = 3 + 2 * (max(pixels.shape) // 1000)  # An enlarged mask has wider edges.
    spread = np.max([ndimage.morphological_gradient(channel, side) for channel in np.moveaxis(pixels, 2, 0)], 0)
    paints = _peaks(pixels, spread <= FLAT)
    # With no hard edge, the colours of a ramp are the steps that a small palette makes of a slope.
    if len(paints) < 2 or (2 * int(spread.max()) < np.ptp(paints, 0).max() and _is_ramp(np.array(paints))):
        paints = _ends(pixels.reshape(-1, 3))
    if len(paints) > most or not _only_slopes_between(pixels, paints):
        return None
    numbers = _settled(pixels, paints, spread <= 4 * FLAT)
    # A grey photo can have peaks enough to explain it, but then it falls into crumbs.
    return (paints, numbers) if len(paints) < 3 or measure.label(numbers, -1).max() <= MOST_PIECES else None


def nearest_paint(pixels: np.ndarray, paints: Sequence[Paint]) -> tuple[np.ndarray, np.ndarray]:
    """Its number and its distance, for (..., 3) colours."""
    colours, values = np.array(paints, np.float32), pixels.astype(np.float32)
    squared = np.square(colours).sum(1) - 2 * values @ colours.T
    nearest = squared.argmin(-1)
    offsets = values - colours[nearest]
    return nearest, np.sqrt(np.einsum("...c,...c", offsets, offsets))


def _peaks(pixels: np.ndarray, flat: np.ndarray) -> list[Paint]:
    """Of the colour histogram, where they lie in flat places. A soft edge only grows commoner toward a paint."""
    cube, around = (255 // BIN + 1,) * 3, np.ones((3, 3, 3), int)
    fewest = max(min(12, flat.size / 20), flat.size / 20000)  # Pixels of one paint
    bins = np.ravel_multi_index(tuple(np.moveaxis(pixels // BIN, 2, 0)), cube)
    counts = ndimage.convolve(np.bincount(bins.ravel(), minlength=np.prod(cube)).reshape(cube), around, mode="constant")
    peaks = measure.label(morphology.h_maxima(np.log(np.maximum(counts, fewest / PEAK)), np.log(PEAK)))
    owned = measure.regionprops(morphology.dilation(peaks, around).ravel()[bins] * flat, pixels)
    return [tuple(np.rint(each.intensity_mean).astype(int).tolist()) for each in owned if each.area >= fewest]


def _ends(colours: np.ndarray) -> list[Paint]:
    """The darkest of (N, 3) colours, and the one least like that."""
    first = tuple(colours[colours.sum(1).argmin()].tolist())
    distances = nearest_paint(colours, [first])[1]
    return [first, tuple(colours[distances.argmax()].tolist())] if distances.max() > SAME_COLOUR else [first]


def _only_slopes_between(pixels: np.ndarray, paints: Sequence[Paint]) -> bool:
    """Edges may be any colour, if they are thin."""
    values = pixels[:: (step := 1 + max(pixels.shape) // 700), ::step]
    broad, grey = ndimage.minimum_filter(nearest_paint(values, paints)[1] > NEAR, 9), values.mean(2)
    rough = ndimage.maximum_filter(np.abs(grey - ndimage.median_filter(grey, 3)) > 5, 3)  # A median spares any slope.
    foreign = ~_are_mixed(values[broad], paints)
    return bool(foreign.sum() < MOST_FOREIGN * broad.size and (broad & rough).mean() < MOST_ROUGH)


def _are_mixed(colours: np.ndarray, paints: Sequence[Paint]) -> np.ndarray:
    """Whether each of (N, 3) colours lies between two of the paints."""
    mixtures = spatial.KDTree(np.linspace(paints, np.array(paints)[:, None], 32).reshape(-1, 3))
    return np.isfinite(mixtures.query(colours, distance_upper_bound=SAME_COLOUR)[0])


def _is_ramp(colours: np.ndarray) -> bool:
    """Whether (N, 3) colours are all mixtures of two."""
    return bool(_are_mixed(colours, _ends(colours)).all())


def _settled(pixels: np.ndarray, paints: Sequence[Paint], calm: np.ndarray) -> np.ndarray:
    """A mixed pixel takes the likest of the paints beside it, not a third paint that its mixture resembles."""
    nearest, distance = nearest_paint(pixels, paints)
    sure = (distance < SAME_COLOUR) & calm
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
