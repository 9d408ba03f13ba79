"""Turns settings into command-line options, so that defaults, ranges and wording are not repeated here."""

import inspect
import os
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from ..settings import MODELS_VARIABLE, Group, Settings, allowed

Command = Callable[..., None]
# Text, since a Path would lose the closing slash that says it is a folder.
Output = Annotated[
    str | None, typer.Option("--output", "-o", metavar="PATH", help="A file, or a folder for several results.")
]


def with_settings(*groups: type[Settings]) -> Callable[[Command], Command]:
    """Add --models and an option for each setting. Those that the user gave reach the command's `**settings`."""
    specs = {name: spec for group in groups for name, spec in group.specs().items() if spec["type"] != "object"}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(models: Path | None, **arguments: Any) -> None:
            if models:
                os.environ[MODELS_VARIABLE] = str(models)
            given = {name: value for name, value in arguments.items() if name not in specs or value is not None}
            for group in groups:
                group.taken_from({name: given[name] for name in specs if name in given})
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
    notes = spec.get("form") or f"{limits}default: {spec['default']}"
    help = f"{spec['description']} [{notes}]"
    kind = str if "form" in spec else type(spec["default"])
    return Annotated[kind | None, typer.Option(help=help, show_default=False)]


def named(entries: list[str] | None, option: str) -> dict[str, str]:
    """NAME=VALUE entries as a dictionary."""
    found: dict[str, str] = {}
    for entry in entries or []:
        name, equals, value = entry.partition("=")
        if not equals:
            raise typer.BadParameter(f"{entry!r} should be NAME=VALUE.", param_hint=option)
        if name in found:
            raise typer.BadParameter(f"{name!r} is given twice. Put all of its values in one entry.", param_hint=option)
        found[name] = value
    return found


def listed(text: str, group: type[Group]) -> Group:
    """NAME:VALUE,NAME:VALUE as settings. A switch needs no value."""
    values: dict[str, Any] = {}
    for part in filter(None, text.split(",")):
        name, _, value = (word.strip() for word in part.partition(":"))
        is_switch = group.specs().get(name, {}).get("type") == "boolean"
        values[name] = {"": True, "true": True, "false": False}.get(value.lower(), value) if is_switch else value
    return group(**values)


def with_amounts(arguments: list[str]) -> list[str]:
    """--keep-colours alone means all of them. Typer has no option whose value may be left out."""
    spelled = []
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        alone = argument == "--keep-colours" and (
            os.path.lexists(following) or not re.fullmatch(r"-?[\d.]+", following)
        )
        spelled.append(
            "--keep-colours=1" if alone else {"--no-keep-colours": "--keep-colours=0"}.get(argument, argument)
        )
    return spelled
