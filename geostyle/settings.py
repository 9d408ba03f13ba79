"""Every setting's default, range and wording, stated once for Python, the commands and the page."""

import math
import numbers
from dataclasses import asdict, dataclass, field, fields
from typing import Any, TypeVar

from .errors import InputError

MODELS_VARIABLE = "GEOSTYLE_MODELS"  # Names a folder of pretrained models.
LARGEST_PAINTING = 4096
Group = TypeVar("Group", bound="Settings")


@dataclass(frozen=True)
class Spec:
    default: Any
    label: str
    help: str
    between: tuple[float, float] | None = None
    step: float = 1
    choices: tuple[str, ...] = ()

    def checked(self, name: str, value: Any) -> Any:
        if self.choices:
            if value not in self.choices:
                raise InputError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}.")
        elif self.between:
            low, high = self.between
            whole = isinstance(self.default, int)
            number = isinstance(value, numbers.Real) and not isinstance(value, bool)
            if not number or not low <= value <= high or (whole and value != math.floor(value)):
                raise InputError(f"{name} must be a {'whole ' * whole}number from {low} to {high}, not {value!r}.")
        elif not isinstance(value, type(self.default)):
            wanted = "True or False" if isinstance(self.default, bool) else "text"
            raise InputError(f"{name} must be {wanted}, not {value!r}.")
        return type(self.default)(value)


def setting(default: Any, label: str, help: str, **limits: Any) -> Any:
    return field(default=default, metadata={"spec": Spec(default, label, help, **limits)})


@dataclass(frozen=True)
class Settings:
    def __post_init__(self) -> None:
        for name, spec in self.specs().items():
            object.__setattr__(self, name, spec.checked(name, getattr(self, name)))

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        return {entry.name: entry.metadata["spec"] for entry in fields(cls)}

    @classmethod
    def taken_from(cls: type[Group], options: dict[str, Any]) -> Group:
        """This group's settings, out of a dictionary that may hold other groups' too."""
        return cls(**{name: options[name] for name in cls.specs() if name in options})


def completed(options: dict[str, Any], *groups: type[Settings]) -> dict[str, Any]:
    """Every setting of these groups by name: checked if it is in `options`, else its default."""
    return {name: value for group in groups for name, value in asdict(group.taken_from(options)).items()}


def refuse_unknown(options: dict[str, Any], *groups: type[Settings]) -> None:
    known = [name for group in groups for name in group.specs()]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"There is no setting called {unknown[0]}. The settings are: {', '.join(known)}.")


@dataclass(frozen=True)
class AlignSettings(Settings):
    method: str = setting(
        "match",
        "Method",
        "How the warp is found: by matching DINOv2 features, or with the paper's regressors.",
        choices=("match", "regressor"),
    )
    mirror: bool = setting(True, "Mirror if needed", "Flip the photo when its subject faces the other way.")


@dataclass(frozen=True)
class WarpSettings(Settings):
    warp: str = setting(
        "tps",
        "Warp",
        "None keeps the photo's shape, affine stretches it, TPS (a thin-plate spline) bends it.",
        choices=("none", "affine", "tps"),
    )
    strength: float = setting(
        1.0,
        "Warp strength",
        "0 keeps the photo's proportions, 1 takes the artwork's, more exaggerates.",
        between=(0, 2),
        step=0.05,
    )
    keep_framing: bool = setting(
        False, "Keep my framing", "Reshape the subject, but keep the photo's own frame and placement."
    )
    borrow_surround: bool = setting(
        True, "Borrow the surround", "Where the photo does not reach, paint what the shape picture has there."
    )


@dataclass(frozen=True)
class TextureSettings(Settings):
    alpha: float = setting(
        1.0, "Brushwork (alpha)", "Weight of the artwork's texture: 0.3 is mild, 3 is bold.", between=(0, 10), step=0.05
    )
    beta: float = setting(
        1.0, "Likeness (beta)", "Weight of the photo's content: more keeps more detail.", between=(0, 10), step=0.05
    )
    levels: int = setting(
        3, "Pattern scales (pyramid levels)", "More levels bring the artwork's larger patterns.", between=(1, 5)
    )
    quality: str = setting("standard", "Quality", "How long to paint.", choices=("draft", "standard", "best"))
    size: int = setting(512, "Size", "The result's long side, in pixels.", between=(32, LARGEST_PAINTING), step=32)
    stroke_scale: float = setting(
        1.0, "Stroke size", "Scales the artwork's marks against the photo.", between=(0.25, 3), step=0.05
    )
    keep_colours: bool = setting(False, "Keep the photo's colours", "Take the brushwork but not the palette.")
    match_parts: bool = setting(
        True, "Match parts", "Where the pictures correspond, paint hair like hair and sky like sky."
    )
    seed: int = setting(0, "Seed", "Another seed places the strokes differently.", between=(0, 2**32 - 1))
    backbone: str = setting(
        "vgg16", "Loss network", "VGG-19 is the papers' choice; VGG-16 is quicker.", choices=("vgg16", "vgg19")
    )


