"""One-click examples: the shipped ones, or a folder of the user's."""

import csv
from importlib.resources import files
from pathlib import Path

from ..errors import InputError
from ..storage.images import load_image, pictures_in
from .widgets import picture_tag

# Photos that installed libraries ship, so that the repository need not.
LIBRARY_FOLDERS = {"skimage": "data", "gradio": "media_assets/images"}
PORTRAIT = "skimage:astronaut.png"
MOST = 40
Example = tuple[Path, ...]  # Photo, style and, for three pictures, geometry


def locate(name: str, folder: Path = Path()) -> Path:
    library, _, file = name.partition(":")
    return Path(str(files(library)), LIBRARY_FOLDERS[library], file) if library in LIBRARY_FOLDERS else folder / name


def read_examples(folder: Path) -> list[Example]:
    """The rows of the folder's pairs.tsv (photo, painting, and optionally geometry), or each picture as an artwork."""
    if not (table := folder / "pairs.tsv").exists():
        return [(locate(PORTRAIT), path) for path in pictures_in(folder)[:MOST]]
    rows = list(csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines(), delimiter="\t"))
    if not all(row.get("photo") and row.get("painting") for row in rows):
        raise InputError(f"Each row of {table} needs a photo and a painting, under those column names.")
    return [
        tuple(locate(row[c], folder) for c in ("photo", "painting", "geometry") if row.get(c)) for row in rows[:MOST]
    ]


def example_strip(examples: list[Example]) -> str:
    tiles = "".join(
        f"<div data-choice='{number}' tabindex='0' role='button'>"
        + "".join(picture_tag(load_image(path, max_side=160), path.stem, 160) for path in example)
        + "</div>"
        for number, example in enumerate(examples)
    )
    return f"<p class='aside'>Or click an example:</p><div class='examples'>{tiles}</div>"


def chosen_example(examples: list[Example], choice: object) -> Example:
    if choice not in [str(number) for number in range(len(examples))]:
        raise InputError("There is no such example.")
    return examples[int(str(choice))]
