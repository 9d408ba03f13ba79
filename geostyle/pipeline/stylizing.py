"""stylize: warp the photo, plan its regions, then paint it."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import torch
from PIL import Image
from scipy.ndimage import distance_transform_edt
from torch import Tensor

from ..backbones.patches import describe, whole_view
from ..device import memory_guard
from ..errors import InputError
from ..geometry.alignment import CONFIDENT
from ..geometry.resample import coverage
from ..geometry.warp import Warp
from ..images import Picture, Size, fit_size, load_image, load_reduced, resized, same_shape
from ..metadata import KEY, recipe_text
from ..progress import Progress, finish
from ..regions import Regions
from ..segmentation.mask_files import load_regions
from ..segmentation.parts import LABEL_SIDE, match_parts
from ..settings import AlignSettings, TextureSettings, WarpSettings, refuse_unknown
from ..tensors import blur, digest, pixel_grid, resize, to_tensor
from ..texture.transfer import RegionPlan, Surround, TextureJob, transfer_texture
from .aligning import WORKING_SIDE, Reduced, adjust, align_reduced, choose
from .painting_plan import UserRegions, plan_parts, plan_user_regions, set_apart

SETTING_GROUPS = (AlignSettings, WarpSettings, TextureSettings)
SUBJECT_CARE = 12.0  # Beta is 1 + this many times as strong on the subject's features as on the backdrop.
SURROUND_CARE = 0.3


@dataclass(frozen=True)
class Painting:
    """Everything that the optimisation needs. It pickles, so it can be prepared here and painted on a shared GPU."""

    job: TextureJob
    warp: Warp
    before: Image.Image  # The warped photo
    notes: tuple[str, ...]
    recipe: str


def stylize(content: Picture, style: Picture, **options: Any) -> Image.Image:
    """Reshape and repaint `content` like `style`. See `prepare` for the options."""
    last = finish(stylize_steps(content, style, **options))
    for note in last.notes:
        logging.getLogger("geostyle").warning(note)
    return last.image


def stylize_steps(content: Picture, style: Picture, **options: Any) -> Iterator[Progress]:
    """As `stylize`, step by step. Closing the generator stops the job."""
    yield from paint(prepare(content, style, **options))


def paint(painting: Painting) -> Iterator[Progress]:
    def draw(progress: Progress) -> Image.Image:
        image = progress.image
        image.info[KEY] = painting.recipe
        return image

    for progress in transfer_texture(painting.job):
        yield replace(progress, draw=partial(draw, progress), notes=painting.notes)


def prepare(
    content: Picture,
    style: Picture,
    *,
    geometry: Picture | None = None,
    warp: str | Warp = WarpSettings.warp,
    regions: Regions | Picture | None = None,
    style_regions: Regions | Picture | None = None,
    region_styles: Mapping[str, Picture | None] | None = None,
    start: Picture | None = None,
    **settings: Any,
) -> Painting:
    """Do everything but the optimisation.

    geometry: the picture whose shape and frame the result takes, if not `style`.
    warp: "tps", "affine", "none", or a Warp.
    regions, style_regions: masks of the content and the style; regions of one name share a style.
    region_styles: a style picture of its own for some regions, or None to leave one as photographed.
    start: an earlier result to refine, or to enlarge to `size`.
    settings: any field of AlignSettings, WarpSettings or TextureSettings.
    """
    refuse_unknown(settings, *SETTING_GROUPS)
    settings = settings if isinstance(warp, Warp) else settings | {"warp": warp}
    aligning, shaping = AlignSettings.taken_from(settings), WarpSettings.taken_from(settings)
    texture = TextureSettings.taken_from(settings)
    style_side = max(WORKING_SIDE, round(1.5 * texture.size * texture.stroke_scale))
    photo, artwork = load_reduced(content, WORKING_SIDE), load_reduced(style, WORKING_SIDE)
    shape = artwork if geometry is None else load_reduced(geometry, WORKING_SIDE)
    user_regions = _user_regions(regions, style_regions, region_styles, photo[1], artwork[1], style_side)
    with memory_guard():
        notes: list[str] = []
        if isinstance(warp, Warp):
            chosen, trusted = adjust(warp, shaping), _lands_on(warp, photo, shape)
        elif shaping.warp == "none":
            chosen, trusted = Warp.covering(photo[1], photo[1]), False
        else:
            alignment = align_reduced(photo, shape, aligning)
            chosen, notes = choose(alignment, shaping), list(alignment.notes)
            trusted = aligning.method == "match" and alignment.confidence >= CONFIDENT
        in_shape_frame = trusted and not shaping.keep_framing
        size = fit_size(chosen.frame_size, texture.size)
        before = chosen.apply(content if chosen.source_side(size) > WORKING_SIDE else photo[0], texture.size)
        small = fit_size(size, LABEL_SIDE)
        known = coverage(chosen.map(pixel_grid(small)))
        borrowed = in_shape_frame and shaping.borrow_surround and bool((known < 0.5).float().mean() > 0.06)
        seen = resized(before, fit_size(size, 448))
        subject = _subject_map(seen, small)
        known = _fade_backdrop(known, subject) if borrowed else known
        style_image = artwork[0] if style_side == WORKING_SIDE else load_image(style, max_side=style_side)
        aligned = in_shape_frame and digest(shape[0]) == digest(artwork[0])
        plan: RegionPlan | None = None
        if user_regions:
            labels = chosen.apply_labels(
                torch.from_numpy(user_regions.photo.labels), fit_size(size, min(max(size), 2048))
            )
            plan, region_notes = plan_user_regions(user_regions, labels, style_image)
            notes += region_notes
        elif texture.match_parts and (
            aligned or align_reduced(photo, artwork, AlignSettings()).confidence >= CONFIDENT
        ):
            plan = _plan_matched(
                *match_parts(seen, artwork[0], known), known if borrowed and aligned else None, style_image
            )
        elif borrowed and aligned:
            plan = _plan_matched(*torch.zeros(2, *small[::-1], dtype=torch.long), known, style_image)
        surround = Surround(shape[0], known) if borrowed else None
        care = _care(subject, known, borrowed)
        job = TextureJob(to_tensor(before), style_image, texture, plan, care, surround, _start(start, size))
    recipe = {name: value for group in (aligning, shaping, texture) for name, value in asdict(group).items()}
    given = {"warp": warp.to_dict()} if isinstance(warp, Warp) else {}
    return Painting(job, chosen, before, tuple(notes), recipe_text(recipe, **given))


def _lands_on(warp: Warp, photo: Reduced, shape: Reduced) -> bool:
    """Whether a given warp leads into the shape picture's frame, from a photo of a related subject."""
    warp.check_fits(photo[1])
    return (
        same_shape(warp.frame_size, shape[1]) and align_reduced(photo, shape, AlignSettings()).confidence >= CONFIDENT
    )


