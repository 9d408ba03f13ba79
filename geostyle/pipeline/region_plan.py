"""Decides which style each of the user's regions takes."""

import torch
from PIL import Image
from torch import Tensor

from ..imaging.maps import scaled
from ..imaging.swatches import RegionPlan, Swatch
from .request import PaintRequest
from .reshaping import Reshaped

TINY_SHARE = 0.004  # Of a picture. Smaller regions hold too few strokes to take or to give a style.


def plan_regions(
    request: PaintRequest, reshaped: Reshaped, style: Image.Image, side: int
) -> tuple[RegionPlan | None, list[str]]:
    """`side` is the detail that regions' own styles need. Also returns what the user should be told."""
    if not (request.regions and (warped := reshaped.regions)):
        return None, []
    artwork, labels, styles = request.style_regions, warped.at(warped.size), request.region_styles
    artwork_labels = artwork.at((min(artwork.size[0], 1024), min(artwork.size[1], 1024))) if artwork else None
    swatches, notes, renumber = [Swatch(style)], [], torch.zeros(len(warped.names), dtype=torch.long)
    painted, amounts = request.regions.present, warped.named(request.settings.region_amounts)
    on_artwork = {artwork.label(name) for name in artwork.present} if artwork else set()
    for label, name in enumerate(warped.names):
        there = artwork.label(name) if artwork and artwork.label(name) in on_artwork else None
        own = styles.get(name)
        problem = None
        if name not in painted:
            asked_for = there or name in styles or name in request.settings.region_amounts
            problem = "is not painted on the photo" if asked_for else None
        elif name in styles and own is None:
            renumber[label] = -1
        elif not own and there is None:
            problem = "is not painted on the artwork" if artwork or not (styles or amounts) else None
        elif share_of(labels, label) < TINY_SHARE:
            problem = "is too small in the result"
        elif not own and share_of(artwork_labels, there) < TINY_SHARE:
            problem = "is too small on the artwork"
        else:
            renumber[label] = len(swatches)
            swatches.append(Swatch(own.paint(side)) if own else Swatch(style, artwork_labels, there or 0))
        if problem and label:
            notes.append(f'"{name}" {problem}, so the whole picture\'s style is used.')
    only_there = [name for name in (artwork.present if artwork else []) if warped.label(name) is None]
    notes += [f'"{name}" is not painted on the photo, so the whole picture\'s style is used.' for name in only_there]
    if not renumber.any():
        return None, notes
    planned, beyond_photo = renumber[labels], scaled(reshaped.coverage, warped.size)[0, 0] < 0.5
    return RegionPlan(planned.masked_fill((planned < 0) & beyond_photo, 0), tuple(swatches)), notes


def share_of(labels: Tensor | None, label: int | None) -> float:
    return 0.0 if labels is None or label is None else float((labels == label).float().mean())
