import time

import pytest
import torch
import torchvision
from transformers import Dinov2Model

from geostyle import ModelError
from geostyle.backbones import dino, hub
from geostyle.backbones.normalise import imagenet_normalise
from geostyle.backbones.vgg import Vgg, layer_map
from geostyle.imaging.tensors import to_tensor
from geostyle.runtime.device import CPU


@pytest.mark.parametrize(("name", "config"), [("vgg16", "D"), ("vgg19", "E")])
def test_vgg_layers_and_gradients_are_torchvisions(name, config, cat):
    torch.manual_seed(0)
    reference = torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs[config])
    for weight in (p for p in reference.parameters() if p.dim() == 4):
        torch.nn.init.kaiming_normal_(weight)
    ours = Vgg(name, {f"features.{k}": v for k, v in reference.state_dict().items()}, CPU, torch.float32)
    pixels = to_tensor(cat, (48, 32)).requires_grad_()
    for layer, index in layer_map(name):
        expected = reference[: index + (1 if layer.startswith("pool") else 2)](imagenet_normalise(pixels))
        found = ours(pixels, [layer])[layer]
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)
    gradient, wanted = (torch.autograd.grad(features.square().sum(), pixels)[0] for features in (found, expected))
    assert (gradient - wanted).norm() < 0.02 * wanted.norm()


def test_dino_matches_transformers(cat):
    pixels = to_tensor(cat, (112, 84))
    reference = Dinov2Model.from_pretrained(dino.REPO)(imagenet_normalise(pixels)).last_hidden_state[:, 1:]
    found = dino.load_dino(CPU, torch.float32)(pixels).layers[0].flatten(2).mT
    torch.testing.assert_close(found, reference, atol=2e-3, rtol=1e-3)


def no_network(*_, **__):
    raise OSError("no network")


def test_a_cached_model_needs_no_network(monkeypatch):
    path = hub.model_file(dino.REPO)
    monkeypatch.setattr(hub, "hf_hub_download", no_network)
    assert hub.model_file(dino.REPO) == path


def test_a_failed_download_names_the_model_and_the_cure(monkeypatch):
    monkeypatch.setattr(hub, "hf_hub_download", no_network)
    with pytest.raises(ModelError, match=r"someone/absent.*--models"):
        hub.model_file("someone/absent")


def test_a_download_reports_how_far_it_has_got(monkeypatch):
    def slowly(repo, filename, tqdm_class):
        with tqdm_class(total=4, disable=None) as bar:
            bar.update(1)
            time.sleep(0.8)
        return filename

    monkeypatch.setattr(hub, "hf_hub_download", slowly)
    assert [hub.download_share(repo) for repo in ("someone/absent", "someone/absent", dino.REPO)] == [0.25, None, None]


def test_models_from_a_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("GEOSTYLE_MODELS", str(tmp_path))
    with pytest.raises(ModelError, match="hf download facebook/dinov2-small"):
        hub.model_file(dino.REPO)
    (tmp_path / "dinov2-small").mkdir()
    (tmp_path / "dinov2-small/model.safetensors").write_text("half a download")
    with pytest.raises(ModelError, match="damaged"):
        hub.read_weights(dino.REPO)
