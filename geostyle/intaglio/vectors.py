"""Traces the plate into an SVG of smooth closed paths, with a layer for each region."""

from pathlib import Path
from xml.etree import ElementTree

import contourpy
import numpy as np
from PIL import Image
from scipy import ndimage

from ..imaging.regions import Regions

ENLARGEMENT = 2  # The plate is traced at this size, where its thinnest lines are a sample or more wide.
UNITS = 4  # Whole-number SVG coordinates a traced sample.
BEND_STEP, LONGEST = 2.2, 30.0  # A curve ends once it has bent or run this far.
SMALLEST_OUTLINE = 7  # Points. Anything smaller is dust that no cutter can follow.
Colour = tuple[int, int, int]


def write_svg(
    path: Path, plate: np.ndarray, regions: Regions, size_mm: tuple[float, float], ink: Colour, paper: Colour
) -> None:
    height, width = (side * ENLARGEMENT for side in plate.shape)
    root = ElementTree.Element(
        "svg",
        {
            "xmlns": "http://www.w3.org/2000/svg",
            "xmlns:inkscape": "http://www.inkscape.org/namespaces/inkscape",
            "width": f"{size_mm[0]:.3f}mm",
            "height": f"{size_mm[1]:.3f}mm",
            "viewBox": f"0 0 {width * UNITS} {height * UNITS}",
            "preserveAspectRatio": "none",
        },
    )

    def layer(name: str, identifier: str, colour: Colour) -> ElementTree.Element:
        attributes = {
            "id": identifier,
            "inkscape:groupmode": "layer",
            "inkscape:label": name,
            "fill": f"#{bytes(colour).hex()}",
        }
        return ElementTree.SubElement(root, "g", attributes | {"data-name": name})

    if paper != (255, 255, 255):  # White paper is left out: a cutter would cut its frame.
        ElementTree.SubElement(
            layer("paper", "paper", paper), "rect", width=str(width * UNITS), height=str(height * UNITS)
        )
    field = np.asarray(Image.fromarray(plate).resize((width, height), Image.Resampling.BICUBIC))
    for label, box in enumerate(ndimage.find_objects(regions.labels + 1)):
        if box is None:
            continue
        rows, columns = (slice(max(0, span.start - 3), span.stop + 3) for span in box)
        # Layers overlap by a hair, or viewers would show a light seam between them.
        inside = (
            ndimage.maximum_filter(regions.labels[rows, columns] == label, 3)
            .repeat(ENLARGEMENT, 0)
            .repeat(ENLARGEMENT, 1)
        )
        top, left = rows.start * ENLARGEMENT, columns.start * ENLARGEMENT
        own = np.where(inside, field[top : top + inside.shape[0], left : left + inside.shape[1]], -1)
        if outlines := _trace(np.pad(own, 1, constant_values=-1), left - 0.5, top - 0.5):
            group = layer(regions.names[label], f"region-{label}", ink)
            ElementTree.SubElement(group, "path", {"fill-rule": "evenodd", "d": outlines})
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _trace(field: np.ndarray, left: float, top: float) -> str:
    loops = contourpy.contour_generator(z=field, line_type="Separate").lines(0)
    return "".join(_curves(np.asarray(loop) + (left, top)) for loop in loops if len(loop) >= SMALLEST_OUTLINE)


def _curves(loop: np.ndarray) -> str:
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
    controls = (2 * middles - (anchors[1:] + anchors[:-1]) / 2).round()
    moves = np.stack([controls - anchors[:-1], np.diff(anchors)], 1).view(np.float64).astype(int)
    numbers = " ".join(map(str, moves.ravel().tolist())).replace(" -", "-")
    return f"M{anchors[0].real:.0f} {anchors[0].imag:.0f}q{numbers}z\n"
