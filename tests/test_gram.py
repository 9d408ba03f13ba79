from itertools import islice

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from geostyle.backbones.vgg import load_vgg
from geostyle.gram.job import GramJob
from geostyle.gram.objective import CONTENT_LAYER, STYLE_LAYERS, GramMeter, Labels, Objective
from geostyle.gram.schedule import plan_levels
from geostyle.gram.tiles import cut_tiles
from geostyle.gram.transfer import transfer_texture
from geostyle.imaging.colour import match_colours
from geostyle.imaging.swatches import RegionPlan, Swatch
from geostyle.imaging.tensors import to_tensor
from geostyle.optimising.gram_loss import Partition, gram_sums
from geostyle.optimising.lbfgs import Lbfgs
from geostyle.runtime.device import CPU, best_device
from geostyle.runtime.progress import finish
from geostyle.settings import TextureSettings

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(1, 4), st.integers(1, 70))
def test_region_grams_are_equation_8(seed, regions, side):
    torch.manual_seed(seed)
    features, labels = (
        torch.randn(1, 3, side, 65, dtype=torch.double, requires_grad=True),
        torch.randint(-1, regions, (side, 65)),
    )
    masked = torch.stack([(features[0] * (labels == region)).flatten(1) for region in range(regions)])
    expected, found, probe = (
        masked @ masked.mT,
        gram_sums(features, Partition.of(labels, regions)),
        torch.randn(regions, 3, 3),
    )
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad((grams * probe).sum(), features)[0] for grams in (found, expected))
    )


def evaluate(content, style, size, labels=None, tile_side=832):
    vgg, pixels = load_vgg("vgg16", CPU, torch.float32), to_tensor(content, size)
    targets = GramMeter(vgg, (64, 64), None).measure(to_tensor(style, (64, 64)))
    objective, gradient = (
        Objective(GramMeter(vgg, size, labels, tile_side), targets, pixels, 0.7, 2),
        torch.zeros_like(pixels),
    )
    *_, loss = objective.evaluate(pixels**2, gradient)
    return float(loss), gradient


def test_the_loss_is_equation_5(cat, artwork):
    vgg, layers = load_vgg("vgg16", CPU, torch.float32), (*STYLE_LAYERS, CONTENT_LAYER)
    content = to_tensor(cat, (48, 32))
    result, photo, style = (vgg(pixels, layers) for pixels in (content**2, content, to_tensor(artwork, (64, 64))))

    def gram(features):
        return features[0].flatten(1) @ features[0].flatten(1).T / features.numel()

    texture = sum((gram(result[layer]) - gram(style[layer])).square().mean() for layer in STYLE_LAYERS)
    expected = 0.7 * 1e6 * texture + 2 * (result[CONTENT_LAYER] - photo[CONTENT_LAYER]).square().mean()
    assert evaluate(cat, artwork, (48, 32))[0] == pytest.approx(float(expected), rel=1e-4)


def test_a_step_never_reads_a_value_on_the_host(cat, artwork):
    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            seen.add(operation.__name__.split(".")[0])
            return operation(*args, **(kwargs or {}))

    plan = RegionPlan(torch.tensor([[0, 1]]), (Swatch(artwork), Swatch(cat)))
    job, seen = (
        transfer_texture(GramJob(to_tensor(cat, (48, 32)), artwork, TextureSettings(levels=1), plan), best_device()),
        set(),
    )
    list(islice(job, 2))
    with Recorder():
        list(islice(job, 3))
    assert "threshold_backward" in seen
    assert not seen & {"_local_scalar_dense", "nonzero", "bincount", "_linalg_check_errors"}


def test_a_painting_lowers_the_loss(cat, artwork):
    steps = list(
        transfer_texture(
            GramJob(to_tensor(cat, (64, 48)), artwork.resize((64, 64)), TextureSettings(levels=1)), best_device()
        )
    )
    meter = GramMeter(load_vgg("vgg16", CPU, torch.float32), (64, 48), None)
    wanted = meter.measure(to_tensor(artwork, (64, 48)))
    first, last = (
        sum((gram - wanted[layer]).square().mean() for layer, gram in meter.measure(to_tensor(step.image)).items())
        for step in (steps[0], steps[-1])
    )
    assert last < first / 3


def test_a_grey_style_adds_no_colour(cat, artwork):
    job = GramJob(to_tensor(cat, (64, 48)), artwork.convert("L").convert("RGB"), TextureSettings(levels=1))
    assert to_tensor(finish(transfer_texture(job, best_device())).image).std(1).mean() < 0.004


def test_one_full_mask_equals_no_mask(cat, artwork):
    full = Labels(torch.zeros(8, 8, dtype=torch.long), 1)
    torch.testing.assert_close(evaluate(cat, artwork, (50, 34), full), evaluate(cat, artwork, (50, 34)))


@pytest.mark.parametrize("labels", [None, Labels(torch.tensor([[0, 1, 1], [0, -1, 1]]), 2)])
def test_tiled_and_whole_gradients_agree(cat, artwork, labels):
    (loss, whole), (tiled_loss, tiled) = (evaluate(cat, artwork, (299, 203), labels, side) for side in (832, 160))
    assert tiled_loss == pytest.approx(loss, rel=1e-4)
    assert (tiled - whole).norm() < 0.005 * whole.norm()


@given(st.integers(1, 4096), st.integers(1, 4096))
def test_tiles_cover_each_feature_once(width, height):
    seen = torch.zeros(-(-height // 16), -(-width // 16))
    for tile in cut_tiles((width, height)):
        tile.share(seen, 16).add_(1)
    assert (seen == 1).all()


@given(seeds)
def test_lbfgs_minimises_an_ill_conditioned_bowl(seed):
    torch.manual_seed(seed)
    curvature, lowest, pixels = torch.logspace(0, 2, 30), torch.rand(30), torch.rand(30)
    optimiser = Lbfgs(pixels, 8, lambda gradient: gradient)
    for _ in range(90):
        pixels = optimiser.step(pixels, curvature * (pixels - lowest))
    assert (pixels - lowest).abs().max() < 2e-3


@given(seeds)
def test_colour_matching_takes_mean_and_spread(seed):
    torch.manual_seed(seed)
    source, like = torch.rand(1, 3, 32, 32), 0.2 + 0.5 * torch.rand(1, 3, 32, 32)
    for measure in (torch.mean, torch.std):
        torch.testing.assert_close(
            measure(match_colours(source, source, like), (2, 3)), measure(like, (2, 3)), atol=0.01, rtol=0
        )


@pytest.mark.parametrize("levels", range(1, 6))
def test_the_pyramid_halves(levels):
    planned = plan_levels((512, 256), TextureSettings(levels=levels))
    assert [level.size[0] for level in planned] == [32, 64, 128, 256, 512][-levels:]


def test_a_large_picture_starts_where_a_small_one_does():
    assert plan_levels((4096, 2048), TextureSettings())[:3] == plan_levels((512, 256), TextureSettings())
