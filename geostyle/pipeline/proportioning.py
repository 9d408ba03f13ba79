"""Which subjects of the photo take new proportions, and which proportions."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from ..backbones.tokens import describe, whole_view
from ..geometry.face_proportions import changes_under, face_proportions, peculiarities, weighed
from ..geometry.proportions import thing_proportions
from ..geometry.reproportion import Stage, reproportion
from ..geometry.subjects import around, face_at
from ..geometry.warp import Warp
from ..imaging.landmarks import Landmarks, indices
from ..imaging.regions import PORTRAIT_NAMES, Regions
from ..imaging.tensors import resize, sample, to_tensor
from ..settings import WarpSettings
from .segmenting import faces_in, portrait_regions
from .source import Source

FACE_REACH = 2.6  # In lengths from the eyes to the mouth
STAGE_SIZE = 192, 192
THING_FROM, ALIKE_FROM = 0.15, 0.3  # DINOv2's interest, and the cosine to a matched place


def matched_face(content: Source, found: Warp) -> Landmarks | None:
    """The face that was matched has the handles around it. A woman beside a matched horse has few."""
    handles, faces = found.map(found.anchors), faces_in(content)
    counts = [
        int((face_at(f.points, content.size).from_picture(handles).norm(dim=1) < FACE_REACH).sum()) for f in faces
    ]
    return faces[counts.index(max(counts))] if max(counts, default=0) >= len(handles) / 3 else None


def with_faces_changed(content: Source, found: Warp | None, settings: WarpSettings, less: float = 0.0) -> Warp | None:
    """Every face takes the proportions that `found` gives the matched one. None if there is no face."""
    faces, regions, size = faces_in(content), portrait_regions(content), content.size
    if not (faces and regions):
        return None
    matched, changes = found and matched_face(content, found), []
    for face in faces:
        borrowed = changes_under(found, matched, face) if found and matched else {}
        change = weighed(borrowed, peculiarities(face, size), settings, less)
        changes.append(face_proportions(face, size, change, _has_glasses(face, regions)))
    people = _people(content)
    stage = Stage(to_tensor(content.image, STAGE_SIZE), people, torch.zeros_like(people))
    return reproportion(found or Warp.covering(size, size), changes, stage)


def with_thing_changed(content: Source, found: Warp, strength: float) -> Warp:
    """The subject is what looks like the places that were matched. Any other salient thing is a bystander."""
    handles, tokens = found.map(found.anchors), describe(whole_view(content.image))
    subject, matched = around(handles, found.content_size), torch.cdist(handles, tokens.points).argmin(1)
    likeness = (tokens.descriptors @ tokens.descriptors[matched].T).topk(2).values.mean(1)
    salient, alike = (resize(tokens.as_map(each), STAGE_SIZE, "bilinear") for each in (tokens.subject, likeness))
    likely = ((salient > THING_FROM) & (alike > ALIKE_FROM))[0, 0].numpy()
    pieces = ndimage.label(ndimage.binary_opening(likely, iterations=3))[0]
    chosen = sample(torch.from_numpy(pieces).float()[None, None], handles[None], "nearest").numpy()
    own = torch.from_numpy(ndimage.binary_fill_holes(np.isin(pieces, chosen[chosen > 0]))) * (1 - _people(content))
    bystanders = torch.maximum(_people(content), ((salient > 2 * THING_FROM) & (alike < 0.7 * ALIKE_FROM)).float())
    stage = Stage(to_tensor(content.image, STAGE_SIZE), own, bystanders * (1 - own))
    return reproportion(found, [thing_proportions(found, subject, strength)], stage)


def _people(content: Source) -> Tensor:
    regions = portrait_regions(content)
    return (regions.at(STAGE_SIZE) > 0).float()[None, None] if regions else torch.zeros(1, 1, *STAGE_SIZE)


def _has_glasses(face: Landmarks, regions: Regions) -> bool:
    glasses = torch.from_numpy(np.equal(regions.labels, PORTRAIT_NAMES.index("glasses")))[None, None].float()
    return bool(sample(glasses, face.points[indices("eye")][None]).mean() > 0.3)
