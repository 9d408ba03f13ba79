"""Every setting's default, range and wording, stated once for Python, the commands and the page."""

import math
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, ValidationError, model_validator

from .errors import InputError

MODELS_VARIABLE = "GEOSTYLE_MODELS"  # Names a folder of pretrained models.
LARGEST_PAINTING, MOST_ARTWORKS = 4096, 4
Group = TypeVar("Group", bound="Settings")


def setting(default: Any, label: str, help: str, between: tuple[Any, Any] = (None, None), step: float = 1) -> Any:
    return Field(default, title=label, description=help, ge=between[0], le=between[1], json_schema_extra={"step": step})


def compound(default: Any, label: str, help: str, form: str) -> Any:
    """A setting of several numbers or names. `form` says what it may be."""
    return Field(default, title=label, description=help, json_schema_extra={"form": form})


def crop_numbers(crop: Any) -> list[float]:
    """A ratio's two, or a box's four."""
    text = crop if isinstance(crop, str) else ",".join(map(str, crop)) if isinstance(crop, list | tuple) else "?"
    numbers = [float(part) for part in text.split(":" if ":" in text else ",")]
    if ":" in text:
        usable = len(numbers) == 2 and all(0 < number < math.inf for number in numbers)
    else:
        usable = len(numbers) == 4 and all(0 <= numbers[n] < numbers[n + 2] <= 1 for n in (0, 1))
    if not usable:
        raise ValueError(crop)
    return numbers


def _crop_text(crop: Any) -> str:
    numbers = [] if crop is None or crop == "" else crop_numbers(crop)
    return (":" if len(numbers) == 2 else ",").join(f"{number:g}" for number in numbers)


def _listed(weights: Any) -> Any:
    return weights.replace(":", ",").split(",") if isinstance(weights, str) else () if weights is None else weights


def allowed(spec: dict[str, Any]) -> str:
    """What a setting may be, in words."""
    if "form" in spec:
        return spec["form"]
    if "enum" in spec:
        return f"one of {', '.join(spec['enum'])}"
    if "maximum" in spec:
        return f"a {'whole ' * (spec['type'] == 'integer')}number from {spec['minimum']} to {spec['maximum']}"
    return "True or False" if spec["type"] == "boolean" else "text"


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            name, specs = str(error.errors()[0]["loc"][0]), self.specs()
            if name not in specs:
                raise InputError(f"There is no setting called {name}. The settings are: {', '.join(specs)}.") from None
            raise InputError(f"{name} must be {allowed(specs[name])}, not {values[name]!r}.") from None

    @classmethod
    @cache
    def specs(cls) -> dict[str, dict[str, Any]]:
        """Each setting's JSON schema."""
        return cls.model_json_schema()["properties"]

    @classmethod
    def taken_from(cls: type[Group], options: dict[str, Any]) -> Group:
        """This group's settings, out of a dictionary that may hold other groups' too."""
        return cls(**{name: options[name] for name in cls.model_fields if name in options})

    def departures(self) -> set[str]:
        """The settings that are not at their defaults."""
        return {name for name, value in self if value != type(self).model_fields[name].default}

    def changed(self: Group, **values: Any) -> Group:
        return type(self)(**dict(self) | values)


class AlignSettings(Settings):
    method: Literal["match", "regressor"] = setting(
        "match", "Method", "How the warp is found: by matching DINOv2 features, or with the paper's regressors."
    )
    mirror: StrictBool = setting(
        True, "Mirror if needed", "In the artwork's frame, flip a subject that faces the other way."
    )
    landmarks: StrictBool = setting(
        True, "Match faces part to part", "Without it, two faces are matched like any other subjects."
    )


