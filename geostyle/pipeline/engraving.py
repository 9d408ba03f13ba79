"""engrave: segment the portrait if need be, then cut it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from ..errors import InputError
from ..imaging.regions import Regions
from ..intaglio.cutting import cut_plate
from ..intaglio.engraving import Engraving, parse_colour
from ..intaglio.network import Engraver, load_engraver, load_shipped_engraver
from ..intaglio.sitter import SIDE, study
from ..runtime.device import best_device, memory_guard
from ..segmentation.mask_files import load_regions
from ..settings import Cut, EngraveSettings, refuse_unknown
from ..storage.files import FilePath, shipped
from ..storage.images import Picture, load_reduced
from .segmenting import segment

SHIPPED_ENGRAVERS = ("guided", "classic")


def engrave(
    image: Picture,
    regions: Regions | Picture | None = None,
    *,
    engraver: FilePath | Engraver = SHIPPED_ENGRAVERS[0],
    cuts: Mapping[str, Cut] | None = None,
    **settings: Any,
) -> Engraving:
    """Engrave a portrait, or any picture with a mask.

    regions: a mask; without one the portrait is segmented.
    engraver: "guided", "classic", or a file from `geostyle train engraver`.
    cuts: a Cut for some regions, by name. The background is blank unless it has one, or is all there is.
    settings: any field of EngraveSettings, such as `size`, `binary` and `hand`.
    """
    refuse_unknown(settings, EngraveSettings)
    chosen = EngraveSettings(**settings)
    network = engraver if isinstance(engraver, Engraver) else open_engraver(engraver)
    for colour in (chosen.ink, chosen.paper):
        parse_colour(colour)
    photo, full_size = load_reduced(image, (4 if chosen.close_up else 2) * SIDE)
    mask = segment(photo) if regions is None else load_regions(regions)
    mask.check_fits(full_size, "picture")
    if chosen.close_up:
        photo, mask = _close_up(photo, mask)
        full_size = photo.size
    cuts = dict(cuts or {})
    mask.check_has(cuts)
    cuts.setdefault(mask.names[0], Cut(blank=mask.present != [mask.names[0]]))
    listed = [replace(cut, hand=cut.hand or chosen.hand) for cut in (cuts.get(name, Cut()) for name in mask.names)]
    with memory_guard():
        sitter = study(photo, mask, chosen.fineness)
        plate = cut_plate(sitter, listed, network, chosen)
    if not plate.isfinite().all():
        raise InputError("This engraver's weights give no picture (NaN). Train it again.")
    return Engraving(plate.numpy(), Regions(sitter.fine_labels.numpy(), mask.names), full_size, chosen, network.guided)


def _close_up(photo: Image.Image, mask: Regions) -> tuple[Image.Image, Regions]:
    if (face := mask.face()) is None:
        return photo, mask
    x, y, height = face
    shares = np.clip(np.divide([x - height, y - 1.15 * height, x + height, y + 1.3 * height], mask.size * 2), 0, 1)
    left, top, right, bottom = (shares * (photo.size * 2)).round().astype(int).tolist()
    labels = mask.at(photo.size)[top:bottom, left:right].numpy()
    return photo.crop((left, top, right, bottom)), Regions(labels, mask.names)


def open_engraver(engraver: FilePath, device: torch.device | None = None) -> Engraver:
    device = device or best_device()
    if engraver in SHIPPED_ENGRAVERS:
        return load_shipped_engraver(shipped("weights") / f"engraver_{engraver}.safetensors", device)
    return load_engraver(Path(engraver), device)
