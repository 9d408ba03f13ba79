"""Time, its forecast, and peak memory of a square painting at each size, each in a new process.

    python benchmarks/sizes.py PHOTO ARTWORK [--sizes 512 1620 4096] [--quality standard] [--output DIR]

1620 px has ten times the pixels of 512. Loading the models and finding the warp are left out of the time.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from PIL import ImageOps

import geostyle
from geostyle.runtime.progress import finish


def measure(photo: Path, artwork: Path, size: int, quality: str, output: Path | None) -> str:
    content = geostyle.load_image(photo)
    content = ImageOps.fit(content, (min(content.size),) * 2)  # A square frame is the most that a size can ask for.
    geostyle.stylize(content, artwork, size=32, quality="draft")
    began, steps = time.perf_counter(), geostyle.stylize_steps(content, artwork, size=size, quality=quality)
    forecast = next(steps).seconds_left
    image = finish(steps).image
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    if output:
        geostyle.save_result(image, output / f"{size}.png")
    return f"| {size} | {(size / 512) ** 2:.0f} | {seconds:.0f} | {forecast:.0f} | {peak:.1f} |"


def main(photo: Path, artwork: Path, sizes: list[int], quality: str, output: Path | None) -> None:
    print(f"| Size | Times the pixels of 512 | Seconds | Forecast | Peak GB |\n|{' --- |' * 5}")
    for size in sizes:
        with ProcessPoolExecutor(1, get_context("forkserver")) as fresh:
            print(fresh.submit(measure, photo, artwork, size, quality, output).result(), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photo", type=Path)
    parser.add_argument("artwork", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[512, 1620, 4096])
    parser.add_argument("--quality", default="standard")
    parser.add_argument("--output", type=Path, help="Also save the paintings in this folder.")
    main(**vars(parser.parse_args()))
