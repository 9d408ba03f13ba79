"""Give a photo an artwork's shape as well as its brushwork, and engrave portraits like a banknote."""

import os

import lazy_loader

# Asks torch for huge pages on Linux. Without them, page faults are a third of a step at 1024 px and above.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# By default OpenMP's idle threads spin for so long that another busy program makes a painting many times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")

# Names load on first use, so that `geostyle --help` does not wait for torch. They are listed in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