def _plan_matched(photo: Tensor, artwork: Tensor, known: Tensor | None, style: Image.Image) -> RegionPlan:
    if known is not None:  # What was borrowed from the artwork already has its style.
        label = int(max(photo.max(), artwork.max())) + 1
        photo, artwork = (set_apart(labels, known[0, 0] < 0.5, label) for labels in (photo, artwork))
    return plan_parts(photo, artwork, style)


def _subject_map(image: Image.Image, size: Size) -> Tensor:
    patches = describe(whole_view(image))
    return resize(blur(patches.as_map(patches.subject), 0.7), size, "bilinear")


def _fade_backdrop(known: Tensor, subject: Tensor) -> Tensor:
    """The photo's backdrop gives way to the surround well before its subject does, so no straight edge shows."""
    depth = torch.from_numpy(distance_transform_edt(known[0, 0].numpy() > 0.3)).float() / known.sum().sqrt()
    steepness = 3 / (2 * (1 - known.mean())).clamp(max=1)  # A small gap takes only a little of the photo with it.
    return blur((depth * (steepness + 30 * blur(subject, 3).square()) - 0.15).clamp(0, 1), 1.5) * known


def _care(subject: Tensor, known: Tensor, borrowed: bool) -> Tensor:
    """Departure: the content term holds the subject's features hardest, and lets go where the photo ends."""
    surround = (1 - 4 * blur(known, 2)).clamp_min(0) * (SURROUND_CARE if borrowed else 0)
    return (1 + SUBJECT_CARE * subject.square()) * known**3 + surround


def _start(start: Picture | None, size: Size) -> Image.Image | None:
    if start is None:
        return None
    image = load_image(start, max_side=max(size))
    if not same_shape(image.size, size):
        raise InputError(
            "The picture to carry on from has another shape than this result. Use the same pictures and warp."
        )
    return image


def _user_regions(
    regions: Regions | Picture | None,
    style_regions: Regions | Picture | None,
    styles: Mapping[str, Picture | None] | None,
    photo_size: Size,
    artwork_size: Size,
    side: int,
) -> UserRegions | None:
    if regions is None:
        if style_regions is not None or styles:
            raise InputError("Styles by region need a mask of the photo as well.")
        return None
    photo, artwork = load_regions(regions), None if style_regions is None else load_regions(style_regions)
    photo.check_fits(photo_size, "photo")
    if artwork:
        artwork.check_fits(artwork_size, "artwork")
    loaded = {
        name: None if style is None else load_image(style, max_side=side) for name, style in (styles or {}).items()
    }
    return UserRegions(photo, artwork, loaded)
