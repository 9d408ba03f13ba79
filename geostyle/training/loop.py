"""The one training loop: Adam with warm-up and cosine decay, periodic validation, and resuming."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from ..errors import InputError, RenderError
from ..runtime.device import best_device
from ..runtime.progress import TrainingProgress
from ..storage.files import replacing

CHECKS = 8


def fit(
    stage: str,
    network: nn.Module,
    losses: Callable[[], dict[str, Tensor]],
    validate: Callable[[], dict[str, float]],
    *,
    steps: int,
    rate: float,
    resume: Path,
    decay: float = 0.0,
) -> Iterator[TrainingProgress]:
    """Minimise the sum of `losses()`. State is saved to `resume` at each validation, and read from it if there."""
    if best_device().type == "mps":
        _avoid_channels_last(network)
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    first = _restore(network, optimiser, resume) if resume.exists() else 0
    smoothed: dict[str, float] = {}
    checked: dict[str, float] = {}
    for step in range(first + 1, steps + 1):
        torch.manual_seed(step)  # A resumed run then draws the batches that an unbroken one would.
        warm_up = min(1.0, step / min(100, steps / 10 + 1))
        optimiser.param_groups[0]["lr"] = rate * warm_up * (0.51 + 0.49 * math.cos(math.pi * step / steps))
        network.train()
        parts = losses()
        optimiser.zero_grad()
        torch.stack(list(parts.values())).sum().backward()
        if not nn.utils.clip_grad_norm_(network.parameters(), 5.0).isfinite():
            raise RenderError(f"Training lost its numbers (NaN) at step {step} of {stage}.")
        optimiser.step()
        smoothed = {name: 0.98 * smoothed.get(name, part.item()) + 0.02 * part.item() for name, part in parts.items()}
        if step % math.ceil(steps / CHECKS) == 0 or step == steps:
            network.eval()
            with torch.no_grad():
                checked = validate()
            _save(network, optimiser, step, resume)
        yield TrainingProgress(stage, step, steps, smoothed | checked)
    network.eval()


def save_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(save({name: value.detach().cpu().contiguous() for name, value in tensors.items()}))


def load_tensors(path: Path) -> dict[str, Tensor]:
    """Read, not mapped: Windows can neither replace nor delete a file that a tensor still maps."""
    return load(path.read_bytes())


def _avoid_channels_last(network: nn.Module) -> None:
    """On MPS, batch norm's backward pass crashes or gives wrong gradients in that layout (pytorch#175189)."""
    network.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())


def _save(network: nn.Module, optimiser: torch.optim.Optimizer, step: int, path: Path) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in state.items()}
    save_tensors(tensors | {"run/step": torch.tensor(step)}, path)


def _restore(network: nn.Module, optimiser: torch.optim.Optimizer, path: Path) -> int:
    groups: dict[str, dict[str, Tensor]] = {}
    try:
        for key, value in load_tensors(path).items():
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = value
        network.load_state_dict(groups.pop("network"))
    except (SafetensorError, RuntimeError, KeyError, ValueError) as error:
        raise InputError(f"Cannot resume from {path}: it is damaged or from another run. Delete it.") from error
    step = int(groups.pop("run")["step"])
    parameters = list(network.parameters())
    # The fused optimiser needs its moments laid out in memory as their parameters are.
    state = {
        int(index): {k: torch.empty_like(parameters[int(index)]).copy_(v) if v.dim() else v for k, v in group.items()}
        for index, group in groups.items()
    }
    optimiser.load_state_dict({"state": state, "param_groups": optimiser.state_dict()["param_groups"]})
    return step
