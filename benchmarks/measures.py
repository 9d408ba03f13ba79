"""Judges a painting with networks that geostyle does not use. Each measure alone can be gamed, so read them together.

Needs `pip install dlib-bin face_recognition_models`.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import dlib
import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torchvision.models import resnet50
from torchvision.models.feature_extraction import create_feature_extractor

import geostyle
from geostyle.backbones.hub import read_weights
from geostyle.backbones.normalise import imagenet_normalise
from geostyle.imaging.tensors import luminance, to_tensor
from geostyle.storage.images import fit_size, resized


class LineUp:
    """dlib's face recogniser, and the portraits that it chooses among."""

    def __init__(self, portraits: list[Path]) -> None:
        models = Path(find_spec("face_recognition_models").origin).with_name("models")
        self.detector = dlib.get_frontal_face_detector()
        self.landmarks = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
        self.encoder = dlib.face_recognition_model_v1(str(models / "dlib_face_recognition_resnet_model_v1.dat"))
        self.known = {path.name: faces[0] for path in portraits if (faces := self.faces(geostyle.load_image(path)))}

    def faces(self, image: Image.Image) -> list[np.ndarray]:
        pixels = np.array(resized(image, fit_size(image.size, 640)))
        shapes = [self.landmarks(pixels, box) for box in self.detector.run(pixels, 0, -0.5)[0]]
        return [np.array(self.encoder.compute_face_descriptor(pixels, shape)) for shape in shapes]

    def rank(self, result: Image.Image, sitter: str) -> int:
        """The sitter's place among the portraits; 1 is recognised, and last if no face is seen."""
        if not (faces := self.faces(result)):
            return len(self.known)
        distances = {name: np.linalg.norm(code - faces[0]) for name, code in self.known.items()}
        return sum(distance <= distances[sitter] for distance in distances.values())


def copied_share(result: Image.Image, artwork: Image.Image) -> float:
    """The share of 32 px blocks, at 256 px, whose detail is that of the artwork in the same place."""

    def blocks(image: Image.Image) -> torch.Tensor:
        grey = to_tensor(image.convert("L"), fit_size(result.size, 256))
        return F.unfold(grey - F.avg_pool2d(grey, 9, 1, 4, count_include_pad=False), 32, stride=16)

    return float((torch.cosine_similarity(blocks(result), blocks(artwork)) > 0.6).float().mean())


@cache
def _early_resnet() -> torch.nn.Module:
    network = resnet50()
    network.load_state_dict(read_weights("timm/resnet50.a1_in1k"))
    return create_feature_extractor(network.eval().requires_grad_(False), ["layer1", "layer2"])


def _spots(image: Image.Image, side: int) -> torch.Tensor:
    fine, coarse = _early_resnet()(imagenet_normalise(to_tensor(image, fit_size(image.size, side)))).values()
    return torch.cat([F.avg_pool2d(fine, 2, ceil_mode=True), coarse], 1)[0, :, 2:-2, 2:-2].flatten(1).T


def style_gain(result: Image.Image, photo: Image.Image, artwork: Image.Image) -> float:
    """How far ResNet-50's spots have moved toward their nearest in the artwork: 0 is the photo, 1 the artwork."""
    theirs = torch.cat([_spots(artwork, side) for side in (384, 512, 768)])

    def unit(spots: torch.Tensor) -> torch.Tensor:
        return F.normalize((spots - theirs.mean(0)) / (theirs.std(0) + 0.1 * theirs.std()), dim=1)

    after, before = (1 - (unit(_spots(image, 512)) @ unit(theirs).T).amax(1).mean() for image in (result, photo))
    return float(1 - after / before)


def complexion(image: Image.Image, regions: geostyle.Regions) -> float:
    """The mean brightness of the skin."""
    return float(luminance(to_tensor(image))[0, 0][regions.at(image.size) == regions.names.index("skin")].mean())
