"""Trains the paper's two regressors on random warps of any photos (section 5.2)."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from ..errors import InputError
from ..geometry.regressor import CELLS, KINDS, Regressor, transform_points, weights_name
from ..imaging.tensors import resize, to_tensor
from ..runtime.device import best_device, fast_dtype, fast_precision
from ..runtime.progress import TrainingProgress
from ..settings import WarpTraining
from ..storage.checkpoints import save_network
from ..storage.files import FilePath, check_output
from ..storage.folders import pictures_in
from ..storage.images import load_image
from .data import readable, resume_folder
from .loop import fit, load_tensors, save_tensors
from .warp_views import GRID, Views, make_views, painted_copy

BATCH = 32
KEPT_CHANNELS = 192


def train_warp(
    photos: FilePath, output: FilePath, settings: WarpTraining, styles: FilePath | None = None
) -> Iterator[TrainingProgress]:
    """Write both networks into the folder `output`. Without `styles`, the photos lend each other their textures."""
    targets = {kind: check_output(Path(output, weights_name(kind)), [".safetensors"]) for kind in KINDS}
    paths, style_paths = pictures_in(photos), pictures_in(styles or photos)
    folder = resume_folder(Path(output, "warp"), paths + style_paths, settings.views, settings.painted)
    style_paths = [path for path, _ in readable(style_paths[:60], 64)]
    cached = []
    for number, (_, photo) in enumerate(readable(paths, 640)):
        cached.append(file := folder / f"views-{number}.safetensors")
        if not file.exists():
            torch.manual_seed(number)
            copies = [to_tensor(photo, (320, 320))]
            if torch.rand(()) < settings.painted:
                copies.append(painted_copy(photo, load_image(style_paths[number % len(style_paths)], max_side=512)))
            save_tensors({k: v for kind in KINDS for k, v in make_views(kind, copies, settings.views).items()}, file)
        yield TrainingProgress("Warping and painting photos", number + 1, len(paths))
    if len(cached) < 2:
        raise InputError(f"Training needs at least 2 readable photos, and {photos} has {len(cached)}.")
    for kind, target in targets.items():
        parts = (
            torch.stack([load_tensors(file)[f"{kind}_{n}"] for file in cached]) for n in ("features", "parameters")
        )
        yield from train_regressor(
            Views(kind, *parts), target, settings, folder / f"{kind}-{settings.steps}.safetensors"
        )
    shutil.rmtree(folder)


def train_regressor(views: Views, target: Path, settings: WarpTraining, resume: Path) -> Iterator[TrainingProgress]:
    device, kind, held_out = best_device(), views.kind, max(1, len(views.features) // 20)
    torch.manual_seed(0)
    network = Regressor(kind).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    checks = views[:held_out].pairs(256)

    def grid_loss(content: Tensor, geometry: Tensor, truth: Tensor) -> Tensor:
        """Eq. 2, as the mean squared distance."""
        with fast_precision(device):
            parameters = network(*(f.to(device, fast_dtype(device)).permute(0, 3, 1, 2) for f in (content, geometry)))
        return (transform_points(kind, parameters, GRID.to(device)) - truth.to(device)).square().sum(-1).mean()

    yield from fit(
        f"Training the {kind} regressor",
        network,
        lambda: {"loss": grid_loss(*_roughened(*_turned(*views[held_out:].pairs(BATCH))))},
        lambda: {
            "held-out loss": grid_loss(*checks).item(),
            "with no warp": (checks[2] - GRID).square().sum(-1).mean().item(),
        },
        steps=settings.steps,
        rate=1e-3,
        decay=0.1,
        resume=resume,
    )
    save_network(network, target, f"{kind}-regressor", dict(settings) | {"kind": kind, "photos": len(views.features)})


def _turned(content: Tensor, geometry: Tensor, truth: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A random share of the channels, under one of the square's eight symmetries: new pairs at no cost."""
    channels = torch.randperm(content.shape[-1])[:KEPT_CHANNELS]
    maps = [content[..., channels], geometry[..., channels], truth.unflatten(1, (20, 20))]
    for axis in (0, 1):
        if torch.rand(()) < 0.5:
            maps = [values.flip(2 - axis) for values in maps]
            maps[2][..., axis] *= -1
    if torch.rand(()) < 0.5:
        maps = [values.transpose(1, 2) for values in maps]
        maps[2] = maps[2].flip(-1)
    return maps[0], maps[1], maps[2].flatten(1, 2)


def _roughened(content: Tensor, geometry: Tensor, truth: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Departure: make two views of one photo look more like two different subjects in different surroundings.

    Channels change strength, and a blob of each pair keeps its features while the rest takes another photo's.
    """
    count, channels = len(content), content.shape[-1]
    geometry = geometry * (torch.randn(count, 1, 1, channels) * 0.7).exp().to(geometry.dtype)
    axis = torch.linspace(-1, 1, CELLS)
    radius = (axis[:, None].square() + axis.square()).sqrt()
    reach = 0.55 + 0.9 * torch.rand(count, 1, 1) + 0.3 * resize(torch.randn(count, 1, 4, 4), (CELLS, CELLS))[:, 0]
    foreign = torch.maximum(((radius - reach) * 5).sigmoid(), 0.5 * torch.rand(count, 1, 1))
    return content, torch.lerp(geometry, geometry.roll(1, 0), foreign[..., None].to(geometry.dtype)), truth
