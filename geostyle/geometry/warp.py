"""A warp: for each place in the output frame, the place in the photo that it shows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from PIL import Image
from torch import Tensor

from ..errors import InputError
from ..imaging.tensors import pixel_grid, sample
from ..settings import WarpSettings
from ..storage.files import FilePath
from ..storage.images import MAX_PIXELS, Picture, Size, fit_size, load_image, same_shape
from .points import check_pairs, from_pixels, to_pixels, true_scale
from .resample import resample
from .splines import apply_affine, fit_affine, fit_similarity, lattice, tps_basis
from .unfold import corner_areas, unfold
from .warp_file import from_document, read_json, to_document, write_json

NODES = 81
PointMap = Callable[[Tensor], Tensor]


@dataclass(frozen=True, eq=False)
class Warp:
    """Affine maps, splines and their compositions are all held alike: sampled on a lattice, and bilinear between."""

    nodes: Tensor = field(repr=False)  # (rows, columns, 2) in [-1, 1] of the photo, corner to corner of the frame
    content_size: Size
    frame_size: Size
    anchors: Tensor = field(repr=False)  # (K, 2) points of the frame that lie on the subject: the page's handles
    confidence: float | None = None  # 0 to 1: how far the pictures show one kind of subject. None if made by hand.
    notes: tuple[str, ...] = ()  # What was done that the user may not expect, and why
    proposed: bool = False  # Straight from `align`. Any other warp is someone's choice, and keeps its own frame.

    @classmethod
    def sampled(
        cls, mapping: PointMap, content_size: Size, frame_size: Size, anchors: Tensor | None = None, side: int = NODES
    ) -> "Warp":
        """From a function of (N, 2) points in [-1, 1], on `side` nodes each way."""
        nodes = mapping(lattice(side, side).view(-1, 2)).view(side, side, 2)
        return cls.from_nodes(nodes, content_size, frame_size, anchors)

    @classmethod
    def from_nodes(cls, nodes: Tensor, content_size: Size, frame_size: Size, anchors: Tensor | None = None) -> "Warp":
        """Folds are smoothed out."""
        warp = cls(nodes, content_size, frame_size, 0.5 * lattice(3, 3).view(-1, 2) if anchors is None else anchors)
        return replace(warp, nodes=unfold(nodes, warp._rigid_nodes()))

    @classmethod
    def covering(cls, content_size: Size, frame_size: Size, whole: bool = False) -> "Warp":
        """The photo undistorted and centred: just large enough to fill the frame, or small enough to show `whole`."""
        ratios = torch.tensor(frame_size) / torch.tensor(content_size)
        seen = ratios / (ratios.min() if whole else ratios.max())
        return cls.sampled(lambda points: points * seen, content_size, frame_size)

    @classmethod
    def from_points(
        cls, content_points: ArrayLike, frame_points: ArrayLike, content_size: Size, frame_size: Size, kind: str = "tps"
    ) -> "Warp":
        """The "tps" through, or the "affine" nearest to, matching (N, 2) pixel positions in the two pictures."""
        sources, anchors = check_pairs(content_points, frame_points, content_size, frame_size)
        matrix, scale = fit_affine(anchors, sources), true_scale(frame_size)
        if WarpSettings.taken_from({"warp": kind}).warp == "tps":
            return cls.sampled(
                lambda p: tps_basis(anchors * scale, p * scale) @ sources, content_size, frame_size, anchors
            )
        return cls.sampled(lambda p: apply_affine(matrix, p), content_size, frame_size, anchors)

    @classmethod
    def load(cls, path: FilePath) -> "Warp":
        return cls.from_dict(read_json(path), Path(path).name)

    @classmethod
    def from_dict(cls, document: Any, name: str = "The warp") -> "Warp":
        return cls(*from_document(document, name))

    def to_dict(self) -> dict[str, Any]:
        return to_document(self.nodes, self.content_size, self.frame_size, self.anchors, self.confidence)

    def save(self, path: FilePath) -> None:
        write_json(path, self.to_dict())

    @property
    def mirrored(self) -> bool:
        return bool(corner_areas(self.nodes).mean() < 0)

    @property
    def all_notes(self) -> tuple[str, ...]:
        return ("The photo is mirrored, because its subject faces the other way.",) * self.mirrored + self.notes

    def map(self, points: Tensor) -> Tensor:
        """(..., 2) points of the frame to points of the photo, both in [-1, 1]. Beyond the frame the trend goes on."""
        rows, columns = self.nodes.shape[:2]
        inside = points.clamp(-1, 1)
        # The outer nodes lie on the frame's edge, half a cell beyond where pixel centres would.
        grid = inside.reshape(1, -1, 2) * torch.tensor([1 - 1 / columns, 1 - 1 / rows])
        mapped = sample(self.nodes.permute(2, 0, 1)[None], grid)[0, :, 0].T.reshape(points.shape)
        trend = torch.stack([(self.nodes[:, -1] - self.nodes[:, 0]).mean(0), (self.nodes[-1] - self.nodes[0]).mean(0)])
        return mapped + (points - inside) @ trend / 2

    def unmap(self, sources: Tensor) -> Tensor:
        """The inverse of `map` on (N, 2) points: Newton's method, from the nearest of a coarse lattice."""
        starts, step = lattice(33, 33).view(-1, 2), 0.01
        points = starts[torch.cdist(sources, self.map(starts)).argmin(1)]
        for _ in range(5):
            seen = self.map(points[:, None] + step * torch.tensor([[0, 0], [1, 0], [0, 1]]))
            move = (sources - seen[:, 0])[:, None] @ torch.linalg.pinv((seen[:, 1:] - seen[:, :1]) / step)
            points = points + move[:, 0].clamp(-0.6, 0.6)
        return points

    def to_source(self, points: ArrayLike) -> np.ndarray:
        """(N, 2) x, y pixels of the geometry picture to pixels of the content. (0, 0) is the first pixel's centre."""
        return to_pixels(self.map(from_pixels(points, self.frame_size)), self.content_size)

    def apply(self, image: Picture, size: int | None = None) -> Image.Image:
        """The photo, at any resolution, in the geometry picture's frame. `size` is the result's long side."""
        output = self.frame_size if size is None else fit_size(self.frame_size, size)
        if (size is not None and size < 1) or math.prod(output) > MAX_PIXELS:
            raise InputError(f"size must be at least 1 and give at most {MAX_PIXELS // 10**6} megapixels, not {size}.")
        photo = load_image(image, max_side=self.source_side(output))
        self.check_fits(photo.size)
        return resample(photo, self.map, output)

    def apply_labels(self, labels: Tensor, size: Size) -> Tensor:
        """An (H, W) label map of the photo, in the frame at `size`. Beyond the photo the nearest label goes on."""
        return sample(labels[None, None].float(), self.map(pixel_grid(size)), "nearest")[0, 0].long()

    def source_side(self, output: Size) -> int:
        """The long side at which the photo has the detail that the subject needs in `output`, and little more."""
        shown = (corner_areas(self.nodes).abs().mean(0) * (self.nodes[1:, 1:, 0].numel() / 4)).quantile(0.2)
        pixels = math.prod(output) / max(float(shown), 1e-4)
        return max(32, round(1.2 * max(self.content_size) * math.sqrt(pixels / math.prod(self.content_size))))

    def check_fits(self, size: Size) -> None:
        if not same_shape(size, self.content_size):
            width, height = self.content_size
            raise InputError(f"This warp was made for a photo of another shape ({width} x {height} px, at any scale).")

    def then(self, later: "Warp") -> "Warp":
        """One warp that does this one and then `later`, so that the photo is resampled once."""
        later.check_fits(self.frame_size)
        side = max(self._side, later._side)
        return Warp.sampled(lambda p: self.map(later.map(p)), self.content_size, later.frame_size, later.anchors, side)

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The handles: matching (K, 2) pixel positions in the content and in the frame."""
        return to_pixels(self.map(self.anchors), self.content_size), to_pixels(self.anchors, self.frame_size)

    def with_pairs(self, content_points: ArrayLike, frame_points: ArrayLike) -> "Warp":
        """This warp corrected to pass through edited `pairs()`. Around unchanged pairs it keeps its finer bends."""
        sources, anchors = check_pairs(content_points, frame_points, self.content_size, self.frame_size)
        scale, before = true_scale(self.frame_size), self.map(self.anchors)
        kept = torch.cdist(torch.cat([self.anchors, before], 1), torch.cat([anchors, sources], 1)).amin(1) < 0.004

        def detail(points: Tensor) -> Tensor:
            nearness = (-2 * (torch.cdist(points * scale, self.anchors * scale) + 1e-3).log()).softmax(1)
            beyond_handles = self.map(points) - tps_basis(self.anchors * scale, points * scale) @ before
            return beyond_handles * (nearness @ kept.float())[:, None]

        values = sources - detail(anchors)
        return Warp.sampled(
            lambda p: tps_basis(anchors * scale, p * scale) @ values + detail(p),
            self.content_size,
            self.frame_size,
            anchors,
            self._side,
        )

    def as_affine(self) -> "Warp":
        """The affine warp that comes nearest at the handles."""
        affine = Warp.from_points(*self.pairs(), self.content_size, self.frame_size, "affine")
        return replace(self, nodes=affine.nodes)

    def with_strength(self, strength: float) -> "Warp":
        """0 only places the subject, with its own proportions; 1 is this warp; more exaggerates."""
        if WarpSettings(strength=strength).strength == 1:
            return self
        rigid = self._rigid_nodes()
        return replace(self, nodes=unfold(torch.lerp(rigid, self.nodes, strength), rigid))

    def toward_centre(self, share: float) -> "Warp":
        """Part of the way to the whole photo, undistorted in the middle of the frame."""
        if not share:
            return self
        centred = Warp.covering(self.content_size, self.frame_size, whole=True)
        flip = torch.tensor([-1 if self.mirrored and share < 1 else 1, 1])
        plain = centred.map(lattice(self.nodes.shape[1], self.nodes.shape[0])) * flip
        return replace(self, nodes=unfold(torch.lerp(self.nodes, plain, share), plain))

    def in_photo_frame(self) -> "Warp":
        """The same change of proportions, with the subject where, and as large as, the photo has it."""
        placement = self._placement()
        inverse = torch.linalg.inv(placement[:2])
        points = lattice(self._side, self._side)
        in_frame = (points - placement[2]) @ inverse
        near = (1 - (in_frame.abs() - 1).clamp(0, 0.6) / 0.6).prod(-1, keepdim=True)
        # The change fades from the subject to each edge, which may slide along itself but stays an edge.
        anchors = apply_affine(placement, self.anchors)
        low, high = anchors.amin(0).clamp(-0.5, 0.5), anchors.amax(0).clamp(-0.5, 0.5)
        beyond = torch.maximum((low - points) / (low + 1), (points - high) / (1 - high)).clamp(0, 1)
        free = (1 + torch.cos(beyond * math.pi)) / 2
        nodes = points + (self.map(in_frame) - points) * free * torch.sin(near * math.pi / 2).square()
        nodes = unfold(nodes, points, movable=(points.abs() < 1).float())
        return replace(self, nodes=nodes, frame_size=self.content_size, anchors=anchors, proposed=False)

    @property
    def _side(self) -> int:
        """Nodes each way for a warp that is derived from this one, and must lose none of its detail."""
        return max(NODES, *self.nodes.shape[:2])

    def _placement(self) -> Tensor:
        """The affine matrix that puts the subject where this warp does, without distorting it."""
        # Not judged at the handles: if they lie along a curve, a bend alone can turn them over.
        flip = torch.tensor([-1.0 if self.mirrored else 1.0, 1.0])
        before, after = true_scale(self.frame_size), true_scale(self.content_size) * flip
        matrix = fit_similarity(self.anchors * before, self.map(self.anchors) * after)
        return torch.cat([matrix[:2] * before[:, None], matrix[2:]]) / after

    def _rigid_nodes(self) -> Tensor:
        return apply_affine(self._placement(), lattice(self.nodes.shape[1], self.nodes.shape[0]))


@dataclass(frozen=True)
class Alignment:
    """Both warps of a photo onto a geometry picture."""

    affine: Warp
    tps: Warp

    @property
    def confidence(self) -> float:
        return self.tps.confidence or 0.0

    @property
    def mirrored(self) -> bool:
        return self.tps.mirrored

    @property
    def notes(self) -> tuple[str, ...]:
        return self.tps.all_notes
