"""What the patch painter is told of the people in the photo, and of the one in the artwork."""

from dataclasses import replace

import torch
from torch import Tensor

from ..backbones.tokens import Tokens
from ..geometry.points import true_scale
from ..geometry.splines import tps_basis
from ..imaging.landmarks import indices
from ..imaging.maps import dilate, ramp, scaled, steepness, weighted_quantiles
from ..imaging.regions import Regions
from ..imaging.tensors import blur, pixel_grid, size_of
from ..patches.face import Face
from ..patches.stock import Artwork, Stock
from ..patches.underpainting import Likeness
from ..segmentation.portrait_parts import BACKDROP, FEATURES, SKIN, find_beard, find_parts
from ..storage.images import Size, fit_size
from .request import PaintRequest
from .reshaping import Reshaped
from .segmenting import faces_in, portrait_regions, sitter_regions

# The landmarks by which one face's planes are laid on another
CORNERS = indices(
    "eye_outer", "eye_inner", "brow_top", "nostril", "corner", "temple", "cheek", "jaw", "chin", "forehead"
)
MAP_SIDE = 128


def find_sitters(request: PaintRequest, reshaped: Reshaped, size: Size) -> tuple[Likeness, list[Tensor]] | None:
    """In the result's frame; with the landmarks of each sitter, if they have any."""
    if (portrait := sitter_regions(request.content)) is None:
        return None
    labels = reshaped.warp.apply_labels(torch.from_numpy(portrait.labels), size)
    face = Face(Regions((labels * (scaled(reshaped.coverage, size)[0, 0] > 0.3)).numpy()))
    if not face.has_features:
        return None
    points = [reshaped.warp.unmap(each.points[CORNERS]) for each in faces_in(request.content)]
    sitters = face.among(torch.stack([each.mean(0) for each in points])) if len(points) > 1 else [face]
    shown = [(sitter, each) for sitter, each in zip(sitters, points, strict=False) if sitter.has_features]
    return Likeness(face, [sitter for sitter, _ in shown] or [face]), [each for _, each in shown]


def counterpart(request: PaintRequest, own: Tokens, known: Tokens) -> Tensor | None:
    """The artwork's parts, if it is a portrait too."""
    portrait, parsed = portrait_regions(request.content), portrait_regions(request.style)
    return find_parts(portrait, own, request.style.image, known, parsed) if portrait else None


def after_portrait(
    request: PaintRequest, artwork: Artwork, parts: Tensor, likeness: Likeness, points: list[Tensor]
) -> tuple[Stock, Likeness, Tensor]:
    """A portrait's beard, eyes and mouth are its own sitter's, and are kept out of the stock."""
    parsed, size = portrait_regions(request.style), likeness.face.regions.size
    if parsed and (beard := find_beard(artwork.image, parsed)) is not None:
        artwork = replace(artwork, withheld=torch.maximum(beard, scaled(artwork.withheld, size_of(beard))))
    stock = Stock.of([replace(artwork, subject=1 - parts[:, :1])])
    parts = scaled(parts, stock.shelf.size)
    onto_stock = [_onto(each, face.points[CORNERS], size) for face in faces_in(request.style)[:1] for each in points]
    likeness = replace(likeness, stock_skin=_skin(stock, parts, parsed is not None), onto_stock=onto_stock)
    drawn = dilate(ramp(steepness(stock.colours), 0.03, 0.05), 2)  # The masks are rough, and the paint between is good.
    excluded = torch.maximum(stock.excluded, drawn * ramp(blur(parts[:, FEATURES, None], 1), 0.2, 0.5))
    return replace(stock, excluded=excluded), likeness, features_as_skin(parts)


def features_as_skin(parts: Tensor) -> Tensor:
    merged = parts[:, :FEATURES].clone()
    merged[:, SKIN] += parts[:, FEATURES]
    return merged


def _skin(stock: Stock, parts: Tensor, parsed: bool) -> Tensor:
    """Without the parser the masks are rough, so all of the figure counts that is not much darker than its skin."""
    if parsed:
        return parts[:, SKIN, None] * (1 - stock.excluded)
    brightness = stock.colours[:, :1]
    usual = weighted_quantiles(brightness, parts[:, SKIN] ** 3, 0.5)
    return ramp(blur(parts[:, BACKDROP, None], 2), 0.65, 0.4) * (blur(brightness, 1) > usual - 0.25)


def _onto(points: Tensor, counterparts: Tensor, size: Size) -> Tensor:
    grid, scale = pixel_grid(fit_size(size, MAP_SIDE)), true_scale(size)
    return (tps_basis(points * scale, grid * scale) @ counterparts).permute(2, 0, 1)[None]
