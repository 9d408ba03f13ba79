"""Makes the pictures in docs/pictures, with default settings.

    python tools/make_doc_pictures.py hero ARTWORK ARTWORK ARTWORK ARTWORK
    python tools/make_doc_pictures.py regions LIGHTHOUSE_PHOTO WHEAT_FIELD_PAINTING
    python tools/make_doc_pictures.py intaglio PLAIN_ENGRAVER

PLAIN_ENGRAVER comes from `geostyle train engraver --no-guided --no-by-region`.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from skimage import data

import geostyle
from geostyle.segmentation.selecting import select_object

FOLDER, GAP = Path(__file__).parent.parent / "docs" / "pictures", 6
PORTRAIT = Image.fromarray(data.astronaut()).crop((125, 0, 325, 250))


def save_rows(name: str, rows: list[list[Image.Image]], height: int) -> None:
    rows = [
        [ImageOps.contain(image.convert("RGB"), (10 * height, height), Image.Resampling.LANCZOS) for image in row]
        for row in rows
    ]
    sheet = Image.new(
        "RGB", (max(sum(i.width + GAP for i in row) for row in rows) - GAP, len(rows) * (height + GAP) - GAP), "white"
    )
    for number, row in enumerate(rows):
        left = 0
        for image in row:
            sheet.paste(image, (left, number * (height + GAP)))
            left += image.width + GAP
    FOLDER.mkdir(exist_ok=True)
    sheet.save(FOLDER / name, quality=90)


def hero(*artworks: str) -> None:
    results = [
        PORTRAIT,
        *(geostyle.stylize(PORTRAIT, artwork) for artwork in artworks),
        geostyle.engrave(PORTRAIT).image,
    ]
    save_rows("hero.jpg", [results[:3], results[3:]], 512)


def clicked(image: Image.Image, sky: list, ground: list) -> geostyle.Regions:
    labels = np.zeros(image.size[::-1], np.uint8)
    for label, points in enumerate((sky, ground), 1):
        labels[select_object(image, torch.tensor(points) * 2 - 1, torch.ones(len(points), dtype=torch.bool))] = label
    return geostyle.Regions(labels, ("background", "sky", "ground"))


def regions(photo_path: str, painting_path: str) -> None:
    photo, painting = geostyle.load_image(photo_path), geostyle.load_image(painting_path, max_side=1024)
    here = clicked(photo, [[0.2, 0.1], [0.9, 0.3]], [[0.6, 0.85], [0.8, 0.75]])
    there = clicked(painting, [[0.2, 0.15], [0.55, 0.3]], [[0.3, 0.8], [0.55, 0.78]])
    plain = geostyle.stylize(photo, painting, warp="none", match_parts=False)
    save_rows(
        "regions.jpg",
        [[here.image, plain, geostyle.stylize(photo, painting, warp="none", regions=here, style_regions=there)]],
        512,
    )


def intaglio(plain: str) -> None:
    found = geostyle.segment(PORTRAIT)
    options = [{"engraver": plain}, {"engraver": "classic"}, {"engraver": "classic", "merge": "hard"}, {}]
    results = [geostyle.engrave(PORTRAIT, found, **option).image for option in options]
    save_rows("intaglio_merges.jpg", [[PORTRAIT, found.image, results[0]], results[1:]], 768)
    swatches = [
        [result.crop((x, y, x + 150, y + 110)) for x, y in ((200, 70), (210, 340), (90, 620))]
        for result in (*results[:2], results[3])
    ]
    save_rows("intaglio_regions.png", swatches, 220)


if __name__ == "__main__":
    {"hero": hero, "regions": regions, "intaglio": intaglio}[sys.argv[1]](*sys.argv[2:])
