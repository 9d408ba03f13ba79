"""The underpainting: the picture that the patches are fitted to, and how firmly each place holds to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..imaging.lines import simplify, stroke_flow, tangents
from ..imaging.maps import ramp, scaled, spread, steepness, weighted_mean
from ..imaging.tensors import blur, size_of
from .anchors import Clues
from .face import Face, lay_planes, skin_tones
from .glazing import focus_detail, sitter_colouring, things_colouring
from .inking import ink_accents, ink_lines
from .manner import Manner
from .palette import Palette, recolour
from .pen import Pen
from .stock import Stock

VIVID_HUE = 0.04  # An artwork with less colour than this is not given all of the subject's own.
MODELLING = 0.06  # The most brightness that is added to a thing's own shading, so that it shows through the strokes
EDGE_STEEPNESS, STRONG_STEEPNESS = (0.009, 0.036), (0.018, 0.05)
FOCUS_FROM = (0.55, 0.85)  # Where DINOv2 looks hardest is an animal's face, or a building's clock.
WORN = ("background", "body", "headwear", "accessory")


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
    # As shares of a subject's hold, or of a feature's:
    thing: float = 0.7
    focus: float = 0.9
    strong_edge: float = 0.6


HOLDS = Holds()


@dataclass(frozen=True)
class Likeness:
    """What is known of a portrait."""

    face: Face  # Of everyone
    sitters: list[Face]
    stock_skin: Tensor | None = None  # If the artwork shows skin too
    onto_stock: Sequence[Tensor] = ()  # For each sitter, if the artwork's face has landmarks. See `lay_planes`.


@dataclass(frozen=True)
class Underpainting:
    """All maps have one size."""

    guide: Tensor
    glaze: Tensor  # Added to the finished paint
    hold: Tensor
    edges: Tensor
    features: Tensor  # Eyes, mouths and the like, which must stay clean
    skin: Tensor
    subject: Tensor  # And, less so, every other thing
    things: Tensor  # All that is neither a sitter nor an expanse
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
    tangent, face = tangents(content), likeness.face if likeness else None
    simple, nothing = simplify(content, tangent), torch.zeros_like(content[:, :1])
    guide, palette = recolour(simple, stock, clues)
    guide, planes = _with_skin(guide.clone(), content, simple, stock, likeness)
    guide[:, :1].clamp_(max=stock.lightest)
    scene, subject, held = face.behind if face else 1 - nothing, blur(palette.subject, 1), blur(1 - palette.free, 1)
    worn, things = face.mask(*WORN) if face else scene, scene * held

    saturation = weighted_mean(stock.colours[:, 1:].norm(dim=1)[None], 1 - stock.excluded)
    hue = manner.own_hue * float(ramp(saturation, 0, VIVID_HUE))
    glaze = things_colouring(simple, guide, subject * scene, held * worn, hue) * (not clues.has_regions)
    if likeness:
        glaze += sitter_colouring(simple, guide, likeness.face, likeness.sitters, likeness.stock_skin is not None, hue)

    if face:  # Facets come with heavy outlines.
        pen = pen.heavier(float(ramp(weighted_mean(planes, face.upper), 0.3, 0.55)))
    guide, ink = ink_lines(guide, simple, tangent, pen, palette, face, manner.ink)
    shading = blur(guide[:, :1], 1.5) - blur(guide[:, :1], 16)
    guide[:, :1].add_(things * MODELLING * (shading / MODELLING).tanh()).clamp_(max=stock.lightest)
    edges = torch.maximum(ramp(steepness(simple), *EDGE_STEEPNESS), spread(ink, 1.5))
    focus = subject * scene * edges * ramp(scaled(clues.subject, size_of(subject)), *FOCUS_FROM)
    strong = ramp(steepness(guide + glaze), *STRONG_STEEPNESS) * worn
    features = torch.maximum(HOLDS.focus * focus, HOLDS.strong_edge * strong)
    guide += scene * features * (content - simple)
    glaze += focus_detail(content, guide, focus, hue)
    if face:
        beside = spread(face.mask("glasses", "brows", "nose"), 3 * face.scale) * (0.4 + 0.6 * edges)
        features = torch.stack([features, beside, spread(face.mask("eye", "lips"), 3 * face.scale)]).amax(0)
        guide, touches = ink_accents(guide, content, tangent, pen, face)
        edges = torch.maximum(edges, spread(touches, 1.5))

    subject = torch.maximum(subject, HOLDS.thing * held)
    hold, flow = _hold(edges, subject, planes, features, face, manner), stroke_flow(simple)
    features, skin = features * min(1, manner.faithfulness) ** 0.5, face.skin if face else nothing
    flow *= torch.maximum(subject, 0.8 * blur(edges, 3))
    return Underpainting(guide, glaze, hold, edges, features, skin, subject, things, flow, palette)


def _with_skin(
    guide: Tensor, content: Tensor, simple: Tensor, stock: Stock, likeness: Likeness | None
) -> tuple[Tensor, Tensor]:
    """The face in the tones and planes of the artwork's. See `lay_planes`."""
    edges = torch.zeros_like(guide[:, :1])
    if likeness and (stock_skin := likeness.stock_skin) is not None:
        bristles = ramp(blur((content - simple)[:, :1].abs(), 3), 0.012, 0.028)
        for face in likeness.sitters:
            guide[:, :1].lerp_(skin_tones(simple, bristles, face, stock, stock_skin), 0.85 * face.skin)
        for face, onto_stock in zip(likeness.sitters, likeness.onto_stock, strict=False):
            guide, planes = lay_planes(guide, face, stock, stock_skin, onto_stock)
            edges = torch.maximum(edges, planes)
    return guide, edges


def _hold(
    edges: Tensor, subject: Tensor, planes: Tensor, features: Tensor, face: Face | None, manner: Manner
) -> Tensor:
    h = HOLDS
    on_skin = face.skin * (h.skin + h.small_face * max(0, 1 - face.scale) ** 2) if face else 0
    free = (1 - edges * (h.backdrop_edge + (h.edge - h.backdrop_edge) * subject)) * (1 - h.subject * subject)
    free = torch.minimum(free * (1 - on_skin) * (1 - h.plane * planes), 1 - h.feature * features)
    return 1 - (free * 0.9 ** max(0, manner.faithfulness - 1) ** 0.5) ** manner.faithfulness
