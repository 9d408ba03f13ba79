"""The page's engravings: proofs, their regions, and the files."""

from typing import Any, Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel

from ..imaging.regions import Regions
from ..intaglio.engraving import Engraving
from ..intaglio.network import Engraver
from ..pipeline.cropping import crop_box, cropped
from ..pipeline.engraving import on_bare_paper, open_engraver, render_engraving, subject_regions
from ..pipeline.request import NO_REGIONS, EngraveRequest
from ..runtime.device import CPU
from ..settings import Cut, EngraveRequestSettings, PrintSettings, WarpSettings
from ..storage.images import fit_size
from .hosting import check_print_size
from .orders import Mask, ShapeOrder, Upload
from .replies import THUMBNAIL_SIDE, Reply, shown, stem_of, written

PROOF_SIDE, LOUPE_SIDE = 900, 2000
TOUCH_GREYS = {"strokes": [255, 0, 255, 255], "retouch": [128, 128, 215, 40]}  # By the touch painter's labels


class EngraverOrder(BaseModel):
    engraver: Literal["guided", "classic"] = "guided"
    own_engraver: Upload | None = None

    def network(self) -> Engraver:
        return open_engraver(self.own_engraver or self.engraver, CPU)


class EngraveOrder(ShapeOrder, EngraverOrder):
    regions: Mask | None = None
    touches: Mask | None = None
    every_cut: dict[str, Any] = {}  # The fields of Cut that were set for every region
    cuts: dict[str, dict[str, Any]] = {}  # And those that a region has of its own
    printing: PrintSettings = PrintSettings()

    def engraving(self) -> Engraving:
        engraver, touches = self.network(), self.touches.on(self.content).labels if self.touches else None
        request = EngraveRequest.checked(
            settings=EngraveRequestSettings(**self.settings),
            content=self.content,
            geometry=self.geometry,
            regions=self.regions and self.regions.on(self.content),
            engraver=engraver,
            **{name: _greys(touches, greys) for name, greys in TOUCH_GREYS.items()},
        )
        mask = request.regions or subject_regions(cropped(request).content) or NO_REGIONS
        bare = {mask.names[0]: {"blank": on_bare_paper(mask, request.settings.ground)}}

        def cut(fields: dict[str, Any]) -> Cut:
            """A hand that this engraver lacks is shown, and cut, as its first."""
            whole = Cut(**self.every_cut | fields)
            return whole if whole.hand in engraver.hands else whole.changed(hand="")

        cuts = {name: cut(bare.get(name, {}) | own) for name, own in self.cuts.items() if name in mask.names}
        return render_engraving(request.model_copy(update={"usual_cut": cut({}), "cuts": cuts}))


class FileOrder(EngraveOrder):
    suffix: Literal[".png", ".tif", ".svg", ".pdf"]


def describe_engraver(order: EngraverOrder) -> Reply:
    return {"hands": (network := order.network()).hands, "guided": network.guided}


def find_subject(order: ShapeOrder) -> Reply:
    """The regions that an engraving uses if none are given, laid on the whole photo."""
    whole, labels = order.content, Image.new("L", order.content.image.size)
    box = crop_box(whole, WarpSettings.taken_from(order.settings).crop)
    found = subject_regions(whole.cropped(box) if box else whole)
    if found:
        corners = np.divide(box or (0, 0, *whole.size), whole.size * 2) * (labels.size * 2)
        left, top, right, bottom = corners.round().astype(int).tolist()
        size = max(1, right - left), max(1, bottom - top)
        labels.paste(Image.fromarray(found.at(size).byte().numpy()), (left, top))
    return Mask.of(Regions(np.array(labels), found.names if found else ("background", "subject")), whole).model_dump()


def proof(order: EngraveOrder) -> Reply:
    engraving = order.engraving()
    pressed = engraving.for_press(order.printing)
    picture = pressed.draw(fit_size(pressed.photo_size, PROOF_SIDE), False)
    large = pressed.draw(fit_size(pressed.photo_size, LOUPE_SIDE), pressed.line_art and not pressed.alpha)
    return {
        "picture": shown(picture, PROOF_SIDE, exact=True),
        "large": shown(large, LOUPE_SIDE, exact=True),
        "thumbnail": shown(picture, THUMBNAIL_SIDE),
        "before": shown(engraving.photo, PROOF_SIDE),
        "bare": engraving.guide.cuts[0].blank,
        "lines": engraving.lines_per_mm(**dict(order.printing)),
        "notes": engraving.notes,
    }


def save_engraving(order: FileOrder) -> Reply:
    check_print_size(engraving := order.engraving(), order.suffix, order.printing)
    name = f"{stem_of(order.content)}_engraved{order.suffix}"
    return written(name, lambda path: engraving.save(path, **dict(order.printing)))


def _greys(labels: np.ndarray | None, greys: list[int]) -> Image.Image | None:
    """None if no touch of this kind was made."""
    values = None if labels is None else np.take(np.array(greys, np.uint8), labels, mode="clip")
    return None if values is None or (values == greys[0]).all() else Image.fromarray(values)
