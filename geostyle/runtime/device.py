"""Where the work runs, and in what precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from ..errors import RenderError

CPU = torch.device("cpu")


@cache
def best_device() -> torch.device:
    """The GPU if there is one, else the CPU; GEOSTYLE_DEVICE overrides the choice."""
    return torch.device(
        os.environ.get("GEOSTYLE_DEVICE") or torch.accelerator.current_accelerator(check_available=True) or CPU
    )


def is_gpu_lent() -> bool:
    """ZeroGPU lends its GPU only inside a painting, against the visitor's daily quota."""
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


def analysis_device() -> torch.device:
    """Where DINOv2 and the page's drafts run. They must not use up a quota."""
    return CPU if is_gpu_lent() else best_device()


def device_name() -> str:
    device = best_device()
    return {"cuda": "the GPU (CUDA)", "mps": "the GPU (Metal)", "cpu": "the processor"}.get(device.type, str(device))


@cache
def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it. Emulated, it is slower than float32; float16 overflows Gram sums."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        # Older releases of torch have no public way to ask. The last check honours ATEN_CPU_CAPABILITY.
        features: dict = getattr(torch.cpu, "get_capabilities", dict)() if device.type == "cpu" else {}
        native = features.get("avx512_bf16", False) and torch.backends.cpu.get_cpu_capability() == "AVX512"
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
