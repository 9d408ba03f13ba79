import shutil
from itertools import islice

import pytest
import torch
from PIL import Image, ImageDraw, ImageFont, ImageOps

from geostyle import InputError, NoFaceError, align, engrave, segment, stylize
from geostyle.backbones.tokens import describe, whole_view
from geostyle.backbones.trunk import Trunk, load_trunk
from geostyle.backbones.vgg import load_vgg
from geostyle.geometry.regressor import Regressor, transform_points
from geostyle.imaging.tensors import resize, to_tensor
from geostyle.runtime.device import CPU
from geostyle.runtime.progress import finish
from geostyle.segmentation.lettering import find_lettering, lettering_probe
from geostyle.segmentation.parser_network import Parser, load_parser
from geostyle.settings import EngraverTraining, LetteringTraining, ParserTraining, TrunkTraining, WarpTraining
from geostyle.storage.checkpoints import load_network, save_network
from geostyle.storage.files import shipped
from geostyle.training.engraver import train_engraver
from geostyle.training.lettering import train_lettering
from geostyle.training.loop import fit
from geostyle.training.parser import train_parser
from geostyle.training.plates import prepare_plate
from geostyle.training.trunk import train_trunk
from geostyle.training.warp import train_warp
from geostyle.training.warp_views import GRID, Views, random_parameters

from helpers import QUICK, difference


@pytest.fixture
def photos(tmp_path, portrait, portrait_regions):
    (folder := tmp_path / "photos").mkdir()
    for name, image in (("a", portrait), ("b", ImageOps.grayscale(portrait))):
        image.save(folder / f"{name}.jpg")
        portrait_regions.save(folder / f"{name}.mask.png")
    (folder / "broken.jpg").write_text("Not a picture.")
    return folder


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path):
    def run(name, stop=None):
        torch.manual_seed(0)
        network = torch.nn.Conv2d(2, 2, 3).to(memory_format=torch.channels_last)
        job = fit(
            "",
            network,
            lambda: {"loss": network(torch.randn(1, 2, 5, 5)).square().mean()},
            dict,
            steps=40,
            rate=0.01,
            resume=tmp_path / name,
        )
        return [record.step for record in islice(job, stop)], network.weight

    run("broken", 12)
    steps, weight = run("broken")
    assert steps[0] == 11
    torch.testing.assert_close(weight, run("whole")[1])


@pytest.mark.parametrize("kind", ["affine", "tps"])
def test_a_pairs_truth_joins_its_two_views(kind):
    torch.manual_seed(0)
    parameters = random_parameters(kind, 2)
    content, geometry, truth = Views(kind, torch.arange(2)[None], parameters[None]).pairs(8)
    errors = transform_points(kind, parameters[content], truth) - transform_points(kind, parameters[geometry], GRID)
    assert errors.norm(dim=2).mean() < 0.005


def test_trained_regressors_load(files, tmp_path, cat):
    last = finish(train_warp(files, tmp_path, WarpTraining(steps=3, views=2, painted=0.5)))
    assert "held-out loss" in last.figures
    assert align(cat, cat, method="regressor", weights=tmp_path).tps.frame_size == cat.size
    assert not list(tmp_path.glob("*.resume"))


def test_the_parser_learns(photos, tmp_path):
    records = list(train_parser(photos, tmp_path / "parser.safetensors", ParserTraining(steps=12, samples=4)))
    assert records[-1].figures["entropy"] < records[4].figures["entropy"]
    assert load_parser(tmp_path / "parser.safetensors").full_size[1].weight.device == CPU


@pytest.mark.parametrize("guided", [True, False])
def test_an_own_engraver_trains_and_engraves(photos, tmp_path, portrait, portrait_regions, guided):
    engrave(portrait, portrait_regions, size=700).save(tmp_path / "mine.png")
    output = tmp_path / "own.safetensors"
    finish(train_engraver(tmp_path / "mine.png", photos, output, EngraverTraining(steps=2, guided=guided)))
    result = engrave(portrait, portrait_regions, engraver=output, hand="mine").image
    assert difference(result, Image.open(tmp_path / "own.sample.png")) < 25


def test_plates_are_scaled_to_the_guides_period():
    lines = Image.fromarray(
        (127 + 120 * (torch.arange(480.0) * torch.pi / 6).cos()).byte().expand(480, 480).contiguous().numpy()
    )
    assert prepare_plate("plate", lines.convert("RGB"), None).grey.shape[-1] == pytest.approx(200, rel=0.03)
    with pytest.raises(InputError, match="no engraved lines"):
        prepare_plate("plate", Image.new("RGB", (200, 200), "grey"), None)


def test_retrained_weights_are_not_served_from_a_cache(tmp_path, portrait, artwork):
    for name in ("warp_affine", "warp_tps", "parser"):
        shutil.copy(shipped("weights") / f"{name}.safetensors", tmp_path)
    options = {"method": "regressor", "weights": tmp_path, **QUICK}
    before = stylize(portrait, artwork, **options)
    assert "hair" in segment(portrait, weights=tmp_path / "parser.safetensors").present
    save_network(Regressor("affine"), tmp_path / "warp_affine.safetensors", "affine-regressor", {"kind": "affine"})
    save_network(Parser(), tmp_path / "parser.safetensors", "parser", {})
    assert difference(stylize(portrait, artwork, **options), before) > 1
    with pytest.raises(NoFaceError):
        segment(portrait, weights=tmp_path / "parser.safetensors")


def test_a_slim_trunk_is_made_of_vggs_own_channels(files, tmp_path, portrait):
    finish(train_trunk([files], tmp_path / "trunk.safetensors", TrunkTraining(crops=8)))
    pixels, layer = to_tensor(portrait, (128, 160)), "relu3_1"
    full = load_vgg("vgg16", CPU, torch.float32)(pixels, [layer])[layer][0].flatten(1)
    for trunk in (load_network(tmp_path / "trunk.safetensors", "trunk", lambda _: Trunk()), load_trunk(CPU)):
        slim = trunk(pixels, [layer])[layer][0].flatten(1)
        assert torch.corrcoef(torch.cat([slim, full]))[:128, 128:].nan_to_num().amax(1).median() > 0.8


def test_the_lettering_probe_learns_to_read(files, tmp_path, astronaut):
    finish(train_lettering([files], tmp_path / "probe.safetensors", LetteringTraining(pictures=6)))
    signed = astronaut.copy()
    ImageDraw.Draw(signed).text((380, 330), "Vincent", "white", ImageFont.load_default(30))
    tokens = describe(whole_view(signed))
    probe = load_network(tmp_path / "probe.safetensors", "lettering-probe", lambda _: lettering_probe())
    for scores in (tokens.as_map(probe(tokens.features).sigmoid()), find_lettering(tokens)):
        scores = resize(scores, signed.size, "bilinear")[0, 0]
        assert scores[340:358, 390:475].mean() > 0.5 and scores[:200].mean() < 0.15
