"""Frozen SAM 2.1, loaded on first use. It runs on the CPU, where a shared GPU's quota does not apply."""

from threading import Condition
from typing import Any

import torch
from cachetools import LRUCache, cached
from PIL import Image
from torch import Tensor

from ..imaging.tensors import digest, to_tensor
from ..runtime.device import CPU, fast_precision
from .hub import model_file, reading
from .normalise import imagenet_normalise

REPO = "facebook/sam2.1-hiera-tiny"
SIDE = 1024


@cached({}, condition=Condition())  # Two threads cannot import from transformers at once.
def _model() -> Any:
    from transformers import Sam2Config, Sam2Model  # Seconds to import, and only clicks need it.

    config, weights = Sam2Config.from_json_file(model_file(REPO, "config.json")), model_file(REPO)
    with reading(REPO, weights):
        return Sam2Model.from_pretrained(weights.parent, config=config).eval()


@cached(LRUCache(6), key=digest, condition=Condition())
def embed(image: Image.Image) -> list[Tensor]:
    model = _model()
    with fast_precision(CPU):
        embedding = model.get_image_embeddings(imagenet_normalise(to_tensor(image, (SIDE, SIDE))))
    return [level.float().contiguous() for level in embedding]


@torch.no_grad()
def propose_masks(embedding: list[Tensor], points: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
    """Three masks for (N, 2) points in [-1, 1] that are `inside` or not: (3, 256, 256) logits, and their scores."""
    output = _model()(
        image_embeddings=embedding,
        input_points=((points + 1) * SIDE / 2 - 0.5)[None, None],
        input_labels=inside.long()[None, None],
    )
    return output.pred_masks[0, 0], output.iou_scores[0, 0]
