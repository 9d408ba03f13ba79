"""The project's own weights: safetensors with a format version and the training settings, loaded strictly."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import torch
from cachetools import LRUCache, cached
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from ..errors import InputError
from .files import FilePath, check_format, format_header, open_input, replacing

VERSION = 1
MAX_BYTES = 100 * 2**20
Network = TypeVar("Network", bound=nn.Module)


def save_network(network: nn.Module, path: FilePath, kind: str, settings: dict[str, Any]) -> None:
    """Save in float16, which halves the file and is finer than the precision that the networks run in."""
    tensors = {
        name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    header = {key: str(value) for key, value in format_header(kind, VERSION).items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors, metadata=header | {"settings": json.dumps(settings)}))


def file_digest(path: FilePath) -> str:
    with open_input(path, MAX_BYTES) as file:
        return hashlib.sha256(file.read()).hexdigest()


@cached(LRUCache(12), key=lambda path, kind, build, device="cpu": (file_digest(path), kind, str(device)), lock=Lock())
def load_network(
    path: FilePath, kind: str, build: Callable[[dict[str, Any]], Network], device: torch.device | str = "cpu"
) -> Network:
    """Build a network from the file's settings and fill it, frozen. Refuses a damaged or foreign file."""
    name = Path(path).name
    try:
        with safe_open(path, "pt") as file:
            header = file.metadata()
            check_format(header, kind, VERSION, name)
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (not a dictionary)
        network = build(json.loads(header["settings"]))
        network.load_state_dict(tensors, strict=True)
    except InputError:
        raise
    except SafetensorError as error:
        raise InputError(f"{name} is damaged, or is not a safetensors file ({error}).") from error
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} is damaged: its contents do not fit a geostyle {kind}.") from error
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{name} is damaged: some of its weights are not numbers.")
    return network.to(device, memory_format=torch.channels_last).eval().requires_grad_(False)  # type: ignore[call-overload]
