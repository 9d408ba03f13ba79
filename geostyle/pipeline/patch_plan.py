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
from ..imaging.swatches import RegionPlan, Swatch, region_mask
from ..imaging.tensors import blur, pixel_grid, sample, size_of, to_image, to_tensor
from ..patches.face import FEATURES as FEATURE_NAMES
from ..patches.face import Face
from ..patches.job import PatchJob, base_size
from ..patches.lines import Pen
from ..patches.manner import Manner
from ..patches.maps import scaled, weighted_quantiles
from ..patches.palette import Clues
from ..patches.stock import SURVEY_AREA, Artwork, Stock
from ..patches.underpainting import Likeness, underpaint
from ..segmentation.portrait_parts import BACKDROP, FEATURES, SKIN, find_beard, find_parts, part_masks
from ..storage.images import Size, fit_size
from .aligning import align_sources
from .request import PaintRequest
from .reshaping import Reshaped
from .segmenting import portrait_regions

MEANING_AXES = 24
SMALLEST_SITTER = 0.012  # The share of skin from which a picture is a portrait, not a scene with someone in it
LARGEST_ZOOM = 1.5  # On an artwork whose face is smaller than the sitter's
LEAST_CONFIDENCE = 0.3  # For laying one face on the other


def plan_patches(request: PaintRequest, reshaped: Reshaped, style: Image.Image, regions: RegionPlan | None) -> PatchJob:
    settings, manner, image = request.settings, Manner.of(request.settings), reshaped.image
    size, swatches = base_size(image.size), regions.swatches if regions else (Swatch(style),)
    images = list({id(each): each for each in (style, *(swatch.image for swatch in swatches))}.values())
    own, known = describe(whole_view(request.content.image)), describe(whole_view(request.style.image))
    tokens = [known, *(describe(whole_view(other)) for other in images[1:])]
    meaning, *meanings = _meanings([own, *tokens], settings.match_parts)
    sources, shown = reshaped.warp.map(pixel_grid(size)), scaled(reshaped.coverage, size)
    meaning, subject = (sample(values, sources[::4, ::4]) for values in (meaning, own.as_map(own.subject)))
    subject = scaled(subject, size) * shown
    if reshaped.surround:
        surround = Surround.around(reshaped.surround, reshaped.coverage, scaled(subject, size_of(reshaped.coverage)))
        image = to_image(surround.behind(to_tensor(image), to_tensor(surround.image, image.size)))

    portrait, face = portrait_regions(request.content), None
    if portrait:
        warped = Regions(
            (reshaped.warp.apply_labels(torch.from_numpy(portrait.labels), size) * (shown[0, 0] > 0.3)).numpy()
        )
        face = Face(warped) if set(FEATURE_NAMES) & set(warped.present) else None
    parts, found, parsed = torch.ones(1, 1, *size[::-1]), None, None
    if portrait and face:
        parts = blur(part_masks(face.regions, size), 1.2)
        is_portrait = parts[:, SKIN].mean() > SMALLEST_SITTER
        subject = torch.maximum(1 - parts[:, :1], subject * (not is_portrait))
        if is_portrait and settings.match_parts and not (regions and len(swatches) > 1):
            parsed = portrait_regions(request.style)
            found = find_parts(portrait, own, request.style.image, known, parsed)

    if settings.keep_colours:
        shades = [in_colours_of(each, to_tensor(image, fit_size(image.size, THUMBNAIL))) for each in images]
    else:
        shades = images
    artworks = list(map(Artwork, shades, meanings, (seen.as_map(seen.subject) for seen in tokens)))
    zoom = manner.stroke_size * math.sqrt(max(math.prod(size), max(size) ** 2 / 3) / SURVEY_AREA)
    if found is not None:
        beard = find_beard(request.style.image, parsed) if parsed else None
        artworks[0] = replace(artworks[0], subject=1 - found[:, :1], withheld=beard)
        zoom *= float((parts[:, SKIN].mean() / (found[:, SKIN].mean() + 1e-3)).sqrt().clamp(1, LARGEST_ZOOM))
    stock, likeness = Stock.of(artworks), Likeness(face) if face else None
    if face and found is not None:
        found = scaled(found, stock.shelf.size)
        stock = replace(stock, marks=torch.maximum(stock.marks, (3 * blur(found[:, FEATURES, None], 1)).clamp(max=1)))
        likeness = Likeness(face, _skin(stock, found, parsed is not None), _onto_style(request, sources))
        parts, found = (_features_as_skin(masks) for masks in (parts, found))

    allowed = _allowed(stock, images, swatches, regions, size)
    clues = Clues((meaning, stock.shelf.join(meanings)), subject, parts, found, allowed)
    pen, content = Pen.of(stock, zoom / manner.stroke_size), to_opponent(to_tensor(image, size))
    under = underpaint(content, stock, pen, clues, likeness, manner)
    return PatchJob(image, under, stock, zoom, manner, settings, regions.labels if regions else None)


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
    """Where the parser failed, the masks are rough, so all of the figure that is about as light as its skin counts."""
    if parsed:
        return parts[:, SKIN, None]
    brightness = stock.colours[:, :1]
    usual = weighted_quantiles(brightness, parts[:, SKIN] ** 3, 0.5)
    return (1 - 1.3 * parts[:, BACKDROP, None]).clamp(0, 1) * ((brightness - usual).abs() < 0.27)


def _onto_style(request: PaintRequest, sources: Tensor) -> Tensor | None:
    alignment = align_sources(request.content, request.style, request.settings.changed(method="match"))
    if alignment.confidence < LEAST_CONFIDENCE:
        return None
    anchors = alignment.affine.anchors
    return apply_affine(fit_affine(alignment.affine.map(anchors), anchors), sources).permute(2, 0, 1)[None]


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
