"""One request gives one picture, through the page, the command, Python and HTTP."""

import pytest
from gradio_client import handle_file
from PIL import Image
from playwright.sync_api import expect

import geostyle

import driving as d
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
    d.small_draft(page)
    d.drop(page, "Photo", large)
    d.drop(page, "Artwork", artwork)
    d.enter(page, "Brushwork (alpha)", 2)
    d.paint(page)
    for result in (Image.open("out.png"), Image.open(served), d.downloaded_image(page)):
        assert difference(result, wanted) == 0 and result.info["geostyle"] == wanted.info["geostyle"]


@pytest.mark.parametrize("large", ["portrait", "cat"], indirect=True)
def test_engraving(page, client, run, large):
    wanted = geostyle.engrave(large).image
    run("engrave", large, "-o", "out.png")
    served = client.predict(handle_file(large), api_name="/engrave")
    d.open_tab(page, "Engrave")
    d.drop(page, "Portrait", large)
    for result in (Image.open("out.png"), Image.open(served), d.downloaded_image(page, "Download")):
        assert difference(result, wanted) == 0


def test_artists_controls(page, client, run, files, portrait, tmp_path):
    photo, artworks = tmp_path / "cut out.png", [files / "artwork.png", files / "cat.png"]
    Image.merge("RGBA", (*portrait.split(), Image.linear_gradient("L").resize(portrait.size))).save(photo)
    plain = {"size": 96, "quality": "draft", "keep_colours": 0.5, "crop": "1:1"}
    settings = plain | {"blend": [2, 1], "region_amounts": {"face": {"brushwork": 0.3}}}
    geostyle.save_result(wanted := geostyle.stylize(photo, artworks, **settings), saved := tmp_path / "wanted.png")
    options = [f"--{name.replace('_', '-')}={value}" for name, value in plain.items()]
    styles = [f"--style={artwork}" for artwork in artworks]
    run("stylize", photo, *styles, *options, "--blend", "2,1", "--region-amounts", "face=brushwork:0.3", "-o", "a.png")
    run("stylize", photo, *artworks, "--recipe", saved, "-o", "b.png")
    first, second = map(handle_file, artworks)
    served = client.predict(handle_file(photo), first, None, settings, [second], api_name="/stylize")
    d.drop(page, "Photo", photo)
    d.drop(page, "Artwork", artworks[0])
    d.choose_file(page, "Blend in another artwork", artworks[1])
    expect(d.field(page, "Weight of artwork 2")).to_be_visible()
    d.unfold(page, "More settings")
    d.choose_file(page, "Repeat an earlier result", saved)
    expect(d.field(page, "Weight of artwork 1")).to_have_value("2")
    d.paint(page)
    for result in (*map(Image.open, ("a.png", "b.png", served)), d.downloaded_image(page)):
        assert result.mode == "RGBA" and result.tobytes() == wanted.tobytes()


def test_the_page_restores_masks_and_names_a_missing_picture(studio, files, portrait_regions, tmp_path):
    regions = {"regions": portrait_regions, "region_styles": {"hair": None}, "region_amounts": {"face": {"colour": 0}}}
    pictures = files / "portrait.png", files / "artwork.png"
    result = geostyle.stylize(*pictures, geometry=files / "cat.png", **regions, size=64, quality="draft")
    geostyle.save_result(result, saved := tmp_path / "result.png")
    d.unfold(studio, "More settings")
    d.choose_file(studio, "Repeat an earlier result", saved)
    expect(d.problem(studio)).to_contain_text("the third picture")
    d.drop(studio, "Shape", files / "cat.png")
    d.choose_file(studio, "Repeat an earlier result", saved)
    expect(d.status(studio)).to_contain_text("Restored")
    d.paint(studio)
    assert difference(d.downloaded_image(studio), result) == 0
