"""Step 2 of labelling portraits: the twelve regions, from the face mesh (features) and SAM 2.1 (everything else).

    python tools/label_portraits.py FACES_DIR OUT_DIR

FACES_DIR comes from find_faces.py. portrait_tags.json is model-labelled: it says who wears glasses or a hat, who is
bald, and whose overlay was too poor to keep. OUT_DIR gets NAME.jpg, NAME.mask.png and NAME.points.json,
for `geostyle train parser`.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import ConvexHull

from geostyle import Regions, load_image
from geostyle.backbones.sam import embed, propose_masks
from geostyle.geometry.points import from_pixels
from geostyle.imaging.edges import drop_specks
from geostyle.imaging.landmarks import POINT_NAMES
from geostyle.imaging.regions import PORTRAIT_NAMES
from geostyle.imaging.tensors import blur, resize

# Indices into MediaPipe's face mesh.
OVAL = [10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377, 152]
OVAL += [148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109]
EYES = [33, 7, 163, 144, 145, 153, 154, 155, 133, 173, 157, 158, 159, 160, 161, 246]
EYES = [EYES, [263, 249, 390, 373, 374, 380, 381, 382, 362, 398, 384, 385, 386, 387, 388, 466]]
BROWS = [[70, 63, 105, 66, 107, 55, 65, 52, 53, 46], [300, 293, 334, 296, 336, 285, 295, 282, 283, 276]]
LIPS = [61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291, 409, 270, 269, 267, 0, 37, 39, 40, 185]
NOSE = [193, 168, 417, 465, 343, 420, 279, 358, 327, 2, 98, 129, 49, 198, 114, 245]
LENSES = [[156, 46, 53, 52, 65, 193, 188, 100, 101, 117, 111], [383, 276, 283, 282, 295, 417, 412, 329, 330, 346, 340]]
# In the order of POINT_NAMES: the left side, the right side and the middle.
POINTS = [33, 159, 133, 145, 70, 105, 107, 129, 61, 54, 127, 93, 172, 149]
POINTS += [263, 386, 362, 374, 300, 334, 336, 358, 291, 284, 356, 323, 397, 378]
POINTS += [10, 168, 4, 2, 0, 13, 14, 17, 152]


class Face:
    def __init__(self, image: Image.Image, points: np.ndarray) -> None:
        self.image, self.points, self.embedding = image, points, embed(image)
        self.up = points[10] - points[152]
        offsets = np.stack(np.meshgrid(np.arange(image.width), np.arange(image.height)), -1) - points[152]
        # 0 at the chin and 1 at the top of the mesh; sideways in the same unit.
        self.height = offsets @ self.up / (self.up @ self.up)
        self.side = offsets @ [-self.up[1], self.up[0]] / (self.up @ self.up)

    def polygon(self, *outlines: list[int], hull: bool = False, grow: float = 0.0) -> np.ndarray:
        mask = Image.new("1", self.image.size)
        for indices in outlines:
            corners = self.points[indices]
            corners = corners[ConvexHull(corners).vertices] if hull else corners
            ImageDraw.Draw(mask).polygon(corners.ravel().tolist(), fill=1)
        return self.distance(np.array(mask)) <= grow

    def distance(self, mask: np.ndarray) -> np.ndarray:
        return ndimage.distance_transform_edt(~mask) / np.linalg.norm(self.up)

    def cut(self, inside: list, outside: list, want: np.ndarray, avoid: np.ndarray) -> np.ndarray:
        """Of SAM's proposals for these clicks, the one that covers most of `want` and least of `avoid`."""
        points = from_pixels(inside + outside, self.image.size)
        logits, _ = propose_masks(self.embedding, points, torch.arange(len(points)) < len(inside))
        masks = (resize(blur(logits[None], 1), self.image.size, "bilinear")[0] > 0).numpy()
        return max(masks, key=lambda mask: int((mask & want).sum()) - 3 * int((mask & avoid).sum()))


def deepest(mask: np.ndarray, least: float = 3) -> list:
    """The point furthest inside a mask, as a list that is empty if the mask is thin."""
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    return [np.unravel_index(depth.argmax(), depth.shape)[::-1]] if depth.max() >= least else []


