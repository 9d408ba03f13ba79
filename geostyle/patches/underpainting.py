"""The underpainting: the picture that the patches are fitted to, and how firmly each place holds to it."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..imaging.tensors import blur, size_of
from .face import Face, accents, contours, lay_planes, own_colouring, skin_tones
from .lines import Pen, draw_lines, outline, simplify, stroke_flow, tangents
from .manner import Manner
from .maps import ramp, scaled, spread, steepness, weighted_mean
from .palette import Clues, Palette, recolour
from .stock import Stock

OWN_COLOUR = 0.3
VIVID_HUE = 0.04  # An artwork with less colour than this is not given all of the subject's own.


@dataclass(frozen=True)
class Holds:
    """From 0, where the patches are free, to 1, where the underpainting comes through whole."""

    subject: float = 0.18
    skin: float = 0.16
    small_face: float = 0.7  # Added as a face shrinks to nothing
    edge: float = 0.8
    backdrop_edge: float = 0.65
    plane: float = 0.7
    feature: float = 0.85


HOLDS = Holds()


@dataclass(frozen=True)
class Likeness:
    """What is known of a portrait."""

    face: Face
    stock_skin: Tensor | None = None  # If the artwork shows skin too
    onto_stock: Tensor | None = None  # See `lay_planes`.


@dataclass(frozen=True)
class Underpainting:
    """All maps have one size."""

    guide: Tensor
    glaze: Tensor  # Added to the finished paint
    hold: Tensor
    edges: Tensor
    features: Tensor  # Eyes, mouths and the like, which must stay clean
    skin: Tensor
    subject: Tensor
    flow: Tensor
    palette: Palette

    def holding(self, picture: Tensor, where: Tensor) -> "Underpainting":
        """With another picture in part of the frame, to be followed closely."""
        hold, features = (torch.lerp(values, values.new_tensor(0.9), where) for values in (self.hold, self.features))
        guide = torch.lerp(self.guide, picture, where)
        return replace(self, guide=guide, glaze=self.glaze * (1 - where), hold=hold, features=features)


def underpaint(
    content: Tensor, stock: Stock, pen: Pen, clues: Clues, likeness: Likeness | None, manner: Manner
) -> Underpainting:
    tangent, h = tangents(content), HOLDS
    simple = simplify(content, tangent)
    guide, palette = recolour(simple, stock, clues)
    subject, nothing = blur(palette.subject, 1), torch.zeros_like(content[:, :1])
    face, planes = likeness.face if likeness else None, nothing
    if likeness and likeness.stock_skin is not None:
        bristles = ramp(blur((content - simple)[:, :1].abs(), 3), 0.012, 0.028)
        tones = skin_tones(simple, bristles, likeness.face, stock, likeness.stock_skin)
        guide[:, :1].lerp_(tones, 0.85 * likeness.face.skin)
        if likeness.onto_stock is not None:
            guide, planes = lay_planes(guide, likeness.face, stock, likeness.stock_skin, likeness.onto_stock)

    guide[:, :1].clamp_(max=stock.lightest)
    hue = manner.own_hue * float(
        ramp(weighted_mean(stock.colours[:, 1:].norm(dim=1)[None], 1 - stock.excluded), 0, VIVID_HUE)
    )
    # An animal or a building keeps some of its own colour, as a sitter does.
    own = OWN_COLOUR * (clues.regions[0].shape[1] == 1)
    glaze = own * subject * blur(simple - guide, 1.5) * torch.tensor([1, hue, hue]).view(1, 3, 1, 1)
    width = pen.width * face.scale**0.5 if face else pen.width**0.5
    ink = draw_lines(simple[:, :1], tangent, width, 0.016 * width**0.5, (0.085 - 0.035 * pen.boldness) * width**0.5) * (
        0.4 + 0.6 * subject
    )
    if likeness and face:
        glaze = glaze * face.mask("background") + own_colouring(
            simple, guide, face, likeness.stock_skin is not None, hue
        )
        ink = ink * (1 - 0.6 * blur(face.mask("hair"), 2)) * (1 - 0.6 * spread(face.mask("lips"), 1.5 * face.scale))
        ink = torch.maximum(ink, contours(simple, face, pen))
        ink = ink * (1 - 0.7 * blur(face.mask("eye"), 0.8))  # Or a smiling eye would fill in.
    else:
        ink = torch.maximum(ink, outline(subject, pen.width) * ramp(steepness(simple), 0.008, 0.025))
    guide = torch.lerp(guide, pen.colour, ink * manner.ink * max(0.45, pen.boldness))

    edges = torch.maximum(ramp(steepness(simple), 0.009, 0.036), spread(ink, 1.5))
    # Where DINOv2 looks hardest is an animal's face, or a building's clock.
    focus = (
        subject * ramp(scaled(clues.subject, size_of(subject)), 0.55, 0.85) * (face.mask("background") if face else 1)
    )
    touches, features, skin = focus * draw_lines(content[:, :1], tangent, 1, 0.03, 0.14), 0.85 * edges * focus, nothing
    if face:
        touches, skin = torch.maximum(touches, accents(content, tangent, face)), face.skin
        beside = spread(face.mask("glasses", "brows", "nose"), 3 * face.scale) * (0.4 + 0.6 * edges)
        features = torch.stack([features, beside, spread(face.mask("eye", "lips"), 3 * face.scale)]).amax(0)
    guide = torch.lerp(guide, pen.colour * torch.tensor([0.6, 0.3, 0.3]).view(1, 3, 1, 1), 0.8 * touches)
    edges = torch.maximum(edges, spread(touches, 1.5))
    on_skin = h.skin + h.small_face * max(0, 1 - face.scale) ** 2 if face else 0
    free = (1 - edges * (h.backdrop_edge + (h.edge - h.backdrop_edge) * subject)) * (1 - h.subject * subject)
    free = torch.minimum(free * (1 - on_skin * skin) * (1 - h.plane * planes), 1 - h.feature * features.clamp(max=1))
    hold = 1 - (free * 0.9 ** max(0, manner.faithfulness - 1) ** 0.5) ** manner.faithfulness
    features = features.clamp(max=1) * min(1, manner.faithfulness) ** 0.5
    flow = stroke_flow(simple) * torch.maximum(subject, 0.8 * blur(edges, 3))
    return Underpainting(guide, glaze, hold, edges, features, skin, subject, flow, palette)
