"""Finds signatures, seals and lettering, with a linear probe on DINOv2."""

from torch import Tensor, nn

from ..backbones.dino import WIDTH
from ..backbones.tokens import Tokens
from ..imaging.tensors import resize
from ..storage.checkpoints import load_network
from ..storage.files import shipped

LIKELY = 0.35  # Losing some paint costs little, and copying a signature costs much.


def lettering_probe() -> nn.Linear:
    return nn.Linear(WIDTH, 1)


def find_lettering(tokens: Tokens) -> Tensor:
    """A (1, 1, h, w) mask, which reaches a little beyond each of DINOv2's patches."""
    probe = load_network(shipped("weights") / "lettering.safetensors", "lettering-probe", lambda _: lettering_probe())
    found = tokens.as_map((probe(tokens.features).sigmoid() > LIKELY).float())
    return (resize(found, (6 * tokens.shape[1], 6 * tokens.shape[0]), "bilinear") > 0.15).float()
