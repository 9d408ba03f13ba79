"""Finds pretrained models: in the user's folder, in the Hub's cache, or on the Hub."""

import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError, safe_open
from torch import Tensor
from tqdm import tqdm

from ..errors import ModelError
from ..settings import MODELS_VARIABLE

WEIGHTS = "model.safetensors"
_downloads: dict[str, tuple[Future[Path], list[tqdm]]] = {}
_downloads_lock = Lock()


def model_file(repo: str, filename: str = WEIGHTS, bar: type[tqdm] | None = None) -> Path:
    """The path of one file of a model. A cached file is used with no request to the network."""
    name = repo.split("/")[1]
    if folder := os.environ.get(MODELS_VARIABLE):
        for path in (Path(folder, name, filename), Path(folder, repo, filename)):
            if path.is_file():
                return path
        raise ModelError(
            f"The model {repo} is not in {folder}. Fetch it with: hf download {repo} --local-dir {Path(folder, name)}"
        )
    if isinstance(cached := try_to_load_from_cache(repo, filename), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repo, filename, tqdm_class=bar))
    except Exception as error:  # The Hub, its HTTP client and the disk each raise their own kinds.
        raise ModelError(
            f"Could not download the model {repo} ({type(error).__name__}). Check the connection and try again, or "
            f"save https://huggingface.co/{repo} as DIR/{name} and pass --models DIR (or set {MODELS_VARIABLE})."
        ) from error


def download_share(repo: str) -> float | None:
    """Fetch a model in the background. Returns the share that has arrived, within half a second; None once it has."""
    with _downloads_lock:
        fetched, bars = _downloads[repo] = _downloads.get(repo) or _start_download(repo)
    if not wait([fetched], 0.5).done:
        return max((min(1, bar.n / bar.total) for bar in bars if bar.total), default=0.0)
    _downloads.pop(repo, None)  # So that one that failed is tried again
    fetched.result()
    return None


def _start_download(repo: str) -> tuple[Future[Path], list[tqdm]]:
    bars: list[tqdm] = []

    class Watched(tqdm):
        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            super().__init__(*arguments, **keywords | {"disable": False})
            bars.append(self)

    pool = ThreadPoolExecutor(1)
    fetched = pool.submit(model_file, repo, bar=Watched)
    pool.shutdown(wait=False)
    return fetched, bars


def read_weights(repo: str, prefix: str = "") -> dict[str, Tensor]:
    """The model's tensors whose names start with `prefix`; the rest of the file is never read."""
    path = model_file(repo)
    with reading(repo, path), safe_open(path, "pt") as file:
        return {key: file.get_tensor(key) for key in file.keys() if key.startswith(prefix)}  # noqa: SIM118


@contextmanager
def reading(repo: str, path: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, OSError) as error:
        raise ModelError(f"The model {repo} is damaged ({error}). Delete {path.resolve()} and try again.") from error
