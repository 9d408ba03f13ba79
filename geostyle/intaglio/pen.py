"""The engraving as long, open strokes for a pen or a cutter of one width, which shades by adding layers of lines."""

import numpy as np
from scipy import ndimage, sparse, spatial
from scipy.sparse import csgraph
from skimage.measure import approximate_polygon
from skimage.morphology import skeletonize

from ..imaging.tensors import blur, resize, size_of
from .guide import Guide

LINES_FROM, CROSSINGS_FROM, BETWEEN_FROM = 0.13, 0.36, 0.58  # The darkness at which each layer begins
SHORTEST, TOLERANCE = 9, 0.45  # Samples


def pen_strokes(guide: Guide) -> list[np.ndarray]:
    """Polylines of complex points, in samples of the guide's waves, in an order that keeps the pen's travel short."""
    darkness = resize(blur(guide.darkness, 1.8) * guide.presence, size_of(guide.waves), "bilinear")[0, 0].numpy()
    (lines, crossings), (marks, clearings) = guide.waves[0, :2].numpy(), (m[0, 0].numpy() for m in guide.drawing)
    layers = ((lines, LINES_FROM), (crossings, CROSSINGS_FROM), (-lines, BETWEEN_FROM))
    masks = [marks > 0, *((wave > 0.3) & (darkness > start) & (clearings < 0) for wave, start in layers)]
    return in_travelling_order([stroke for mask in masks for stroke in centre_lines(mask)])


def centre_lines(mask: np.ndarray) -> list[np.ndarray]:
    """A depth-first walk over the skeleton, from its ends. At a fork one stroke goes on, and another begins."""
    points = np.argwhere(skeletonize(mask))
    if not (count := len(points)):
        return []
    first, second = spatial.KDTree(points).query_pairs(1.5, output_type="ndarray").T
    links = sparse.coo_array((np.ones(len(first)), (first, second)), (count, count))
    pieces, degrees = (
        csgraph.connected_components(links, directed=False)[1],
        np.bincount([*first, *second], None, count),
    )
    by_degree = np.argsort(degrees, kind="stable")
    starts = by_degree[np.unique(pieces[by_degree], return_index=True)[1]]
    # One more node, joined to an end of every piece, lets a single walk cover them all.
    rows, columns = (
        np.concatenate([first, second, np.full(len(starts), count)]),
        np.concatenate([second, first, starts]),
    )
    graph = sparse.csr_array((np.ones(len(rows)), (rows.astype(np.int32), columns.astype(np.int32))), (count + 1,) * 2)
    order, before = csgraph.depth_first_order(graph, count)
    walks = np.split(order[1:], np.flatnonzero(before[order[2:]] != order[1:-1]) + 1)
    smooth = (ndimage.gaussian_filter1d(points[w] + 0.5, 2, 0, mode="nearest") for w in walks if len(w) >= SHORTEST)
    return [approximate_polygon(line, TOLERANCE) @ [1j, 1] for line in smooth]


def in_travelling_order(strokes: list[np.ndarray]) -> list[np.ndarray]:
    """Each is the nearest that is left, from whichever of its ends is nearer."""
    ends = np.array([(stroke[0], stroke[-1]) for stroke in strokes], complex).view(float).reshape(-1, 2)
    tree, left, place, ordered = spatial.KDTree(ends), np.ones(len(ends), bool), np.zeros(2), []
    for _ in strokes:
        near = tree.query(place, min(16, len(ends)))[1]
        if not len(near := near[left[near]]):
            near = np.flatnonzero(left)
            near = near[np.square(ends[near] - place).sum(1).argmin(keepdims=True)]
        number, backward = divmod(int(near[0]), 2)
        ordered.append(strokes[number][::-1] if backward else strokes[number])
        left[2 * number : 2 * number + 2], place = False, ends[near[0] ^ 1]
    return ordered
