"""Give a photo an artwork's shape as well as its brushwork, and engrave portraits like a banknote."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import GeostyleError, InputError, ModelError, RenderError
    from .geometry.warp import Alignment, Warp
    from .images import load_image
    from .metadata import save_result
    from .pipeline.aligning import align, save_morph
    from .pipeline.stylizing import stylize, stylize_steps
    from .progress import Progress
    from .regions import Regions
    from .segmentation.mask_files import load_regions

# Names load on first use, so that `geostyle --help` does not wait for torch.
_HOMES = {
    "errors": ("GeostyleError", "InputError", "ModelError", "RenderError"),
    "geometry.warp": ("Alignment", "Warp"),
    "images": ("load_image",),
    "metadata": ("save_result",),
    "pipeline.aligning": ("align", "save_morph"),
    "pipeline.stylizing": ("stylize", "stylize_steps"),
    "progress": ("Progress",),
    "regions": ("Regions",),
    "segmentation.mask_files": ("load_regions",),
}
__all__ = [
    "Alignment",
    "GeostyleError",
    "InputError",
    "ModelError",
    "Progress",
    "Regions",
    "RenderError",
    "Warp",
    "align",
    "load_image",
    "load_regions",
    "save_morph",
    "save_result",
    "stylize",
    "stylize_steps",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
