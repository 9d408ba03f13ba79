"""Decides which style each of the user's regions takes."""

import torch
from PIL import Image
from torch import Tensor

from ..imaging.regions import Regions
from ..imaging.swatches import RegionPlan, Swatch
from .request import PaintRequest

TINY_SHARE = 0.004  # Of a picture. Smaller regions hold too few strokes to take or to give a style.


def plan_regions(request: PaintRequest, warped: Regions, style: Image.Image, side: int) -> tuple[RegionPlan, list[str]]:
    """`side` is the detail that regions' own styles need. Also returns what the user should be told."""
    assert request.regions
    artwork, labels, styles = request.style_regions, warped.at(warped.size), request.region_styles
    artwork_labels = artwork.at((min(artwork.size[0], 1024), min(artwork.size[1], 1024))) if artwork else None
    swatches, notes, renumber = [Swatch(style)], [], torch.zeros(len(request.regions.names), dtype=torch.long)
    painted = request.regions.present
    for label, name in enumerate(request.regions.names):
        there = artwork.names.index(name) if artwork and name in artwork.present else None
        own = styles.get(name)
        problem = None
        if name not in painted:
            problem = "is not painted on the photo" if there or name in styles else None
        elif name in styles and own is None:
            renumber[label] = -1
        elif not own and there is None:
            problem = "is not painted on the artwork" if artwork or not styles else None
        elif share_of(labels, label) < TINY_SHARE:
            problem = "is too small in the result"
        elif not own and share_of(artwork_labels, there) < TINY_SHARE:
            problem = "is too small on the artwork"
        else:
            renumber[label] = len(swatches)
            swatches.append(Swatch(own.at(side)) if own else Swatch(style, artwork_labels, there or 0))
        if problem and label:
            notes.append(f'"{name}" {problem}, so the whole picture\'s style is used.')
    only_there = [name for name in (artwork.present if artwork else []) if name not in request.regions.names]
    notes += [f'"{name}" is not painted on the photo, so the whole picture\'s style is used.' for name in only_there]
    return RegionPlan(renumber[labels], tuple(swatches)), notes


def share_of(labels: Tensor | None, label: int | None) -> float:
    return 0.0 if labels is None or label is None else float((labels == label).float().mean())
