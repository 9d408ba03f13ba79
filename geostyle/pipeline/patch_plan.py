"""Plans a patch painting: gathers what is known of the pictures, and lays the underpainting."""

import math

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ..backbones.tokens import Tokens, describe, whole_view
from ..imaging.colour import THUMBNAIL, in_colours_of, to_opponent
from ..imaging.maps import ramp, scaled
from ..imaging.surround import Surround
from ..imaging.swatches import RegionPlan, Swatch, region_mask, style_area
from ..imaging.tensors import blur, pixel_grid, sample, size_of, to_image, to_tensor
from ..imaging.transparency import paint_mask
from ..patches.anchors import Clues
from ..patches.job import BASE_SIDE, PatchJob, base_size
from ..patches.manner import Manner
from ..patches.pen import Pen
from ..patches.stock import SURVEY_AREA, Artwork, Stock
from ..patches.underpainting import underpaint
from ..segmentation.lettering import find_lettering
from ..segmentation.portrait_parts import SKIN, part_masks
from ..storage.images import Size, fit_size, load_image
from .request import PaintRequest
from .reshaping import Reshaped, apply_shape
from .sitter_plan import after_portrait, counterpart, features_as_skin, find_sitters
from .source import WORKING_SIDE

MEANING_AXES = 24
SMALLEST_SITTER = 0.012  # The share of skin from which a picture is a portrait, not a scene with someone in it
LARGEST_ZOOM = 1.3  # On an artwork whose face is smaller than the sitter's


def plan_patches(request: PaintRequest, reshaped: Reshaped, style: Image.Image, regions: RegionPlan | None) -> PatchJob:
    """All is decided at the base size, from the pictures at their working size, so that a poster is its preview."""
    settings, manner = request.settings, Manner.of(request.settings)
    base = apply_shape(request, BASE_SIDE) if settings.size > BASE_SIDE else reshaped
    size, swatches = base_size(base.image.size), regions.swatches if regions else (Swatch(style),)
    images = list({id(each): each for each in (style, *(swatch.image for swatch in swatches))}.values())
    working = [request.style.paint(), *(load_image(other, max_side=WORKING_SIDE) for other in images[1:])]
    own, *tokens = (describe(whole_view(each)) for each in (request.content.image, *working))
    meaning, *meanings = _meanings([own, *tokens], settings.match_parts)
    sources = base.warp.map(pixel_grid(size))
    meaning, subject = (sample(values, sources[::4, ::4]) for values in (meaning, own.as_map(own.subject)))
    subject = scaled(subject, size) * scaled(base.coverage, size)
    likeness, landmarks = find_sitters(request, base, size) or (None, [])
    seen = scaled(subject, size_of(base.coverage))
    surround = Surround.around(base.surround, base.coverage, seen) if base.surround else None
    content = _within(surround, base.opaque, size)

    parts, stock_parts = torch.ones_like(subject), None
    if likeness:
        parts = blur(part_masks(likeness.face.regions, size), 1.2)
        is_portrait = parts[:, SKIN].mean() > SMALLEST_SITTER
        subject = torch.maximum(1 - parts[:, :1], subject * (not is_portrait))
        if is_portrait and settings.match_parts and len(swatches) == 1:
            stock_parts = counterpart(request, own, tokens[0])
    if settings.keep_colours:
        like = scaled(content, fit_size(size, THUMBNAIL))
        working, details = (
            [in_colours_of(each, like, settings.keep_colours) for each in group] for group in (working, images)
        )
    else:
        details = images
    figures = (ramp(each.as_map(each.subject), 0.15, 0.55) for each in tokens)
    withheld = [find_lettering(each) for each in tokens]
    if alpha := request.style.alpha:  # Its own strokes are better than the copies that fill its gaps.
        gaps = torch.from_numpy(~paint_mask(alpha)).float()[None, None]
        withheld[0] = torch.maximum(gaps, scaled(withheld[0], size_of(gaps)))
    artworks = list(map(Artwork, working, details, meanings, figures, withheld))
    zoom = math.sqrt(style_area(size) / SURVEY_AREA)
    if likeness and stock_parts is not None:
        stock, likeness, stock_parts = after_portrait(request, artworks[0], stock_parts, likeness, landmarks)
        zoom *= float((parts[:, SKIN].mean() / (stock_parts[:, SKIN].mean() + 1e-3)).sqrt().clamp(1, LARGEST_ZOOM))
        parts = features_as_skin(parts)
    else:
        stock = Stock.of(artworks)

    allowed, content = _allowed(stock, images, swatches, regions, size), to_opponent(content)
    clues = Clues((meaning, stock.shelf.join(meanings)), subject, parts, stock_parts, allowed)
    under = underpaint(content, stock, Pen.of(stock, zoom), clues, likeness, manner)
    image = reshaped.opaque
    if surround:
        as_it_is = request.takes_shape_from(request.style) and not settings.keep_colours
        under = under.holding(content if as_it_is else under.guide, 1 - scaled(surround.known, size))
        image = to_image(_within(surround, image, image.size))
    return PatchJob(image, under, stock, zoom * manner.stroke_size, manner, settings)


def _within(surround: Surround | None, image: Image.Image, size: Size) -> Tensor:
    content = to_tensor(image, size)
    return surround.behind(content, to_tensor(surround.image, size)) if surround else content


def _meanings(pictures: list[Tokens], wanted: bool) -> list[Tensor]:
    """Each picture's descriptors along the axes that matter most among them all."""
    together = torch.cat([tokens.descriptors for tokens in pictures])
    axes = torch.linalg.eigh(together.T @ together).eigenvectors[:, -MEANING_AXES:]
    return [tokens.as_map(F.normalize(tokens.descriptors @ axes, dim=1) * wanted) for tokens in pictures]


def _allowed(
    stock: Stock, images: list[Image.Image], swatches: tuple[Swatch, ...], regions: RegionPlan | None, size: Size
) -> tuple[Tensor, Tensor]:
    """Each swatch's mask on the picture and on the stock."""
    here, there = [], []
    for number, swatch in enumerate(swatches):
        here.append(region_mask(regions.labels.clamp_min(0) if regions else None, number, size))
        slots = zip(images, stock.shelf.sizes, strict=True)
        masks = [region_mask(swatch.labels, swatch.region, slot) * (image is swatch.image) for image, slot in slots]
        there.append(stock.shelf.join(masks))
    return blur(torch.cat(here, 1), 1), torch.cat(there, 1)
