"""Turns settings into command-line options, so that defaults, ranges and wording are not repeated here."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from ..settings import MODELS_VARIABLE, Settings, allowed

Command = Callable[..., None]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="A file, or a folder for several results.")]


def with_settings(*groups: type[Settings]) -> Callable[[Command], Command]:
    """Add --models and an option for each setting. Those that the user gave reach the command's `**settings`."""
    specs = {name: spec for group in groups for name, spec in group.specs().items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(models: Path | None, **arguments: Any) -> None:
            if models:
                os.environ[MODELS_VARIABLE] = str(models)
            given = {name: value for name, value in arguments.items() if name not in specs or value is not None}
            for group in groups:
                group.taken_from(given)
            command(**given)

        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        models = typer.Option(help="A folder of pretrained models, to use instead of downloading them.")
        added = {name: _option(spec) for name, spec in specs.items()} | {"models": Annotated[Path | None, models]}
        keyword = inspect.Parameter.KEYWORD_ONLY
        own += [inspect.Parameter(name, keyword, default=None, annotation=hint) for name, hint in added.items()]
        run.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return run

    return decorate


def _option(spec: dict[str, Any]) -> Any:
    limits = f"{allowed(spec)}; " if "enum" in spec or "maximum" in spec else ""
    help = f"{spec['description']} [{limits}default: {spec['default']}]"
    return Annotated[type(spec["default"]) | None, typer.Option(help=help, show_default=False)]


def named(entries: list[str] | None, option: str) -> dict[str, str]:
    """NAME=VALUE entries as a dictionary."""
    for entry in entries or []:
        if "=" not in entry:
            raise typer.BadParameter(f"{entry!r} should be NAME=VALUE.", param_hint=option)
    return dict(entry.split("=", 1) for entry in entries or [])