class WarpSettings(AlignSettings):
    warp: Literal["none", "affine", "tps"] = setting(
        "tps", "Warp", "None keeps the photo's shape, affine stretches it, TPS (a thin-plate spline) bends it."
    )
    strength: float = setting(
        1.0,
        "Warp strength",
        "0 keeps the photo's proportions, 1 takes the artwork's, more exaggerates.",
        between=(0, 2),
        step=0.05,
    )
    head: float = setting(1.0, "Head", "How much the skull, jaw and neck change.", between=(0, 2), step=0.05)
    eyes: float = setting(1.0, "Eyes", "How much the eyes and brows change.", between=(0, 2), step=0.05)
    nose: float = setting(1.0, "Nose", "How much the nose changes.", between=(0, 2), step=0.05)
    mouth: float = setting(1.0, "Mouth", "How much the mouth changes.", between=(0, 2), step=0.05)
    caricature: float = setting(
        0.0,
        "Caricature",
        "Exaggerates how each face differs from an average one. It needs no artwork.",
        between=(0, 2),
        step=0.05,
    )
    keep_framing: StrictBool = setting(
        True, "Keep my framing", "Reshape the subject, but keep the photo's own frame and placement."
    )
    keep_pose: StrictBool = setting(
        True, "Keep my pose", "In the photo's own frame, take the artwork's proportions but not the turn of its head."
    )
    borrow_surround: StrictBool = setting(
        False, "Borrow the surround", "Take the shape picture's frame, and what it shows beyond the photo."
    )
    crop: Annotated[str, BeforeValidator(_crop_text)] = compound(
        "",
        "Crop",
        "The part of the photo to use. A ratio keeps as much as it can, around any faces.",
        "a ratio such as 4:5, or left,top,right,bottom as shares from 0 to 1",
    )

    @model_validator(mode="before")
    @classmethod
    def _surround_brings_its_frame(cls, values: Any) -> Any:
        return (
            {"keep_framing": False} | values if isinstance(values, dict) and values.get("borrow_surround") else values
        )


class TextureSettings(Settings):
    texture: Literal["patches", "gram"] = setting(
        "patches", "Painter", "Patches of the artwork's own strokes, or the paper's slower Gram optimisation."
    )
    alpha: float = setting(
        1.0, "Brushwork (alpha)", "0.3 is a touched photo, 3 a bold painting.", between=(0, 10), step=0.05
    )
    beta: float = setting(
        1.0, "Likeness (beta)", "0.3 is loose, 3 is faithful to the photo.", between=(0, 10), step=0.05
    )
    levels: int = setting(
        3, "Pattern scales (pyramid levels)", "More levels bring the artwork's larger patterns.", between=(1, 5)
    )
    quality: Literal["draft", "standard", "best"] = setting("standard", "Quality", "How long to paint.")
    size: int = setting(512, "Size", "The result's long side, in pixels.", between=(32, LARGEST_PAINTING), step=32)
    stroke_scale: float = setting(
        1.0, "Stroke size", "Scales the artwork's marks against the photo.", between=(0.25, 3), step=0.05
    )
    keep_colours: float = setting(
        0.0, "Keep the photo's colours", "0 takes the artwork's palette, 1 only its brushwork.", (0, 1), step=0.05
    )
    match_parts: StrictBool = setting(
        True, "Match parts", "Where the pictures correspond, paint hair like hair and sky like sky."
    )
    seed: int = setting(0, "Seed", "Another seed places the strokes differently.", between=(0, 2**32 - 1))
    backbone: Literal["vgg16", "vgg19"] = setting(
        "vgg16", "Loss network", "For the Gram painter. VGG-19 is the papers' choice; VGG-16 is quicker."
    )

    @model_validator(mode="before")
    @classmethod
    def _backbone_brings_its_painter(cls, values: Any) -> Any:
        return {"texture": "gram"} | values if isinstance(values, dict) and "backbone" in values else values


class Amounts(Settings):
    """How much of the painting one region takes."""

    brushwork: float = setting(1.0, "Brushwork here", "0 keeps the photo's own detail.", between=(0, 1), step=0.05)
    colour: float = setting(1.0, "Colour here", "0 keeps the photo's own colours.", between=(0, 1), step=0.05)


class PaintSettings(WarpSettings, TextureSettings):
    """All that a recipe holds."""

    blend: Annotated[tuple[Annotated[float, Field(ge=0, le=1e9)], ...], BeforeValidator(_listed)] = compound(
        (), "Blend", "Blends the artworks by these weights. The heaviest gives the shape.", "weights such as 2,1"
    )
    region_amounts: dict[str, Amounts] = compound(
        {},
        "Amounts by region",
        "Makes some regions gentler.",
        "region names, each with brushwork and colour from 0 to 1",
    )


class WarpTraining(Settings):
    steps: int = setting(2500, "Steps", "Batches of 32 pairs, for each of the two networks.", between=(1, 10**7))
    views: int = setting(6, "Views", "Warped views of each photo, for each network (230 kB each).", between=(2, 64))
    painted: float = setting(0.3, "Painted share", "Share of the photos that also get a painted copy.", between=(0, 1))


class ParserTraining(Settings):
    steps: int = setting(3000, "Steps", "Batches of 4 pictures.", between=(1, 10**7))
    samples: int = setting(
        1200, "Samples", "Varied pictures to mix from the portraits (3 MB each).", between=(4, 10**5)
    )


