"""Tone and coherence of engravings at 768 px, and the time each takes; the first row's includes segmenting.

    python benchmarks/engravings.py PICTURES_DIR [--every 5] [--save DIR]

Tone is the correlation of result and photo inside the subject, both blurred by sigma 5. Coherence is the mean, inside
the subject, of the structure tensor's (l1 - l2) / (l1 + l2) over a window of sigma 8, for the result less its
sigma-3 blur. Ink range is the 95th less the 5th percentile of ink on the face's skin, blurred by a twentieth of the
way from eyes to mouth. Complexion is the fall in the skin's mean ink for a unit rise in its brightness in the photo.
"""

import argparse
import time
from itertools import product
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

import geostyle
from geostyle.storage.folders import pictures_in


def tone_and_coherence(result: np.ndarray, photo: np.ndarray, subject: np.ndarray) -> tuple[float, float]:
    tone = np.corrcoef(gaussian_filter(result, 5)[subject], gaussian_filter(photo, 5)[subject])[0, 1]
    down, across = np.gradient(result - gaussian_filter(result, 3))
    xx, yy, xy = (gaussian_filter(product, 8) for product in (across * across, down * down, across * down))
    return tone, (np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-9))[subject].mean()


def skin_figures(result: np.ndarray, photo: np.ndarray, labels: np.ndarray) -> list[float]:
    """The ink range, the mean ink and the photo's mean brightness; NaN if there is no face."""
    eyes, lips, skin = (np.isin(labels, numbers) for numbers in ((3, 4), (7,), (1, 2)))
    if not (eyes.any() and lips.any()):
        return [np.nan] * 3
    mouth = np.argwhere(lips)[:, 0].mean()
    unit, ink = mouth - np.argwhere(eyes)[:, 0].mean(), 1 - result / 255
    skin[round(mouth + 0.65 * unit) :] = False
    low, high = np.percentile(gaussian_filter(ink, unit / 20)[skin], [5, 95])
    return [high - low, ink[skin].mean(), photo[skin].mean() / 255]


def main(folder: Path, every: int, save: Path | None) -> None:
    paths, names = (
        pictures_in(folder)[1::every],
        "Engraver | Tone (lowest) | Coherence | Ink range | Complexion | Seconds",
    )
    print(f"{len(paths)} pictures\n\n| {names} |\n|{' --- |' * 6}")
    rows = {kind: [] for kind in (("guided", "lowell"), ("guided", "durer"), ("guided", "mellan"), ("classic", ""))}
    for path, (engraver, hand) in product(paths, rows):
        began = time.perf_counter()
        engraving = geostyle.engrave(path, engraver=engraver, hand=hand)
        image, seconds = engraving.image, time.perf_counter() - began
        result, photo = (np.array(i.resize(image.size).convert("L"), float) for i in (image, geostyle.load_image(path)))
        labels = engraving.regions.at(image.size).numpy()
        subject = labels >= (engraving.guide.sitter.roles[0] == "background")
        rows[engraver, hand].append(
            [*tone_and_coherence(result, photo, subject), *skin_figures(result, photo, labels), seconds]
        )
        if save:
            engraving.save(save / f"{engraver}_{hand}_{path.stem}.png")
    for kind, figures in rows.items():
        tone, coherence, ink_range, ink, brightness, seconds = np.transpose(figures)
        faces = np.isfinite(ink)
        on_skin = (
            f"{ink_range[faces].mean():.2f} | {-np.polyfit(brightness[faces], ink[faces], 1)[0]:.2f}"
            if faces.sum() > 2
            else " | "
        )
        overall = f"{tone.mean():.3f} ({tone.min():.3f}) | {coherence.mean():.2f}"
        print(f"| {' '.join(kind)} | {overall} | {on_skin} | {np.median(seconds):.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--save", type=Path)
    main(**vars(parser.parse_args()))
