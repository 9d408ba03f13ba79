"""A batch takes exactly the user's pictures, and an option is obeyed or refused."""

import numpy as np
import pytest
from PIL import Image

import geostyle
from geostyle import InputError
from geostyle.storage.folders import pictures_in

from helpers import QUICK, planned, speckled

SMALL = ("--size", 48, "--fineness", 0.5)


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    speckled((120, 120, 120)).save(folder / "a.png")
    return folder


def test_a_folder_gives_every_readable_picture_and_names_the_rest(photos, caplog):
    wanted = {
        "b.jfif": "JPEG",
        "c.jp2": "JPEG2000",
        "no suffix": "PNG",
        "ring_engraved.JPG": "JPEG",
        "trip.png/d.ppm": "PPM",
    }
    junk = [
        "._a.png",
        ".thumbnails/a.png",
        "@eaDir/a.png/SYNOPHOTO_THUMB_M.jpg",
        "__MACOSX/a.png",
        "$RECYCLE.BIN/a.png",
    ]
    junk += ["My Previews.lrdata/a.jpg", "a.THM", "a.nef", "a_mask.png", "b.mask.png", "a-2_engraved.png"]
    for name, kind in (wanted | dict.fromkeys(junk, "TIFF")).items():
        (photos / name).parent.mkdir(parents=True, exist_ok=True)
        speckled((9, 9, 9)).save(photos / name, kind)
    (photos / "a.xmp").write_text("<x/>")
    (photos / "damaged.jpg").write_text("Reported when its turn comes")
    geostyle.Regions(np.ones((40, 40), int)).save(photos / "regions.png")
    for suffix in ("png", "jpg", "webp", "tif"):
        geostyle.save_result(speckled((9, 9, 9)), photos / f"renamed.{suffix}")
    assert {str(path.relative_to(photos)) for path in pictures_in(photos)} == {"a.png", "damaged.jpg", *wanted}
    assert all(name in caplog.text for name in ("a.xmp", "a.nef", "regions.png", "renamed.jpg", "$RECYCLE.BIN"))


@pytest.mark.parametrize("output", ["photos", "photos/out", "photos/results.v2", "photos/out.old/"])
def test_a_batch_run_again_leaves_out_its_results_and_its_mask(run, photos, output):
    Image.new("L", (96, 96), 255).save(photos / "m.png")
    for _ in range(2):
        assert run("engrave", "photos", "-o", output, "--mask", "photos/m.png", *SMALL)[0] == 0
    made = sorted(path.name for path in (photos.parent / output).glob("*engraved*"))
    assert made == ["a-2_engraved.png", "a_engraved.png"]


def test_a_folder_of_nothing_but_results_can_be_worked_on(run, photos):
    run("warp", "photos", "--crop", "2:1", "-o", "cropped")
    assert run("engrave", "cropped", "-o", "out", *SMALL)[0] == 0
    assert Image.open("out/a_warped_engraved.png").size == (48, 24)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("warp photos/a.png --load-warp w.json --warp none", "--warp none"),
        ("stylize photos/a.png photos/a.png --load-warp w.json --warp none", "--warp none"),
        ("warp photos/a.png --load-warp w.json --geometry photos/a.png", "Use one of them"),
        ("warp photos/a.png photos/a.png --weights photos --method match", "for the regressors"),
        ("engrave photos/a.png --format svg -o x.png", "does not go with"),
        ("engrave photos/a.png --region background=blank:yes", "True or False"),
        ("engrave photos/a.png --region background=blank --region background=angle:5", "given twice"),
        ("engrave photos/a.png --engraver classic --centre-lines -o x.svg", "line guide"),
    ],
)
def test_options_that_contradict_each_other_are_refused(run, photos, command, cause):
    code, errors = run(*command.split())
    assert code and cause in f"{code}{errors}"


def test_an_option_brings_what_it_needs_or_is_said_to_do_nothing(cat, tmp_path, caplog):
    assert planned(cat, cat, warp="none", backbone="vgg19", **QUICK).recipe.settings.texture == "gram"
    with pytest.raises(InputError, match="warp_affine"):
        geostyle.align(cat, cat, weights=tmp_path)
    assert "does nothing: eyes, strength." in geostyle.reshape(cat, cat, warp="none", strength=2, eyes=0).notes[0]
    assert not geostyle.reshape(cat, cat, warp="none").notes
    engraving = geostyle.engrave(cat, engraver="classic", cuts={"hair": geostyle.Cut(angle=5)}, ink="red", size=48)
    engraving.save(tmp_path / "a.tif")
    assert "no line guide" in engraving.notes[-1] and "1-bit plate" in caplog.text


@pytest.mark.parametrize("colour", ["rgb(300,0,0)", "rgb(200%,0%,0%)", "#ff000080"])
def test_a_colour_out_of_range_is_refused(cat, colour):
    with pytest.raises(InputError, match=r"out of range|not opaque"):
        geostyle.engrave(cat, ink=colour)


@pytest.mark.parametrize(("name", "width"), [("a.webp", 17000), ("a.jpg", 66000)])
def test_a_result_too_large_for_its_format_is_refused(tmp_path, name, width):
    with pytest.raises(InputError, match="holds up to"):
        geostyle.save_result(Image.new("RGB", (width, 4)), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "tif"])
def test_a_thin_panoramas_result_is_accepted_again(cat, tmp_path, suffix):
    panorama, options, path = cat.resize((2000, 100)), QUICK | {"size": 128}, tmp_path / f"thin.{suffix}"
    geostyle.save_result(thin := geostyle.stylize(panorama, cat, **options), path)
    assert geostyle.load_image(path).size == thin.size == (128, 6)
    assert geostyle.stylize(panorama, cat, start=path, **options | {"size": 256}).size == (256, 13)
    assert geostyle.stylize(path, thin, **options).size == geostyle.engrave(path, size=128).image.size == (128, 6)
    geostyle.save_morph(path, geostyle.align(path, cat).tps, tmp_path / "morph.gif", path, size=64)


def test_a_sliver_does_not_warp_to_black(portrait, artwork):
    sliver = portrait.resize((32, 6400))
    assert np.mean(geostyle.align(sliver, artwork).tps.apply(sliver, 300)) > 50
