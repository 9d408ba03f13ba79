"""Decides which style each place of the result takes: the user's regions, matched parts, or the whole picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from PIL import Image
from torch import Tensor

from ..gram.job import RegionPlan
from ..gram.objective import STYLE_LAYERS
from ..gram.targets import Swatch
from ..imaging.regions import Regions
from ..imaging.tensors import resize_labels, size_of
from ..segmentation.parts import match_parts
from .canvas import Canvas

TINY_SHARE = 0.004  # Of a picture. Smaller regions hold too few strokes to take or to give a style.
# Deep Gram matrices of a face are close to a drawing of that face, and matching them draws it a second time.
PART_LAYERS = STYLE_LAYERS[:3]


@dataclass(frozen=True)
class UserRegions:
    photo: Regions
    artwork: Regions | None = None
    styles: Mapping[str, Image.Image | None] = field(default_factory=dict)  # None: as photographed

    def __post_init__(self) -> None:
        self.photo.check_has(self.styles)


def plan_user_regions(regions: UserRegions, labels: Tensor, style: Image.Image) -> tuple[RegionPlan, list[str]]:
    """`labels` are the photo's, already warped. Also returns what the user should be told."""
    artwork = regions.artwork
    artwork_labels = artwork.at((min(artwork.size[0], 1024), min(artwork.size[1], 1024))) if artwork else None
    swatches, notes, renumber = [Swatch(style)], [], torch.zeros(len(regions.photo.names), dtype=torch.long)
    painted = regions.photo.present
    for label, name in enumerate(regions.photo.names):
        there = artwork.names.index(name) if artwork and name in artwork.present else None
        own = regions.styles.get(name)
        problem = None
        if name not in painted:
            problem = "is not painted on the photo" if there or name in regions.styles else None
        elif name in regions.styles and own is None:
            renumber[label] = -1
        elif not own and there is None:
            problem = "is not painted on the artwork" if artwork or not regions.styles else None
        elif _share(labels, label) < TINY_SHARE:
            problem = "is too small in the result"
        elif not own and _share(artwork_labels, there) < TINY_SHARE:
            problem = "is too small on the artwork"
        else:
            renumber[label] = len(swatches)
            swatches.append(Swatch(own) if own else Swatch(style, artwork_labels, there or 0))
        if problem and label:
            notes.append(f'"{name}" {problem}, so the whole picture\'s style is used.')
    only_there = [name for name in (artwork.present if artwork else []) if name not in regions.photo.names]
    notes += [f'"{name}" is not painted on the photo, so the whole picture\'s style is used.' for name in only_there]
    return RegionPlan(renumber[labels], tuple(swatches)), notes


def plan_automatically(canvas: Canvas, style: Image.Image, by_parts: bool, on_style: bool) -> RegionPlan | None:
    """`on_style` says that the photo lies on the style picture, whose surround it may have borrowed."""
    borrowed = on_style and canvas.surround is not None
    if not by_parts and not borrowed:
        return None
    maps = (
        match_parts(canvas.thumbnail, style, canvas.known)
        if by_parts
        else torch.zeros(2, *canvas.known.shape[2:]).long()
    )
    # The surround already has its style, so it is a part of its own.
    outside, label = (canvas.known[0, 0] < 0.5) & borrowed, int(max(maps[0].max(), maps[1].max())) + 1
    photo, artwork = (labels.masked_fill(resize_labels(outside, size_of(labels)), label) for labels in maps)
    parts = range(int(photo.max()) + 1)
    swatches = [Swatch(style, artwork, n) if _share(artwork, n) >= TINY_SHARE else Swatch(style) for n in parts]
    return RegionPlan(photo, tuple(swatches), PART_LAYERS)


def _share(labels: Tensor | None, label: int | None) -> float:
    return 0.0 if labels is None or label is None else float((labels == label).float().mean())
