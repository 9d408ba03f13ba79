"""Seconds for each feature through Python, the command and the page, on a small and a 48-megapixel copy of a portrait.

    python benchmarks/features.py PORTRAIT ARTWORK

Python and the page are timed with models loaded and nothing else cached; each command is a new process. Standard
paintings, which are compared with each other, are the quickest of three. Needs Chromium.
"""

import argparse
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import torch
from PIL import Image, ImageOps
from playwright.sync_api import expect, sync_playwright

import geostyle
from geostyle.backbones.sam import embed
from geostyle.pipeline import segmenting
from geostyle.segmentation.selecting import select_object
from geostyle.storage.images import fit_size

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "app"))
import driving as d

PORT, REPEATS, WINDOW = 7942, 3, {"width": 1440, "height": 900}
COLUMNS = [f"{way}, {size}" for way in ("Python", "Command", "Page") for size in ("small", "48 MP")]
seconds: dict[str, dict[str, float]] = defaultdict(dict)


@contextmanager
def timed(feature: str, column: str):
    began = time.perf_counter()
    yield
    seconds[feature][column] = min(time.perf_counter() - began, seconds[feature].get(column, math.inf))


def through_python(photo: Path, artwork: Path, column: str) -> None:
    with timed("Load a photo", column):
        geostyle.load_image(photo)
    with timed("Warp, matcher", column):
        found = geostyle.align(photo, artwork)
    with timed("Warp, regressors", column):
        geostyle.align(photo, artwork, method="regressor")
    small, (content, frame) = geostyle.load_image(photo, max_side=600), found.tps.pairs()
    with timed("Move a handle", column):
        found.tps.with_pairs(content + 1, frame).apply(small, 300)
    with timed("Draft, once warped", column):
        geostyle.stylize(photo, artwork, quality="draft")
    with timed("Draft again, after a slider", column):
        geostyle.stylize(photo, artwork, quality="draft", alpha=2)
    segmenting._parsed.cache_clear()
    with timed("Segment", column):
        regions = geostyle.segment(photo)
    segmenting._parsed.cache_clear()
    with timed("Engrave, with segmenting", column):
        (engraving := geostyle.engrave(photo)).draw(fit_size(engraving.photo_size, 768), False)
    with timed("Save an SVG", column):
        engraving.save(photo.with_suffix(".svg"))
    geostyle.engrave(small, regions)
    with timed("Change one region", column):
        geostyle.engrave(small, regions, cuts={"skin": geostyle.Cut(angle=20)})
    with timed("Prepare for clicks", column):
        embed(small)
    with timed("Click to select", column):
        select_object(small, torch.zeros(1, 2), torch.ones(1, dtype=torch.bool))


def through_command(photo: Path, artwork: Path, column: str, whole: bool) -> None:
    commands = {
        "Warp, matcher": ["warp", photo, artwork],
        "Warp, regressors": ["warp", photo, artwork, "--method", "regressor"],
        "First draft, from cold": ["stylize", photo, artwork, "--quality", "draft"],
        "Segment": ["segment", photo],
        "Engrave, with segmenting": ["engrave", photo],
    }
    if whole:
        commands |= {"Start up": ["--help"], "Engrave a batch of 5": ["engrave", *photo.parent.glob("batch*.jpg")]}
        commands["Save an SVG"] = ["engrave", photo, "--format", "svg"]
    for feature, arguments in commands.items():
        with timed(feature, column):
            subprocess.run(
                [sys.executable, "-m", "geostyle", *arguments],
                cwd=photo.parent / "out",
                check=True,
                capture_output=True,
            )


def wait_for(locator) -> None:
    while not locator.count():  # Playwright's own waits back off to half a second.
        time.sleep(0.03)


