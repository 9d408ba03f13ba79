"""Finds signatures, seals and lettering, with a linear probe on DINOv2."""

import torch.nn.functional as F
from torch import Tensor, nn

from ..backbones.dino import WIDTH
from ..backbones.tokens import Tokens
from ..imaging.tensors import resize
from ..storage.checkpoints import load_network
from ..storage.files import shipped

# A patch is lettering if that is likely, or possible next to one where it is likely.
LIKELY, POSSIBLE = 0.4, 0.2  # Losing some paint costs little, and copying a signature costs much.


def lettering_probe() -> nn.Linear:
    return nn.Linear(WIDTH, 1)


def find_lettering(tokens: Tokens) -> Tensor:
    """A (1, 1, h, w) mask, which reaches a little beyond each of DINOv2's patches."""
    probe = load_network(shipped("weights") / "lettering.safetensors", "lettering-probe", lambda _: lettering_probe())
    chances = tokens.as_map(probe(tokens.features).sigmoid())
    found = ((chances > POSSIBLE) & (F.max_pool2d(chances, 5, 1, 2) > LIKELY)).float()
    return (resize(found, (6 * tokens.shape[1], 6 * tokens.shape[0]), "bilinear") > 0.15).float()
