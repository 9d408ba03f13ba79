"""The lines of the underpainting, in the artwork's own ink."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..imaging.lines import draw_lines, outline
from ..imaging.maps import channels, ramp, spread, steepness, weighted_mean, weighted_quantiles
from ..imaging.tensors import blur
from .face import FEATURES, Face
from .palette import Palette
from .pen import Pen


@dataclass(frozen=True)
class Inks:
    """Opacities, for a bold pen at full ink."""

    least: float = 0.45  # On a sitter and round a subject, however faint the artwork's lines
    scene: float = 0.75
    crowded: tuple[float, float] = (0.5, 0.1)  # A scene loses its lines where they would cover this much of it.
    accent: float = 0.8
    brow: float = 0.18


INKS = Inks()


def ink_lines(
    guide: Tensor, simple: Tensor, tangent: Tensor, pen: Pen, palette: Palette, face: Face | None, opacity: float
) -> tuple[Tensor, Tensor]:
    """The guide with the lines of the simplified photo drawn on it; and those lines."""
    width, subject = pen.width * face.line_scale if face else pen.width**0.5, blur(palette.subject, 1)
    ink = draw_lines(simple[:, :1], tangent, width, 0.016 * width**0.5, (0.085 - 0.035 * pen.boldness) * width**0.5)
    ink = ink * (0.35 + 0.3 * (1 - palette.free) + 0.35 * subject)
    if face:
        ink = ink * (1 - 0.6 * blur(face.mask("hair"), 2)) * (1 - 0.6 * spread(face.mask("lips"), 1.5 * face.scale))
        ink = torch.maximum(ink, _contours(simple, face, pen))
        ink = ink * (1 - 0.7 * blur(face.mask("eye"), 0.8))  # Or a smiling eye would fill in.
    scene = face.behind if face else torch.ones_like(ink)
    in_scene = INKS.scene * pen.boldness * ramp(blur(ink, 8), *INKS.crowded)
    on_sitter = max(INKS.least, pen.boldness) * (min(1, 0.3 + face.scale) if face else 1)
    strength = torch.lerp(torch.tensor(on_sitter), in_scene, scene)
    inked = torch.lerp(guide, pen.colour, ink * opacity * strength)
    inked += scene * blur(guide - inked, 8)  # Many lines must not make a scene darker.
    if face:
        return inked, ink
    rim = spread(outline(subject, 2 * pen.width), 2) * draw_lines(simple[:, :1], tangent, width, 0.006, 0.04)
    return torch.lerp(inked, pen.colour, INKS.least * opacity * rim), torch.maximum(ink, rim)


def ink_accents(guide: Tensor, content: Tensor, tangent: Tensor, pen: Pen, face: Face) -> tuple[Tensor, Tensor]:
    touches = _accents(content, tangent, face)
    return torch.lerp(guide, pen.colour * channels(0.6, 0.3, 0.3), INKS.accent * touches), touches


def _contours(content: Tensor, face: Face, pen: Pen) -> Tensor:
    """The lines that an artist draws and a photo lacks: round the figure, the face and the eyes, and down the nose."""
    width, nose = pen.width * face.line_scale, face.mask("nose")
    edges = torch.maximum(outline(face.mask("background"), width), outline(face.skin, width))
    across = face.offsets[..., 0] - weighted_mean(face.offsets[None, None, ..., 0], nose)
    toward_light = 1 if weighted_mean(across * content[:, :1], nose) > 0 else -1
    down, right = torch.gradient(blur(nose, 2.5), dim=(2, 3))
    shaded_side = ramp((0.9 * toward_light * right - 0.35 * down) / (torch.hypot(down, right) + 1e-6), 0.25, 0.85)
    bridge = outline(nose, width) * shaded_side * max(0.0, 1.4 * pen.boldness - 0.4)
    eyes = blur(face.mask("eye"), 1.5 * face.scale)
    lids = (
        ramp(eyes.roll(-round(1.2 * width), 2) - eyes, 0.05, 0.3) * pen.boldness * 0.8
    )  # The band just above each eye
    return torch.stack([0.9 * edges * ramp(steepness(content), 0, 0.015), bridge, lids]).amax(0)


def _accents(content: Tensor, tangent: Tensor, face: Face) -> Tensor:
    """Thin, dark touches on lashes, pupils, nostrils, glasses and the line of the mouth. Teeth get none."""
    brightness, mouth = content[:, :1], spread(face.mask("lips"), 2 * face.scale)
    depth, near = (
        draw_lines(brightness, tangent, max(0.55, face.scale), 0, 1),
        spread(face.mask(*FEATURES), 3 * face.scale),
    )
    # Against the face's own deepest lines, so that a fair or flatly lit one is drawn as clearly as any.
    lines = ramp(depth / weighted_quantiles(depth, near, 0.95).clamp(0.05, 0.14), 0.16, 1)
    skin = weighted_mean(brightness, face.bare)
    in_shade = ramp(blur(brightness, 1.2 * face.scale) / skin, 0.92, 0.6)
    brows = INKS.brow * blur(face.mask("brows"), face.scale)
    return brows + (1 - brows) * lines * near * torch.lerp(torch.ones_like(mouth), in_shade, mouth)
