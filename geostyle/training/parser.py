"""Trains the portrait parser on labelled portraits."""

import random
import shutil
from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from ..errors import InputError
from ..imaging.regions import PORTRAIT_NAMES
from ..imaging.tensors import resize_labels, size_of, to_tensor
from ..runtime.device import best_device, fast_dtype, fast_precision
from ..runtime.progress import TrainingProgress
from ..segmentation.parser import Parser, parser_inputs
from ..settings import ParserTraining
from ..storage.checkpoints import save_network
from ..storage.files import FilePath, check_output
from ..storage.images import load_image, pictures_in
from .data import MASK_SUFFIX, portrait_mask, readable, resume_folder, unmasked
from .loop import fit, save_tensors
from .portrait_mixing import Portrait, faceless_sample, mix_sample

BATCH = 4
HELD_OUT = 14  # Every so many portraits, one is kept for validation.
Sample = dict[str, Tensor]


def train_parser(
    portraits: FilePath, output: FilePath, settings: ParserTraining, backdrops: FilePath | None = None
) -> Iterator[TrainingProgress]:
    """`portraits` holds pictures with NAME.mask.png beside each; `backdrops` holds photos with no people."""
    output, paths = check_output(output, [".safetensors"]), unmasked(pictures_in(portraits))
    people = [
        Portrait(image, Image.fromarray(mask.at(image.size).byte().numpy()))
        for path, image in readable(paths, 640)
        if (mask := portrait_mask(path, image))
    ]
    if len(people) < 2:
        raise InputError(f"Training needs at least 2 pictures with a NAME{MASK_SUFFIX} beside them in {portraits}.")
    scenes = [path for path, _ in readable(pictures_in(backdrops) if backdrops else [], 64)]
    folder = resume_folder(output, paths + scenes, settings.samples)
    checks = [_encode(mix_sample(person, [], None)) for person in people[::HELD_OUT]]
    learners = [person for number, person in enumerate(people) if number % HELD_OUT]
    hats, samples = [person for person in learners if len(person.where("headwear"))], []
    for number in range(settings.samples):
        if not (file := folder / f"sample-{number}.safetensors").exists():
            random.seed(number)
            scene = load_image(random.choice(scenes), max_side=640) if scenes else None
            faceless = scene is not None and random.random() < 0.1
            mixed = (
                faceless_sample(scene)
                if scene and faceless
                else mix_sample(learners[number % len(learners)], hats, scene)
            )
            save_tensors(_encode(mixed), file)
        samples.append(load_file(file))
        yield TrainingProgress("Mixing portraits", number + 1, settings.samples)
    torch.manual_seed(0)
    parser = Parser().to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    yield from fit(
        "Training the parser",
        parser,
        lambda: _losses(*_predict(parser, [samples[n] for n in torch.randint(len(samples), (BATCH,))])),
        lambda: _score(*_predict(parser, checks)),
        steps=settings.steps,
        rate=4e-3,
        decay=0.05,
        resume=folder / f"state-{settings.steps}.safetensors",
    )
    save_network(parser, output, "parser", dict(settings) | {"portraits": len(learners)})
    shutil.rmtree(folder)


def _encode(portrait: Portrait) -> Sample:
    features, pixels = parser_inputs(to_tensor(portrait.image), best_device())
    labels = resize_labels(torch.from_numpy(np.array(portrait.labels)), size_of(pixels))
    return {"features": features[0].permute(1, 2, 0).bfloat16(), "pixels": pixels[0].half(), "labels": labels}


def _predict(parser: Parser, samples: list[Sample]) -> tuple[Tensor, Tensor]:
    device = best_device()
    features, pixels, labels = (
        torch.stack([s[name] for s in samples]).to(device) for name in ("features", "pixels", "labels")
    )
    with fast_precision(device):
        logits = parser(features.permute(0, 3, 1, 2).to(fast_dtype(device)), pixels.float())
    return logits.permute(0, 2, 3, 1).flatten(0, 2), labels.flatten().long()


def _losses(logits: Tensor, labels: Tensor) -> dict[str, Tensor]:
    """Cross-entropy, and a Dice term so that eyes and brows count as much as hair. A fifth of the pixels is plenty."""
    first = int(torch.randint(5, ()))
    logits, labels = logits[first::5], labels[first::5]
    scores, truth = logits.softmax(1), F.one_hot(labels, len(PORTRAIT_NAMES))
    dice = 1 - (2 * (scores * truth).sum(0) + 10) / (scores.sum(0) + truth.sum(0) + 10)
    return {"entropy": F.cross_entropy(logits, labels), "dice": 0.6 * dice.mean()}


def _score(logits: Tensor, labels: Tensor) -> dict[str, float]:
    count = len(PORTRAIT_NAMES)
    confusion = (labels * count + logits.argmax(1)).bincount(minlength=count**2).view(count, count).float()
    # Glasses, hats and jewellery are too rare among a dozen held-out faces to score.
    hits, present = confusion.diagonal(), confusion.sum(1) > 0
    present[[PORTRAIT_NAMES.index(name) for name in ("glasses", "headwear", "accessory")]] = False
    overlap = hits / (confusion.sum(0) + confusion.sum(1) - hits)
    return {"held-out IoU": float(overlap[present].mean()), "held-out accuracy": float(hits.sum() / confusion.sum())}
