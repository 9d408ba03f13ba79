"""What the page, the commands, Python and HTTP all ask for. Nothing that changes a result lives outside a request."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from PIL import Image
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    InstanceOf,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ..errors import InputError
from ..geometry.warp import Warp
from ..imaging.regions import Regions
from ..intaglio.network import Engraver
from ..segmentation.mask_files import load_regions
from ..settings import MOST_ARTWORKS, Cut, EngraveRequestSettings, PaintSettings, WarpSettings
from ..storage.images import Picture, open_upright, same_shape, to_srgb
from ..storage.metadata import KEY
from .aligning import method_for
from .source import Source

NO_REGIONS = Regions(np.zeros((1, 1), np.uint8))  # With a portrait's names
Built = TypeVar("Built", bound="Request")


def _open_result(picture: Picture) -> Image.Image:
    """Unlike other pictures it keeps its recipe, and may be as thin as a panorama's painting is."""
    image = open_upright(picture, min_side=1)[0]
    # Under a result's transparent areas lies the paint that it goes on from.
    result = image if image.mode == "RGBA" and KEY in image.info else to_srgb(image)
    result.info = image.info
    return result


def artworks_in(style: Any) -> list[Any]:
    return list(style) if isinstance(style, list | tuple) else [style]


OpenedPicture = Annotated[InstanceOf[Source], BeforeValidator(lambda picture: Source.open(picture))]
OpenedMask = Annotated[InstanceOf[Regions], BeforeValidator(lambda mask: load_regions(mask))]


class Request(BaseModel):
    """Enough to reshape a picture."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    settings: WarpSettings
    content: OpenedPicture
    geometry: OpenedPicture | None = None
    regions: OpenedMask | None = None
    own_warp: InstanceOf[Warp] | None = None  # Loaded or made by hand, in place of the one that would be found
    weights: Path | None = None  # A folder of regressors

    @classmethod
    def build(cls: type[Built], **options: Any) -> Built:
        """From the public functions' keywords: these fields, any setting, and a `warp` that is a name or a Warp."""
        if isinstance(options.get("warp"), Warp):
            options["own_warp"] = options.pop("warp")
        if isinstance(own := options.get("own_warp"), Warp) and not own.proposed:
            options.setdefault("keep_framing", False)
        if options.get("weights"):
            options["method"] = method_for(options.get("method"), options["weights"])
        fields = {name: options.pop(name) for name in cls.model_fields if name in options and name != "settings"}
        return cls.checked(settings=options, **fields)

    @classmethod
    def checked(cls: type[Built], **fields: Any) -> Built:
        """From these fields alone. One that is None keeps its default."""
        try:
            return cls(**{name: value for name, value in fields.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(str(first.get("ctx", {}).get("error") or f"{first['loc'][0]}: {first['msg']}.")) from None

    @property
    def shape_source(self) -> Source | None:
        return self.geometry

    def takes_shape_from(self, source: Source) -> bool:
        return self.shape_source is not None and self.shape_source.fingerprint == source.fingerprint

    @model_validator(mode="after")
    def _fit_the_content(self) -> "Request":
        if self.regions:
            self.regions.check_fits(self.content.size, "photo")
        if self.own_warp:
            self.own_warp.check_fits(self.content.size)
        return self


class PaintRequest(Request):
    settings: PaintSettings
    styles: tuple[OpenedPicture, ...]  # Blended by `settings.blend`
    style_regions: OpenedMask | None = None  # Of the first
    region_styles: dict[str, OpenedPicture | None] = {}  # None: as photographed
    start: Annotated[InstanceOf[Image.Image], BeforeValidator(_open_result)] | None = None
    earlier: tuple[PaintSettings, ...] = ()  # Paintings to make first, each the start of the next

    @classmethod
    def build(cls, **options: Any) -> "PaintRequest":
        """`style` is one artwork, or a list of them."""
        return super().build(styles=artworks_in(options.pop("style")), **options)

    @property
    def shares(self) -> dict[int, float]:
        """The weights of the artworks that have any, by their places in `styles`."""
        return {n: weight for n, weight in enumerate(self.settings.blend or [1.0] * len(self.styles)) if weight}

    @property
    def style(self) -> Source:
        """The heaviest artwork."""
        return self.styles[max(self.shares, key=self.shares.__getitem__)]

    def alone(self, number: int) -> "PaintRequest":
        """With one of the artworks only, and still the blend's shape."""
        own = {"styles": self.styles[number : number + 1], "style_regions": None if number else self.style_regions}
        return self.model_copy(
            update=own | {"geometry": self.shape_source, "settings": self.settings.changed(blend=())}
        )

    @property
    def shape_source(self) -> Source:
        return self.geometry or self.style

    @field_validator("styles", mode="before")
    @classmethod
    def _few(cls, styles: list[Any]) -> list[Any]:
        if not 1 <= len(styles) <= MOST_ARTWORKS:
            raise InputError(f"Give from 1 to {MOST_ARTWORKS} artworks to blend, not {len(styles)}.")
        return styles

    @field_validator("regions", "style_regions")
    @classmethod
    def _at_working_size(cls, mask: Regions, info: ValidationInfo) -> Regions:
        """The size at which the page paints them, so that a recipe's masks are the same there."""
        pictures = {"regions": info.data.get("content"), "style_regions": next(iter(info.data.get("styles", ())), None)}
        name = "photo" if info.field_name == "regions" else "artwork"
        if (source := pictures[str(info.field_name)]) is None:
            return mask  # That picture's own error is reported.
        mask.check_fits(source.size, name)
        return Regions(mask.at(source.image.size).numpy(), mask.names)

    @field_validator("region_styles")
    @classmethod
    def _by_the_masks_names(cls, styles: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return mask.named(styles) if (mask := info.data.get("regions")) else styles

    @model_validator(mode="after")
    def _parts_agree(self) -> "PaintRequest":
        if not self.regions and (self.style_regions or self.region_styles):
            raise InputError("Styles by region need a mask of the photo as well.")
        (self.regions or NO_REGIONS).named(self.settings.region_amounts)
        for blend in (settings.blend for settings in (*self.earlier, self.settings) if settings.blend):
            if len(blend) != len(self.styles) or not any(blend):
                raise InputError(f"blend needs a weight for each artwork ({len(self.styles)}), and one above 0.")
        return self


class EngraveRequest(Request):
    settings: EngraveRequestSettings
    engraver: str | Path | InstanceOf[Engraver] = "guided"
    cuts: dict[str, Cut] = {}
    usual_cut: Cut = Cut()  # For the regions that have none in `cuts`
    strokes: OpenedPicture | None = None  # Dark on white: the way that lines should run
    retouch: OpenedPicture | None = None  # Lighter than mid-grey lightens, and darker darkens.

    @model_validator(mode="after")
    def _touches_fit(self) -> "EngraveRequest":
        for name, picture in (("strokes", self.strokes), ("retouch", self.retouch)):
            if picture and not same_shape(picture.size, self.content.size):
                raise InputError(f"The {name} picture must have the photo's proportions.")
        return self
