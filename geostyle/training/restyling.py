"""Painted, engraved and drawn copies of portraits, so that the parser finds faces in artworks too."""

import math
import random
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from ..imaging.landmarks import POINT_NAMES, indices
from ..imaging.regions import Regions
from ..imaging.tensors import blur, digest, pixel_grid, resize, size_of, to_image, to_tensor
from ..pipeline.engraving import engrave
from ..pipeline.stylizing import stylize
from ..storage.files import replacing
from ..storage.images import load_image, resized
from .caricatures import caricature
from .portrait_mixing import any_colour
from .portraits import ID, Portrait

SHARES = {"photo": 0.4, "painted": 0.22, "engraved": 0.06, "hatched": 0.1, "drawn": 0.22}


@dataclass(frozen=True)
class Restyler:
    """Draws on Python's `random`. Without artworks, portraits stay photos."""

    artworks: list[Image.Image]
    folder: Path  # Keeps the copies that are slow to make

    def vary(self, portrait: Portrait) -> Portrait:
        kind = random.choices(list(SHARES), list(SHARES.values()))[0] if self.artworks else "photo"
        if kind in ("painted", "engraved"):
            portrait = replace(portrait, image=self._copy(portrait, kind))
        if random.random() < (0.35 if kind == "photo" else 0.8):
            portrait = caricature(portrait, random.uniform(0.5, 1.2))
        if kind == "drawn" and np.isfinite(portrait.points).all():
            return replace(portrait, image=_drawn(portrait, random.choice(self.artworks)))
        return replace(portrait, image=_hatched(portrait.image)) if kind == "hatched" else portrait

    def without_people(self, scene: Image.Image) -> Image.Image:
        return _hatched(scene) if self.artworks and random.random() < 0.2 else scene

    def _copy(self, portrait: Portrait, kind: str) -> Image.Image:
        if not (file := self.folder / f"{kind}-{digest(portrait.image)[-16:]}.png").exists():
            if kind == "painted":
                manner = {"alpha": random.uniform(1, 3), "beta": random.uniform(0.3, 1), "quality": "draft"}
                copy = stylize(portrait.image, random.choice(self.artworks), warp="none", size=448, **manner)
            else:
                hand = random.choice(["lowell", "durer", "mellan"])
                copy = engrave(portrait.image, Regions(np.array(portrait.labels)), hand=hand, size=640).image
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(file) as scratch:
                copy.save(scratch)
        return resized(load_image(file), portrait.image.size)


def _hatched(image: Image.Image) -> Image.Image:
    """Wavering lines that swell with the shadows, crossed in the darkest, on tinted paper."""
    tone = to_tensor(ImageOps.autocontrast(image.convert("L"), 2)) ** random.uniform(0.5, 1.2)
    tone += random.uniform(0.5, 2.5) * (blur(tone, 1) - blur(tone, 4))
    places, paper = pixel_grid(size_of(tone)) * torch.tensor(size_of(tone)) / 2, torch.ones_like(tone)
    angle, period = random.uniform(0, math.pi), random.uniform(3, 8)
    for turn, reach in ((0, 1.0), (1.1, 0.55)):
        along = places @ torch.tensor([math.cos(angle + turn), math.sin(angle + turn)])
        wave = torch.cos((along + random.uniform(10, 50) * blur(tone, 12)) * 2 * math.pi / period)
        paper *= (3 * (tone / reach - 0.5 - 0.45 * wave) + 0.6).clamp(0, 1)
    return ImageOps.colorize(to_image(paper), any_colour(50), (250, random.randint(225, 250), random.randint(190, 250)))


