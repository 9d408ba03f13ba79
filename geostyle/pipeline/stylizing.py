"""stylize: warp the photo, plan its regions, then paint it."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from PIL import Image

from ..errors import InputError
from ..geometry.alignment import CONFIDENT
from ..geometry.warp import Warp
from ..gram.job import GramJob, RegionPlan
from ..gram.transfer import transfer_texture
from ..imaging.regions import Regions
from ..imaging.tensors import digest, to_tensor
from ..runtime.device import memory_guard
from ..runtime.progress import Progress, finish
from ..segmentation.mask_files import load_regions
from ..settings import AlignSettings, TextureSettings, WarpSettings, completed, refuse_unknown
from ..storage.images import Picture, Size, fit_size, load_image, load_reduced, same_shape
from ..storage.metadata import KEY, recipe_text
from .aligning import WORKING_SIDE, Reduced, adjust, align_reduced, choose, notes_on
from .canvas import lay_out
from .painting_plan import UserRegions, plan_automatically, plan_user_regions

SETTING_GROUPS = (AlignSettings, WarpSettings, TextureSettings)


@dataclass(frozen=True)
class Painting:
    """Everything that the optimisation needs. It pickles, so it can be prepared here and painted on a shared GPU."""

    job: GramJob
    warp: Warp
    before: Image.Image  # The warped photo
    notes: tuple[str, ...]
    recipe: str


def stylize(content: Picture, style: Picture, **options: Any) -> Image.Image:
    """Reshape and repaint `content` like `style`.

    geometry: the picture whose shape and frame the result takes, if not `style`.
    warp: "tps", "affine", "none", or a Warp.
    regions, style_regions: masks of the content and the style; regions of one name share a style.
    region_styles: a style picture of its own for some regions, or None to leave one as photographed.
    start: an earlier result to refine, or to enlarge to `size`.
    Also any field of AlignSettings, WarpSettings or TextureSettings, such as alpha, beta, levels, size and seed.
    """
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
    """Everything in `stylize` but the optimisation."""
    refuse_unknown(settings, *SETTING_GROUPS)
    settings = settings if isinstance(warp, Warp) else settings | {"warp": warp}
    aligning, shaping = AlignSettings.taken_from(settings), WarpSettings.taken_from(settings)
    texture = TextureSettings.taken_from(settings)
    style_side = max(WORKING_SIDE, round(1.5 * texture.size * texture.stroke_scale))
    photo, artwork = load_reduced(content, WORKING_SIDE), load_reduced(style, WORKING_SIDE)
    shape = artwork if geometry is None else load_reduced(geometry, WORKING_SIDE)
    user_regions = _user_regions(regions, style_regions, region_styles, photo[1], artwork[1], style_side)
    with memory_guard():
        chosen, trusted, notes = _choose_warp(warp, photo, shape, aligning, shaping)
        size = fit_size(chosen.frame_size, texture.size)
        before = chosen.apply(content if chosen.source_side(size) > WORKING_SIDE else photo[0], texture.size)
        style_image = artwork[0] if style_side == WORKING_SIDE else load_image(style, max_side=style_side)
        on_style = trusted and digest(shape[0]) == digest(artwork[0])
        by_parts = not user_regions and texture.match_parts and (on_style or _related(photo, artwork))
        stand_in = shape[0] if trusted and shaping.borrow_surround else None
        canvas = lay_out(before, chosen, artwork[0], stand_in, by_parts)
        plan: RegionPlan | None
        if user_regions:
            labels = torch.from_numpy(user_regions.photo.labels)
            labels = chosen.apply_labels(labels, fit_size(size, min(max(size), 2 * WORKING_SIDE)))
            plan, region_notes = plan_user_regions(user_regions, labels, style_image)
        else:
            plan, region_notes = plan_automatically(canvas, style_image, by_parts, on_style), []
        start_image = _start(start, size)
        job = GramJob(
            to_tensor(before), style_image, texture, plan, canvas.content_weight, canvas.surround, start_image
        )
    recipe = completed(settings, *SETTING_GROUPS)
    given = {"warp": warp.to_dict()} if isinstance(warp, Warp) else {}
    return Painting(job, chosen, before, (*notes, *region_notes), recipe_text(recipe, **given))


def _choose_warp(
    warp: str | Warp, photo: Reduced, shape: Reduced, aligning: AlignSettings, shaping: WarpSettings
) -> tuple[Warp, bool, tuple[str, ...]]:
    """The warp, whether it can be trusted to lay the subject on the shape picture's, and notes for the user."""
    if isinstance(warp, Warp):
        warp.check_fits(photo[1])
        lands = not shaping.keep_framing and same_shape(warp.frame_size, shape[1]) and _related(photo, shape)
        return adjust(warp, shaping), lands, ()
    if shaping.warp == "none":
        return Warp.covering(photo[1], photo[1]), False, ()
    alignment = align_reduced(photo, shape, aligning)
    lands = not shaping.keep_framing and aligning.method == "match" and alignment.confidence >= CONFIDENT
    return choose(alignment, shaping), lands, notes_on(alignment, shaping)


def _related(photo: Reduced, artwork: Reduced) -> bool:
    return align_reduced(photo, artwork, AlignSettings()).confidence >= CONFIDENT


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
