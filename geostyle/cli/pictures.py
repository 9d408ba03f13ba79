"""geostyle stylize and geostyle warp."""

from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..settings import Amounts, PaintSettings, WarpSettings
from ..storage.files import check_output
from .batch import Job, expand, run_batch, tell
from .options import Output, listed, named, with_settings

Pictures = Annotated[
    list[Path], typer.Argument(metavar="PHOTO... ARTWORK", help="Photos or folders, then the artwork.")
]
LoadWarp = Annotated[Path | None, typer.Option(help="Use this saved warp instead of finding one.")]
SaveWarp = Annotated[Path | None, typer.Option(help="Also save the warp, as JSON.")]
Weights = Annotated[Path | None, typer.Option(help="A folder of regressors from `geostyle train warp`.")]
Morph = Annotated[Path | None, typer.Option(help="Also save the morph from photo to result, as GIF or WebP.")]


@with_settings(PaintSettings)
def stylize(
    pictures: Pictures,
    output: Output = None,
    style: Annotated[
        list[Path] | None,
        typer.Option(help="An artwork; repeat for several, or to --blend them. All arguments are then photos."),
    ] = None,
    geometry: Annotated[Path | None, typer.Option(help="Take the shape from this picture instead.")] = None,
    load_warp: LoadWarp = None,
    save_warp: SaveWarp = None,
    morph: Morph = None,
    mask: Annotated[Path | None, typer.Option(help="The photo's regions.")] = None,
    style_mask: Annotated[Path | None, typer.Option(help="The artwork's regions, which match by name.")] = None,
    region: Annotated[
        list[str] | None, typer.Option(metavar="NAME=PICTURE", help="A region's own style, or NAME=photo to leave it.")
    ] = None,
    region_amounts: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=AMOUNTS", help="Such as face=brushwork:0.4,colour:0.6. A portrait needs no mask."),
    ] = None,
    recipe: Annotated[Path | None, typer.Option(help="Repeat an earlier result's PNG, or take its settings.")] = None,
    start: Annotated[Path | None, typer.Option(help="Refine an earlier result, or enlarge it to --size.")] = None,
    weights: Weights = None,
    **settings: Any,
) -> None:
    """Reshape and repaint photos like artworks."""
    from ..storage.metadata import RESULT_SUFFIXES, save_result

    styles = {name: None if path == "photo" else Path(path) for name, path in named(region, "--region").items()}
    read = [geometry, load_warp, mask, style_mask, recipe, start, *styles.values()]
    blended = _blended(settings, recipe)
    photos, artworks = _photos_and_artworks(pictures, style, [mask, style_mask], blended or 1)
    if blended:
        jobs: list[Job] = [(photo, *artworks) for photo in photos]
    else:
        jobs = list(product(photos, artworks))
    if amounts := named(region_amounts, "--region-amounts"):
        settings["region_amounts"] = {name: listed(text, Amounts) for name, text in amounts.items()}
    _check_warp(settings, load_warp)
    _check_extras(jobs, read, output, save_warp, morph)

    def work(job: Job, target: Path) -> None:
        from tqdm import tqdm

        from ..geometry.warp import Warp
        from ..pipeline.aligning import save_morph
        from ..pipeline.stylizing import paint, paint_request, prepare
        from ..runtime.device import device_name

        request = paint_request(
            recipe,
            content=job[0],
            style=job[1:],
            geometry=geometry,
            regions=mask,
            style_regions=style_mask,
            region_styles=styles,
            start=start,
            own_warp=load_warp and Warp.load(load_warp),
            weights=weights,
            **settings,
        )
        painting = prepare(*request)
        tell(painting.notes)
        with tqdm(
            total=1.0,
            desc=f"{target.name} on {device_name()}",
            bar_format="{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}",
        ) as bar:
            for progress in paint(painting):
                bar.set_postfix_str(progress.time_left, refresh=False)
                bar.update(progress.fraction - bar.n)
        save_result(progress.image, target)
        if save_warp:
            painting.reshaped.warp.save(save_warp)
        if morph:
            save_morph(job[0], painting.reshaped.warp, morph, progress.image)

    run_batch(jobs, output, RESULT_SUFFIXES, work, also_read=read)


