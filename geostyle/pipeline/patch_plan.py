"""Plans a patch painting: gathers what is known of the pictures, and lays the underpainting."""

import math
from dataclasses import replace

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ..backbones.tokens import Tokens, describe, whole_view
from ..geometry.splines import apply_affine, fit_affine
from ..imaging.colour import THUMBNAIL, in_colours_of, to_opponent
from ..imaging.regions import Regions
from ..imaging.surround import Surround
from ..imaging.swatches import RegionPlan, Swatch, region_mask, style_area
from ..imaging.tensors import blur, pixel_grid, sample, size_of, to_image, to_tensor
from ..patches.anchors import Clues
from ..patches.face import FEATURES as FEATURE_NAMES
from ..patches.face import Face
from ..patches.job import BASE_SIDE, PatchJob, base_size
from ..patches.lines import Pen
from ..patches.manner import Manner
from ..patches.maps import dilate, ramp, scaled, steepness, weighted_quantiles
from ..patches.stock import SURVEY_AREA, Artwork, Stock
from ..patches.underpainting import Likeness, underpaint
from ..segmentation.lettering import find_lettering
from ..segmentation.portrait_parts import BACKDROP, FEATURES, SKIN, find_beard, find_parts, part_masks
from ..settings import AlignSettings
from ..storage.images import Size, fit_size, load_image
from .aligning import align_sources
from .request import PaintRequest
from .reshaping import Reshaped, correspondence, reshape
from .segmenting import portrait_regions
from .source import WORKING_SIDE

MEANING_AXES = 24
SMALLEST_SITTER = 0.012  # The share of skin from which a picture is a portrait, not a scene with someone in it
LARGEST_ZOOM = 1.3  # On an artwork whose face is smaller than the sitter's
LEAST_CONFIDENCE = 0.3  # For laying one face on the other


def plan_patches(request: PaintRequest, reshaped: Reshaped, style: Image.Image, regions: RegionPlan | None) -> PatchJob:
    """All is decided at the base size, from the pictures at their working size, so that a poster is its preview."""
    settings, manner = request.settings, Manner.of(request.settings)
    base = reshape(request, BASE_SIDE) if settings.size > BASE_SIDE else reshaped
    size, swatches = base_size(base.image.size), regions.swatches if regions else (Swatch(style),)
    images = list({id(each): each for each in (style, *(swatch.image for swatch in swatches))}.values())
    working = [request.style.image, *(load_image(other, max_side=WORKING_SIDE) for other in images[1:])]
    own, *tokens = (describe(whole_view(each)) for each in (request.content.image, *working))
    meaning, *meanings = _meanings([own, *tokens], settings.match_parts)
    sources = base.warp.map(pixel_grid(size))
    meaning, subject = (sample(values, sources[::4, ::4]) for values in (meaning, own.as_map(own.subject)))
    subject, face = scaled(subject, size) * scaled(base.coverage, size), _face(request, base, size)
    seen = scaled(subject, size_of(base.coverage))
    surround = Surround.around(base.surround, base.coverage, seen) if base.surround else None
    content = _within(surround, base.image, size)

    parts, counterpart = torch.ones_like(subject), None
    if face:
        parts = blur(part_masks(face.regions, size), 1.2)
        is_portrait = parts[:, SKIN].mean() > SMALLEST_SITTER
        subject = torch.maximum(1 - parts[:, :1], subject * (not is_portrait))
        if is_portrait and settings.match_parts and len(swatches) == 1:
            counterpart = _counterpart(request, own, tokens[0])
    if settings.keep_colours:
        like = scaled(content, fit_size(size, THUMBNAIL))
        working, details = ([in_colours_of(each, like) for each in group] for group in (working, images))
    else:
        details = images
    figures = (ramp(each.as_map(each.subject), 0.15, 0.55) for each in tokens)
    artworks = list(map(Artwork, working, details, meanings, figures, map(find_lettering, tokens)))
    zoom = math.sqrt(style_area(size) / SURVEY_AREA)
    likeness: Likeness | None
    if face and counterpart:
        stock, likeness, stock_parts = _with_sitter(artworks[0], counterpart, face, _onto_style(request, sources))
        zoom *= float((parts[:, SKIN].mean() / (stock_parts[:, SKIN].mean() + 1e-3)).sqrt().clamp(1, LARGEST_ZOOM))
        parts = _features_as_skin(parts)
    else:
        stock, likeness, stock_parts = Stock.of(artworks), Likeness(face) if face else None, None

    allowed, content = _allowed(stock, images, swatches, regions, size), to_opponent(content)
    clues = Clues((meaning, stock.shelf.join(meanings)), subject, parts, stock_parts, allowed)
    under = underpaint(content, stock, Pen.of(stock, zoom), clues, likeness, manner)
    image = reshaped.image
    if surround:
        as_it_is = request.takes_shape_from(request.style) and not settings.keep_colours
        under = under.holding(content if as_it_is else under.guide, 1 - scaled(surround.known, size))
        image = to_image(_within(surround, image, image.size))
    return PatchJob(
        image, under, stock, zoom * manner.stroke_size, manner, settings, regions.labels if regions else None
    )


