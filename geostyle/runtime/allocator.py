"""Keeps a long-running process quick and small on Linux, whose C libraries hold on to threads and memory."""

import ctypes
import sys
import time
from threading import Thread

import torch

TRIM_SECONDS = 20
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # From malloc.h
SOFT_PAUSE = 1  # omp_pause_soft
# Looked up through torch, to reach the OpenMP and the C library that it was linked with.
_libraries = ctypes.CDLL(torch._C.__file__) if sys.platform == "linux" else None


def release_workers() -> None:
    """End this thread's OpenMP workers; its next tensor operation starts new ones.

    Each of Gradio's threads would keep a set, and with more workers than cores all of them sleep between operations.
    """
    if _libraries:
        _libraries.omp_pause_resource_all(SOFT_PAUSE)


def return_freed_memory() -> None:
    if _libraries:
        _libraries.malloc_trim(0)


def tune_allocator() -> None:
    """For a server: keep freed memory from one step to the next, and hand it back a few times a minute.

    Left alone, glibc does the opposite: steps wait on page faults, and the server grows with every job.
    """
    if not _libraries:
        return
    for option, value in ((M_ARENA_MAX, 1), (M_MMAP_THRESHOLD, 72 << 20), (M_TRIM_THRESHOLD, 1 << 30)):
        _libraries.mallopt(option, value)

    def trim() -> None:
        while True:
            time.sleep(TRIM_SECONDS)
            return_freed_memory()

    Thread(target=trim, daemon=True).start()
