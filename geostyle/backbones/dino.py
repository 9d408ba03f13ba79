"""Frozen DINOv2-small.

The forward pass is written out here because importing `transformers` for it takes longer than a whole alignment.
A test holds it to that library's output.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.device import fast_dtype
from ..storage.images import Size
from .hub import read_weights
from .normalise import imagenet_normalise

REPO = "facebook/dinov2-small"
PATCH, WIDTH, HEADS, DEPTH = 14, 384, 6, 12


@dataclass(frozen=True)
class DinoFeatures:
    """All float32, on the CPU."""

    layers: list[Tensor]  # (B, 384, h, w) for each block asked for, after the final layer norm
    attention: Tensor  # (B, heads, h, w): where the class token looks in the last block asked for


def patch_size_for(size: tuple[float, float], patches: int) -> Size:
    """The input size, in whole patches, that is nearest to the aspect of `size` and has about that many patches."""
    aspect = min(max(size[0] / size[1], 1 / 8), 8)
    return round(math.sqrt(patches * aspect)) * PATCH, round(math.sqrt(patches / aspect)) * PATCH


class Dino:
    def __init__(self, weights: dict[str, Tensor], device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        for block in range(DEPTH):
            prefix = f"encoder.layer.{block}."
            for part in ("weight", "bias"):
                projections = [
                    weights.pop(f"{prefix}attention.attention.{n}.{part}") for n in ("query", "key", "value")
                ]
                weights[f"{prefix}qkv.{part}"] = torch.cat(projections)
        # Sums and norms stay in float32; only the matrix products take the fast precision.
        products = ("qkv", "dense", "fc1", "fc2", "projection")
        self._weights = {
            name: value.to(device, dtype if name.split(".")[-2] in products else torch.float32)
            for name, value in weights.items()
        }

    @torch.no_grad()
    def __call__(self, pixels: Tensor, blocks: Sequence[int] = (DEPTH,)) -> DinoFeatures:
        """Features after the given blocks (1 to 12) of (B, 3, H, W) in [0, 1], with sides in whole patches."""
        grid = pixels.shape[2] // PATCH, pixels.shape[3] // PATCH
        tokens, kept = self._embed(pixels.to(self.device), grid), {}
        for block in range(max(blocks)):
            prefix = f"encoder.layer.{block}."
            qkv = self._linear(self._norm(tokens, prefix + "norm1"), prefix + "qkv")
            query, key, value = qkv.unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
            mixed = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
            mixed = self._linear(mixed, prefix + "attention.output.dense")
            tokens = tokens.addcmul(mixed, self._weights[prefix + "layer_scale1.lambda1"])
            hidden = F.gelu(self._linear(self._norm(tokens, prefix + "norm2"), prefix + "mlp.fc1"))
            tokens.addcmul_(self._linear(hidden, prefix + "mlp.fc2"), self._weights[prefix + "layer_scale2.lambda1"])
            if block + 1 in blocks:
                kept[block + 1] = self._norm(tokens, "layernorm").cpu()
        attention = (query[:, :, :1].float() @ key[:, :, 1:].float().mT / math.sqrt(WIDTH / HEADS)).softmax(-1)
        return DinoFeatures(
            layers=[kept[block][:, 1:].mT.unflatten(2, grid) for block in blocks],
            attention=attention[:, :, 0].unflatten(2, grid).cpu(),
        )

    def _embed(self, pixels: Tensor, grid: tuple[int, int]) -> Tensor:
        projection = self._pair("embeddings.patch_embeddings.projection")
        patches = F.conv2d(imagenet_normalise(pixels).to(self.dtype), *projection, stride=PATCH)
        positions = self._weights["embeddings.position_embeddings"]
        side = math.isqrt(positions.shape[1])
        patches = patches + F.interpolate(positions[:, 1:].mT.unflatten(2, (side, side)), grid, mode="bicubic")
        summary = (self._weights["embeddings.cls_token"] + positions[:, :1]).expand(len(pixels), -1, -1)
        return torch.cat([summary, patches.flatten(2).mT], 1)

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[name + ".weight"], self._weights[name + ".bias"]

    def _linear(self, tokens: Tensor, name: str) -> Tensor:
        return F.linear(tokens.to(self.dtype), *self._pair(name))

    def _norm(self, tokens: Tensor, name: str) -> Tensor:
        return F.layer_norm(tokens, (WIDTH,), *self._pair(name), eps=1e-6)


@cache
def load_dino(device: torch.device, dtype: torch.dtype | None = None) -> Dino:
    return Dino(read_weights(REPO), device, dtype or fast_dtype(device))
