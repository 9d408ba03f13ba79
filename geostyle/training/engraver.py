"""Trains an engraver: the paper's recipe, or the line-guided one. Both share the network and this loop."""

import logging
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ..errors import InputError, NoFaceError
from ..imaging.regions import MAX_NAME, PORTRAIT_NAMES, Regions
from ..imaging.tensors import blur
from ..intaglio.cutting import mark_widths, network_input, soft_ink
from ..intaglio.guide import Guide
from ..intaglio.network import STRIDE, WEAVE, Engraver
from ..intaglio.sitter import ZOOM, study
from ..intaglio.weaves import GUIDE_VERSION
from ..pipeline.engraving import engrave
from ..pipeline.segmenting import segment
from ..runtime.device import best_device, fast_precision
from ..runtime.progress import TrainingProgress
from ..settings import Cut, EngraverTraining, EngraveSettings
from ..storage.checkpoints import save_network
from ..storage.files import FilePath, check_output
from ..storage.folders import pictures_in
from ..storage.images import load_image
from .data import portrait_mask, readable, resume_folder
from .engraver_loss import PlateLoss, content_loss
from .loop import fit
from .plates import CROP, Plate, prepare_plate

BATCH, MAX_PHOTOS, MAX_HANDS = 4, 48, 8
# How often a crop is centred on each region, in the order of PORTRAIT_NAMES.
FOCUS = torch.tensor([0.5, 5, 1, 0.7, 1, 0.6, 0.6, 0.8, 4, 1, 0.2, 3])
log = logging.getLogger(__name__)


