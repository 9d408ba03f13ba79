"""geostyle train warp, parser and engraver."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..settings import EngraverTraining, LetteringTraining, ParserTraining, TrunkTraining, WarpTraining
from .options import with_settings

if TYPE_CHECKING:
    from ..runtime.progress import TrainingProgress

commands = typer.Typer(help="Train a network. Run a stopped command again to resume it.", no_args_is_help=True)
Weights = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]


@commands.command()
@with_settings(WarpTraining)
def warp(
    photos: Annotated[Path, typer.Argument(help="A folder of any photos.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for both networks.")] = Path("regressors"),
    styles: Annotated[Path | None, typer.Option(help="A folder of artworks for the painted copies.")] = None,
    **settings: Any,
) -> None:
    """Train the paper's affine and TPS regressors."""
    from ..training.warp import train_warp

    _follow(train_warp(photos, output, WarpTraining(**settings), styles), output)


@commands.command()
@with_settings(ParserTraining)
def parser(
    portraits: Annotated[Path, typer.Argument(help="A folder of portraits, each with NAME.mask.png beside it.")],
    output: Weights = Path("parser.safetensors"),
    backdrops: Annotated[Path | None, typer.Option(help="A folder of photos without people.")] = None,
    styles: Annotated[Path | None, typer.Option(help="A folder of artworks, for painted and engraved copies.")] = None,
    animals: Annotated[Path | None, typer.Option(help="A folder of animals, whose faces do not count.")] = None,
    **settings: Any,
) -> None:
    """Train the portrait parser."""
    from ..training.parser import train_parser

    _follow(train_parser(portraits, output, ParserTraining(**settings), backdrops, styles, animals), output)


@commands.command()
@with_settings(EngraverTraining)
def engraver(
    plates: Annotated[Path, typer.Argument(help="An engraving or a folder of them; each becomes a hand.")],
    photos: Annotated[Path, typer.Argument(help="A folder of portrait photos.")],
    output: Weights = Path("engraver.safetensors"),
    **settings: Any,
) -> None:
    """Train an engraver. Plates and photos may have a NAME.mask.png beside them. Samples appear beside the output."""
    from ..training.engraver import train_engraver

    _follow(train_engraver(plates, photos, output, EngraverTraining(**settings)), output)


@commands.command()
@with_settings(TrunkTraining)
def trunk(
    folders: Annotated[list[Path], typer.Argument(help="Folders of artworks and photos; each counts equally.")],
    output: Weights = Path("trunk.safetensors"),
    **settings: Any,
) -> None:
    """Make the default painter's slim trunk from VGG-16."""
    from ..training.trunk import train_trunk

    _follow(train_trunk(folders, output, TrunkTraining(**settings)), output)


@commands.command()
@with_settings(LetteringTraining)
def lettering(
    folders: Annotated[list[Path], typer.Argument(help="Folders of unsigned artworks and photos.")],
    output: Weights = Path("lettering.safetensors"),
    **settings: Any,
) -> None:
    """Train the probe that keeps signatures out of paintings."""
    from ..training.lettering import train_lettering

    _follow(train_lettering(folders, output, LetteringTraining(**settings)), output)


def _follow(run: Iterable["TrainingProgress"], output: Path) -> None:
    from tqdm import tqdm

    for stage, group in groupby(run, lambda record: record.stage):
        first = next(records := iter(group))
        with tqdm(records, desc=stage, total=first.steps, initial=first.step) as bar:
            for record in bar:
                bar.set_postfix(record.figures, refresh=False)
    typer.echo(output)
