"""A recipe repeats its result, or says what is missing."""

import json
from itertools import islice

import numpy as np
import pytest
from PIL import Image, ImageOps

from geostyle import InputError, Regions, Warp, align, save_result, stylize, stylize_steps
from geostyle.geometry.splines import lattice
from geostyle.pipeline.recipe import Recipe

from helpers import QUICK, difference, speckled

PLAIN = QUICK | {"warp": "none", "alpha": 0.7, "seed": 4}


@pytest.fixture
def saved(tmp_path):
    def save(image):
        save_result(image, path := tmp_path / f"{len(list(tmp_path.iterdir()))}.png")
        return path

    return save


def notes(result, content, style):
    return " ".join(Recipe.read(result).restore(content=content, style=style)[1])


def test_a_refined_and_enlarged_result_repeats(cat, artwork, saved):
    first = stylize(cat, artwork, **PLAIN)
    refined = stylize(cat, artwork, recipe=first, start=first)
    large = stylize(cat, artwork, recipe=saved(refined), start=saved(refined), size=128)
    assert difference(refined, first) > 0.5 and notes(large, cat, artwork) == ""
    steps = list(stylize_steps(cat, artwork, recipe=saved(large)))
    assert difference(steps[-1].image, large) == 0 and steps[-1].image.info == large.info
    assert [step.fraction for step in steps] == sorted(step.fraction for step in steps)


def test_masks_and_a_given_warp_are_in_the_recipe(portrait, portrait_regions, artwork, saved):
    options = {"regions": portrait_regions, "region_styles": {"hair": None}, "warp": align(portrait, artwork).affine}
    result = stylize(portrait, artwork, **QUICK, **options)
    assert difference(stylize(portrait, artwork, recipe=saved(result)), result) == 0
    assert Recipe.read(result).restore(content=ImageOps.mirror(portrait), style=artwork)[0].regions is None


def test_a_result_with_a_fine_warp_opens_again(cat, artwork, saved):
    fine = Warp(lattice(257, 257) * 0.9, cat.size, cat.size, lattice(3, 3).view(-1, 2) / 2, 0.0)
    assert len(Recipe.read(saved(stylize(cat, artwork, warp=fine, **QUICK))).warp["nodes"]) == 257


@pytest.mark.parametrize(
    ("needed", "words"), [("geometry", "third picture"), ("start", "earlier picture"), ("region_styles", 'of "fur"')]
)
def test_a_missing_input_is_named(cat, artwork, needed, words):
    extra = {needed: {"fur": speckled((200, 0, 0))} if needed == "region_styles" else ImageOps.mirror(cat)}
    fur = Regions(np.ones((30, 45), int), ("background", "fur"))
    result = stylize(cat, artwork, regions=fur, **PLAIN, **extra)
    with pytest.raises(InputError, match=words):
        stylize(cat, artwork, recipe=result)
    assert difference(stylize(cat, artwork, recipe=result, **extra), result) == 0


def test_a_retouched_start_is_not_taken_for_its_recipes_result(cat, artwork):
    start = stylize(cat, artwork, **PLAIN)
    start.paste("red", (0, 0, 9, 9))
    with pytest.raises(InputError, match="earlier picture"):
        stylize(cat, artwork, recipe=stylize(cat, artwork, start=start, **PLAIN))


def test_other_pictures_take_the_settings_with_a_note(cat, portrait, artwork):
    result = stylize(cat, artwork, **PLAIN)
    assert difference(stylize(portrait, artwork, recipe=result), stylize(portrait, artwork, **PLAIN)) == 0
    assert "the same photo" in notes(result, portrait, artwork)


def test_a_stopped_picture_says_so(cat, artwork):
    stopped = list(islice(stylize_steps(cat, artwork, **PLAIN), 2))[-1].image
    assert "stopped early" in notes(stopped, cat, artwork)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"settings": {"start": "x"}}, "no setting called start"),
        ({"settings": []}, "damaged"),
        ({"settings": {}, "earlier": [{"size": 1}]}, "size must be"),
        ({"settings": {}, "warp": {"format": "geostyle-warp", "version": 1}}, "damaged"),
        ({"settings": {}, "version": 3}, "Upgrade"),
    ],
)
def test_a_damaged_recipe_is_explained(cat, document, cause):
    result = Image.new("RGB", (8, 8))
    result.info["geostyle"] = json.dumps({"format": "geostyle-recipe", "version": 2} | document)
    with pytest.raises(InputError, match=cause):
        stylize(cat, cat, recipe=result)
