"""A request less its pictures: what a result carries so that it can be made again."""

import base64
import io
import json
from pathlib import Path
from typing import Any

from PIL import Image
from pydantic import BaseModel, ConfigDict, ValidationError

from ..errors import InputError
from ..geometry.warp import Warp
from ..imaging.regions import Regions
from ..imaging.tensors import digest
from ..segmentation.mask_files import load_regions
from ..settings import MOST_ARTWORKS, PaintSettings
from ..storage.files import check_format, format_header
from ..storage.images import Picture, open_upright
from ..storage.metadata import KEY, read_text
from .aligning import regressors_digest
from .request import PaintRequest, artworks_in
from .source import Source

VERSION = 2
INPUTS = {
    "content": "the same photo",
    "style": "the same artwork",
    **{f"style {n}": f"the blend's artwork {n}" for n in range(2, MOST_ARTWORKS + 1)},
    "geometry": "the third picture, which gave the shape",
    "start": "the earlier picture that it carried on from",
    "weights": "the same regressor weights",
}
UNRECORDED = "This recipe is too old to say whether it used a third picture, masks or an earlier result."
STOPPED = "That picture was stopped early. Its recipe paints to the end."


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True)

    settings: PaintSettings
    earlier: tuple[PaintSettings, ...] = ()  # Of the results that this one refined or enlarged, oldest first
    inputs: dict[str, str] = {}  # Fingerprints, by the names in INPUTS
    region_styles: dict[str, str | None] = {}  # Likewise
    masks: dict[str, str] = {}  # Mask files in base64, by the request's field
    warp: dict[str, Any] | None = None
    result: str | None = None  # The finished picture's fingerprint

    @classmethod
    def of(cls, request: PaintRequest) -> "Recipe":
        pictures = {"content": request.content, "style": request.styles[0], "geometry": request.geometry}
        pictures |= {f"style {n}": style for n, style in enumerate(request.styles[1:], 2)}
        inputs = {role: source.fingerprint for role, source in pictures.items() if source}
        masks = {"regions": request.regions, "style_regions": request.style_regions}
        recipe = cls(
            settings=request.settings,
            earlier=request.earlier,
            inputs=inputs | ({"weights": regressors_digest(request.weights)} if request.weights else {}),
            region_styles={name: style.fingerprint if style else None for name, style in request.region_styles.items()},
            masks={role: _encode(mask) for role, mask in masks.items() if mask},
            warp=request.own_warp.to_dict() if request.own_warp else None,
        )
        return recipe._carrying_on(request.start) if request.start else recipe

    @classmethod
    def read(cls, picture: Picture) -> "Recipe":
        name = "The picture" if isinstance(picture, Image.Image) else Path(picture).name
        if (document := read_text(open_upright(picture, min_side=1)[0], name)) is None:
            raise InputError(
                f"{name} holds no geostyle settings. Use the PNG as it was saved; editors often drop them."
            )
        check_format(document, "recipe", VERSION, name)
        try:
            return cls.model_validate(_from_version_1(document) if str(document["version"]) == "1" else document)
        except ValidationError as error:
            cause = error.errors()[0].get("ctx", {}).get("error", "")
            raise InputError(f"The geostyle data in {name} is damaged. {cause}".strip()) from None

    @classmethod
    def settings_of(cls, result: Image.Image | None) -> PaintSettings | None:
        return recipe.settings if result and (recipe := cls._if_any(result)) else None

    @classmethod
    def _if_any(cls, picture: Image.Image) -> "Recipe | None":
        try:
            return cls.read(picture)
        except InputError:
            return None

    @property
    def artworks(self) -> int:
        """How many it blends; 1 if it is no blend."""
        return max(1, sum(role.startswith("style") for role in self.inputs))

    def stamp(self, image: Image.Image, finished: bool) -> Image.Image:
        document = self.model_dump(exclude_none=True) | ({"result": digest(image)} if finished else {})
        image.info[KEY] = json.dumps(format_header("recipe", VERSION) | document, separators=(",", ":"))
        return image

    def restore(self, **given: Any) -> tuple[PaintRequest, list[str]]:
        """The recorded request, on the given pictures and under any given options; and how its result will differ.

        With the recorded photo and artwork the aim is to repeat it, so an input that is missing is an error.
        """
        given = {name: value for name, value in given.items() if value is not None}
        content, styles = Source.open(given["content"]), [Source.open(each) for each in artworks_in(given["style"])]
        given |= {"content": content, "style": styles}
        same_content = self.inputs.get("content") == content.fingerprint
        same_style = self.inputs.get("style") in [style.fingerprint for style in styles[:1]]
        repeating = same_content and same_style and "regions" not in given
        options = dict(self.settings) | {"own_warp": self.warp and Warp.from_dict(self.warp)}
        options |= {"method": "regressor"} if "weights" in given else {}
        if len(styles) != len(self.settings.blend):
            options["blend"] = ()
        if not same_content:  # A box belongs to its photo, as do the names in its mask.
            options["crop"] = self.settings.crop if ":" in self.settings.crop else ""
            options["region_amounts"] = {} if self.masks and "regions" not in given else self.settings.region_amounts
        if same_content and "regions" not in given:  # Masks belong to their pictures.
            options |= {role: _decode(text) for role, text in self.masks.items() if same_style or role == "regions"}
            untouched = {name: None for name, style in self.region_styles.items() if style is None}
            given["region_styles"] = untouched | dict(given.get("region_styles", {}))
        request = self.resume(PaintRequest.build(**options | given))
        wanted, found = self._described_inputs(), Recipe.of(request)._described_inputs()
        absent = [what for what in wanted if what not in found and not (what == INPUTS["start"] and request.start)]
        if absent and repeating:
            raise InputError(f"To repeat that result, also give {' and '.join(absent)}.")
        others = [what for what in wanted if found.get(what) != wanted[what]]
        notes = [f"To repeat that result exactly, use {' and '.join(others)}."] if others else []
        return request, notes + ([UNRECORDED] if not self.inputs else [] if self.result else [STOPPED])

    def resume(self, request: PaintRequest) -> PaintRequest:
        """If this is the recorded request, it goes through the same refinements and enlargements."""
        same = request.start is None and request.settings == self.settings and self._same_inputs(Recipe.of(request))
        return request.model_copy(update={"earlier": self.earlier}) if same else request

    def _carrying_on(self, start: Image.Image) -> "Recipe":
        """An untouched result of the same inputs can be painted again. Any other start must be given again."""
        before = self._if_any(start)
        if before and before.result == digest(start) and self._same_inputs(before):
            earlier = (*before.earlier, before.settings, *self.earlier)
            return self.model_copy(update={"earlier": earlier, "inputs": before.inputs})
        return self.model_copy(update={"inputs": self.inputs | {"start": digest(start)}})

    def _described_inputs(self) -> dict[str, str]:
        own = {f'the style picture of "{name}"': style for name, style in self.region_styles.items() if style}
        return {what: self.inputs[role] for role, what in INPUTS.items() if role in self.inputs} | own

    def _same_inputs(self, other: "Recipe") -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in ("inputs", "region_styles", "masks", "warp"))


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """It had one painter and no landmarks, the pose went with the shape, and only the matcher had a surround."""
    if not isinstance(stated := document.get("settings"), dict):
        return document
    settings = (
        {"keep_framing": False, "borrow_surround": True}
        | stated
        | {"texture": "gram", "keep_pose": False, "landmarks": False}
    )
    if settings["keep_framing"] or (settings.get("method") == "regressor" and "warp" not in document):
        settings["borrow_surround"] = False
    return document | {"settings": settings}


def _encode(mask: Regions) -> str:
    mask.write(file := io.BytesIO())
    return base64.b64encode(file.getvalue()).decode()


def _decode(text: str) -> Regions:
    try:
        return load_regions(Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG"]))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError("A mask in this recipe is damaged.") from error