@dataclass(frozen=True)
class WarpTraining(Settings):
    steps: int = setting(2500, "Steps", "Batches of 32 pairs, for each of the two networks.", between=(1, 10**7))
    views: int = setting(6, "Views", "Warped views of each photo, for each network (230 kB each).", between=(2, 64))
    painted: float = setting(0.3, "Painted share", "Share of the photos that also get a painted copy.", between=(0, 1))


@dataclass(frozen=True)
class ParserTraining(Settings):
    steps: int = setting(3000, "Steps", "Batches of 4 pictures.", between=(1, 10**7))
    samples: int = setting(
        1200, "Samples", "Varied pictures to mix from the portraits (3 MB each).", between=(4, 10**5)
    )


@dataclass(frozen=True)
class EngraveSettings(Settings):
    size: int = setting(768, "Size", "The long side, in pixels.", between=(32, 12000), step=32)
    binary: bool = setting(False, "1-bit", "Pure ink and paper, with no grey at the lines' edges.")
    hand: str = setting("", "Hand", "Whose marks to use: lowell, durer or mellan. The engraver's first by default.")
    close_up: bool = setting(False, "Crop to head and shoulders", "Gives a small face enough lines.")
    fineness: float = setting(
        1.0,
        "Fineness",
        "More and finer lines throughout; raise it when the face is small.",
        between=(0.5, 2),
        step=0.05,
    )
    merge: str = setting(
        "sum", "Merge", "Join the regions by summing their features, or with a hard edge.", choices=("sum", "hard")
    )
    vignette: bool = setting(False, "Vignette", "Fade the shoulders into the paper.")
    ink: str = setting("#000000", "Ink", "The lines' colour, as a name or #rrggbb.")
    paper: str = setting("#ffffff", "Paper", "The paper's colour, as a name or #rrggbb.")


@dataclass(frozen=True)
class Cut(Settings):
    """How one region is engraved."""

    hand: str = setting("", "Hand", "Whose marks to use; empty for the whole engraving's.")
    angle: float = setting(0.0, "Line angle", "Degrees to turn the lines, anticlockwise.", between=(-90, 90), step=5)
    spacing: float = setting(1.0, "Line spacing", "1 is the usual distance between lines.", between=(0.7, 2), step=0.05)
    darkness: float = setting(0.0, "Darkness", "Below 0 is lighter, above 0 darker.", between=(-1, 1), step=0.05)
    blank: bool = setting(False, "Leave blank", "Cut no lines here.")


@dataclass(frozen=True)
class EngraverTraining(Settings):
    steps: int = setting(1500, "Steps", "Batches of 4 crops.", between=(1, 10**7))
    guided: bool = setting(True, "Line guide", "Without it, training follows the paper's recipe.")
    by_region: bool = setting(True, "By region", "Without it, one style serves all regions: the plain transformer.")


@dataclass(frozen=True)
class PrintSettings(Settings):
    width_mm: float = setting(0.0, "Width (mm)", "The printed width; 0 keeps the size in pixels.", between=(0, 2000))
    dpi: int = setting(300, "DPI", "Pixels an inch.", between=(36, 4800))


@dataclass(frozen=True)
class HostLimits(Settings):
    """What a host allows visitors. Each is read from the environment, as GEOSTYLE_MAX_SIZE and so on."""

    max_size: int = setting(12000, "Largest size", "The longest side of any result, in pixels.", between=(64, 12000))
    max_steps: int = setting(10000, "Most steps", "Optimisation steps in one painting.", between=(100, 10000))
    max_queue: int = setting(64, "Queue length", "Requests that may wait at once.", between=(1, 10000))
    keep_minutes: int = setting(720, "Keep files", "Minutes until uploads and results are deleted.", between=(1, 10**6))