def through_page(browser, photo: Path, artwork: Path, column: str) -> None:
    @contextmanager
    def until_shown(feature: str, caption: str):
        with timed(feature, column):
            yield
            wait_for(d.pane(page, caption).locator(".frame[data-stale=false] > .sheet > img[src]"))

    page = browser.new_page(viewport=WINDOW)
    page.goto(f"http://127.0.0.1:{PORT}")
    d.drop(page, "Artwork", artwork)
    d.open_tab(page, "Handles")
    with timed("Load a photo", column):
        d.offer(page, "Photo", photo)
        wait_for(page.locator("[data-slot=Photo] img[src]"))
    with until_shown("Warp, matcher", "Reshaped"):
        pass
    with until_shown("Draft, once warped", "Draft"):
        d.open_tab(page, "Painting")
    with until_shown("Draft again, after a slider", "Draft"):
        d.field(page, "Brushwork (alpha)").fill("2")
    d.open_handles(page)
    with until_shown("Warp, regressors", "Reshaped"):
        d.choose(page, "Regressor")
    d.choose(page, "Matcher")
    d.field(page, "Keep my pose").uncheck()
    page.wait_for_timeout(1500)
    d.dots(page).first.focus()
    with until_shown("Move a handle", "Reshaped"):
        page.keyboard.press("Shift+ArrowRight")
    d.open_tab(page, "Engrave")
    with until_shown("Engrave, with segmenting", "Engraving"):
        d.offer(page, "Portrait", photo)
    with timed("Save an SVG", column):
        d.engraved_file(page, "SVG")
    d.open_tab(page, "Regions")
    d.press(page, "skin")
    with until_shown("Change one region", "Engraving"):
        d.field(page, "Line angle").fill("20")
    with timed("Prepare for clicks", column):
        d.choose(page, "Click to select")
        wait_for(d.shown(page, ".hint:has-text('Click an object')"))
    place = d.point_on(d.sheet(page, "Photo"), 0.1, 0.1)
    with timed("Click to select", column):
        page.mouse.click(*place)
        wait_for(d.pane(page, "Updating…"))
    wait_for(d.pane(page, "Engraving"))
    page.close()


def paint_in_turns(browser, photo: Path, artwork: Path) -> None:
    """Taking turns, so that a slow minute of the machine falls on all alike. No page is open during Python's turn."""
    variants = {
        "once warped": {},
        "with painted regions": {"regions": geostyle.segment(photo), "style_regions": geostyle.segment(artwork)},
        "with no parts or regions": {"match_parts": False},
    }
    for _ in range(REPEATS):
        with browser.new_page(viewport=WINDOW) as page:
            page.goto(f"http://127.0.0.1:{PORT}")
            d.drop(page, "Photo", photo)
            d.drop(page, "Artwork", artwork)
            wait_for(d.pane(page, "Draft"))
            with timed("Standard, once warped", "Page, small"):
                d.press(page, "Paint")
                wait_for(d.pane(page, "Result"))
        for name, options in variants.items():
            with timed(f"Standard, {name}", "Python, small"):
                geostyle.stylize(photo, artwork, **options)


def main(portrait: Path, artwork: Path, folder: Path) -> None:
    image, artwork = geostyle.load_image(portrait), artwork.resolve()
    (folder / "out").mkdir()
    for number in range(5):
        image.rotate(number + 1).save(folder / f"batch{number}.jpg")
    image.save(folder / "small.jpg", quality=92)
    ImageOps.fit(image, (6000, 8000), Image.Resampling.BICUBIC).save(folder / "large.jpg", quality=92)
    through_python(folder / "batch0.jpg", folder / "batch1.jpg", "warming up")
    photos = {"small": folder / "small.jpg", "48 MP": folder / "large.jpg"}
    for size, photo in photos.items():
        through_python(photo, artwork, f"Python, {size}")
        through_command(photo, artwork, f"Command, {size}", size == "small")
    command = [sys.executable, "-u", "-m", "geostyle", "app", "--no-browser", "--port", str(PORT)]
    with timed("Start up", "Page, small"):
        server = subprocess.Popen(
            command, env=os.environ | {"GRADIO_TEMP_DIR": str(folder)}, stdout=subprocess.PIPE, text=True
        )
        next(line for line in server.stdout if "Running on" in line)
    try:
        with sync_playwright() as playwright:
            expect.set_options(timeout=120_000)
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-gpu", "--disable-background-networking"]
            )
            through_page(browser, folder / "batch0.jpg", folder / "batch1.jpg", "warming up")
            for size, photo in photos.items():
                through_page(browser, photo, artwork, f"Page, {size}")
            paint_in_turns(browser, photos["small"], artwork)
    finally:
        server.kill()
        print(f"| Seconds | {' | '.join(COLUMNS)} |\n|{' --- |' * 7}")
        for feature, row in seconds.items():
            print(f"| {feature} | {' | '.join(f'{row[c]:.2f}' if c in row else '' for c in COLUMNS)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("portrait", type=Path)
    parser.add_argument("artwork", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        main(**vars(parser.parse_args()), folder=Path(scratch))
