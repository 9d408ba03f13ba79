"""Where the work runs, and in what precision."""

import logging
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from ..errors import InputError, RenderError

CPU = torch.device("cpu")
# On CUDA and MPS; on Linux and macOS; on Windows; and for one tensor on MPS
OUT_OF_MEMORY = ("out of memory", "allocate memory", "not enough memory", "Invalid buffer size")


@cache
def best_device() -> torch.device:
    """The GPU if there is one, else the CPU; GEOSTYLE_DEVICE overrides the choice."""
    found, named = torch.accelerator.current_accelerator(check_available=True), os.environ.get("GEOSTYLE_DEVICE")
    if named and not re.fullmatch(rf"(cpu|{(found or CPU).type})(:\d+)?", named):
        raise InputError(
            f"GEOSTYLE_DEVICE is {named!r}, and torch has only {f'{found.type} and ' if found else ''}cpu here."
        )
    if not named and (reason := why_no_gpu()):
        logging.getLogger("geostyle").warning("Using the processor. %s", reason)
        return CPU
    return torch.device(named or found or CPU)


def why_no_gpu() -> str:
    """If there is an NVIDIA GPU that this torch cannot use. A lent one is not there to be asked."""
    cure = "For a build that can use it, see pytorch.org/get-started."
    if torch.version.cuda is None:  # As on Windows, where PyPI's torch has no CUDA
        has_gpu = shutil.which("nvidia-smi") and not torch.accelerator.is_available()
        return f"There is an NVIDIA GPU, but this torch was built without CUDA. {cure}" if has_gpu else ""
    if is_gpu_lent() or not torch.cuda.is_available():
        return ""
    major, minor = torch.cuda.get_device_capability()
    # Machine code (sm) runs on later GPUs of its own generation, and PTX (compute) on all later ones.
    for kind, number in re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list())):
        if int(number) <= 10 * major + minor and (kind == "compute" or int(number) // 10 == major):
            return ""
    return f"This torch has no code for the GPU, which is sm_{major}{minor}. {cure}"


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
        if isinstance(error, MemoryError) or any(s in str(error) for s in OUT_OF_MEMORY):
            raise RenderError("There is not enough memory for this job. Choose a smaller size.") from error
        raise
