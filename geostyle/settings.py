"""Every setting's default, range and wording, stated once for Python, the commands and the page."""

import math
import numbers
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from .errors import InputError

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
    size: int = setting(512, "Size", "The result's long side, in pixels.", between=(32, 4096), step=32)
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
    steps: int = setting(8000, "Steps", "Batches of 32 pairs, for each of the two networks.", between=(1, 10**7))
    views: int = setting(6, "Views", "Warped views of each photo, for each network (230 kB each).", between=(2, 64))
    painted: float = setting(0.3, "Painted share", "Share of the photos that also get a painted copy.", between=(0, 1))
