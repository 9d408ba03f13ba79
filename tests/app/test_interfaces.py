"""One request gives one picture, through the page, the command, Python and HTTP."""

import pytest
from gradio_client import handle_file
from PIL import Image
from playwright.sync_api import expect

import geostyle

from driving import downloaded_image, drop, open_tab, paint, set_number, small_draft, unfold
from helpers import difference


@pytest.fixture
def large(tmp_path, request):
    """A JPEG above the working size, which each interface has to reduce in the same way."""
    picture = request.getfixturevalue(request.param)
    picture.resize((picture.width * 5, picture.height * 5)).save(path := tmp_path / "large.jpg", quality=92)
    return path


@pytest.mark.parametrize("large", ["portrait"], indirect=True)
def test_painting(page, client, run, files, large):
    artwork, settings = files / "artwork.png", {"size": 96, "quality": "draft", "alpha": 2}
    wanted = geostyle.stylize(large, artwork, **settings)
    run("stylize", large, artwork, "-o", "out.png", *(f"--{name}={value}" for name, value in settings.items()))
    served = client.predict(handle_file(large), handle_file(artwork), settings=settings, api_name="/stylize")
    drop(page, "photo", large)
    drop(page, "style", artwork)
    small_draft(page)
    set_number(page, "Brushwork (alpha)", 2)
    paint(page)
    for result in (Image.open("out.png"), Image.open(served), downloaded_image(page, "Download PNG")):
        assert difference(result, wanted) == 0 and result.info["geostyle"] == wanted.info["geostyle"]


@pytest.mark.parametrize("large", ["portrait", "cat"], indirect=True)
def test_engraving(page, client, run, large):
    wanted = geostyle.engrave(large).image
    run("engrave", large, "-o", "out.png")
    served = client.predict(handle_file(large), api_name="/engrave")
    open_tab(page, "Engrave")
    drop(page, "portrait", large)
    expect(page.locator("#proofs img")).to_have_count(1)
    for result in (Image.open("out.png"), Image.open(served), downloaded_image(page, "Grey PNG")):
        assert difference(result, wanted) == 0


def test_the_page_restores_masks_and_names_a_missing_picture(page, files, portrait_regions, tmp_path):
    pictures, regions = (files / "portrait.png", files / "artwork.png"), {"region_styles": {"hair": None}}
    result = geostyle.stylize(
        *pictures, geometry=files / "cat.png", regions=portrait_regions, **regions, size=64, quality="draft"
    )
    geostyle.save_result(result, saved := tmp_path / "result.png")
    drop(page, "photo", pictures[0])
    drop(page, "style", pictures[1])
    unfold(page, "More settings")
    page.locator("#recipe input[type=file]").set_input_files(saved)
    expect(page.locator(".toast-body")).to_contain_text("the third picture")
    page.get_by_label("Three pictures").check()
    drop(page, "geometry", files / "cat.png")
    page.locator("#recipe input[type=file]").set_input_files(saved)
    expect(page.locator("#status")).to_contain_text("Restored")
    paint(page)
    assert difference(downloaded_image(page, "Download PNG"), result) == 0
