"""The default path's times in passes, on pairs that are new to the process; and the peers, given ten times as long.

    pip install --no-deps neural-style
    python benchmarks/passes.py PICTURES_DIR [--pairs FILE] [--peers 3]

A pass is one float32 forward and backward run of torchvision's VGG-16, up to relu5_1, on 512 x 512 pixels.
"""

import argparse
import csv
import logging
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import peers
import torch
from measures import LineUp, style_gain

import geostyle
from geostyle.backbones.tokens import describe
from geostyle.patches import palette, stock
from geostyle.pipeline import aligning, segmenting
from geostyle.runtime.device import best_device, fast_dtype
from geostyle.storage.folders import pictures_in


def timed(work: Callable, *arguments, **options):
    began = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - began


def one_pass() -> None:
    peers.trunk()(torch.rand(1, 3, 512, 512, device=best_device(), requires_grad=True)).sum().backward()


def forget() -> None:
    for cached in (describe, aligning.align_sources, segmenting._parsed, palette.recolour, stock._read):
        cached.cache_clear()


def times(photo: Path, artwork: Path) -> dict[str, float]:
    seconds = {}
    forget()
    seconds["Warp preview"] = timed(geostyle.reshape, photo, artwork, size=300)[1]
    seconds["Warp preview again, after a slider"] = timed(geostyle.reshape, photo, artwork, size=300, eyes=1.5)[1]
    forget()
    seconds["Draft, 512 px"] = timed(geostyle.stylize, photo, artwork, quality="draft")[1]
    seconds["Draft again, after a slider"] = timed(geostyle.stylize, photo, artwork, quality="draft", alpha=1.5)[1]
    forget()
    result, seconds["Standard, 512 px"] = timed(geostyle.stylize, photo, artwork)
    seconds["Enlarging that to 4096 px"] = timed(geostyle.stylize, photo, artwork, start=result, size=4096)[1]
    return seconds


def against_peers(pairs: list[list[Path]], line_up: LineUp, a_pass: float) -> None:
    print(f"\n| Pair | Painter | Seconds | Rank | Style gain |\n|{' --- |' * 5}")
    for paths in pairs:
        forget()
        results = {"geostyle": timed(geostyle.stylize, *paths)}
        (image, seconds), (photo, artwork) = results["geostyle"], map(geostyle.load_image, paths)
        # Steps at a quarter, half and the full size, in the peers' usual ratio, that take about ten times as long
        steps = 10.5 * seconds / (a_pass * image.width * image.height / 512**2 * (8 / 16 + 5 / 4 + 3))
        for name, peer in (("L-BFGS", peers.clean_lbfgs), ("neural-style", peers.neural_style)):
            results[name] = peer(photo.resize(image.size), artwork, [max(1, round(n * steps)) for n in (8, 5, 3)])
        for name, (result, seconds) in results.items():
            figures = (
                f"{seconds:.1f} | {line_up.rank(result, paths[0].name)} | {style_gain(result, photo, artwork):.3f}"
            )
            print(f"| {paths[1].stem} | {name} | {figures} |", flush=True)


def main(pictures: Path, pairs: Path, rivalled: int) -> None:
    listed = csv.DictReader(pairs.read_text().splitlines(), delimiter="\t")
    paths = [[pictures / pair[column] for column in ("photo", "painting")] for pair in listed]
    logging.disable(logging.WARNING)
    geostyle.stylize(*paths[0], size=64)
    rows, passes = [], []
    for pair in paths[1::5]:
        passes.append(min(timed(one_pass)[1] for _ in range(2)))
        rows.append(times(*pair))
    a_pass = median(passes)
    print(f"{best_device()}, {fast_dtype(best_device())}, {torch.get_num_threads()} threads. A pass is {a_pass:.2f} s.")
    print(f"\n| Over {len(rows)} pairs | Median seconds | Median passes | Most passes |\n|{' --- |' * 4}")
    for name in rows[0]:
        seconds = [row[name] for row in rows]
        print(f"| {name} | {median(seconds):.2f} | {median(seconds) / a_pass:.2f} | {max(seconds) / a_pass:.2f} |")
    if rivalled:
        against_peers(paths[5::2][:rivalled], LineUp(pictures_in(pictures / "portraits")), a_pass)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--pairs", type=Path, default=Path(__file__).with_name("held_out.tsv"))
    parser.add_argument("--peers", dest="rivalled", type=int, default=0, help="On this many pairs of portraits.")
    main(**vars(parser.parse_args()))
