"""Which of the files in a folder are the user's pictures."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from .files import FilePath
from .images import RAW_SUFFIXES, is_own, peek
from .metadata import KEY

MASK_SUFFIX = ".mask.png"
# A file that is named like a picture is taken even if it is damaged, so that the reason is reported.
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".gif", ".bmp", ".avif", ".heic", ".heif")
LEFT_BY_SYSTEMS = re.compile(
    r"\..*|~\$.*|__macosx|@eadir|[#@$]recycle(\.bin)?|@recently-snapshot|#snapshot|system volume information"
    r"|lost\+found|captureone|thumbs\.db|desktop\.ini|albumart.*\.jpg|.*\.(lrdata|photoslibrary|aplibrary|thm|resume)",
    re.IGNORECASE,
)
NAMED_AFTER_ITS_PHOTO = re.compile(r"(.+?)(?:-\d+)?[._ -](engraved|warped|reshaped|geostyle|morph|mask)", re.IGNORECASE)
MASKS, RESULTS, MOST_NAMED = "masks", "geostyle's own results", 5


def pictures_in(folder: FilePath, besides: Iterable[FilePath | None] = ()) -> list[Path]:
    """In the folder and below it, in name order, less the files and folders `besides`. Logs what it leaves out.

    Results count as pictures only where there are no others: then they are what the user means.
    """
    skipped: dict[str, list[Path]] = defaultdict(list)
    files = sorted(_files(Path(folder), {Path(path).resolve() for path in besides if path}, skipped))
    stems, pictures = {path.stem for path in files}, list[Path]()
    for path in files:
        (skipped[reason] if (reason := _reason_to_skip(path, stems)) else pictures).append(path)
    pictures = pictures or skipped.pop(RESULTS, [])
    for reason, paths in skipped.items():
        names = [str(path.relative_to(folder)) for path in paths[:MOST_NAMED]]
        more = f" and {len(paths) - MOST_NAMED} more" * (len(paths) > MOST_NAMED)
        logging.getLogger("geostyle").warning("Skipped in %s, as %s: %s%s.", folder, reason, ", ".join(names), more)
    if not pictures:
        raise InputError(f"There are no pictures in {folder}.")
    return pictures


def _files(folder: Path, besides: set[Path], skipped: dict[str, list[Path]]) -> list[Path]:
    def is_wanted(path: Path) -> bool:
        if LEFT_BY_SYSTEMS.fullmatch(path.name):
            skipped["hidden, or left by a system"].append(path)
        elif Path(os.path.realpath(path)) in besides:
            skipped["this job's other inputs"].append(path)
        else:
            return True
        return False

    found = []
    for place, inner, names in os.walk(
        folder, onerror=lambda error: skipped["unreadable"].append(Path(error.filename))
    ):
        inner[:] = [name for name in sorted(inner) if is_wanted(Path(place, name))]
        found += [path for name in sorted(names) if is_wanted(path := Path(place, name))]
    return found


def _reason_to_skip(path: Path, stems: set[str]) -> str | None:
    suffix, tagged = path.suffix.lower(), NAMED_AFTER_ITS_PHOTO.fullmatch(path.stem)
    if suffix in RAW_SUFFIXES:
        return "camera raw files"
    if (image := peek(path) if path.is_file() else None) is None:
        return None if suffix in PICTURE_SUFFIXES and path.is_file() else "not pictures"
    tag = tagged[2].lower() if tagged and tagged[1] in stems else None
    if tag == "mask" or path.name.lower().endswith(MASK_SUFFIX) or '"geostyle-mask"' in str(image.info.get(KEY))[:40]:
        return MASKS
    return RESULTS if tag or is_own(image) else None
