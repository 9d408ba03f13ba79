"""Where the work runs, and in what precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from .errors import RenderError

CPU = torch.device("cpu")


@cache
def best_device() -> torch.device:
    """CUDA, else MPS, else the CPU; GEOSTYLE_DEVICE overrides the choice."""
    found = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    return torch.device(os.environ.get("GEOSTYLE_DEVICE", found))


@cache
def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it. Emulated, it is slower than float32; float16 overflows Gram sums."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        # The first check is the processor's; the second also honours a cap such as ONEDNN_MAX_CPU_ISA.
        native = (
            device.type == "cpu"
            and torch.cpu._is_avx512_bf16_supported()
            and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        )
    return torch.bfloat16 if native else torch.float32


def fast_precision(device: torch.device) -> torch.autocast:
    """Autocast for the project's own trainable networks."""
    return torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16)


@contextmanager
def memory_guard() -> Iterator[None]:
    """Turn each backend's way of running out of memory into one message."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or any(s in str(error) for s in ("out of memory", "allocate memory")):
            raise RenderError("There is not enough memory for this job. Choose a smaller size.") from error
        raise
