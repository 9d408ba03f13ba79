"""One-click examples: the shipped ones, or a folder of the user's."""

import csv
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from pydantic import BaseModel

from ..errors import InputError
from ..storage.folders import pictures_in
from ..storage.images import load_image
from .replies import Reply, attached, shown

# Photos that installed libraries ship, so that the repository need not.
LIBRARY_FOLDERS = {"skimage": "data", "gradio": "media_assets/images"}
PORTRAIT = "skimage:astronaut.png"
MOST, CARD_SIDE = 40, 200


def locate(name: str, folder: Path = Path()) -> Path:
    library, _, file = name.partition(":")
    return Path(str(files(library)), LIBRARY_FOLDERS[library], file) if library in LIBRARY_FOLDERS else folder / name


class ExampleOrder(BaseModel):
    number: int | None  # None for the portrait to engrave


@dataclass(frozen=True)
class Examples:
    rows: list[tuple[str, list[Path]]]  # A name; and the photo, the artwork and perhaps the shape picture

    @classmethod
    def read(cls, folder: Path) -> "Examples":
        """The rows of the folder's pairs.tsv, or else each of its pictures as an artwork."""
        if not (table := folder / "pairs.tsv").exists():
            return cls([(_name_of(path), [locate(PORTRAIT), path]) for path in pictures_in(folder)[:MOST]])
        rows = list(csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines(), delimiter="\t"))[:MOST]
        if not all(row.get("photo") and row.get("painting") for row in rows):
            raise InputError(f"Each row of {table} needs a photo and a painting, under those column names.")
        paths = [[locate(row[c], folder) for c in ("photo", "painting", "geometry") if row.get(c)] for row in rows]
        return cls([(row.get("name") or _name_of(own[1]), own) for row, own in zip(rows, paths, strict=True)])

    def cards(self) -> list[Reply]:
        return [
            {"name": name, "pictures": [shown(load_image(path, max_side=CARD_SIDE), CARD_SIDE) for path in paths]}
            for name, paths in self.rows
        ]

    def open_example(self, order: ExampleOrder) -> Reply:
        """The files themselves, which the browser then keeps like any others."""
        if order.number not in (None, *range(len(self.rows))):
            raise InputError("There is no such example.")
        paths = [locate(PORTRAIT)] if order.number is None else self.rows[order.number][1]
        return {"files": [attached(path, path.name) for path in paths]}


def _name_of(path: Path) -> str:
    return path.stem.replace("_", " ").capitalize()