def label(face: Face, rough: np.ndarray, tags: set[str]) -> np.ndarray:
    height, side, oval = face.height, face.side, face.polygon(OVAL)
    away, cheeks = face.distance(oval), list(face.points[[50, 280, 9, 199]])
    core = face.polygon([70, 9, 300, 352, 397, 152, 172, 123], hull=True)
    crown = deepest(rough & (height > 1.05) & (away > 0.08))
    chest = [p for half in (side < -0.2, side > 0.2) for p in deepest(rough & (height < -0.25) & half)]
    person = face.cut(cheeks[:1] + crown + chest, [], rough, face.distance(rough) > 0.25)
    person = ndimage.binary_fill_holes(person | core | ndimage.binary_erosion(rough, iterations=14))
    body = face.cut(chest, cheeks, person & (height < -0.1), oval | ~person | (height > 0.6)) if chest else ~person
    colours, top = np.array(face.image, float), np.zeros_like(person)
    if "hat" in tags:
        brim = [
            p for half in (side < -0.3, side > 0.3) for p in deepest(person & half & (height > 0.9) & (away > 0.05), 6)
        ]
        top = face.cut(crown + brim, cheeks + chest, person & ~oval & (height > 0.8), core | (height < 0.3)) & ~core
    elif crown and "bald" not in tags:
        top = face.cut(crown, cheeks + chest, person & ~oval & ~body & (height > 0.2), core | ~person | body) & ~core
        for half in (side < 0, side > 0):  # Long hair comes as separate pieces.
            if top.any() and (more := deepest(person & ~top & ~body & half & (away > 0.14) & (height > 0.05), 7)):
                piece = (
                    face.cut(more + crown, cheeks + chest, person & ~oval & ~body, core | ~person | body) & ~core & ~top
                )
                if piece.any() and np.linalg.norm(np.median(colours[piece], 0) - np.median(colours[top], 0)) < 50:
                    top |= piece
    hue = colours / (colours.sum(2, keepdims=True) + 10)
    skin_hued = np.linalg.norm(hue - np.median(hue[core], 0), axis=2) < 0.07
    throat = (np.abs(side) < 0.2) & (height < 0.05) & (height > -0.2) & person & ~oval & ~top & skin_hued
    shirt = ((colours.min(2) > 0.86 * colours.max(2)) | (colours[..., 2] > colours[..., 0])) & ~skin_hued
    shirt &= (height < 0.25) & (away > 0.04)
    skin = face.cut(
        cheeks + deepest(throat), chest + (crown if top.any() else []), oval | throat, top | ~person | shirt
    )
    if neck := deepest(throat & ~skin, 6):
        skin |= face.cut(neck, chest, throat, ~skin_hued & ~oval) & skin_hued & (np.abs(side) < 0.5)
    skin = ((skin & ~shirt) | oval) & person & ~top
    ear_level = (height > 0.3) & (height < 0.8) & (away > 0.004) & (away < 0.17)
    rest = person & ~skin & ~top
    warm = colours[..., 0] > 1.22 * colours[..., 2]
    parts = {
        "body": person,
        "hair": (top & ("hat" not in tags)) | (rest & ~body & (height > 0.45)),
        "skin": skin,
        "ears": ndimage.binary_opening(ear_level & (skin | (rest & ~body & warm)), iterations=2),
        "nose": face.polygon(NOSE + [4], hull=True, grow=0.004),
        "brows": face.polygon(*BROWS, grow=0.006) & ~top,
        "eye": face.polygon(*EYES, grow=0.007),
        "lips": face.polygon(LIPS, grow=0.004),
        "glasses": (face.polygon(*LENSES, hull=True, grow=0.012) | face.polygon([193, 417, 351, 122]))
        & ("glasses" in tags),
        "headwear": top & ("hat" in tags),
    }
    labels = np.zeros(person.shape, np.uint8)
    for name, mask in parts.items():
        labels[mask] = PORTRAIT_NAMES.index(name)
    return drop_specks(labels, 0.0004, np.isin(labels, [4, 5]))


def main(faces: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    tagged = json.loads(Path(__file__).with_name("portrait_tags.json").read_text())
    for path in sorted(faces.glob("*.jpg")):
        tags = {tag for tag, names in tagged.items() if path.stem in names}
        if "skip" not in tags:
            found, image = np.load(path.with_suffix(".npz")), load_image(path)
            Regions(label(Face(image, found["points"]), found["person"], tags)).save(out / f"{path.stem}.mask.png")
            shares = dict(zip(POINT_NAMES, (found["points"][POINTS] / image.size).tolist(), strict=True))
            (out / f"{path.stem}.points.json").write_text(json.dumps(shares))
            shutil.copy(path, out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
