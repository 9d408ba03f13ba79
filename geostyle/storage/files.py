"""Reading and writing users' files, with errors that name the cause and nothing lost on failure."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import InputError

FilePath = str | os.PathLike[str]


def open_input(path: FilePath, max_bytes: int) -> BinaryIO:
    path = Path(path)
    try:
        size = path.stat().st_size
        if size > max_bytes:
            raise InputError(f"{path.name} is too large: {size / 2**20:.0f} MB, and the limit is {max_bytes >> 20} MB.")
        if size == 0:
            raise InputError(f"{path.name} is an empty file.")
        return path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def check_output(path: FilePath, suffixes: Iterable[str], inputs: Iterable[FilePath | None] = ()) -> Path:
    """Refuse, before any work is done, an output that cannot be written or that is one of the inputs."""
    path = Path(path)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    try:
        if path.exists() and any(source and Path(source).exists() and path.samefile(source) for source in inputs):
            raise InputError(f"Cannot write {path}: it is one of the inputs. Choose another name.")
        if path.is_dir() or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {path}: it is a folder, or read-only.")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return path


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once written whole."""
    path = Path(path)
    # Beside it, and not in a temporary folder: on Windows a file keeps the access rights of the place it was made in.
    scratch = path.with_name(f".geostyle-{secrets.token_hex(8)}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def check_format(header: Any, kind: str, version: int, name: str) -> None:
    """Check the `format` and `version` entries that every geostyle file carries. `version` is the newest."""
    if not isinstance(header, dict) or header.get("format") != f"geostyle-{kind}":
        raise InputError(f"{name} is not a geostyle {kind} file.")
    if str(header.get("version")) not in map(str, range(1, version + 1)):
        raise InputError(
            f"{name} has {kind} format version {header.get('version')}, and this geostyle reads up to {version}. "
            "Upgrade geostyle to open it."
        )


def format_header(kind: str, version: int) -> dict[str, Any]:
    return {"format": f"geostyle-{kind}", "version": version}


def shipped(folder: str) -> Path:
    """The project's `weights` or `examples` folder: beside the package in a checkout, else as the wheel lays it."""
    root = Path(str(resources.files("geostyle"))).parent
    return root / folder if (root / "pyproject.toml").exists() else root / "geostyle_data" / folder
