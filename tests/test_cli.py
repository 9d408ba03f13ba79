import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from geostyle import Cut, InputError, Warp, load_regions
from geostyle.cli.options import listed

from helpers import difference

QUICK = ["--size", "64", "--quality", "draft", "--levels", "1"]


def test_help_loads_nothing_heavy():
    script = "import atexit, sys; atexit.register(lambda: print({'torch', 'gradio', 'numpy'} & set(sys.modules)))"
    script += "; import geostyle.__main__"
    output = subprocess.run(
        [sys.executable, "-c", script, "stylize", "--help"], capture_output=True, text=True, check=True
    ).stdout
    assert "--stroke-scale" in output and output.endswith("set()\n")


def test_a_batch_goes_on_past_a_bad_file_and_replaces_nothing(run, files, tmp_path):
    (tmp_path / "cat_artwork.png").write_text("earlier work")
    code, errors = run("stylize", files / "notes.jpg", files / "cat.png", files / "artwork.png", *QUICK)
    assert code == 1 and "notes.jpg is not a picture" in errors
    assert (tmp_path / "cat_artwork.png").read_text() == "earlier work"
    assert max(Image.open(tmp_path / "cat_artwork-2.png").size) == 64


def test_several_styles_and_a_recipe(run, files, tmp_path):
    styles = ["--style", files / "artwork.png", "--style", files / "cat.png"]
    assert run("stylize", files / "portrait.png", *styles, "-o", "out", "--alpha", 0.3, "--no-mirror", *QUICK)[0] == 0
    assert (
        run(
            "stylize", files / "portrait.png", files / "cat.png", "--recipe", "out/portrait_cat.png", "-o", "again.png"
        )[0]
        == 0
    )
    assert difference(Image.open("again.png"), Image.open("out/portrait_cat.png")) == 0


@pytest.mark.parametrize(
    ("output", "cause"),
    [("cat.png", "one of the inputs"), ("notes.jpg/out.png", "Cannot write"), ("a.doc", "must end in")],
)
def test_bad_outputs_are_refused_before_the_work(run, files, output, cause):
    assert cause in run("stylize", files / "cat.png", files / "notes.jpg", "-o", files / output)[0]


def test_a_saved_warp_runs_again(run, files):
    assert (
        run(
            "warp",
            files / "portrait.png",
            files / "artwork.png",
            "-o",
            "a.png",
            "--save-warp",
            "w.json",
            "--morph",
            "m.webp",
        )[0]
        == 0
    )
    assert run("warp", files / "portrait.png", "--load-warp", "w.json", "-o", "b.png")[0] == 0
    assert difference(Image.open("a.png"), Image.open("b.png")) == 0
    assert Warp.load("w.json").frame_size == Image.open(files / "portrait.png").size
    assert Image.open("m.webp").n_frames > 10


def test_segment_and_engrave(run, files):
    assert run("segment", files / "portrait.png")[0] == 0
    assert "hair" in load_regions("portrait.mask.png").present
    assert (
        run(
            "engrave",
            files / "portrait.png",
            "-o",
            "out.svg",
            "--region",
            "hair=blank",
            "--region",
            "skin=hand:durer,angle:20",
        )[0]
        == 0
    )
    layers = {layer.get("data-name"): layer for layer in ElementTree.parse("out.svg").getroot()}
    assert len(layers["skin"][0].get("d")) > 10000
    code, errors = run("engrave", files / "cat.png")
    assert code == 0 and "No face" in errors and Image.open("cat_engraved.png").getextrema() == (0, 255)
    assert "No face" in run("segment", files / "cat.png")[1]


@given(st.integers(-90, 90), st.floats(0.7, 2), st.booleans())
def test_cuts_parse(angle, spacing, blank):
    text = f"hand: durer,angle:{angle},spacing:{spacing}" + ",blank" * blank
    assert listed(text, Cut) == Cut(hand="durer", angle=angle, spacing=spacing, blank=blank)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("angle", "must be a number"),
        ("angle:91", "-90 to 90"),
        ("ink:1", "no setting"),
        ("blank:maybe", "True or False"),
    ],
)
def test_bad_cuts_are_explained(text, cause):
    with pytest.raises(InputError, match=cause):
        listed(text, Cut)


@pytest.mark.parametrize(
    ("words", "amount"), [("--keep-colours", 1), ("--keep-colours 0.5", 0.5), ("--no-keep-colours", 0)]
)
def test_keep_colours_is_a_switch_or_an_amount(run, files, words, amount):
    assert run("stylize", *words.split(), files / "cat.png", files / "cat.png", "-o", "a.png", *QUICK)[0] == 0
    assert json.loads(Image.open("a.png").info["geostyle"])["settings"]["keep_colours"] == amount