@with_settings(WarpSettings)
def warp(
    pictures: Pictures,
    output: Output = None,
    geometry: Annotated[
        list[Path] | None, typer.Option(help="An artwork; repeat for several. All arguments are then photos.")
    ] = None,
    load_warp: LoadWarp = None,
    save_warp: SaveWarp = None,
    morph: Morph = None,
    size: Annotated[int | None, typer.Option(min=1, help="The result's long side; its frame's own by default.")] = None,
    weights: Weights = None,
    **settings: Any,
) -> None:
    """Reshape photos like artworks, without repainting. With --load-warp, or for a --caricature, give no artwork."""
    from ..storage.metadata import RESULT_SUFFIXES, save_result

    alone = load_warp or ((settings.get("caricature") or settings.get("crop")) and not geometry and len(pictures) == 1)
    if load_warp and geometry:
        raise InputError("--load-warp and --geometry each give the shape. Use one of them.")
    _check_warp(settings, load_warp)
    lists = [expand(pictures)] if alone else _photos_and_artworks(pictures, geometry, [], 1)
    jobs: list[Job] = list(product(*lists))
    _check_extras(jobs, [load_warp], output, save_warp, morph)

    def work(job: Job, target: Path) -> None:
        from ..geometry.warp import Warp
        from ..pipeline.aligning import save_morph
        from ..pipeline.request import Request
        from ..pipeline.reshaping import apply_shape

        shape = {"own_warp": Warp.load(load_warp)} if load_warp else {"geometry": job[1] if job[1:] else None}
        reshaped = apply_shape(Request.build(content=job[0], weights=weights, **shape, **settings), size)
        tell([] if reshaped.confidence is None else [f"Confidence {reshaped.confidence:.0%}."])
        tell(reshaped.notes)
        if target.suffix.lower() == ".json":
            reshaped.warp.save(target)
        else:
            save_result(reshaped.image, target)
        if save_warp:
            reshaped.warp.save(save_warp)
        if morph:
            save_morph(job[0], reshaped.warp, morph)

    run_batch(jobs, output, (*RESULT_SUFFIXES, ".json"), work, tag="_warped", also_read=[load_warp])


def _blended(settings: dict[str, Any], recipe: Path | None) -> int:
    """How many artworks make one picture together; 0 if each makes its own."""
    if "blend" in settings:
        return len(PaintSettings(blend=settings["blend"]).blend)
    if recipe is None:
        return 0
    from ..pipeline.recipe import Recipe

    return count if (count := Recipe.read(recipe).artworks) > 1 else 0


def _photos_and_artworks(
    pictures: list[Path], artworks: list[Path] | None, besides: list[Path | None], count: int
) -> list[list[Path]]:
    """Unless `artworks` are named, they are the last `count` pictures."""
    if not artworks and len(pictures) <= count:
        raise InputError(f"Give a photo and {'an artwork' if count == 1 else f'the {count} artworks to blend'}.")
    photos, artworks = (pictures, artworks) if artworks else (pictures[:-count], pictures[-count:])
    return [expand(photos, [*besides, *artworks]), expand(artworks, besides)]


def _check_warp(settings: dict[str, Any], load_warp: Path | None) -> None:
    if settings.get("warp") == "none" and load_warp:
        raise InputError("--warp none keeps the photo's shape, so it cannot go with --load-warp.")


def _check_extras(
    jobs: list[Job], read: list[Path | None], output: str | None, warp: Path | None, morph: Path | None
) -> None:
    for path, suffixes in ((warp, (".json",)), (morph, (".gif", ".webp"))):
        if path and len(jobs) > 1:
            raise InputError("--save-warp and --morph work with one photo and one artwork.")
        if path and output and path.resolve() == Path(output).resolve():
            raise InputError(f"{path} is named for two different outputs.")
        if path:
            check_output(path, suffixes, [*jobs[0], *read])
