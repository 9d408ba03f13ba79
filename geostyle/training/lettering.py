"""Fits the lettering probe on pictures that are scribbled on with random, wavering words."""

import random
import string
from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw, ImageFont

from ..backbones.tokens import describe, whole_view
from ..imaging.tensors import blur, pixel_grid, resize, sample, to_image, to_tensor
from ..runtime.progress import TrainingProgress
from ..segmentation.lettering import lettering_probe
from ..settings import LetteringTraining
from ..storage.checkpoints import save_network
from ..storage.files import FilePath, check_output
from .data import picture_groups

SIDE, WORD_BOX, WORDS = 640, 260, 5
PLAIN_EVERY = 5
INKED, CLEAN = 0.06, 0.002  # The share of ink from which a patch is lettering, and under which it is not
INKED_WEIGHT, RIDGE = 3.0, 0.03


def _word(draw: random.Random, noise: torch.Generator) -> Image.Image:
    words = ["".join(draw.choices(string.ascii_letters + string.digits, k=draw.randint(3, 7))) for _ in range(6)]
    lines = [" ".join(words[start : start + 2]) for start in (0, 2, 4)]
    text = draw.choice([words[0], lines[0], "\n".join(words[0]), "\n".join(lines)])
    mask, font = Image.new("L", (WORD_BOX, WORD_BOX)), ImageFont.load_default(draw.randint(12, 34))
    ImageDraw.Draw(mask).text((WORD_BOX / 2,) * 2, text, 255, font, "mm", stroke_width=draw.uniform(0, 0.6))
    grid = pixel_grid(mask.size)
    grid[..., 0] += draw.uniform(0, 0.5) * grid[..., 1]
    grid += draw.uniform(0, 0.2) * blur(torch.randn(1, 2, *mask.size, generator=noise), 3)[0].permute(1, 2, 0)
    return to_image(sample(to_tensor(mask), grid)).rotate(draw.gauss(0, 18), Image.Resampling.BICUBIC)


def train_lettering(
    folders: Sequence[FilePath], output: FilePath, settings: LetteringTraining
) -> Iterator[TrainingProgress]:
    """The pictures should have little writing of their own. Each folder gives an equal share."""
    output, groups = check_output(output, [".safetensors"]), picture_groups(folders, SIDE)
    draw, noise, examples = random.Random(0), torch.Generator().manual_seed(0), []
    for number in range(settings.pictures):
        image = draw.choice(groups[number % len(groups)]).copy()
        if number % PLAIN_EVERY == 0:  # Bare paper, as on a print or a poster
            image = image.resize((3, 3), Image.Resampling.BOX).resize(image.size)
        inked = Image.new("L", image.size)
        for _ in range(draw.randint(1, WORDS)):
            word, corner = _word(draw, noise), [draw.randrange(side) - WORD_BOX // 2 for side in image.size]
            ink = Image.new("RGB", word.size, tuple(draw.randint(0, 110) for _ in range(3)))
            image.paste(ink, (corner[0], corner[1]), to_image(to_tensor(word) * draw.uniform(0.6, 1)))
            inked.paste(word, (corner[0], corner[1]), word)
        tokens = describe(whole_view(image))
        share = resize(to_tensor(inked), tokens.shape[::-1], "bilinear").view(-1, 1)
        examples.append(torch.cat([tokens.features, share > INKED], 1)[((share > INKED) | (share < CLEAN))[:, 0]])
        yield TrainingProgress("Writing on pictures", number + 1, settings.pictures)
    rows, probe = torch.cat(examples), lettering_probe()
    for parameter in probe.parameters():
        torch.nn.init.zeros_(parameter)
    optimiser = torch.optim.LBFGS(probe.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = F.binary_cross_entropy_with_logits(
            probe(rows[:, :-1]), rows[:, -1:], pos_weight=torch.tensor(INKED_WEIGHT)
        )
        (value := value + RIDGE * probe.weight.square().sum()).backward()
        return value

    optimiser.step(loss)
    save_network(probe, output, "lettering-probe", dict(settings))
