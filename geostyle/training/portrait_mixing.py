"""Varies a few plain portraits for training: new crops, backdrops, light, hats, glasses and jewellery."""

import math
import random
from dataclasses import replace

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from ..backbones.tokens import describe, whole_view
from .portraits import ID, SIDE, Portrait


def mix_sample(portrait: Portrait, others: list[Portrait], backdrop: Image.Image | None) -> Portrait:
    """Draws on Python's `random`."""
    # A picture that shows more of the body is more often shown from further off.
    close = random.random() < (0.45 if portrait.face()[1] < 0.3 * portrait.image.height else 0.75)
    height = SIDE * (random.uniform(0.34, 0.7) if close else random.uniform(0.08, 0.32))
    centre = SIDE * np.array(
        [random.uniform(0.4, 0.6), random.uniform(0.4, 0.6) if close else random.uniform(0.2, 0.5)]
    )
    angle = random.gauss(0, 0.17)
    sample = portrait.placed(centre, height, angle, random.random() < 0.5)
    inside = Portrait(sample.image, sample.labels.point(lambda label: 255 * (label > 0)))
    keep_own = backdrop is None or random.random() < 0.35
    shown = sample.image.convert("L").point(lambda value: 255 * (value > 0)) if keep_own else inside.labels
    behind = _backdrop(backdrop)
    image = _recolour(
        Image.composite(sample.image, behind, _soft(Image.composite(inside.labels, shown, inside.labels))), sample
    )
    sample, hats = replace(sample, image=image), [other for other in others if other.labels.histogram()[ID["headwear"]]]
    if others and random.random() < (0.1 if close else 0.4):
        beside = centre + height * np.array([random.choice([-1, 1]) * random.uniform(0.95, 2), random.gauss(0, 0.3)])
        _add_companion(sample, random.choice(others).placed(beside, height * random.uniform(0.8, 1.1), -angle, False))
    elif hats and not len(sample.where("headwear")) and random.random() < 0.14:
        _put_on_hat(sample, random.choice(hats).placed(centre, height * 1.04, angle, random.random() < 0.5), behind)
    elif not len(sample.where("glasses")) and random.random() < 0.07:
        _put_on_glasses(sample, centre, height)
    elif random.random() < 0.15:
        _put_on_earrings(sample, centre, height)
    return replace(sample, image=relight(sample.image))


def faceless_sample(photo: Image.Image) -> Portrait:
    return Portrait(relight(ImageOps.fit(photo, (SIDE, SIDE))), Image.new("L", (SIDE, SIDE)))


def head_crop(photo: Image.Image) -> Image.Image:
    """Around where DINOv2 looks hardest, which on an animal is its face."""
    tokens = describe(whole_view(photo))
    centre = (tokens.points[tokens.attention.topk(12).indices].median(0).values.numpy() + 1) / 2 * photo.size
    half = min(photo.size) * random.uniform(0.13, 0.5)
    x, y = np.clip(centre + [random.gauss(0, half / 4) for _ in "xy"], half, np.subtract(photo.size, half)).tolist()
    crop = photo.rotate(random.gauss(0, 10), center=(x, y)).crop((x - half, y - half, x + half, y + half))
    return ImageOps.mirror(crop) if random.random() < 0.5 else crop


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


def any_colour(high: int = 255) -> tuple[int, int, int]:
    grey = random.randint(0, high)
    red, green, blue = (min(255, max(0, round(random.gauss(grey, high / 6)))) for _ in range(3))
    return red, green, blue


def _backdrop(photo: Image.Image | None) -> Image.Image:
    if photo is None or random.random() < 0.2:
        return Image.new("RGB", (SIDE, SIDE), any_colour())
    crop = ImageOps.fit(
        photo, (SIDE, SIDE), bleed=random.uniform(0, 0.35), centering=(random.random(), random.random())
    )
    return crop.filter(ImageFilter.GaussianBlur(random.choice([0, 0, 1, 3, 7])))


def _recolour(image: Image.Image, sample: Portrait) -> Image.Image:
    """Other colours for hair and clothes than politicians have."""
    for name in ("hair", "body"):
        if random.random() < 0.25:
            dyed = ImageOps.colorize(
                image.convert("L"), any_colour(50), "white", any_colour(), midpoint=random.randint(50, 130)
            )
            image = Image.composite(
                dyed, image, _soft(sample.labels.point([255 * (n == ID[name]) for n in range(256)]))
            )
    return image


def _add_companion(sample: Portrait, other: Portrait) -> None:
    """Behind the sitter."""
    mask = Image.fromarray((np.array(other.labels) > 0) & (np.array(sample.labels) == 0)).convert("L")
    sample.image.paste(other.image, mask=_soft(mask))
    sample.labels.paste(other.labels, mask=mask)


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
    dyed = ImageOps.colorize(ImageOps.autocontrast(wearer.image.convert("L"), mask=mask), any_colour(60), any_colour())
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
        any_colour(90),
        (*any_colour(50), random.choice([30, 190, 245])),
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
    metal, drop = random.choice([(225, 185, 90), (235, 230, 220), any_colour()]), random.uniform(1, 2.2)
    for side in (ears[ears[:, 0] < centre[0]], ears[ears[:, 0] >= centre[0]]):
        if len(side):
            x, y = side[side[:, 1].argmax()]
            box = [x - radius, y - radius, x + radius, y + radius * drop]
            ImageDraw.Draw(sample.image).ellipse(box, metal, tuple(part // 2 for part in metal))
            ImageDraw.Draw(sample.image).ellipse([x - radius / 2, y - radius / 2, x, y], "white")
            ImageDraw.Draw(sample.labels).ellipse(box, ID["accessory"])
