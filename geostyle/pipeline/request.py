"""What the page, the commands, Python and HTTP all ask for. Nothing that changes a result lives outside a request."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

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
from ..settings import Cut, EngraveRequestSettings, PaintSettings, WarpSettings
from ..storage.images import Picture, open_upright, same_shape, to_srgb
from .source import Source

Built = TypeVar("Built", bound="Request")


def _open_result(picture: Picture) -> Image.Image:
    """Unlike other pictures it keeps its recipe, and may be as thin as a panorama's painting is."""
    image = open_upright(picture, min_side=1)[0]
    result = to_srgb(image)
    result.info = image.info
    return result


OpenedPicture = Annotated[InstanceOf[Source], BeforeValidator(Source.open)]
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
        fields = {name: options.pop(name) for name in cls.model_fields if name in options and name != "settings"}
        given = {name: value for name, value in fields.items() if value is not None}
        given["settings"] = options
        try:
            return cls(**given)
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
    style: OpenedPicture
    style_regions: OpenedMask | None = None
    region_styles: dict[str, OpenedPicture | None] = {}  # None: as photographed
    start: Annotated[InstanceOf[Image.Image], BeforeValidator(_open_result)] | None = None
    earlier: tuple[PaintSettings, ...] = ()  # Paintings to make first, each the start of the next

    @property
    def shape_source(self) -> Source:
        return self.geometry or self.style

    def carrying_on(self, result: Image.Image, **changes: Any) -> "PaintRequest":
        """This request again, starting from its result."""
        return self.model_copy(update={"start": result, "earlier": (), "settings": self.settings.changed(**changes)})

    @field_validator("regions", "style_regions")
    @classmethod
    def _at_working_size(cls, mask: Regions, info: ValidationInfo) -> Regions:
        """The size at which the page paints them, so that a recipe's masks are the same there."""
        role, name = ("content", "photo") if info.field_name == "regions" else ("style", "artwork")
        if (source := info.data.get(role)) is None:
            return mask  # That picture's own error is reported.
        mask.check_fits(source.size, name)
        return Regions(mask.at(source.image.size).numpy(), mask.names)

    @model_validator(mode="after")
    def _regions_agree(self) -> "PaintRequest":
        if self.regions:
            self.regions.check_has(self.region_styles)
        elif self.style_regions or self.region_styles:
            raise InputError("Styles by region need a mask of the photo as well.")
        return self


class EngraveRequest(Request):
    settings: EngraveRequestSettings
    engraver: str | Path | InstanceOf[Engraver] = "guided"
    cuts: dict[str, Cut] = {}
    strokes: OpenedPicture | None = None  # Dark on white: the way that lines should run
    retouch: OpenedPicture | None = None  # Lighter than mid-grey lightens, and darker darkens.

    @model_validator(mode="after")
    def _touches_fit(self) -> "EngraveRequest":
        for name, picture in (("strokes", self.strokes), ("retouch", self.retouch)):
            if picture and not same_shape(picture.size, self.content.size):
                raise InputError(f"The {name} picture must have the photo's proportions.")
        return self
