"""Runs a command over several pictures: names the outputs, checks them first, and goes on past a bad file."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path

import typer

from ..errors import InputError, RenderError
from ..storage.files import check_output

Job = tuple[Path, ...]


def expand(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the pictures in it."""
    from ..storage.images import pictures_in

    return [found for path in paths for found in (pictures_in(path) if path.is_dir() else [path])]


def run_batch(
    jobs: Sequence[Job],
    output: Path | None,
    suffixes: Sequence[str],
    work: Callable[[Job, Path], None],
    *,
    tag: str = "",
    also_read: Iterable[Path | None] = (),
) -> None:
    """Results that are named here never replace a file. The first of `suffixes` is theirs."""
    inputs = [*{path for job in jobs for path in job}, *also_read]
    if output and output.suffix and not output.is_dir():
        if len(jobs) > 1:
            raise InputError(f"There are {len(jobs)} results, so -o must name a folder, not {output.name}.")
        targets = [check_output(output, suffixes, inputs)]
    else:
        targets = []
        for job in jobs:
            stem = "_".join(path.stem[: 160 // max(2, len(job))] for path in job)
            names = ((output or Path()) / f"{stem}{f'-{n}' * (n > 1)}{tag}{suffixes[0]}" for n in count(1))
            targets.append(
                check_output(next(p for p in names if not os.path.lexists(p) and p not in targets), suffixes)
            )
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
