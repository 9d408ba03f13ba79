"""With no GPU to test on, a stand-in keeps track of where each tensor would be, and refuses to mix them."""

import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from torch.overrides import TorchFunctionMode

from geostyle import RenderError, stylize
from geostyle.backbones import normalise, tokens
from geostyle.backbones.dino import load_dino
from geostyle.backbones.trunk import load_trunk
from geostyle.imaging.tensors import to_tensor
from geostyle.patches import finishing
from geostyle.pipeline import stylizing
from geostyle.runtime import device
from geostyle.runtime.device import CPU
from geostyle.storage.files import replacing
from geostyle.training import loop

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


@pytest.mark.parametrize(
    ("capability", "built_for", "usable"),
    [
        ((6, 1), ["sm_75", "compute_120"], False),
        ((8, 9), ["sm_86"], True),
        ((12, 0), ["sm_90"], False),
        ((12, 0), ["compute_90"], True),
    ],
)
def test_a_gpu_that_torch_has_no_code_for_gives_way_to_the_processor(
    capability, built_for, usable, monkeypatch, caplog
):
    monkeypatch.delenv("GEOSTYLE_DEVICE", raising=False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    for name, value in {"is_available": True, "get_device_capability": capability, "get_arch_list": built_for}.items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    assert device.best_device.__wrapped__().type == ("cuda" if usable else "cpu")
    assert ("no code for the GPU" in caplog.text) != usable


def test_a_torch_without_cuda_beside_an_nvidia_gpu_is_named(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    monkeypatch.setattr(device.shutil, "which", lambda program: program)
    assert "built without CUDA" in device.why_no_gpu()


def test_windows_way_of_running_out_of_memory_is_recognised():
    with pytest.raises(RenderError, match="smaller size"), device.memory_guard():
        raise RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 9 bytes.")


def test_batch_norm_trains_on_contiguous_tensors_on_mps(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "best_device", lambda: torch.device("mps"))
    network, layouts = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4)), []
    network[1].register_forward_hook(lambda _, inputs, output: layouts.append(inputs[0].is_contiguous()))
    pixels = torch.rand(2, 3, 8, 8).contiguous(memory_format=torch.channels_last)
    list(loop.fit("", network, lambda: {"": network(pixels).std()}, dict, steps=1, rate=0.1, resume=tmp_path / "state"))
    assert layouts == [True]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's mapped files")
def test_saved_tensors_are_not_left_mapped_and_are_written_in_their_own_folder(tmp_path):
    with replacing(tmp_path / "state") as scratch:
        assert scratch.parent == tmp_path
        loop.save_tensors({"x": torch.ones(9999)}, scratch)
    loaded = loop.load_tensors(tmp_path / "state")
    assert str(tmp_path) not in Path("/proc/self/maps").read_text() and loaded["x"].sum() == 9999
