"""Traces the plate's ink into smooth closed outlines, region by region."""

from collections.abc import Iterator

import contourpy
import numpy as np
from PIL import Image
from scipy import ndimage

from ..imaging.regions import Regions

TRACED_SIDE = 3072  # A plate is traced at about this size or more, where its thinnest lines are a sample wide.
UNITS = 4  # Whole-number coordinates a traced sample
BEND_STEP, LONGEST = 2.2, 30.0  # A curve ends once it has bent or run this far.
SMALLEST_OUTLINE = 7  # Points. Anything smaller is dust that no cutter can follow.
Outline = tuple[np.ndarray, np.ndarray]  # N + 1 ends and N controls of quadratic Béziers, as complex numbers


def traced_size(plate: np.ndarray) -> tuple[int, int]:
    """In UNITS."""
    return plate.shape[1] * _enlargement(plate) * UNITS, plate.shape[0] * _enlargement(plate) * UNITS


def trace_regions(plate: np.ndarray, regions: Regions) -> Iterator[tuple[int, list[Outline]]]:
    """Each label that has ink, with its outlines, to be filled even-odd."""
    zoom, (width, height) = _enlargement(plate), (side // UNITS for side in traced_size(plate))
    field = np.asarray(Image.fromarray(plate).resize((width, height), Image.Resampling.BICUBIC))
    labels = regions.at(plate.shape[::-1]).numpy()
    for label, box in enumerate(ndimage.find_objects(labels + 1)):
        if box is None:
            continue
        rows, columns = (slice(max(0, span.start - 3), span.stop + 3) for span in box)
        # Layers overlap by a hair, or viewers would show a light seam between them.
        inside = ndimage.maximum_filter(labels[rows, columns] == label, 3).repeat(zoom, 0).repeat(zoom, 1)
        top, left = rows.start * zoom, columns.start * zoom
        own = np.where(inside, field[top : top + inside.shape[0], left : left + inside.shape[1]], -1)
        loops = contourpy.contour_generator(z=np.pad(own, 1, constant_values=-1), line_type="Separate").lines(0)
        corner = left - 0.5, top - 0.5
        if outlines := [_curves(np.asarray(loop) + corner) for loop in loops if len(loop) >= SMALLEST_OUTLINE]:
            yield label, outlines


def _enlargement(plate: np.ndarray) -> int:
    return 1 if max(plate.shape) > TRACED_SIDE else 2


def _curves(loop: np.ndarray) -> Outline:
    """Quadratic Béziers along a closed polyline, short where it bends, each through its own stretch's midpoint."""
    steps = np.diff(loop[:, 0] + 1j * loop[:, 1])
    lengths = np.abs(steps)
    # Turns are measured over several steps, which hides the tracing's own jitter.
    chords = steps + np.concatenate([steps[-1:], steps[:-1]])
    turns = np.abs(np.angle(np.concatenate([chords[1:], chords[:1]]) * chords.conj()))
    effort = np.concatenate([[0], np.cumsum(np.sqrt(turns * lengths) / BEND_STEP + turns / 2.5 + lengths / LONGEST)])
    distance = np.concatenate([[0], np.cumsum(lengths)])
    ends = np.interp(np.linspace(0, effort[-1], max(4, int(effort[-1])) + 1), effort, distance)
    points = loop[:, 0] + 1j * loop[:, 1]
    anchors, middles = (np.interp(at, distance, points) * UNITS for at in (ends, (ends[1:] + ends[:-1]) / 2))
    anchors = anchors.round()
    return anchors, (2 * middles - (anchors[1:] + anchors[:-1]) / 2).round()
