"""engrave: segment the portrait if need be, reshape it, then cut it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from ..errors import InputError
from ..imaging.regions import Regions
from ..intaglio.cutting import cut_plate
from ..intaglio.engraving import Engraving, parse_colour
from ..intaglio.network import Engraver, load_engraver
from ..intaglio.sitter import SIDE, study
from ..runtime.device import best_device, memory_guard
from ..settings import Cut
from ..storage.files import FilePath, shipped
from ..storage.images import Picture
from .request import EngraveRequest
from .reshaping import apply_shape
from .segmenting import portrait_regions
from .source import Source

SHIPPED_ENGRAVERS = ("guided", "classic")
ONE_REGION = "No face was found and no regions are given, so the whole picture is one region."


def engrave(image: Picture | Source, regions: Regions | Picture | None = None, **options: Any) -> Engraving:
    """Engrave a picture.

    regions: a mask. Without one a portrait is segmented, and any other picture is engraved whole.
    engraver: "guided", "classic", or a file from `geostyle train engraver`.
    cuts: a Cut for some regions, by name. The background is blank unless it has one, or is all there is.
    geometry: an artwork whose shape the picture takes first, under the warp's settings.
    Also any field of EngraveSettings, such as `size`, `binary` and `hand`.
    """
    return render_engraving(EngraveRequest.build(content=image, regions=regions, **options))


def render_engraving(request: EngraveRequest) -> Engraving:
    settings, notes = request.settings, list[str]()
    network = request.engraver if isinstance(request.engraver, Engraver) else open_engraver(request.engraver)
    for colour in (settings.ink, settings.paper):
        parse_colour(colour)
    if (mask := request.regions or portrait_regions(request.content)) is None:
        mask, notes = Regions(np.zeros(request.content.image.size[::-1], np.uint8)), [ONE_REGION]
    mask.check_has(request.cuts)
    reshaped = apply_shape(request.model_copy(update={"regions": mask}), largest=(4 if settings.close_up else 2) * SIDE)
    content, mask, size = reshaped.image, reshaped.regions or mask, reshaped.warp.frame_size
    if settings.close_up:
        content, mask = _close_up(content, mask)
        size = content.size
    cuts = {mask.names[0]: Cut(blank=mask.present != [mask.names[0]])} | request.cuts
    listed = [cut.changed(hand=cut.hand or settings.hand) for cut in (cuts.get(name, Cut()) for name in mask.names)]
    with memory_guard():
        sitter = study(content, mask, settings.fineness)
        plate = cut_plate(sitter, listed, network, settings)
    if not plate.isfinite().all():
        raise InputError("This engraver's weights give no picture (NaN). Train it again.")
    regions = Regions(sitter.fine_labels.numpy(), mask.names)
    return Engraving(plate.numpy(), regions, size, settings, network.guided, (*notes, *reshaped.notes))


def _close_up(content: Image.Image, mask: Regions) -> tuple[Image.Image, Regions]:
    if (face := mask.face()) is None:
        return content, mask
    x, y, height = face
    shares = np.clip(np.divide([x - height, y - 1.15 * height, x + height, y + 1.3 * height], mask.size * 2), 0, 1)
    left, top, right, bottom = (shares * (content.size * 2)).round().astype(int).tolist()
    labels = mask.at(content.size)[top:bottom, left:right].numpy()
    return content.crop((left, top, right, bottom)), Regions(labels, mask.names)


def open_engraver(engraver: FilePath, device: torch.device | None = None) -> Engraver:
    path = shipped("weights") / f"engraver_{engraver}.safetensors" if engraver in SHIPPED_ENGRAVERS else Path(engraver)
    return load_engraver(path, device or best_device())
