"""Trains the portrait parser on labelled portraits."""

import random
import shutil
from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ..backbones.dino import load_dino
from ..backbones.tokens import BLOCKS
from ..errors import InputError
from ..imaging.landmarks import indices
from ..imaging.regions import PORTRAIT_NAMES
from ..imaging.tensors import pixel_grid, resize_labels, size_of, to_tensor
from ..runtime.device import best_device, fast_dtype, fast_precision
from ..runtime.progress import TrainingProgress
from ..segmentation.parser_network import Parser, parser_inputs
from ..settings import ParserTraining
from ..storage.checkpoints import save_network
from ..storage.files import FilePath, check_output
from ..storage.folders import MASK_SUFFIX, pictures_in
from ..storage.images import load_image
from .data import portrait_mask, readable, resume_folder
from .loop import fit, load_tensors, save_tensors
from .portrait_mixing import faceless_sample, head_crop, mix_sample
from .portraits import SIDE, Portrait, points_beside
from .restyling import Restyler

BATCH = 4
HELD_OUT = 14  # Every so many portraits, one is kept for validation.
FACELESS, ANIMALS = 0.08, 0.06  # Shares of the samples
FIELDS = ("features", "pixels", "labels", "points")
Sample = dict[str, Tensor]


def train_parser(
    portraits: FilePath,
    output: FilePath,
    settings: ParserTraining,
    backdrops: FilePath | None = None,
    styles: FilePath | None = None,
    animals: FilePath | None = None,
) -> Iterator[TrainingProgress]:
    """`portraits` holds pictures with NAME.mask.png, and perhaps NAME.points.json, beside each.

    `backdrops` holds photos with no people, `styles` artworks to paint copies of the portraits after, and `animals`
    photos of faces that are not people's.
    """
    output, paths = check_output(output, [".safetensors"]), pictures_in(portraits)
    people = [
        Portrait(image, Image.fromarray(mask.at(image.size).byte().numpy()), points_beside(path, image))
        for path, image in readable(paths, 640)
        if (mask := portrait_mask(path, image))
    ]
    if len(people) < 2:
        raise InputError(f"Training needs at least 2 pictures with a NAME{MASK_SUFFIX} beside them in {portraits}.")
    scenes = [path for path, _ in readable(pictures_in(backdrops) if backdrops else [], 64)]
    artworks = dict(readable(pictures_in(styles) if styles else [], 640))
    pets = dict(readable(pictures_in(animals) if animals else [], 1024))
    folder = resume_folder(output, [*paths, *scenes, *artworks, *pets], settings.samples)
    count = settings.samples + round(ANIMALS * settings.samples) * bool(pets)
    random.seed(0)
    checks = [_encode(mix_sample(person, [], None)) for person in people[::HELD_OUT]]
    learners, samples = [person for number, person in enumerate(people) if number % HELD_OUT], []
    restyler = Restyler(list(artworks.values()), folder)
    for number in range(count):
        if not (file := folder / f"sample-{number}.safetensors").exists():
            random.seed(number)
            scene = load_image(random.choice(scenes), max_side=640) if scenes else None
            if number >= settings.samples:
                mixed = faceless_sample(restyler.without_people(head_crop(random.choice(list(pets.values())))))
            elif scene and random.random() < FACELESS:
                mixed = faceless_sample(restyler.without_people(scene))
            else:
                mixed = mix_sample(restyler.vary(learners[number % len(learners)]), learners, scene)
            save_tensors(_encode(mixed), file)
        samples.append(file)
        yield TrainingProgress("Mixing portraits", number + 1, count)
    with_points = not all(np.isnan(person.points).any() for person in learners)
    torch.manual_seed(0)
    parser = Parser(with_points).to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    yield from fit(
        "Training the parser",
        parser,
        lambda: _losses(parser, [load_tensors(samples[n]) for n in torch.randint(len(samples), (BATCH,))]),
        lambda: _score(parser, checks),
        steps=settings.steps,
        rate=4e-3,
        decay=0.05,
        resume=folder / f"state-{settings.steps}.safetensors",
    )
    save_network(parser, output, "parser", dict(settings) | {"portraits": len(learners), "points": with_points})
    shutil.rmtree(folder)


