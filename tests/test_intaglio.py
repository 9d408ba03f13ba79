from itertools import combinations

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

from geostyle import Cut, InputError, Regions, engrave
from geostyle.imaging.regions import PORTRAIT_NAMES
from geostyle.intaglio.network import Engraver
from geostyle.pipeline.engraving import open_engraver
from geostyle.runtime.device import CPU
from geostyle.storage.checkpoints import save_network
from geostyle.storage.files import shipped

from helpers import difference, mean_colour

SMALL = {"fineness": 0.5, "size": 384}


def flat(region, grey=150, **options):
    regions = Regions(np.full((64, 64), PORTRAIT_NAMES.index(region)))
    return np.array(engrave(Image.new("L", (64, 64), grey), regions, **SMALL | options).image, float)[64:-64, 64:-64]


def spectrum(pixels):
    power = np.abs(np.fft.fft2(pixels - pixels.mean())).reshape(64, 4, 64, 4).sum((1, 3))
    return power / np.linalg.norm(power)


def peak(pixels):
    power = np.abs(np.fft.rfft2(pixels - pixels.mean()))
    row, column = np.unravel_index(power.argmax(), power.shape)
    return complex(np.fft.fftfreq(256)[row], column / 256)


def test_hair_skin_and_body_get_different_marks_on_one_grey():
    marks = [flat(region) for region in ("hair", "skin", "body")]
    assert all(pixels.std() > 60 for pixels in marks)
    assert all((spectrum(a) * spectrum(b)).sum() < 0.5 for a, b in combinations(marks, 2))


@pytest.mark.parametrize("name", ["guided", "classic"])
def test_the_shipped_networks_tell_regions_apart_without_the_guides_help(name):
    network, labels = open_engraver(name, CPU), torch.zeros(1, 64, 64, dtype=torch.long)
    inputs = torch.zeros(1, 4 if network.guided else 1, 64, 64)
    inputs[:, -1] = torch.arange(64.0).cos() * (1 if network.guided else 0.1)
    outputs = [network(inputs, labels, {0: (PORTRAIT_NAMES.index(role), 0)}) for role in ("hair", "skin", "body")]
    assert all((a - b).abs().mean() > 0.02 for a, b in combinations(outputs, 2))


def test_the_hands_differ():
    hands = open_engraver("guided", CPU).hands
    assert len(hands) >= 3
    # Hands part ways at different tones, so each cuts a scale from light to shadow.
    scales = [np.stack([flat("skin", grey, hand=hand) for grey in (150, 110, 70)]) for hand in hands]
    assert all(np.abs(a - b).mean() > 15 for a, b in combinations(scales, 2))


def test_lines_swell_with_the_tone():
    means = [flat("skin", grey).mean() for grey in (40, 110, 180, 250)]
    assert means == sorted(means) and means[0] < 125 and means[-1] > 250


def test_a_cut_sets_angle_spacing_and_darkness():
    plain, changed = flat("skin", 140), flat("skin", 140, cuts={"skin": Cut(angle=30, spacing=1.5, darkness=0.3)})
    assert abs(peak(plain) / peak(changed)) == pytest.approx(1.5, rel=0.06)
    assert np.degrees(np.angle(peak(changed) / peak(plain))) == pytest.approx(30, abs=3)
    assert changed.mean() < plain.mean() - 8


@pytest.mark.parametrize("options", [{}, {"merge": "hard"}, {"engraver": "classic"}])
def test_background_and_blank_regions_are_bare_paper(portrait, portrait_regions, options):
    result = engrave(portrait, portrait_regions, cuts={"hair": Cut(blank=True)}, **SMALL, **options)
    pixels, labels = np.array(result.image), result.regions.at(result.image.size).numpy()
    assert pixels[np.isin(labels, (0, 8))].mean() > 253
    assert pixels[labels == 11].mean() < 200


def test_the_vignette_fades_the_shoulders_and_leaves_the_face(portrait, portrait_regions):
    plain, faded = (engrave(portrait, portrait_regions, vignette=on, **SMALL).image for on in (False, True))
    hem, face = (0.1, 0.96, 0.9, 1), (0.4, 0.3, 0.6, 0.45)
    assert mean_colour(plain, hem)[0] < 200 and mean_colour(faded, hem)[0] > 245
    assert mean_colour(faded, face)[0] == pytest.approx(mean_colour(plain, face)[0], abs=1)


def test_fineness_adds_lines():
    coarse, fine = (peak(flat("skin", 140, fineness=fineness)) for fineness in (0.5, 1))
    assert abs(fine / coarse) == pytest.approx(2, rel=0.06)


def test_a_hard_merge_differs_from_a_summed_one(portrait, portrait_regions):
    merged = (engrave(portrait, portrait_regions, engraver="classic", merge=m, **SMALL).image for m in ("sum", "hard"))
    assert difference(*merged) > 1


def test_a_picture_with_no_face_is_engraved_whole(cat):
    result = engrave(cat, **SMALL)
    tones = [np.ravel(image.convert("L").resize((24, 16), Image.Resampling.BOX)) for image in (result.image, cat)]
    assert np.corrcoef(*tones)[0, 1] > 0.85 and "No face" in result.notes[0]


def test_a_picture_can_be_reshaped_first(portrait):
    long = portrait.resize((240, 390))
    heights = [engrave(portrait, geometry=shape, **SMALL).regions for shape in (portrait, long)]
    before, after = (np.ptp(np.nonzero(r.labels == 2)[0]) / np.ptp(np.nonzero(r.labels == 4)[1]) for r in heights)
    assert after > 1.12 * before


def test_a_close_up_fills_the_frame_with_the_head(astronaut):
    regions = engrave(astronaut, close_up=True, **SMALL).regions
    x, _, height = regions.face()
    assert 0.35 < height / regions.size[1] < 0.55 and x == pytest.approx(regions.size[0] / 2, rel=0.05)


def test_the_plain_transformer_is_the_same_class_with_one_region():
    network, inputs = Engraver(["plate"], guided=False, by_region=False).eval(), torch.rand(1, 1, 32, 32)
    hair, skin = (network(inputs, torch.zeros(1, 32, 32), {0: (role, 0)}) for role in (8, 1))
    assert torch.equal(hair, skin) and hair.shape == inputs.shape


def test_an_engraver_for_a_newer_guide_is_refused(tmp_path):
    settings = {"hands": ["mine"], "guided": True, "by_region": False, "guide": 99}
    save_network(Engraver(["mine"], True, False), tmp_path / "new.safetensors", "engraver", settings)
    with pytest.raises(InputError, match="newer line guide"):
        open_engraver(tmp_path / "new.safetensors")


def test_damaged_and_foreign_engravers_are_refused(tmp_path):
    (tmp_path / "cut.safetensors").write_bytes(
        (shipped("weights") / "engraver_guided.safetensors").read_bytes()[:90000]
    )
    save_file({"x": torch.zeros(1)}, tmp_path / "foreign.safetensors")
    causes = {tmp_path / "cut.safetensors": "damaged", tmp_path / "foreign.safetensors": "not a geostyle engraver"}
    for path, cause in (causes | {shipped("weights") / "parser.safetensors": "not a geostyle engraver"}).items():
        with pytest.raises(InputError, match=cause):
            open_engraver(path)
