"""How each kind of region is cut, and how each engraver's hand varies that. Not in the paper."""

from dataclasses import dataclass, replace

from ..imaging.regions import PORTRAIT_NAMES

GUIDE_VERSION = 2  # Recorded in engravers. Both versions give the network the same four channels.
FACE = ("skin", "nose", "glasses", "eye", "brows", "ears", "lips")
HEAD = (*FACE, "hair", "headwear")
MATERIALS = {"skin": "skin", "hair": "hair", "fur": "fur", "cloth": "body", "stone": "stone", "sky": "sky"}


@dataclass(frozen=True)
class Weave:
    angle: float  # Of the lines, in degrees, where the picture does not lead them
    spacing: float = 1.0
    follow: float = 0.0  # The pixels over which lines take the lie of the picture's own strands or edges; 0 for none
    crossing: float = 52.0  # Degrees from the lines to those that cross them
    crossing_from: float = 0.45  # The darkness at which crossings begin
    flicks: float = 0.0  # How far light lines break into dashes
    dots: float = 0.0  # Size of the dots between the lines of half-tones
    modelling: float = 0.0  # Darkness for each unit of the logarithm of a fold's or a lock's contrast
    drawn: float = 0.0  # How readily its edges and creases get solid lines
    darkest: float = 0.84
    flat: bool = False  # Whether lines run straight, and not over the sitter's relief
    spiral: bool = False  # One line that winds out from the middle of the face
    taught_by: str = "body"  # The portrait region whose part of the network cuts it


_SKIN = Weave(14, 0.84, flicks=0.8, dots=0.13, drawn=0.45, taught_by="skin")
_OWN = {
    "background": Weave(0, crossing_from=0.55, modelling=0.15, flat=True),
    **dict.fromkeys(("skin", "nose", "ears", "glasses", "brows", "lips", "eye"), _SKIN),
    "hair": Weave(80, 0.84, follow=9, crossing_from=2, modelling=0.4, darkest=0.85),
    "headwear": Weave(-25, 1.1, crossing=70, modelling=0.3, drawn=0.7),
    "accessory": Weave(60, 0.7, modelling=0.4, drawn=1),
    "body": Weave(-38, 1.05, crossing=74, crossing_from=0.42, modelling=0.42, drawn=0.8, darkest=0.82),
}
WEAVES = {name: replace(_OWN[name], taught_by=name) for name in PORTRAIT_NAMES} | {
    "fur": Weave(60, 0.84, follow=7, crossing_from=2, flicks=0.7, modelling=0.35, drawn=0.5, taught_by="hair"),
    "stone": Weave(0, 0.9, follow=16, crossing_from=0.5, dots=0.1, modelling=0.25, drawn=1),
    "sky": Weave(0, 0.95, crossing_from=2, modelling=0.2, darkest=0.5, flat=True, taught_by="background"),
    "scene": Weave(0, 0.88, follow=10, crossing_from=0.55, flicks=0.2, modelling=0.3, drawn=1.2, flat=True),
}


@dataclass(frozen=True)
class Hand:
    """Factors on a weave. A hand of any other name has none, and differs only by what its network learned."""

    spacing: float = 1.0
    crossing_from: float = 1.0
    flicks: float = 1.0
    dots: float = 1.0
    drawn: float = 1.0
    spiral: bool = False

    def applied(self, weave: Weave) -> Weave:
        factors = {name: value * getattr(weave, name) for name, value in vars(self).items() if name != "spiral"}
        if self.spiral:  # One line has one spacing.
            factors["spacing"] = self.spacing
        return replace(weave, **factors, spiral=self.spiral)


HANDS = {
    "durer": Hand(spacing=1.3, crossing_from=0.5, flicks=0.3, dots=0, drawn=1.3),
    "mellan": Hand(spacing=1.15, crossing_from=9, flicks=0, dots=0, drawn=0, spiral=True),
}
