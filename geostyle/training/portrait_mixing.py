"""Varies a few plain portraits for training: new crops, backdrops, light, hats, glasses and jewellery."""

import math
import random
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from ..imaging.regions import PORTRAIT_NAMES, Regions

SIDE = 448
ID = {name: index for index, name in enumerate(PORTRAIT_NAMES)}


@dataclass(frozen=True)
class Portrait:
    image: Image.Image
    labels: Image.Image  # mode L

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
        return Portrait(image, self.labels.transform((SIDE, SIDE), Image.Transform.AFFINE, matrix.tolist()))


def mix_sample(portrait: Portrait, hats: list[Portrait], backdrop: Image.Image | None) -> Portrait:
    """Draws on Python's `random`."""
    # A picture that shows more of the body is more often shown from further off.
    close = random.random() < (0.35 if portrait.face()[1] < 0.3 * portrait.image.height else 0.8)
    height = SIDE * (random.uniform(0.36, 0.62) if close else random.uniform(0.09, 0.3))
    centre = SIDE * np.array(
        [random.uniform(0.4, 0.6), random.uniform(0.4, 0.6) if close else random.uniform(0.2, 0.5)]
    )
    angle = random.gauss(0, 0.14)
    sample = portrait.placed(centre, height, angle, random.random() < 0.5)
    inside = Portrait(sample.image, sample.labels.point(lambda label: 255 * (label > 0)))
    keep_own = backdrop is None or random.random() < 0.35
    shown = sample.image.convert("L").point(lambda value: 255 * (value > 0)) if keep_own else inside.labels
    behind = _backdrop(backdrop)
    image = _recolour(
        Image.composite(sample.image, behind, _soft(Image.composite(inside.labels, shown, inside.labels))), sample
    )
    sample = Portrait(image, sample.labels)
    if hats and not len(sample.where("headwear")) and random.random() < 0.14:
        _put_on_hat(sample, random.choice(hats).placed(centre, height * 1.04, angle, random.random() < 0.5), behind)
    if not len(sample.where("glasses")) and random.random() < 0.07:
        _put_on_glasses(sample, centre, height)
    if random.random() < 0.15:
        _put_on_earrings(sample, centre, height)
    return Portrait(relight(sample.image), sample.labels)


def faceless_sample(photo: Image.Image) -> Portrait:
    return Portrait(relight(ImageOps.fit(photo, (SIDE, SIDE))), Image.new("L", (SIDE, SIDE)))


def relight(image: Image.Image) -> Image.Image:
    pixels = torch.from_numpy(np.array(image)).float() / 255
    ramp = torch.linspace(-1, 1, SIDE)
    light = (random.gauss(0, 0.25) * ramp[:, None] + random.gauss(0, 0.3) * ramp).exp()[..., None]
    tint = torch.tensor([random.uniform(0.85, 1.12) for _ in range(3)])
    pixels = (pixels * light * tint).clamp(0, 1) ** math.exp(random.gauss(0, 0.25))
    image = Image.fromarray((pixels * 255).byte().numpy())
    return ImageEnhance.Color(image).enhance(0 if random.random() < 0.12 else random.uniform(0.6, 1.3))


def _soft(mask: Image.Image) -> Image.Image:
    return mask.filter(ImageFilter.GaussianBlur(random.uniform(0.6, 1.6)))


def _colour(high: int = 255) -> tuple[int, int, int]:
    grey = random.randint(0, high)
    red, green, blue = (min(255, max(0, round(random.gauss(grey, high / 6)))) for _ in range(3))
    return red, green, blue


def _backdrop(photo: Image.Image | None) -> Image.Image:
    if photo is None or random.random() < 0.2:
        return Image.new("RGB", (SIDE, SIDE), _colour())
    crop = ImageOps.fit(
        photo, (SIDE, SIDE), bleed=random.uniform(0, 0.35), centering=(random.random(), random.random())
    )
    return crop.filter(ImageFilter.GaussianBlur(random.choice([0, 0, 1, 3, 7])))


def _recolour(image: Image.Image, sample: Portrait) -> Image.Image:
    """Other colours for hair and clothes than politicians have."""
    for name in ("hair", "body"):
        if random.random() < 0.25:
            dyed = ImageOps.colorize(
                image.convert("L"), _colour(50), "white", _colour(), midpoint=random.randint(50, 130)
            )
            image = Image.composite(
                dyed, image, _soft(sample.labels.point([255 * (n == ID[name]) for n in range(256)]))
            )
    return image


def _put_on_hat(sample: Portrait, wearer: Portrait, behind: Image.Image) -> None:
    hat = np.array(wearer.labels) == ID["headwear"]
    if not hat.any():
        return
    # Hair that would stick out above the brim goes, as it would under a real hat.
    rows = np.nonzero(hat.any(1))[0]
    above = Image.fromarray((np.arange(SIDE)[:, None] < rows.mean() + 0.2 * len(rows)).repeat(SIDE, 1)).convert("L")
    sample.image.paste(behind, mask=above)
    sample.labels.paste(0, mask=above)
    mask = Image.fromarray(hat).convert("L")
    dyed = ImageOps.colorize(ImageOps.autocontrast(wearer.image.convert("L"), mask=mask), _colour(60), _colour())
    sample.image.paste(dyed if random.random() < 0.6 else wearer.image, mask=_soft(mask))
    sample.labels.paste(ID["headwear"], mask=mask)


def _put_on_glasses(sample: Portrait, centre: np.ndarray, height: float) -> None:
    eyes = sample.where("eye")
    sides = [eyes[side] for side in (eyes[:, 0] < centre[0], eyes[:, 0] >= centre[0])]
    if not all(map(len, sides)):
        return
    left, right = (side.mean(0) + [0, 0.015 * height] for side in sides)
    half = np.linalg.norm(right - left) * np.array([0.44, random.uniform(0.27, 0.4)])
    frame, lens, rim = (
        _colour(90),
        (*_colour(50), random.choice([30, 190, 245])),
        max(1, round(height * random.uniform(0.008, 0.03))),
    )
    paint, mark = ImageDraw.Draw(sample.image, "RGBA"), ImageDraw.Draw(sample.labels)
    for eye in (left, right):
        paint.rounded_rectangle([*(eye - half), *(eye + half)], int(half[1] * 0.8), lens, frame, rim)
        mark.rounded_rectangle([*(eye - half), *(eye + half)], int(half[1] * 0.8), ID["glasses"])
    bridge = [*(left + half * [1, -0.3]), *(right + half * [-1, -0.3])]
    paint.line(bridge, frame, rim)
    mark.line(bridge, ID["glasses"], rim)


def _put_on_earrings(sample: Portrait, centre: np.ndarray, height: float) -> None:
    ears, radius = sample.where("ears"), height * random.uniform(0.02, 0.05)
    metal, drop = random.choice([(225, 185, 90), (235, 230, 220), _colour()]), random.uniform(1, 2.2)
    for side in (ears[ears[:, 0] < centre[0]], ears[ears[:, 0] >= centre[0]]):
        if len(side):
            x, y = side[side[:, 1].argmax()]
            box = [x - radius, y - radius, x + radius, y + radius * drop]
            ImageDraw.Draw(sample.image).ellipse(box, metal, tuple(part // 2 for part in metal))
            ImageDraw.Draw(sample.image).ellipse([x - radius / 2, y - radius / 2, x, y], "white")
            ImageDraw.Draw(sample.labels).ellipse(box, ID["accessory"])
