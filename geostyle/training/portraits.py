"""A labelled portrait, for training the parser."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import InputError
from ..imaging.landmarks import MIRRORED, POINT_NAMES
from ..imaging.regions import PORTRAIT_NAMES, Regions

SIDE = 392
POINTS_SUFFIX = ".points.json"
ID = {name: index for index, name in enumerate(PORTRAIT_NAMES)}


def no_points() -> np.ndarray:
    return np.full((len(POINT_NAMES), 2), np.nan)


def points_beside(path: Path, image: Image.Image) -> np.ndarray:
    """In pixels, from a file that gives each point's name its x and y as shares of the picture."""
    if not (file := path.with_name(path.stem + POINTS_SUFFIX)).exists():
        return no_points()
    try:
        listed = json.loads(file.read_bytes())
        return np.array([listed[name] for name in POINT_NAMES], float).reshape(len(POINT_NAMES), 2) * image.size - 0.5
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file.name} must give an x and a y for each of: {', '.join(POINT_NAMES)}.") from error


@dataclass(frozen=True)
class Portrait:
    image: Image.Image
    labels: Image.Image  # mode L
    points: np.ndarray = field(default_factory=no_points)  # (K, 2) pixels; NaN if unknown

    def where(self, *names: str) -> np.ndarray:
        """(N, 2) x, y of the named regions' pixels."""
        return np.stack(np.nonzero(np.isin(np.array(self.labels), [ID[name] for name in names]))[::-1], 1)

    def face(self) -> tuple[np.ndarray, float]:
        """The centre of the features, and about the face's height."""
        x, y, height = Regions(np.array(self.labels)).face() or (
            *np.divide(self.image.size, 2),
            max(self.image.size) / 2,
        )
        return np.array([x, y]), height

    def placed(self, centre: np.ndarray, height: float, angle: float, flip: bool) -> "Portrait":
        """On a SIDE square, with the face at `centre` and `height` tall."""
        origin, own = self.face()
        reduction = max(1, int(own / height))
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        linear = turn * own / height * [-1 if flip else 1, 1]
        matrix = np.column_stack([linear, origin - linear @ centre]).ravel()
        image = self.image.reduce(reduction).transform(
            (SIDE, SIDE), Image.Transform.AFFINE, (matrix / reduction).tolist(), Image.Resampling.BICUBIC
        )
        points = (self.points + 0.5 - origin) @ np.linalg.inv(linear).T + centre - 0.5
        labels = self.labels.transform((SIDE, SIDE), Image.Transform.AFFINE, matrix.tolist())
        return Portrait(image, labels, points[MIRRORED] if flip else points)
