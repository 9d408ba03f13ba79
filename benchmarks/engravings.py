"""Tone and coherence of engravings at 768 px, and the time each takes, segmenting included.

    python benchmarks/engravings.py PORTRAITS_DIR [--save DIR]

Tone is the correlation of result and photo inside the subject, both blurred by sigma 5. Coherence is the mean, inside
the subject, of the structure tensor's (l1 - l2) / (l1 + l2) over a window of sigma 8, for the result less its
sigma-3 blur.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

import geostyle
from geostyle.storage.images import pictures_in


def tone_and_coherence(result: np.ndarray, photo: np.ndarray, subject: np.ndarray) -> tuple[float, float]:
    tone = np.corrcoef(gaussian_filter(result, 5)[subject], gaussian_filter(photo, 5)[subject])[0, 1]
    down, across = np.gradient(result - gaussian_filter(result, 3))
    xx, yy, xy = (gaussian_filter(product, 8) for product in (across * across, down * down, across * down))
    return tone, (np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-9))[subject].mean()


def main(folder: Path, save: Path | None) -> None:
    paths = pictures_in(folder)
    print(
        f"{len(paths)} portraits\n\n| Engraver | Tone (lowest) | Coherence (lowest) | Median seconds |\n|{' --- |' * 4}"
    )
    for engraver, hand in (("guided", "lowell"), ("guided", "durer"), ("guided", "mellan"), ("classic", "")):
        rows = []
        for path in paths:
            began = time.perf_counter()
            engraving = geostyle.engrave(path, engraver=engraver, hand=hand)
            image, seconds = engraving.image, time.perf_counter() - began
            photo = np.array(geostyle.load_image(path).resize(image.size).convert("L"), float)
            rows.append(
                [
                    *tone_and_coherence(np.array(image, float), photo, engraving.regions.at(image.size).numpy() > 0),
                    seconds,
                ]
            )
            if save:
                engraving.save(save / f"{engraver}_{hand}_{path.stem}.png")
        mean, low = np.mean(rows, axis=0), np.min(rows, axis=0)
        figures = f"{mean[0]:.3f} ({low[0]:.3f}) | {mean[1]:.2f} ({low[1]:.2f}) | {np.median(rows, axis=0)[2]:.2f}"
        print(f"| {engraver} {hand} | {figures} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--save", type=Path)
    main(**vars(parser.parse_args()))
