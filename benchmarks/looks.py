"""Paints pairs, measures them, and lays them out on contact sheets: photo, artwork and result, at full size.

    python benchmarks/looks.py PICTURES_DIR OUT_DIR [--pairs FILE] [--set alpha=2 ...] [--complexion DARK LIGHT]

PICTURES_DIR holds portraits/ for the line-up, and the files that the pairs name in their `photo` and `painting`
columns. With --complexion, both portraits are also painted after each artwork that was paired with a portrait.
"""

import argparse
import csv
import json
import time
from pathlib import Path
from statistics import mean

from measures import LineUp, complexion, copied_share, style_gain
from PIL import Image, ImageOps

import geostyle
from geostyle.storage.folders import pictures_in

A_SHEET, ACROSS, GAP = 6, 3, 6


def card(photo: Image.Image, artwork: Image.Image, result: Image.Image) -> Image.Image:
    small = [ImageOps.contain(image, (result.width // 4, result.height // 2)) for image in (photo, artwork)]
    image = Image.new("RGB", (result.width * 5 // 4 + GAP, result.height), "white")
    image.paste(result, (image.width - result.width, 0))
    image.paste(small[0])
    image.paste(small[1], (0, small[0].height + GAP))
    return image


def sheet(cards: list[Image.Image]) -> Image.Image:
    width, height = (max(sides) + GAP for sides in zip(*(each.size for each in cards), strict=True))
    image = Image.new("RGB", (width * min(ACROSS, len(cards)), height * -(-len(cards) // ACROSS)), "white")
    for number, each in enumerate(cards):
        image.paste(each, (number % ACROSS * width, number // ACROSS * height))
    return image


def complexion_kept(sitters: list[Path], artwork: Path, settings: dict) -> float:
    before, after = [], []
    for sitter in sitters:
        regions, result = geostyle.segment(sitter), geostyle.stylize(sitter, artwork, **settings | {"warp": "none"})
        before.append(complexion(geostyle.load_image(sitter), regions))
        after.append(complexion(result, regions))
    return (after[1] - after[0]) / (before[1] - before[0])


def main(pictures: Path, output: Path, pairs: Path, changes: list[str], sitters: list[Path] | None) -> None:
    settings = {name: json.loads(value) for name, value in (change.split("=") for change in changes)}
    line_up, rows, cards = LineUp(pictures_in(pictures / "portraits")), [], []
    output.mkdir(parents=True, exist_ok=True)
    print(f"| Photo | Artwork | Rank | Copied | Style gain | Complexion kept | Seconds |\n|{' --- |' * 7}")
    for pair in csv.DictReader(pairs.read_text().splitlines(), delimiter="\t"):
        paths, began = [pictures / pair[column] for column in ("photo", "painting")], time.perf_counter()
        result = geostyle.stylize(*paths, **settings)
        seconds, (photo, artwork) = time.perf_counter() - began, map(geostyle.load_image, paths)
        rank = line_up.rank(result, paths[0].name) if paths[0].name in line_up.known else None
        rows.append((rank, copied_share(result, artwork), style_gain(result, photo, artwork)))
        kept = f"{complexion_kept(sitters, paths[1], settings):.2f}" if rank and sitters else ""
        figures = f"{rank or ''} | {rows[-1][1]:.2f} | {rows[-1][2]:.3f} | {kept} | {seconds:.1f}"
        print(f"| {paths[0].stem} | {paths[1].stem} | {figures} |", flush=True)
        cards.append(card(photo, artwork, result))
    for start in range(0, len(cards), A_SHEET):
        sheet(cards[start : start + A_SHEET]).save(output / f"sheet{start // A_SHEET + 1}.jpg", quality=93)
    for name, group in (("Portraits", [r for r in rows if r[0]]), ("Others", [r for r in rows if not r[0]])):
        if group:
            ranks, copied, gains = zip(*group, strict=True)
            print(
                f"{name}: {len(group)}, recognised {ranks.count(1)}, copied {max(copied):.2f}, gain {mean(gains):.3f}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--pairs", type=Path, default=Path(__file__).with_name("held_out.tsv"))
    parser.add_argument("--set", dest="changes", nargs="+", default=[], help="Settings, with values as JSON.")
    parser.add_argument("--complexion", dest="sitters", type=Path, nargs=2)
    main(**vars(parser.parse_args()))
