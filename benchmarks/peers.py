"""What the speed benchmark compares with, and its judge: all plain float32 PyTorch, on geostyle's weights and loss."""

import contextlib
import io
import runpy
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from unittest import mock

import torch
import torch.nn.functional as F
import torchvision
from PIL import Image

from geostyle.backbones.hub import read_weights
from geostyle.backbones.normalise import MEAN, STD, imagenet_normalise
from geostyle.backbones.vgg import REPOS
from geostyle.imaging.tensors import resize, size_of, to_image, to_tensor
from geostyle.runtime.device import best_device

STYLE_INDICES, CONTENT_INDEX = (1, 6, 11, 18, 25), 20
STEPS = (80, 50, 30)  # At a quarter, half and the full size


@cache
def trunk() -> torch.nn.Sequential:
    layers = torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs["D"])
    layers.load_state_dict(
        {k.removeprefix("features."): v for k, v in read_weights(REPOS["vgg16"], "features.").items()}
    )
    return layers[: STYLE_INDICES[-1] + 1].requires_grad_(False).to(best_device())


def statistics(pixels: torch.Tensor) -> tuple[list[torch.Tensor], torch.Tensor]:
    features, grams = imagenet_normalise(pixels), []
    for index, layer in enumerate(trunk()):
        features = layer(features)
        if index in STYLE_INDICES:
            grams.append(features[0].flatten(1) @ features[0].flatten(1).T / features.numel())
        if index == CONTENT_INDEX:
            content = features
    return grams, content


def loss_function(content: Image.Image, style: Image.Image, shrink: int):
    """Eq. 5 with alpha and beta 1, at 1 / `shrink` of the size. Also returns the content at that size."""
    size = content.width // shrink, content.height // shrink
    photo, artwork = (to_tensor(image, size).to(best_device()) for image in (content, style))
    wanted_grams, wanted_content = statistics(artwork)[0], statistics(photo)[1]

    def loss(pixels: torch.Tensor) -> torch.Tensor:
        grams, features = statistics(resize(pixels, size))
        return 1e6 * sum(map(F.mse_loss, grams, wanted_grams)) + F.mse_loss(features, wanted_content)

    return loss, photo


def clean_lbfgs(content: Image.Image, style: Image.Image, schedule=STEPS) -> tuple[Image.Image, float]:
    trunk()
    began, pixels = time.perf_counter(), None
    for shrink, steps in zip((4, 2, 1), schedule, strict=True):
        loss, photo = loss_function(content, style, shrink)
        pixels = (photo if pixels is None else resize(pixels.detach().clamp(0, 1), size_of(photo))).contiguous()
        optimiser = torch.optim.LBFGS([pixels.requires_grad_()], max_iter=steps, tolerance_grad=-1, tolerance_change=-1)

        def closure(loss=loss, pixels=pixels):
            pixels.grad = None
            (value := loss(pixels)).backward()
            return value.detach()

        optimiser.step(closure)
    return to_image(pixels.detach()), time.perf_counter() - began


def neural_style(content: Image.Image, style: Image.Image, schedule=STEPS) -> tuple[Image.Image, float]:
    """PyPI's neural-style, once for each size. Only its optimiser's time counts."""
    state = {f"features.{name}": value.cpu().clone() for name, value in trunk().state_dict().items()}
    # It feeds BGR from 0 to 256 less Caffe's means, so the difference is folded into the first convolution.
    caffe, mean, std = (torch.tensor(v).view(1, 3, 1, 1) for v in ((123.68, 116.779, 103.939), MEAN, STD))
    state["features.0.bias"] += (state["features.0.weight"] * (caffe / 256 - mean) / std).sum((1, 2, 3))
    state["features.0.weight"] = (state["features.0.weight"] / (256 * std)).flip(1)
    spent, step = [], torch.optim.LBFGS.step

    def timed_step(*arguments):
        began = time.perf_counter()
        step(*arguments)
        spent.append(time.perf_counter() - began)

    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        weights, photo, artwork, result = (Path(folder, name) for name in ("vgg16.pth", "c.png", "s.png", "out.png"))
        torch.save(state, weights)
        for shrink, steps in zip((4, 2, 1), schedule, strict=True):
            for image, path in ((content, photo), (style, artwork)):
                image.resize((content.width // shrink, content.height // shrink), Image.Resampling.LANCZOS).save(path)
            options = {"content_image": photo, "style_image": artwork, "output_image": result, "model_file": weights}
            options |= {
                "image_size": max(content.size) // shrink,
                "num_iterations": steps,
                "init": "image",
                "tv_weight": 0,
            }
            options |= {"content_weight": 1, "style_weight": 1e6, "gpu": 0 if best_device().type == "cuda" else "c"}
            options |= {"init_image": result} if result.exists() else {}
            argv = [
                "neural-style",
                "-disable_check",
                *(str(x) for key, value in options.items() for x in (f"-{key}", value)),
            ]
            # Skipping the random start of its unused classifier saves the benchmark's time, and none of the peer's.
            with (
                mock.patch.object(sys, "argv", argv),
                mock.patch.object(torch.optim.LBFGS, "step", timed_step),
                mock.patch.object(torch.nn.Linear, "reset_parameters"),
            ):
                runpy.run_module("neural_style.neural_style")["main"]()
        return Image.open(result).convert("RGB"), sum(spent)
