"""geostyle segment and geostyle engrave."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..settings import Cut, EngraveRequestSettings, PrintSettings
from .batch import Job, expand, names_a_file, run_batch, tell
from .options import Output, listed, named, with_settings

Photos = Annotated[list[Path], typer.Argument(help="Photos or folders.")]


@with_settings()
def segment(
    photos: Photos,
    output: Output = None,
    weights: Annotated[Path | None, typer.Option(help="A parser from `geostyle train parser`.")] = None,
) -> None:
    """Find a portrait's twelve regions, and save them as a mask."""

    def work(job: Job, target: Path) -> None:
        from ..pipeline.segmenting import segment

        segment(job[0], weights=weights).save(target)

    run_batch([(photo,) for photo in expand(photos)], output, [".png"], work, tag=".mask")


@with_settings(EngraveRequestSettings, PrintSettings)
def engrave(
    photos: Photos,
    output: Output = None,
    mask: Annotated[
        Path | None, typer.Option(help="The picture's regions; found automatically for a portrait.")
    ] = None,
    engraver: Annotated[
        str, typer.Option(help="guided, classic, or a file from `geostyle train engraver`.")
    ] = "guided",
    region: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=CUT", help="Such as hair=hand:durer,angle:20,spacing:1.2, dog=material:fur or body=blank."
        ),
    ] = None,
    geometry: Annotated[Path | None, typer.Option(help="An artwork to take proportions from first.")] = None,
    strokes: Annotated[Path | None, typer.Option(help="Dark strokes on white, which nearby lines follow.")] = None,
    retouch: Annotated[
        Path | None, typer.Option(help="Lightens where it is above mid-grey, and darkens below.")
    ] = None,
    file_type: Annotated[
        str | None, typer.Option("--format", help="png (the default), tif, svg or pdf, when -o is a folder.")
    ] = None,
    **settings: Any,
) -> None:
    """Engrave pictures, as PNG, 1-bit TIFF, SVG or PDF."""
    cuts = {name: listed(text, Cut) for name, text in named(region, "--region").items()}
    printing = {name: settings.pop(name) for name in PrintSettings.specs() if name in settings}
    if file_type and names_a_file(output) and Path(str(output)).suffix.lower()[1:4] != file_type[:3]:
        raise InputError(f"--format {file_type} does not go with {output}.")
    file_type = file_type or "png"
    suffixes = sorted((".png", ".tif", ".tiff", ".svg", ".pdf"), key=lambda suffix: suffix != f".{file_type}")
    if suffixes[0] != f".{file_type}":
        raise InputError(f"--format must be png, tif, svg or pdf, not {file_type!r}.")

    def work(job: Job, target: Path) -> None:
        from ..pipeline.engraving import engrave

        engraving = engrave(
            job[0], mask, engraver=engraver, cuts=cuts, geometry=geometry, strokes=strokes, retouch=retouch, **settings
        )
        tell(engraving.notes)
        engraving.save(target, **printing)
        tell([f"{engraving.lines_per_mm(**printing):.1f} lines per mm."] if printing else [])

    read = [mask, geometry, strokes, retouch]
    jobs = [(photo,) for photo in expand(photos, read)]
    run_batch(jobs, output, suffixes, work, tag="_engraved", also_read=read)