def _within(surround: Surround | None, image: Image.Image, size: Size) -> Tensor:
    content = to_tensor(image, size)
    return surround.behind(content, to_tensor(surround.image, size)) if surround else content


def _face(request: PaintRequest, reshaped: Reshaped, size: Size) -> Face | None:
    if (portrait := portrait_regions(request.content)) is None:
        return None
    labels = reshaped.warp.apply_labels(torch.from_numpy(portrait.labels), size)
    regions = Regions((labels * (scaled(reshaped.coverage, size)[0, 0] > 0.3)).numpy())
    return Face(regions) if set(FEATURE_NAMES) & set(regions.present) else None


def _counterpart(request: PaintRequest, own: Tokens, known: Tokens) -> tuple[Tensor, Regions | None] | None:
    """The artwork's parts and the parser's view of it, if it is a portrait too."""
    portrait, parsed = portrait_regions(request.content), portrait_regions(request.style)
    found = find_parts(portrait, own, request.style.image, known, parsed) if portrait else None
    return None if found is None else (found, parsed)


def _with_sitter(
    artwork: Artwork, counterpart: tuple[Tensor, Regions | None], face: Face, onto_stock: Tensor | None
) -> tuple[Stock, Likeness, Tensor]:
    """A portrait's beard, eyes and mouth are its own sitter's, and are kept out of the stock."""
    parts, parsed = counterpart
    if parsed and (beard := find_beard(artwork.image, parsed)) is not None:
        artwork = replace(artwork, withheld=torch.maximum(beard, scaled(artwork.withheld, size_of(beard))))
    stock = Stock.of([replace(artwork, subject=1 - parts[:, :1])])
    parts = scaled(parts, stock.shelf.size)
    likeness = Likeness(face, _skin(stock, parts, parsed is not None), onto_stock)
    drawn = dilate(ramp(steepness(stock.colours), 0.03, 0.05), 2)  # The masks are rough, and the paint between is good.
    excluded = torch.maximum(stock.excluded, drawn * ramp(blur(parts[:, FEATURES, None], 1), 0.2, 0.5))
    return replace(stock, excluded=excluded), likeness, _features_as_skin(parts)


def _meanings(pictures: list[Tokens], wanted: bool) -> list[Tensor]:
    """Each picture's descriptors along the axes that matter most among them all."""
    together = torch.cat([tokens.descriptors for tokens in pictures])
    axes = torch.linalg.eigh(together.T @ together).eigenvectors[:, -MEANING_AXES:]
    return [tokens.as_map(F.normalize(tokens.descriptors @ axes, dim=1) * wanted) for tokens in pictures]


def _features_as_skin(parts: Tensor) -> Tensor:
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


def _onto_style(request: PaintRequest, sources: Tensor) -> Tensor | None:
    warp = correspondence(request) if request.geometry is None else None
    if warp is None or warp.frame_size != request.style.size:
        warp = align_sources(request.content, request.style, AlignSettings()).tps
    if warp.confidence is not None and warp.confidence < LEAST_CONFIDENCE:
        return None
    return apply_affine(fit_affine(warp.map(warp.anchors), warp.anchors), sources).permute(2, 0, 1)[None]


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
