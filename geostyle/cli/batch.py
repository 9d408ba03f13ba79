"""Runs a command over several pictures: names the outputs, checks them first, and goes on past a bad file."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path

import typer

from ..errors import InputError, RenderError
from ..storage.files import check_output

Job = tuple[Path, ...]


def expand(paths: Iterable[Path], besides: Iterable[Path | None] = ()) -> list[Path]:
    """A folder stands for the pictures in it, less the command's other inputs."""
    from ..storage.folders import pictures_in

    return [each for path in paths for each in (pictures_in(path, besides) if path.is_dir() else [path])]


def names_a_file(output: str | None) -> bool:
    """What follows a dot in a folder's name, as in results.v2, does not look like a file's type."""
    return bool(output and re.fullmatch(r".*[^/\\]\.[A-Za-z]{2,4}", output) and not Path(output).is_dir())


def run_batch(
    jobs: Sequence[Job],
    output: str | None,
    suffixes: Sequence[str],
    work: Callable[[Job, Path], None],
    *,
    tag: str = "",
    also_read: Iterable[Path | None] = (),
) -> None:
    """Results that are named here never replace a file. The first of `suffixes` is theirs."""
    inputs = [*{path for job in jobs for path in job}, *also_read]
    if output and names_a_file(output):
        if len(jobs) > 1:
            raise InputError(f"There are {len(jobs)} results, so -o must name a folder, not {output}. End it with a /.")
        targets = [check_output(output, suffixes, inputs)]
    else:
        named: dict[Path, None] = {}
        for job in jobs:
            stem = "_".join(path.stem[: 160 // max(2, len(job))] for path in job)
            names = (Path(output or "") / f"{stem}{f'-{n}' * (n > 1)}{tag}{suffixes[0]}" for n in count(1))
            named[check_output(next(p for p in names if p not in named and not os.path.lexists(p)), suffixes)] = None
        targets = list(named)
    failures = 0
    for job, target in zip(jobs, targets, strict=True):
        try:
            work(job, target)
            typer.echo(target)
        except (InputError, RenderError) as error:
            failures += 1
            typer.echo(f"Error: {error}" if len(jobs) == 1 else f"Skipped {target.name}: {error}", err=True)
    if failures:
        raise typer.Exit(1)


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        typer.echo(f"Note: {note}", err=True)
