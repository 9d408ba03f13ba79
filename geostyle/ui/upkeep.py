"""Keeps a long-running server quick and small."""

import contextlib
import ctypes
import sys
import time
from threading import Thread

from ..backbones.dino import load_dino
from ..backbones.vgg import load_vgg
from ..device import CPU, best_device
from ..errors import ModelError
from ..pipeline.engraving import open_engraver
from ..settings import TextureSettings
from .hosting import expected_pace

TRIM_SECONDS = 5


def load_models() -> None:
    """Before the page opens, so that a first download shows its progress in the terminal."""
    if best_device() != CPU:
        _load_models()  # ZeroGPU only sees weights that the main thread puts on the GPU.
        return
    # A thread keeps its OpenMP workers for life, and with more workers than cores they all sleep between operations.
    loader = Thread(target=_load_models, daemon=True)
    loader.start()
    loader.join()


def _load_models() -> None:
    open_engraver("guided", CPU)
    with contextlib.suppress(ModelError):  # The page still opens, and the first job explains what went wrong.
        load_vgg(TextureSettings.backbone, best_device())
        load_dino(CPU)
        expected_pace()  # Timed while nothing else runs.


def keep_returning_memory() -> None:
    """glibc keeps what each thread has freed. Left alone, the server grows by a gigabyte every hundred jobs."""

    def trim() -> None:
        while True:
            time.sleep(TRIM_SECONDS)
            ctypes.CDLL("libc.so.6").malloc_trim(0)

    if sys.platform == "linux":
        Thread(target=trim, daemon=True).start()
