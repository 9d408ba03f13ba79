"""Says so when a setting that was changed can have no effect under the others."""

from ..settings import PaintSettings
from .request import Request

FEATURES, MATCHING = {"head", "eyes", "nose", "mouth"}, {"method", "mirror", "landmarks"}


def unheeded(request: Request) -> tuple[str, ...]:
    settings, causes = request.settings, dict[str, set[str]]()
    if settings.warp == "none" or not (request.own_warp or request.shape_source):
        shaping = {"strength", "keep_framing", "keep_pose", "borrow_surround"}
        causes["No shape is taken from an artwork"] = shaping | MATCHING | (set() if settings.caricature else FEATURES)
    elif request.own_warp:
        causes["A warp is given"] = MATCHING
    elif settings.method == "regressor":
        causes["The regressors find the warp"] = MATCHING - {"method"}
    if settings.keep_framing:
        causes["The photo keeps its own frame"] = {"borrow_surround"}
    if isinstance(settings, PaintSettings) and settings.texture != "gram":
        causes["The patch painter has no loss network"] = {"backbone"}
    idle = {cause: sorted(names & settings.departures()) for cause, names in causes.items()}
    return tuple(f"{cause}, so this does nothing: {', '.join(names)}." for cause, names in idle.items() if names)
