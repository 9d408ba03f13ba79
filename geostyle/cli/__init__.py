"""The `geostyle` command. Commands import their work when they run, so that --help is instant."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..errors import GeostyleError
from . import pictures, portraits, training
from .options import with_amounts, with_settings

commands = typer.Typer(
    help="Give a photo an artwork's shape and brushwork, or engrave it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@commands.command()
@with_settings()
def app(
    examples: Annotated[Path | None, typer.Option(exists=True, file_okay=False, help="Your own examples.")] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on; this computer only by default.")] = None,
    port: Annotated[int | None, typer.Option(help="By default, the first free one from 7860.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open the app."""
    from ..ui.page import launch

    launch(examples, server_name=host, server_port=port, inbrowser=browser)


for _command in (pictures.stylize, pictures.warp, portraits.segment, portraits.engrave):
    commands.command()(_command)
commands.add_typer(training.commands, name="train")


def main() -> None:
    logging.basicConfig(format="%(message)s")
    try:
        commands(with_amounts(sys.argv[1:]))
    except GeostyleError as error:
        sys.exit(f"Error: {error}")
