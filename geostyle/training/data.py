"""Reading a folder of training pictures, and naming the place where an unfinished run is kept."""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from ..errors import InputError
from ..imaging.regions import PORTRAIT_NAMES, Regions
from ..segmentation.mask_files import load_regions
from ..storage.files import FilePath
from ..storage.folders import MASK_SUFFIX, pictures_in
from ..storage.images import load_image

MOST_A_FOLDER = 200
log = logging.getLogger(__name__)


def readable(paths: Iterable[Path], max_side: int | None) -> Iterator[tuple[Path, Image.Image]]:
    """Each picture that loads. One bad file among hundreds is reported and passed over."""
    for path in paths:
        try:
            yield path, load_image(path, max_side=max_side)
        except InputError as error:
            log.warning("Skipped: %s", error)


def picture_groups(folders: Iterable[FilePath], max_side: int) -> list[list[Image.Image]]:
    """Each folder's first pictures."""
    groups = [[image for _, image in readable(pictures_in(folder)[:MOST_A_FOLDER], max_side)] for folder in folders]
    if not all(groups):
        raise InputError("Each folder needs at least one readable picture.")
    return groups


def resume_folder(output: Path, paths: Iterable[Path], *settings: object) -> Path:
    """A folder beside the output whose name depends on the data and settings, so only the same run resumes."""
    identity = repr([(path.name, path.stat().st_size) for path in paths]) + repr(settings)
    return output.with_name(f"{output.name}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}.resume")


def portrait_mask(path: Path, image: Image.Image) -> Regions | None:
    """The mask that lies beside a picture, if one does."""
    if not (file := path.with_name(path.stem + MASK_SUFFIX)).exists():
        return None
    regions = load_regions(file)
    regions.check_fits(image.size, path.name)
    if regions.names != PORTRAIT_NAMES:
        raise InputError(f"{file.name} must use the twelve portrait regions, as `geostyle segment` writes them.")
    return regions
