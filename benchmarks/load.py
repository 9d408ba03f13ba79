"""Eight clients send 100 mixed jobs to an app that this script starts on loopback, with cancellations and bad uploads.

    python benchmarks/load.py [JOBS]

Each client's photo has a shape and a seed of its own, so a crossed result cannot pass. Needs Linux, to read memory.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from skimage import data

from geostyle.runtime.allocator import TRIM_SECONDS
from geostyle.storage.files import shipped
from geostyle.storage.images import fit_size

CLIENTS, ROUND, PORT, PATIENCE = 8, 25, 7941, 60
KINDS = ["stylize"] * 3 + ["warp", "segment", "engrave", "cancel", "bad upload"]


def run_job(client: Client, folder: Path, visitor: int, kind: str) -> str:
    path = folder / f"{visitor}.png"
    photo, size, artwork = handle_file(path), Image.open(path).size, handle_file(shipped("examples") / "after_klee.jpg")
    painting = {"size": 96, "quality": "draft", "levels": 2, "keep_framing": True, "seed": visitor}

    def call(endpoint: str, *arguments: object):
        return client.submit(*arguments, api_name=f"/{endpoint}").result(PATIENCE)

    if kind == "stylize":
        result = Image.open(call(kind, photo, artwork, None, painting))
        right = result.size == fit_size(size, 96) and json.loads(result.info["geostyle"])["settings"]["seed"] == visitor
    elif kind == "warp":
        right = Image.open(call(kind, photo, artwork, {"keep_framing": True})[0]).size == size
    elif kind == "segment":
        right = Image.open(call(kind, photo)).size == size
    elif kind == "engrave":
        right = Image.open(call(kind, photo, None, {"fineness": 0.5})).size == fit_size(size, 768)
    elif kind == "cancel":
        job = client.submit(photo, artwork, None, painting | {"size": 512, "quality": "best"}, api_name="/stylize")
        time.sleep(1.5)
        job.cancel()
        right = True  # If it ran on, its minute of work would show in the other jobs' time-outs.
    else:
        try:
            right = not call("segment", handle_file(folder / "bad.jpg"))
        except AppError as error:
            right = "not a picture" in str(error)
    return kind if right else f"WRONG {kind}"


def gigabytes(process: int, field: str) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return int(status[field].split()[0]) / 2**20


def main(folder: Path, jobs: int) -> None:
    for visitor in range(CLIENTS):
        Image.fromarray(data.astronaut()).crop((110, 0, 330 + 9 * visitor, 300)).save(folder / f"{visitor}.png")
    (folder / "bad.jpg").write_text("Not a picture.")
    command = [sys.executable, "-m", "geostyle", "app", "--no-browser", "--port", str(PORT)]
    environment = os.environ | {"GRADIO_TEMP_DIR": str(folder / "cache"), "PYTHONUNBUFFERED": "1"}
    server = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
    try:
        next(line for line in server.stdout if "Running on" in line)
        time.sleep(1)
        clients = [
            Client(
                f"http://127.0.0.1:{PORT}",
                verbose=False,
                download_files=folder,
                analytics_enabled=False,
                httpx_kwargs={"timeout": PATIENCE},
            )
            for _ in range(CLIENTS)
        ]
        kinds, outcomes, memory = random.Random(0).choices(KINDS, k=jobs), Counter(), []

        def visit(visitor: int, batch: list[str]) -> list[str]:
            # One job at a time: Gradio's cancel ends every running job of that client and endpoint.
            return [run_job(clients[visitor], folder, visitor, kind) for kind in batch[visitor::CLIENTS]]

        with ThreadPoolExecutor(CLIENTS) as pool:
            for start in range(0, jobs, ROUND):
                began = time.perf_counter()
                for done in pool.map(visit, range(CLIENTS), repeat(kinds[start : start + ROUND])):
                    outcomes.update(done)
                seconds = time.perf_counter() - began
                time.sleep(TRIM_SECONDS + 1)
                memory.append(gigabytes(server.pid, "VmRSS"))
                print(
                    f"{outcomes.total()} jobs, the last ones in {seconds:.0f} s; {memory[-1]:.2f} GB at rest",
                    flush=True,
                )
        print(f"{dict(outcomes)}; {gigabytes(server.pid, 'VmHWM'):.2f} GB at the peak")
        if server.poll() is not None or any(outcome.startswith("WRONG") for outcome in outcomes):
            sys.exit("A result was wrong, or the server crashed.")
        if memory[-1] > 1.1 * max(memory[: len(memory) // 2 + 1]):
            sys.exit("The server's memory is still growing.")
    finally:
        server.kill()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100)
