"""Picture arithmetic shared by the features. Tensors are BCHW floats in [0, 1]; sizes are (width, height)."""

import hashlib
import math

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ..errors import RenderError
from ..storage.images import Size, resized

Box = tuple[slice, slice]  # rows, columns


def to_tensor(image: Image.Image, size: Size | None = None) -> Tensor:
    """An 8-bit picture as (1, C, H, W), resized on the way if a size is given."""
    pixels = np.atleast_3d(np.array(resized(image, size) if size else image))
    return torch.from_numpy(pixels).permute(2, 0, 1)[None].float().div_(255)


def to_image(pixels: Tensor) -> Image.Image:
    if not pixels.sum().isfinite():
        raise RenderError("The calculation lost its numbers (NaN). Try less extreme settings or another seed.")
    return Image.fromarray(pixels[0].clamp(0, 1).mul_(255).round_().byte().permute(1, 2, 0).squeeze(2).cpu().numpy())


def size_of(pixels: Tensor) -> Size:
    return pixels.shape[-1], pixels.shape[-2]


def digest(data: Tensor | Image.Image) -> str:
    """A cache key that depends on content alone."""
    array = np.ascontiguousarray(data.detach().cpu() if isinstance(data, Tensor) else data)
    return f"{array.shape}{hashlib.sha256(array.data).hexdigest()[:32]}"


def resize(pixels: Tensor, size: Size, mode: str = "bicubic") -> Tensor:
    if size == size_of(pixels):
        return pixels
    shrinking = size[0] < pixels.shape[-1] or size[1] < pixels.shape[-2]
    return F.interpolate(pixels, size[::-1], mode=mode, antialias=shrinking, align_corners=False)


def resize_labels(labels: Tensor, size: Size) -> Tensor:
    """Nearest-neighbour resize of an (H, W, ...) map."""
    rows, columns = (
        ((torch.arange(new, device=labels.device) + 0.5) * (old / new)).long()
        for new, old in zip(size[::-1], labels.shape[:2], strict=True)
    )
    return labels[rows][:, columns]


def pixel_grid(size: Size, rows: slice = slice(None)) -> Tensor:
    """The (x, y) of every pixel's centre in [-1, 1], as (H, W, 2)."""
    xs, ys = ((torch.arange(n) + 0.5) * (2 / n) - 1 for n in size)
    return torch.stack(torch.meshgrid(xs, ys[rows], indexing="xy"), -1)


def sample(pixels: Tensor, grid: Tensor, mode: str = "bilinear", padding: str = "border") -> Tensor:
    """One picture read at an (H, W, 2) grid of points in [-1, 1]."""
    return F.grid_sample(pixels, grid[None].to(pixels), mode=mode, padding_mode=padding, align_corners=False)


def blur(pixels: Tensor, sigma: float) -> Tensor:
    """Gaussian blur with repeated edges. Wide blurs run on a smaller copy, so the cost does not grow with sigma."""
    if sigma > 6:
        width, height = size_of(pixels)
        small = resize(pixels, (math.ceil(width * 3 / sigma), math.ceil(height * 3 / sigma)), "bilinear")
        return resize(blur(small, 2.95), (width, height), "bilinear")
    radius = math.ceil(3 * sigma)
    taps = torch.arange(-radius, radius + 1).div(sigma).square().mul(-0.5).softmax(0).tolist()
    pixels = F.pad(pixels, (radius,) * 4, mode="replicate")
    # Shifted sums: on one to three channels they are several times quicker than a convolution.
    for axis in (2, 3):
        length = pixels.shape[axis] - 2 * radius
        total = pixels.narrow(axis, 0, length) * taps[0]
        for shift, tap in enumerate(taps[1:], 1):
            total.add_(pixels.narrow(axis, shift, length), alpha=tap)
        pixels = total
    return pixels


def luminance(pixels: Tensor) -> Tensor:
    return (pixels * pixels.new_tensor([0.299, 0.587, 0.114]).view(1, 3, 1, 1)).sum(1, keepdim=True)


def fill_smoothly(pixels: Tensor, known: Tensor) -> Tensor:
    """Continue a picture where `known` (B, 1, H, W) is 0, more blurred the further out (push-pull interpolation)."""
    width, height = size_of(pixels)
    if max(width, height) == 1:
        return pixels
    half = (width + 1) // 2, (height + 1) // 2
    weight = resize(known, half, "bilinear")
    coarse = resize(pixels * known, half, "bilinear") / weight.clamp_min(1e-8)
    coarse = fill_smoothly(coarse, (weight * 2).clamp(max=1))
    return torch.lerp(resize(blur(coarse, 0.8), (width, height), "bilinear"), pixels, known)


def bounding_box(mask: Tensor, margin: int = 0) -> Box | None:
    """The rows and columns that hold an (H, W) boolean mask; None if it is empty."""
    rows, columns = (mask.any(axis).nonzero().flatten().tolist() for axis in (1, 0))
    if not rows:
        return None
    height, width = mask.shape
    return (
        slice(max(0, rows[0] - margin), min(height, rows[-1] + 1 + margin)),
        slice(max(0, columns[0] - margin), min(width, columns[-1] + 1 + margin)),
    )


def scale_box(box: Box, factor: float, within: Box | None = None) -> Box:
    """The same area on a finer or coarser grid, counted from the corner of `within` if that is given."""
    origins = (within[0].start, within[1].start) if within else (0, 0)
    rows, columns = (
        slice(math.floor((span.start - origin) * factor), math.ceil((span.stop - origin) * factor))
        for span, origin in zip(box, origins, strict=True)
    )
    return rows, columns