def train_engraver(
    plates: FilePath, photos: FilePath, output: FilePath, settings: EngraverTraining
) -> Iterator[TrainingProgress]:
    """Each plate becomes a hand, named after its file. A sample of each is kept up to date in OUTPUT.sample.png."""
    output = check_output(output, [".safetensors"])
    plate_paths = pictures_in(plates) if Path(plates).is_dir() else [Path(plates)]
    photo_paths = pictures_in(photos)
    if not 1 <= len(plate_paths) <= MAX_HANDS:
        raise InputError(f"An engraver learns from 1 to {MAX_HANDS} plates, and {plates} has {len(plate_paths)}.")
    torch.manual_seed(0)
    network = Engraver(
        [re.sub(r"^\d+[-_ ]+(?=.)", "", path.stem)[:MAX_NAME] for path in plate_paths],
        settings.guided,
        settings.by_region,
    )
    network = network.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    scans = [(path, load_image(path, max_side=4096)) for path in plate_paths]
    prepared = [prepare_plate(path.name, image, _regions(path, image)) for path, image in scans]
    chosen, sheets, model = photo_paths[:: max(1, len(photo_paths) // MAX_PHOTOS)][:MAX_PHOTOS], [], None
    for number, (path, photo) in enumerate(readable(chosen, 1024), 1):
        if regions := _regions(path, photo):
            sheets.append(_sheet(photo, regions))
            model = (photo, regions)
        yield TrainingProgress("Studying photos", number, len(chosen))
    if model is None:
        raise InputError(
            f"No face was found in the photos of {photos}. Use portraits, or put NAME.mask.png beside each."
        )
    teacher = PlateLoss(prepared, settings)
    _calibrate(network, sheets, prepared)

    def show_sample() -> dict[str, float]:
        samples = [engrave(*model, engraver=network, hand=hand).image for hand in network.hands]
        strip = Image.new("L", (samples[0].width * len(samples), samples[0].height))
        for column, sample in enumerate(samples):
            strip.paste(sample, (column * sample.width, 0))
        strip.save(output.with_suffix(".sample.png"), compress_level=1)
        return {}

    folder = resume_folder(output, plate_paths + photo_paths, settings)
    yield from fit(
        "Training the engraver",
        network,
        lambda: _losses(network, teacher, _crops(sheets)),
        show_sample,
        steps=settings.steps,
        rate=1.5e-3,
        resume=folder / "state.safetensors",
    )
    save_network(
        network,
        output,
        "engraver",
        dict(settings) | {"hands": network.hands, "photos": len(sheets), "guide": GUIDE_VERSION},
    )
    shutil.rmtree(folder)


def _regions(path: Path, image: Image.Image) -> Regions | None:
    try:
        return portrait_mask(path, image) or segment(image)
    except NoFaceError:
        log.warning("%s has no mask and no face was found in it.", path.name)
        return None


def _sheet(photo: Image.Image, regions: Regions) -> tuple[Tensor, list[Tensor]]:
    """The weave, waves and labels of one photo as a stack of planes, and each region's (row, column) places."""
    sitter, turn, spacing = (
        study(photo, regions, PORTRAIT_NAMES, 1.0),
        float(torch.randn(()) * 6),
        float(0.97 + 0.1 * torch.rand(()) ** 2),
    )
    guide = Guide(sitter, [Cut(angle=max(-90, min(90, turn)), spacing=spacing)] * len(regions.names), EngraveSettings())
    planes = torch.cat([guide.weave, guide.waves[..., ::ZOOM, ::ZOOM], sitter.labels[None, None]], 1)
    planes = F.pad(planes, (0, max(0, CROP - planes.shape[3]), 0, max(0, CROP - planes.shape[2])), mode="replicate")
    return planes[0].half(), [(sitter.labels == label).nonzero()[::16].clone() for label in range(len(PORTRAIT_NAMES))]


def _crops(sheets: list[tuple[Tensor, list[Tensor]]], count: int = BATCH) -> Tensor:
    """All centred on one region, so that a step runs few of the twelve transforms."""
    present = torch.tensor([[len(places) > 0 for places in sheet[1]] for sheet in sheets]).float()
    region, crops = int(torch.multinomial(FOCUS * present.amax(0), 1)), []
    for index in torch.multinomial(present[:, region], count, True).tolist():
        planes, places = sheets[index][0], sheets[index][1][region]
        corner = (places[int(torch.randint(len(places), ()))] - CROP // 2).clamp_min(0)
        top, left = corner.minimum(torch.tensor(planes.shape[1:]) - CROP).tolist()
        crops.append(planes[:, top : top + CROP, left : left + CROP])
    return torch.stack(crops).to(best_device(), torch.float32)


def _run(network: Engraver, crops: Tensor, hand: int) -> Tensor:
    labels = crops[:, -1].long()
    with fast_precision(crops.device):
        return network(
            network_input(crops[:, : network.channels]), labels, {n: (n, hand) for n in labels.unique().tolist()}
        )


def _losses(network: Engraver, teacher: PlateLoss, crops: Tensor) -> dict[str, Tensor]:
    hand = int(torch.randint(len(network.hands), ()))
    output, labels, photo = _run(network, crops, hand), crops[:, -1].long(), 1 - crops[:, :1].clamp(0, 1)
    if not network.guided:
        result = output.sigmoid()
        return {"style": teacher(result, labels, hand), "content": content_loss(result, photo)}
    weave, waves = crops[:, :-1].split(WEAVE, 1)
    # The blur is a scanner's, which the plates have been through.
    result = blur(1 - soft_ink(waves[:, :3], mark_widths(weave, output, waves[:, 3:])), 0.55)
    return {
        "style": teacher(result, labels, hand),
        "tone": 200 * blur(result - photo, 3.5).square().mean(),
        "restraint": 0.25 * output.square().mean(),
    }


@torch.no_grad()
def _calibrate(network: Engraver, sheets: list[tuple[Tensor, list[Tensor]]], plates: list[Plate]) -> None:
    """Fix the norms' statistics and the plates' Gram matrices.

    Departure: the paper recomputes those matrices at every step; here each hand's W adapts to them instead.
    """
    torch.nn.Module.train(network.encoder)
    for _ in range(8):
        network.encode(network_input(_crops(sheets)[:, : network.channels]))
    network.eval()
    for hand, plate in enumerate(plates):
        for role, name in enumerate(PORTRAIT_NAMES):
            grey, mask = (part.to(best_device()) for part in plate.swatches(plate.teacher(name), 6))
            features = network.encode(network_input(F.pad(1 - grey, (0, 0, 0, 0, 0, network.channels - 1))))
            rows = features.permute(0, 2, 3, 1)[mask[:, ::STRIDE, ::STRIDE]]
            gram = torch.cov(rows.T, correction=0)
            network.transform_for(role).grams[hand] = 3 * gram / (gram.norm() + 1e-9)
    for part in (network.transforms, network.decoder):
        part.train()
    for step in range(40):
        _run(network, _crops(sheets), step % len(plates))
    network.eval()
    for parameter in network.decoder[-1].parameters():
        parameter.mul_(0.05)
