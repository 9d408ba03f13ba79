"""A few steps of optimisation on the slim trunk, which join the patches' strokes and clean the features.

Each feature is drawn to its nearest in the stock, as in Neural Neighbor Style Transfer (Kolkin et al. 2022), and to
the underpainting's where that is held.
"""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.trunk import load_trunk
from ..imaging.colour import from_opponent, to_opponent
from ..imaging.maps import as_rows, scaled
from ..imaging.tensors import size_of
from ..optimising.lbfgs import Lbfgs
from ..optimising.preconditioner import Preconditioner, hue_directions
from ..runtime.device import fast_precision

CANDIDATES = {"relu2_1": 1200, "relu3_1": 3000, "relu4_1": 4000}  # Features of the stock to choose from
CONTENT_WEIGHTS = {"relu2_1": 0.0, "relu3_1": 0.3, "relu4_1": 0.6}
GAMUT_PENALTY = 20.0


def finish(
    picture: Tensor, guide: Tensor, hold: Tensor, stock: Tensor, excluded: Tensor, steps: int
) -> Iterator[Tensor]:
    """Yields the picture after each step."""
    pixels, stock = from_opponent(picture), from_opponent(stock)
    with torch.no_grad():
        present, wanted, known = (_features(values) for values in (pixels, from_opponent(guide), stock))
        terms = []
        for layer, count in CANDIDATES.items():
            rows, usable = as_rows(known[layer]).float(), 1 - scaled(excluded, size_of(known[layer])).flatten()
            order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(0)).to(rows.device)
            chosen = order[
                usable[order].round().argsort(descending=True, stable=True)[: min(count, len(rows) * 3 // 4 + 1)]
            ]
            terms.append((layer, rows.mean(0), _nearest(as_rows(present[layer]), rows[chosen], rows.mean(0))))
            if weight := CONTENT_WEIGHTS[layer]:
                own = as_rows(wanted[layer]).float()
                held = weight * scaled(hold, size_of(wanted[layer])).flatten()
                terms.append((layer, own.mean(0), F.normalize(own - own.mean(0), dim=1) * held[:, None]))
    hues = hue_directions([scaled(stock, (64, 64)).cpu()]).to(pixels.device)
    optimiser = Lbfgs(pixels, min(10, steps), Preconditioner(hues, None))
    for _ in range(steps):
        pixels = optimiser.step(pixels, _gradient(pixels, terms))
        yield to_opponent(pixels.clamp(0, 1))


def _features(pixels: Tensor) -> dict[str, Tensor]:
    with fast_precision(pixels.device):
        return load_trunk(pixels.device)(pixels, CANDIDATES)


def _nearest(rows: Tensor, candidates: Tensor, centre: Tensor) -> Tensor:
    candidates = F.normalize(candidates - centre, dim=1)
    return candidates[torch.cat([(part @ candidates.T).max(1).indices for part in (rows - centre).split(1024)])]


@torch.enable_grad()
def _gradient(pixels: Tensor, terms: list[tuple[str, Tensor, Tensor]]) -> Tensor:
    """Of the sum over terms of minus the mean cosine to the targets, whose lengths are their weights."""
    pixels = pixels.detach().requires_grad_()
    features, loss = _features(pixels), GAMUT_PENALTY * (pixels - pixels.clamp(0, 1)).square().mean()
    for layer, centre, targets in terms:
        rows = as_rows(features[layer]) - centre
        loss = loss - ((rows * targets).sum(1) * (rows.square().sum(1) + 1e-3).rsqrt()).mean()
    return torch.autograd.grad(loss, pixels)[0]