class TrunkTraining(Settings):
    crops: int = setting(192, "Crops", "Squares of 128 px to fit the layers to (20 MB each).", between=(4, 2000))


class LetteringTraining(Settings):
    pictures: int = setting(200, "Pictures", "Copies to write on.", between=(2, 2000))


class EngraveSettings(Settings):
    size: int = setting(768, "Size", "The long side, in pixels.", between=(32, 12000), step=32)
    binary: StrictBool = setting(False, "1-bit", "Pure ink and paper, with no grey at the lines' edges.")
    hand: str = setting("", "Hand", "Whose marks to use: lowell, durer or mellan. The engraver's first by default.")
    close_up: StrictBool = setting(False, "Crop to head and shoulders", "Gives a small face enough lines.")
    fineness: float = setting(
        1.0,
        "Fineness",
        "More and finer lines throughout; raise it when the face is small.",
        between=(0.5, 2),
        step=0.05,
    )
    merge: Literal["sum", "hard"] = setting(
        "sum", "Merge", "Join the regions by summing their features, or with a hard edge."
    )
    vignette: StrictBool = setting(False, "Vignette", "Fade the shoulders into the paper.")
    ground: Literal["none", "ruled", "crossed"] = setting("none", "Ground", "Lines in place of the background.")
    oval: StrictBool = setting(False, "Oval", "Fade the whole picture out in an oval.")
    border: StrictBool = setting(False, "Border", "Rule a border round the oval, or round the picture.")
    ink: str = setting("#000000", "Ink", "The lines' colour, as a name or #rrggbb.")
    paper: str = setting("#ffffff", "Paper", "The paper's colour, as a name, #rrggbb or transparent.")


class EngraveRequestSettings(WarpSettings, EngraveSettings):
    """With the warp's, which apply when there is a picture to take the shape from."""


class Cut(Settings):
    """How one region is engraved."""

    hand: str = setting("", "Hand", "Whose marks to use; empty for the whole engraving's.")
    material: Literal["auto", "skin", "hair", "fur", "cloth", "stone", "sky"] = setting(
        "auto", "Material", "What it is cut like. Auto goes by the region's name."
    )
    angle: float = setting(0.0, "Line angle", "Degrees to turn the lines, anticlockwise.", between=(-90, 90), step=5)
    spacing: float = setting(1.0, "Line spacing", "1 is the usual distance between lines.", between=(0.7, 2), step=0.05)
    darkness: float = setting(0.0, "Darkness", "Below 0 is lighter, above 0 darker.", between=(-1, 1), step=0.05)
    blank: StrictBool = setting(False, "Leave blank", "Cut no lines here.")


class EngraverTraining(Settings):
    steps: int = setting(1500, "Steps", "Batches of 4 crops.", between=(1, 10**7))
    guided: StrictBool = setting(True, "Line guide", "Without it, training follows the paper's recipe.")
    by_region: StrictBool = setting(
        True, "By region", "Without it, one style serves all regions: the plain transformer."
    )


class PrintSettings(Settings):
    width_mm: float = setting(0.0, "Width (mm)", "The printed width; 0 keeps the size in pixels.", between=(0, 5000))
    dpi: int = setting(300, "DPI", "Pixels an inch.", between=(36, 4800))
    min_line_mm: float = setting(
        0.0,
        "Thinnest line (mm)",
        "The finest line or gap that the press can hold; 0 for any.",
        between=(0, 5),
        step=0.01,
    )
    centre_lines: StrictBool = setting(False, "Centre lines", "SVG and PDF as open strokes, for plotters and cutters.")


class HostLimits(Settings):
    """What a host allows visitors. Each is read from the environment, as GEOSTYLE_MAX_SIZE and so on."""

    max_size: int = setting(12000, "Largest size", "The longest side of any result, in pixels.", between=(64, 12000))
    max_steps: int = setting(10000, "Most steps", "Optimisation steps in one painting.", between=(100, 10000))
    # ZeroGPU asks for 1.5 times as much, of the 120 s a day that a visitor has without an account.
    max_gpu_seconds: int = setting(60, "Most GPU time", "Seconds for one painting on ZeroGPU.", between=(10, 3600))
    max_queue: int = setting(64, "Queue length", "Requests that may wait at once.", between=(1, 10000))
    keep_minutes: int = setting(720, "Keep files", "Minutes until uploads and results are deleted.", between=(1, 10**6))
