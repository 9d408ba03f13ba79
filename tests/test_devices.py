"""With no GPU to test on, a stand-in keeps track of where each tensor would be, and refuses to mix them."""

from contextlib import nullcontext

import pytest
import torch
from torch.overrides import TorchFunctionMode

from geostyle import stylize
from geostyle.backbones import normalise, tokens
from geostyle.backbones.dino import load_dino
from geostyle.backbones.trunk import load_trunk
from geostyle.imaging.tensors import to_tensor
from geostyle.patches import finishing
from geostyle.pipeline import stylizing
from geostyle.runtime import device
from geostyle.runtime.device import CPU

GPU = torch.device("meta")


def tensors_in(value):
    if isinstance(value, list | tuple):
        return [tensor for part in value for tensor in tensors_in(part)]
    return [value] if isinstance(value, torch.Tensor) and not isinstance(value, torch.nn.Parameter) else []


def on_gpu(tensor):
    return getattr(tensor, "on_gpu", False)


class StandIn(TorchFunctionMode):
    operations = 0

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords, name = dict(keywords or {}), function.__name__
        if function == torch.Tensor.device.__get__:
            return GPU if on_gpu(arguments[0]) else CPU
        inputs = tensors_in([*arguments, *keywords.values()])
        there = any(map(on_gpu, inputs))
        if name == "cpu" or (name == "to" and isinstance(arguments[1], torch.device)):
            result, there = arguments[0].clone(), name == "to" and arguments[1] == GPU
        else:
            if keywords.get("device") == GPU:
                keywords["device"], there = CPU, True
            checked = inputs[:1] if name == "__getitem__" else [tensor for tensor in inputs if tensor.dim()]
            assert not there or all(map(on_gpu, checked)), f"{name} mixes devices"
            assert not (there and name in ("numpy", "__array__", "double"))
            result = function(*arguments, **keywords)
        self.operations += there
        for tensor in tensors_in(result):
            tensor.on_gpu = there
        return result


@pytest.mark.parametrize("options", [{"size": 64}, {"size": 64, "carry_on": True}, {"size": 800, "quality": "draft"}])
def test_the_patch_painter_keeps_its_tensors_on_one_device(portrait, artwork, options, monkeypatch):
    options = dict(options, warp="none")
    carry_on, on_cpu = options.pop("carry_on", False), stylize(portrait, artwork, **options)
    monkeypatch.setattr(stylizing, "best_device", lambda: GPU)
    monkeypatch.setattr(finishing, "load_trunk", lambda _: load_trunk(CPU))
    monkeypatch.setattr(finishing, "fast_precision", lambda _: nullcontext())
    monkeypatch.setattr(normalise, "_statistics", normalise._statistics.__wrapped__)
    with StandIn() as stand_in:
        assert stylize(portrait, artwork, start=on_cpu if carry_on else None, **options).size == on_cpu.size
    assert stand_in.operations > 1000


@pytest.mark.parametrize("zero_gpu", [False, True])
def test_dino_runs_on_the_gpu_unless_that_is_only_lent_for_a_painting(cat, zero_gpu, monkeypatch):
    monkeypatch.setenv("SPACES_ZERO_GPU", str(zero_gpu))
    monkeypatch.setattr(device, "best_device", lambda: GPU)
    monkeypatch.setattr(tokens, "load_dino", lambda where: load_dino.__wrapped__(where, torch.float32))
    monkeypatch.setattr(normalise, "_statistics", normalise._statistics.__wrapped__)
    with StandIn() as stand_in:
        described = tokens.describe.__wrapped__(to_tensor(cat, (56, 42)))
    assert (stand_in.operations > 100) != zero_gpu and not on_gpu(described.features)
