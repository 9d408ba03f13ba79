"""Makes the slim trunk from VGG-16, a layer at a time and with no backpropagation.

Each layer keeps the channels that best explain all of VGG's. Its convolution is then refitted by least squares, from
what the slim layer before it gives. Compare He, Zhang and Sun 2017, on channel pruning.
"""

import random
from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ..backbones.hub import read_weights
from ..backbones.normalise import imagenet_normalise
from ..backbones.trunk import LAYERS, Trunk
from ..backbones.vgg import REPOS, layer_map
from ..imaging.tensors import to_tensor
from ..runtime.progress import TrainingProgress
from ..settings import TrunkTraining
from ..storage.checkpoints import save_network
from ..storage.files import FilePath, check_output
from ..storage.images import fit_size
from .data import picture_groups

CROP = 128
RIDGE = 1e-4  # Of the inputs' mean energy


@torch.no_grad()
def _fit_layer(trunk: Trunk, name: str, inputs: Tensor, wanted: Tensor) -> float:
    """Fit to VGG's values before its ReLU. Returns the share of the layer's variance that the kept channels explain."""
    convolution = trunk.get_submodule(f"convolutions.{name}")
    assert isinstance(convolution, torch.nn.Conv2d) and convolution.bias is not None
    kept, explained = choose_channels(wanted.relu().movedim(1, -1).flatten(0, 2)[::5], convolution.out_channels)
    stride, count = max(1, inputs.shape[-1] // 24), convolution.weight[0].numel()
    products = torch.zeros(count + 1, count + 1 + len(kept), dtype=torch.double)
    for picture, answer in zip(inputs, wanted, strict=True):
        windows = F.pad(F.unfold(picture, 3, padding=1, stride=stride), (0, 0, 0, 1), value=1)
        products += windows @ torch.cat([windows, answer[kept, ::stride, ::stride].flatten(1)]).T
    normal, right = products.split([count + 1, len(kept)], 1)
    solution = torch.linalg.solve(normal + RIDGE * normal.diagonal().mean() * torch.eye(count + 1), right)
    convolution.weight.copy_(solution[:-1].T.reshape(convolution.weight.shape))
    convolution.bias.copy_(solution[-1])
    return explained


def choose_channels(samples: Tensor, count: int) -> tuple[list[int], float]:
    """Greedy column selection on (N, C) samples: each pick removes the most variance that is still unexplained."""
    residual = torch.cov(samples.T).double()
    total, kept = residual.trace(), list[int]()
    for _ in range(count):
        loadings = residual / (residual.diagonal().clamp_min(0) + 1e-9 * total).sqrt()
        scores = loadings.square().sum(0).index_fill(0, torch.tensor(kept, dtype=torch.long), -1)
        kept.append(best := int(scores.argmax()))
        residual -= loadings[:, best].outer(loadings[:, best])
    return kept, float(1 - residual.trace() / total)


def _crop(image: Image.Image, draw: random.Random) -> Tensor:
    short_side = draw.uniform(CROP + 1, 520)
    pixels = to_tensor(image, fit_size(image.size, short_side * max(image.size) / min(image.size)))
    top, left = (draw.randrange(length - CROP + 1) for length in pixels.shape[2:])
    return pixels[..., top : top + CROP, left : left + CROP]


def train_trunk(folders: Sequence[FilePath], output: FilePath, settings: TrunkTraining) -> Iterator[TrainingProgress]:
    """Each folder gives an equal share of the crops."""
    output, draw = check_output(output, [".safetensors"]), random.Random(0)
    groups = picture_groups(folders, 1024)
    crops = [_crop(draw.choice(groups[number % len(groups)]), draw) for number in range(settings.crops)]
    weights, indices, trunk = read_weights(REPOS["vgg16"], "features."), dict(layer_map("vgg16")), Trunk()
    trunk.requires_grad_(False)
    full = slim = imagenet_normalise(torch.cat(crops))
    for name in LAYERS:
        if name.startswith("pool"):
            full = trunk.layer(name, full)
        else:
            kernel, bias = (weights[f"features.{indices[name]}.{part}"] for part in ("weight", "bias"))
            full = F.conv2d(full, kernel, bias, padding=1)
            figures, names = {name: _fit_layer(trunk, name, slim, full)}, list(trunk.convolutions)
            yield TrainingProgress("Slimming VGG-16", names.index(name) + 1, len(names), figures)
            full.relu_()
        slim = trunk.layer(name, slim)
    save_network(trunk, output, "trunk", dict(settings))
