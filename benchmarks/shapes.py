"""How well faces are matched, and how much of a shape picture's proportions a result takes.

    python benchmarks/shapes.py LABELLED_DIR PICTURES_DIR

LABELLED_DIR is the parser's training folder; only the portraits that training holds out are used. Each is matched to a
caricature of another, randomly warped and then painted, whose landmarks are carried through the warp. Proportions and
turns are measured with dlib's landmarks, which the product does not use.
"""

import argparse
import random
from importlib.util import find_spec
from pathlib import Path

import dlib
import numpy as np
from keypoints import share_landed
from PIL import Image

import geostyle
from geostyle.imaging.landmarks import indices
from geostyle.storage.folders import pictures_in
from geostyle.training.caricatures import caricature
from geostyle.training.data import readable
from geostyle.training.parser import HELD_OUT
from geostyle.training.portraits import Portrait, points_beside

SCORED = indices(
    "forehead", "cheek", "chin", "brow_outer", "brow_inner", "eye_outer", "eye_inner", "tip", "corner", "lip"
)
TURNED = ("self_1889", "bandaged", "vermeer", "weyden", "oniji", "jawlensky")
FRONTAL = 0.35
DETECT = dlib.get_frontal_face_detector()
MODELS = Path(find_spec("face_recognition_models").origin).with_name("models")
LOCATE = dlib.shape_predictor(str(MODELS / "shape_predictor_68_face_landmarks.dat"))


def length_and_turn(image: Image.Image, height: float = 1.0) -> np.ndarray:
    """Logarithms of eyes to mouth over the eyes' width, and of nose to one cheek over nose to the other."""
    pixels = np.array(image)
    points = np.array([(p.x, p.y * height) for p in LOCATE(pixels, DETECT(pixels, 0)[0]).parts()])
    eyes, mouth = points[36:48].mean(0), points[48:60].mean(0)
    lengths = np.linalg.norm(
        [mouth - eyes, points[45] - points[36], points[30] - points[2], points[30] - points[14]], axis=1
    )
    return np.log(lengths[::2] / lengths[1::2])


def main(labelled: Path, pictures: Path) -> None:
    random.seed(0)
    artworks, landed, taken, turns = pictures_in(pictures / "paintings"), [], {1.3: [], 0.78: []}, []
    held_out = list(readable(pictures_in(labelled)[::HELD_OUT], 640))
    people = [Portrait(image, Image.new("L", image.size), points_beside(path, image)) for path, image in held_out]
    for number, sitter in enumerate(people):
        for other in (people[number - 1], people[number - 2]):
            drawn = caricature(other)
            painted = geostyle.stylize(
                drawn.image, random.choice(artworks), warp="none", size=640, alpha=2, quality="draft"
            )
            found = geostyle.align(sitter.image, painted, mirror=False)
            landed.append(
                [
                    share_landed(w.to_source(drawn.points[SCORED]), sitter.points[SCORED])
                    for w in (found.affine, found.tps)
                ]
            )
    print(f"PCK@0.1 on {len(landed)} caricatures, affine and TPS: {(100 * np.mean(landed, 0)).round(1)}")
    sitters = [image for path, image in held_out if path.name.startswith("congress")]
    for number, sitter in enumerate(sitters):
        own, other = length_and_turn(sitter), sitters[number - 1]
        for height, shares in taken.items():
            result = geostyle.reshape(sitter, other.resize((other.width, round(other.height * height)))).image
            shares.append((length_and_turn(result) - own)[0] / (length_and_turn(other, height) - own)[0])
        artwork = next(path for path in artworks if TURNED[number % len(TURNED)] in path.name)
        if abs(own[1]) < FRONTAL:
            turns.append(abs(length_and_turn(geostyle.reshape(sitter, artwork).image) - own)[1])
    for height, shares in taken.items():
        print(f"Share of the proportions taken at {height}: mean {np.mean(shares):.2f}, least {min(shares):.2f}")
    print(f"Change of {len(turns)} frontal heads' turn: mean {np.mean(turns):.3f}, most {max(turns):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labelled", type=Path)
    parser.add_argument("pictures", type=Path)
    main(**vars(parser.parse_args()))