def _encode(portrait: Portrait) -> Sample:
    view = to_tensor(portrait.image)
    features, pixels = parser_inputs(view, torch.cat(load_dino(best_device())(view, BLOCKS).layers, 1))
    return {
        "features": features[0].permute(1, 2, 0).bfloat16(),
        "pixels": pixels[0].half(),
        "labels": resize_labels(torch.from_numpy(np.array(portrait.labels)), size_of(pixels)),
        "points": (torch.from_numpy(portrait.points).float() + 0.5) * 2 / SIDE - 1,
    }


def _predict(parser: Parser, samples: list[Sample]) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
    """Each pixel's logits and label; and the landmarks' errors, if any are known."""
    device = best_device()
    features, pixels, labels, points = (torch.stack([s[name] for s in samples]).to(device) for name in FIELDS)
    with fast_precision(device):
        logits, heat = parser(features.permute(0, 3, 1, 2).to(fast_dtype(device)), pixels.float())
    known = points.isfinite().flatten(1).all(1)
    errors = _point_errors(heat[known], points[known]) if heat is not None and known.any() else {}
    return logits.permute(0, 2, 3, 1).flatten(0, 2), labels.flatten().long(), errors


def _point_errors(heat: Tensor, points: Tensor) -> dict[str, Tensor]:
    """Only the sitter's own surroundings count, since a companion has landmarks too."""
    cells = pixel_grid(size_of(heat)).view(-1, 2).to(heat.device)
    unit = (points[:, indices("mouth_corner")].mean(1) - points[:, indices("eye")].mean(1)).norm(dim=1)[:, None]
    distances = torch.cdist(points, cells[None].expand(len(points), -1, -1))
    beyond = distances.amin(1, keepdim=True) > unit[..., None] + 0.05
    chances = heat.flatten(2).masked_fill(beyond, -30).log_softmax(2)
    wanted = (-(distances * heat.shape[3] / 1.6).square() / 2).clamp_min(-40).softmax(2)
    misses = (chances.exp() @ cells - points).norm(dim=2) / unit.clamp_min(0.15)
    return {"heat": -0.15 * (wanted * chances).sum(2).mean(), "miss": misses.mean()}


def _losses(parser: Parser, samples: list[Sample]) -> dict[str, Tensor]:
    """Cross-entropy, and a Dice term so that eyes and brows count as much as hair. A fifth of the pixels is plenty."""
    logits, labels, errors = _predict(parser, samples)
    first = int(torch.randint(5, ()))
    logits, labels = logits[first::5], labels[first::5]
    scores, truth = logits.softmax(1), F.one_hot(labels, len(PORTRAIT_NAMES))
    dice = 1 - (2 * (scores * truth).sum(0) + 10) / (scores.sum(0) + truth.sum(0) + 10)
    return {"entropy": F.cross_entropy(logits, labels), "dice": 0.6 * dice.mean(), **errors}


def _score(parser: Parser, samples: list[Sample]) -> dict[str, float]:
    logits, labels, errors = _predict(parser, samples)
    count = len(PORTRAIT_NAMES)
    confusion = (labels * count + logits.argmax(1)).bincount(minlength=count**2).view(count, count).float()
    # Glasses, hats and jewellery are too rare among a dozen held-out faces to score.
    hits, present = confusion.diagonal(), confusion.sum(1) > 0
    present[[PORTRAIT_NAMES.index(name) for name in ("glasses", "headwear", "accessory")]] = False
    overlap = hits / (confusion.sum(0) + confusion.sum(1) - hits)
    scores = {"IoU": overlap[present].mean(), "accuracy": hits.sum() / confusion.sum(), **errors}
    return {f"held-out {name}": float(value) for name, value in scores.items()}
