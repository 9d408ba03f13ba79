"""Help for painting masks: click to select an object, and grow scribbles into regions."""

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ..backbones.sam import embed, propose_masks
from ..backbones.tokens import describe, whole_view
from ..imaging.edges import drop_specks, snap_to_edges, weigh_by_colour
from ..imaging.tensors import blur, resize, sample, size_of, to_tensor
from ..storage.images import fit_size

GROW_SIDE = 320


def select_object(image: Image.Image, points: Tensor, inside: Tensor) -> np.ndarray:
    """The (H, W) boolean mask that holds the `inside` ones of (N, 2) points in [-1, 1], and not the others."""
    logits, scores = propose_masks(embed(image), points, inside)
    obeyed = ((sample(logits[None], points[None])[0, :, 0] > 0) == inside).float().mean(1)
    best = logits[(scores + 2 * obeyed).argmax()]
    return (resize(blur(best[None, None], 0.7), image.size, "bilinear")[0, 0] > 0).numpy()


def grow_scribbles(image: Image.Image, scribbles: np.ndarray) -> np.ndarray:
    """Give every pixel the label of the scribble that it belongs with. Negative labels are unmarked.

    With one label alone, the rest of the picture competes with it as label 0.
    """
    patches, picture = describe(whole_view(image)), to_tensor(image, fit_size(image.size, GROW_SIDE))
    marked = torch.from_numpy(scribbles.astype(np.int64))
    labels = [label for label in marked.unique().tolist() if label >= 0]
    masks = torch.stack([marked == label for label in labels]).float()[None]
    seeds = F.adaptive_max_pool2d(masks, patches.shape)[0].flatten(1)
    colours = resize(picture, patches.shape[::-1], "bilinear")[0].flatten(1).T
    cost = 1 - patches.descriptors @ patches.descriptors.T
    cost += 0.8 * torch.cdist(colours, colours) + 0.12 * torch.cdist(patches.points, patches.points)
    nearest = torch.stack([-0.05 * (-cost[:, seed > 0] / 0.05).logsumexp(1) for seed in seeds], 1)
    if labels[0] > 0 and len(labels) == 1:
        labels, nearest = [*labels, 0], F.pad(nearest, (0, 1), value=0.75)
    scores = (-nearest / 0.08).softmax(1)
    scores = (-cost / 0.12).softmax(1) @ scores  # Patches that are alike agree.
    scores = weigh_by_colour(blur(patches.as_map(scores), 0.6), picture, rounds=2)
    grown = torch.tensor(labels)[resize(snap_to_edges(scores, picture, 2), size_of(marked), "bilinear")[0].argmax(0)]
    return drop_specks(marked.where(marked >= 0, grown).numpy(), 0.0005, scribbles >= 0)
