"""The Gram painter's time to equal loss against PyPI's neural-style and a clean float32 coarse-to-fine L-BFGS.

    pip install --no-deps neural-style
    python benchmarks/speed.py PHOTO ARTWORK [PHOTO ARTWORK ...] [--sizes 256 512 1024]

Equal loss: neither the full-size loss nor its sum over full, half and quarter size is higher than the peer's,
scored in float32 on the 8-bit picture. geostyle runs from scratch at rising efforts, and the first run that is as good
as a peer gives its time against that peer. Start-up is excluded for all; measuring the style is included for geostyle.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import peers
import torch
from PIL import Image, ImageOps

from geostyle import load_image
from geostyle.backbones.vgg import BLOCK_DEPTHS
from geostyle.gram import targets
from geostyle.gram.job import GramJob
from geostyle.gram.transfer import transfer_texture
from geostyle.imaging.tensors import to_tensor
from geostyle.runtime.device import best_device, fast_dtype
from geostyle.runtime.progress import finish
from geostyle.settings import TextureSettings

EFFORTS = (0.55, 0.62, 0.7, 0.8, 0.9, 1, 1.25, 1.6, 2, 3)
PEERS = {"clean": peers.clean_lbfgs, "neural-style": peers.neural_style}


def job_for(content: Image.Image, style: Image.Image, effort: float) -> GramJob:
    return GramJob(to_tensor(content), style, TextureSettings(size=max(content.size)), effort=effort)


def ours(content: Image.Image, style: Image.Image, effort: float) -> tuple[Image.Image, float]:
    targets.measure_style.cache_clear()
    began = time.perf_counter()
    return finish(transfer_texture(job_for(content, style, effort), best_device())).image, time.perf_counter() - began


def matrix_rate() -> float:
    """Operations a second in the quickest of a few large matrix products, in geostyle's precision."""
    device, times = best_device(), []
    side = 2048 if device.type == "cpu" else 8192
    matrix = torch.randn(side, side, device=device).to(fast_dtype(device))
    for _ in range(12):
        began = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - began)
    return 2 * side**3 / min(times)


def step_operations(pixels: int) -> float:
    """Convolutions and Gram products, forward and backward."""
    total, inputs = 0, 3
    for block, (depth, width) in enumerate(zip(BLOCK_DEPTHS["vgg16"], (64, 128, 256, 512, 512), strict=True)):
        total += 4 * pixels / 4**block * (9 * width * (inputs + (depth - 1) * width) + width * width)
        inputs = width
    return total


def step_and_memory(content: Image.Image, style: Image.Image) -> tuple[float, float]:
    """The median seconds of a full-size step, and this process's peak memory in GB."""
    job = job_for(content, style, 0.5)
    stamps = torch.tensor([time.perf_counter() for _ in transfer_texture(job, best_device())], dtype=torch.float64)
    seconds = stamps[-job.levels[-1].steps - 1 : -1].diff().median()
    return float(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def compare(content: Image.Image, style: Image.Image, names: list[str]) -> list[str]:
    losses = [peers.loss_function(content, style, shrink)[0] for shrink in (1, 2, 4)]

    def scored(image: Image.Image, seconds: float) -> tuple[float, float, float]:
        parts = [float(loss(to_tensor(image).to(best_device()))) for loss in losses]
        return parts[0], sum(parts), seconds

    rivals, runs, rows = {name: scored(*PEERS[name](content, style)) for name in names}, {}, []
    for name, (full, total, seconds) in rivals.items():
        for effort in EFFORTS:
            own = runs[effort] = runs.get(effort) or scored(*ours(content, style, effort))
            if equal := own[0] <= full and own[1] <= total:
                break
        ratio = f"{seconds / own[2]:.1f}x" if equal else "not reached"
        rows.append(
            f"{name} | {full:.2f} / {total:.1f} | {seconds:.1f} | {own[0]:.2f} / {own[1]:.1f} | {own[2]:.1f} | {ratio}"
        )
    return rows


def main(pictures: list[Path], sizes: list[int], against: list[str]) -> None:
    rate, steps = matrix_rate(), []
    print(f"{best_device()}, {fast_dtype(best_device())}, {torch.get_num_threads()} threads\n")
    print(
        f"| Size | Pair | Peer | Its loss / sum | Its seconds | Our loss / sum | Our seconds | Ratio |\n|{' --- |' * 8}"
    )
    ours(*[load_image(pictures[0], max_side=64)] * 2, 0.1)
    for size in sizes:
        for number, pair in enumerate(zip(pictures[::2], pictures[1::2], strict=True), 1):
            content, style = (ImageOps.fit(load_image(path), (size, size * 3 // 4)) for path in pair)
            for row in compare(content, style, against):
                print(f"| {size} | {number} | {row} |", flush=True)
        rate = max(rate, matrix_rate())  # A slow moment of the machine would flatter the share.
        with ProcessPoolExecutor(1, get_context("forkserver")) as fresh:
            seconds, memory = fresh.submit(step_and_memory, content, style).result()
        steps.append((size, step_operations(content.width * content.height), seconds, memory))
    print(f"\n| Size | Seconds a step | Of the matrix rate, {rate / 1e9:.0f} GFLOP/s | Peak GB |\n|{' --- |' * 4}")
    for size, operations, seconds, memory in steps:
        print(f"| {size} | {seconds:.3f} | {operations / seconds / rate:.0%} | {memory:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--sizes", type=int, nargs="+", default=[256, 512, 1024])
    parser.add_argument("--against", nargs="+", choices=PEERS, default=list(PEERS))
    main(**vars(parser.parse_args()))