def _drawn(portrait: Portrait, artwork: Image.Image) -> Image.Image:
    """Flat colours and a few lines, as in a print or a modernist's portrait, over the grain of an artwork."""
    labels, pixels, points = np.array(portrait.labels), np.array(portrait.image, float), portrait.points
    labels[np.isin(labels, [ID[name] for name in ("nose", "eye", "brows", "glasses", "ears", "lips")])] = ID["skin"]
    unit = float(np.linalg.norm(points[indices("mouth_corner")].mean(0) - points[indices("eye")].mean(0)))
    flat, shading = pixels.copy(), random.choice([0, 0, 0.2, 0.5])
    for label in np.unique(labels):
        colour = any_colour() if random.random() < 0.4 else pixels[labels == label].mean(0) * random.uniform(0.9, 1.4)
        flat[labels == label] = colour
    image = Image.fromarray((flat + shading * (pixels - flat)).clip(0, 255).astype(np.uint8))
    planes = image.copy()
    for _ in range(random.choice([0, 0, 4, 9])):
        corners = points[random.randrange(len(points))] + [[random.gauss(0, 0.6 * unit) for _ in "xy"] for _ in "abcd"]
        ImageDraw.Draw(planes, "RGBA").polygon(corners.ravel().tolist(), (*any_colour(), random.randint(80, 220)))
    image.paste(planes, mask=Image.fromarray(labels == ID["skin"]))
    ink, width = any_colour(70), max(1, round(unit * random.uniform(0.012, 0.06)))
    if random.random() < 0.75:
        borders = np.array(Image.fromarray(labels).filter(ImageFilter.FIND_EDGES)) > 0
        image.paste(ink, mask=Image.fromarray(borders).convert("L").filter(ImageFilter.MaxFilter(width | 1)))
    _draw_features(image, dict(zip(POINT_NAMES, points, strict=True)), ink, width)
    grain = to_tensor(ImageOps.fit(artwork, image.size, bleed=random.uniform(0, 0.4)))
    grain = (grain - blur(grain, 3)).clamp(-0.15, 0.15) * random.uniform(0, 0.8)
    return to_image(blur(to_tensor(image), random.uniform(0.5, 1.4)) + resize(grain, image.size))


def _draw_features(image: Image.Image, at: dict[str, np.ndarray], ink: tuple[int, int, int], width: int) -> None:
    pen, steps = ImageDraw.Draw(image), np.linspace(0, 1, 9)[:, None]

    def arc(*names: str) -> list[float]:
        start, middle, end = (at[name] for name in names)
        line = start + (end - start) * steps + 4 * steps * (1 - steps) * (middle - (start + end) / 2)
        return line.ravel().tolist()

    white, iris = random.choice([(240, 235, 220), any_colour(), ink]), random.choice([ink, any_colour(160)])
    brow, gaze, pupil = round(width * random.uniform(0, 3)), random.gauss(0, 0.12), random.uniform(0.3, 0.6)
    for side in ("left", "right"):
        outer, top, inner, bottom = (f"{side}_eye_{name}" for name in ("outer", "top", "inner", "bottom"))
        pen.polygon(arc(outer, top, inner) + arc(inner, bottom, outer), white, ink, max(1, width // 2))
        centre = (at[top] + at[bottom]) / 2 + gaze * np.abs(at[outer] - at[inner])
        radius = pupil * np.linalg.norm(at[top] - at[bottom]) + 1
        pen.ellipse([*(centre - radius), *(centre + radius)], iris)
        pen.line(arc(outer, top, inner), ink, width)
        pen.line(arc(f"{side}_brow_outer", f"{side}_brow_top", f"{side}_brow_inner"), ink, max(1, brow))
    side = random.choice(["left", "right"])
    pen.line([*at[f"{side}_brow_inner"], *at["bridge"], *at[f"{side}_nostril"], *at["nose_base"]], ink, width // 2 + 1)
    if random.random() < 0.6:
        pen.line(arc("left_nostril", "nose_base", "right_nostril"), ink, width)
    left, right, red = "left_mouth_corner", "right_mouth_corner", (random.randint(120, 220), *any_colour(110)[1:])
    if random.random() < 0.75:
        pen.polygon(arc(left, "lip_top", right) + arc(right, "lip_bottom", left), red)
    pen.polygon(arc(left, "mouth_top", right) + arc(right, "mouth_bottom", left), random.choice([white, ink]))
    pen.line(arc(left, "mouth_top", right), ink, width)
    if random.random() < 0.8:
        jaw = arc("left_cheek", "left_jaw", "left_jowl") + arc("left_jowl", "chin", "right_jowl")
        pen.line(jaw + arc("right_jowl", "right_jaw", "right_cheek"), ink, width)
