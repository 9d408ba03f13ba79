"""PCK@0.1 and time a pair on PF-WILLOW: all 900 ordered pairs, or those among each group's last pictures.

    python benchmarks/keypoints.py PF_WILLOW_DIR [--last 5]

A point counts when it lands within 0.1 x the longer side of the keypoints' box in the content picture. Pairs go
through the public `align` with its defaults. Each group's pairs run together, so the features of whole pictures are
mostly cached; the time "alone" is from the first pair of each group, for which nothing is.
"""

import argparse
import json
import time
from collections import defaultdict
from itertools import permutations
from pathlib import Path

import numpy as np
from tqdm import tqdm

import geostyle


def share_landed(landed: np.ndarray, truth: np.ndarray) -> float:
    return float((np.linalg.norm(landed - truth, axis=1) <= 0.1 * np.ptp(truth, axis=0).max()).mean())


def main(folder: Path, methods: list[str], last: int) -> None:
    keypoints = {name: np.array(points) for name, points in json.loads((folder / "keypoints.json").read_text()).items()}
    images = {name: geostyle.load_image(folder / name) for name in keypoints}
    groups = defaultdict(list)
    for name in keypoints:
        groups[Path(name).parent].append(name)
    pairs = [pair for names in groups.values() for pair in permutations(names[-last:], 2)]
    identity = [share_landed(keypoints[g] * images[c].size / images[g].size, keypoints[c]) for c, g in pairs]
    print(f"{len(pairs)} pairs\n\n| Method | Affine | TPS | Seconds a pair | Alone | Mirrored |\n|{' --- |' * 6}")
    print(f"| identity | {100 * np.mean(identity):.1f} | | | | |")
    for method in methods:
        rows = []
        for content, geometry in tqdm(pairs, desc=method, leave=False):
            began = time.perf_counter()
            found = geostyle.align(images[content], images[geometry], method=method)
            seconds = time.perf_counter() - began
            landed = [
                share_landed(w.to_source(keypoints[geometry]), keypoints[content]) for w in (found.affine, found.tps)
            ]
            rows.append([*landed, seconds, found.mirrored])
        affine, tps, seconds, mirrored = np.mean(rows, axis=0)
        alone = np.median([row[2] for row in rows[:: len(pairs) // len(groups)]])
        print(
            f"| {method} | {100 * affine:.1f} | {100 * tps:.1f} | {seconds:.2f} | {alone:.2f} | {mirrored:.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", default=["regressor", "match"])
    parser.add_argument("--last", type=int, default=10)
    main(**vars(parser.parse_args()))
