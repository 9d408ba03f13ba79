"""Give a photo an artwork's shape as well as its brushwork, and engrave portraits like a banknote."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import GeostyleError, InputError, ModelError, NoFaceError, RenderError
    from .geometry.warp import Alignment, Warp
    from .images import load_image
    from .intaglio.engraving import Engraving
    from .metadata import save_result
    from .pipeline.aligning import align, save_morph
    from .pipeline.engraving import engrave
    from .pipeline.segmenting import segment
    from .pipeline.stylizing import stylize, stylize_steps
    from .progress import Progress
    from .regions import Regions
    from .segmentation.mask_files import load_regions
    from .settings import Cut

# Asks torch for huge pages on Linux. Without them, page faults are a third of a step at 1024 px and above.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

# Names load on first use, so that `geostyle --help` does not wait for torch.
_HOMES = {
    "errors": ("GeostyleError", "InputError", "ModelError", "NoFaceError", "RenderError"),
    "geometry.warp": ("Alignment", "Warp"),
    "images": ("load_image",),
    "intaglio.engraving": ("Engraving",),
    "metadata": ("save_result",),
    "pipeline.aligning": ("align", "save_morph"),
    "pipeline.engraving": ("engrave",),
    "pipeline.segmenting": ("segment",),
    "pipeline.stylizing": ("stylize", "stylize_steps"),
    "progress": ("Progress",),
    "regions": ("Regions",),
    "segmentation.mask_files": ("load_regions",),
    "settings": ("Cut",),
}
__all__ = [
    "Alignment",
    "Cut",
    "Engraving",
    "GeostyleError",
    "InputError",
    "ModelError",
    "NoFaceError",
    "Progress",
    "Regions",
    "RenderError",
    "Warp",
    "align",
    "engrave",
    "load_image",
    "load_regions",
    "save_morph",
    "save_result",
    "segment",
    "stylize",
    "stylize_steps",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
