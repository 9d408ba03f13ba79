"""engrave: segment the portrait if need be, reshape it, then cut it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from ..errors import InputError
from ..imaging.regions import BACKGROUND, PORTRAIT_NAMES, Regions
from ..imaging.tensors import to_tensor
from ..intaglio.cutting import cut_plate
from ..intaglio.engraving import Engraving, is_light_on_dark
from ..intaglio.guide import Guide
from ..intaglio.network import Engraver, load_engraver
from ..intaglio.sitter import SIDE, study
from ..intaglio.weaves import MATERIALS
from ..runtime.device import best_device, memory_guard
from ..settings import Cut
from ..storage.files import FilePath, shipped
from ..storage.images import Picture, to_srgb
from .cropping import cropped
from .request import EngraveRequest
from .reshaping import apply_shape
from .segmenting import sitter_regions
from .source import Source

SHIPPED_ENGRAVERS = ("guided", "classic")
ONE_REGION = "No face was found and no regions are given, so the whole picture is one region."
NO_GROUND = "A ground needs a subject to stand against. Paint or select one as a region."
UNGUIDED = "This engraver has no line guide, so it cannot follow an angle, a spacing or strokes."
SMALLEST_HEAD, SMALLEST_SUBJECT = 0.14, 0.1  # In shares of the long side, and of the area


def engrave(image: Picture | Source, regions: Regions | Picture | None = None, **options: Any) -> Engraving:
    """Engrave a picture.

    regions: a mask. Without one a portrait is segmented, and any other picture is engraved whole.
    engraver: "guided", "classic", or a file from `geostyle train engraver`.
    cuts: a Cut for some regions, by name. Without one, the background is blank behind a subject of some size.
    strokes: a picture of dark strokes on white, which the lines near them follow.
    retouch: a grey picture; lighter than mid-grey lightens the engraving there, and darker darkens it.
    geometry: an artwork whose shape the picture takes first, under the warp's settings.
    Also any field of EngraveSettings, such as `size`, `binary` and `hand`.
    """
    return render_engraving(EngraveRequest.build(content=image, regions=regions, **options))


def render_engraving(request: EngraveRequest) -> Engraving:
    request = cropped(request)
    settings, notes = request.settings, list[str]()
    network = request.engraver if isinstance(request.engraver, Engraver) else open_engraver(request.engraver)
    light_ink = is_light_on_dark(settings)
    if (mask := request.regions or subject_regions(request.content)) is None:
        mask, notes = Regions(np.zeros(request.content.image.size[::-1], np.uint8)), [ONE_REGION]
    request = request.model_copy(update={"regions": mask, "cuts": mask.named(request.cuts)})
    reshaped = apply_shape(request, largest=(4 if settings.close_up else 2) * SIDE)
    mask, warp = reshaped.regions or mask, reshaped.warp
    touches = [
        warp.apply(touch.image, SIDE).convert("L") if touch else None for touch in (request.strokes, request.retouch)
    ]
    content, size = to_srgb(reshaped.image), warp.frame_size
    # A ground or a frame stands where the photo has nothing.
    alpha = None if settings.ground != "none" or settings.oval or settings.border else reshaped.alpha
    if settings.close_up and (box := _head_and_shoulders(mask)):
        content, touches = _cropped(content, box), [touch and _cropped(touch, box) for touch in touches]
        alpha = alpha and _cropped(alpha, box)
        mask, size = Regions(np.array(_cropped(mask.image, box)), mask.names), content.size
    listed, roles = _cuts_and_roles(request, mask, network.hands[0])
    if settings.ground != "none" and roles[0] != "background":
        notes.append(NO_GROUND)
    steered = request.strokes or any(cut.angle or cut.spacing != 1 for cut in listed)
    if steered and not network.guided:
        notes.append(UNGUIDED)
    strokes, retouch = (None if touch is None else 1 - to_tensor(touch) for touch in touches)
    strokes = None if strokes is None else (strokes > 0.4).float()

    def cut(fineness: float, thinnest: float) -> Engraving:
        with memory_guard():
            sitter = study(content, mask, roles, fineness)
            guide = Guide(sitter, listed, settings, light_ink, strokes, None if retouch is None else 2 * retouch - 1)
            plate = cut_plate(guide, network, thinnest)
        if not plate.isfinite().all():
            raise InputError("This engraver's weights give no picture (NaN). Train it again.")
        return Engraving(plate.numpy(), guide, cut, content, size, network.guided, (*notes, *reshaped.notes), alpha)

    return cut(settings.fineness, 0.0)


def subject_regions(content: Source) -> Regions | None:
    """A portrait's, or else the subject of a cut-out. What is transparent is background."""
    found = sitter_regions(content)
    alpha = np.array(content.alpha or 1)
    if (shown := alpha > alpha.max() / 2).mean() > 0.98:
        return found
    if found is None:
        return Regions(shown, (BACKGROUND, "subject"))
    return Regions(np.where(found.labels > 0, found.labels, found.names.index("body")) * shown)


def on_bare_paper(mask: Regions, ground: str) -> bool:
    """Whether the regions are a subject to show alone, and not someone in a scene or a first stroke."""
    if ground != "none":
        return False
    if face := mask.face():
        return bool(face[2] > SMALLEST_HEAD * max(mask.size) or (mask.labels > 0).mean() > 2 * SMALLEST_SUBJECT)
    return bool((mask.labels > 0).mean() > SMALLEST_SUBJECT)


def _cuts_and_roles(request: EngraveRequest, mask: Regions, usual_hand: str) -> tuple[list[Cut], tuple[str, ...]]:
    """For each label. A background that is neither blank nor a ground is the scene that the photo shows."""
    settings = request.settings
    named = {mask.names[0]: request.usual_cut.changed(blank=on_bare_paper(mask, settings.ground))} | request.cuts
    cuts = [named.get(name, request.usual_cut) for name in mask.names]
    roles = [_role(name, cut) for name, cut in zip(mask.names, cuts, strict=True)]
    if cuts[0].material == "auto":
        roles[0] = "background" if cuts[0].blank or (settings.ground != "none" and mask.labels.any()) else "scene"
    return [cut.changed(hand=cut.hand or settings.hand or usual_hand) for cut in cuts], tuple(roles)


def _role(name: str, cut: Cut) -> str:
    """Regions with names of their own are like cloth."""
    name = name.casefold()
    return MATERIALS.get(cut.material) or (name if name in PORTRAIT_NAMES else MATERIALS.get(name, "body"))


def _head_and_shoulders(mask: Regions) -> list[float] | None:
    """A box, in shares of the picture."""
    if (face := mask.face(together=True)) is None:
        return None
    x, y, height = face
    corners = x - height, y - 1.15 * height, x + height, y + 1.3 * height
    return np.divide(corners, mask.size * 2).clip(0, 1).tolist()


def _cropped(image: Image.Image, box: list[float]) -> Image.Image:
    left, top, right, bottom = np.multiply(box, image.size * 2).round().astype(int).tolist()
    return image.crop((left, top, right, bottom))


def open_engraver(engraver: FilePath, device: torch.device | None = None) -> Engraver:
    path = shipped("weights") / f"engraver_{engraver}.safetensors" if engraver in SHIPPED_ENGRAVERS else Path(engraver)
    return load_engraver(path, device or best_device())
