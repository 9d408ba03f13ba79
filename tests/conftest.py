"""Fixtures are made here, from the photos that scikit-image ships and the project's own example artworks."""

import sys

import pytest
from hypothesis import settings
from PIL import Image
from skimage import data

import geostyle
from geostyle.cli import main
from geostyle.storage.files import shipped

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def astronaut():
    return Image.fromarray(data.astronaut())


@pytest.fixture(scope="session")
def portrait(astronaut):
    return astronaut.crop((110, 0, 350, 300))


@pytest.fixture(scope="session")
def portrait_regions(portrait):
    return geostyle.segment(portrait)


@pytest.fixture(scope="session")
def cat():
    return Image.fromarray(data.chelsea())


@pytest.fixture(scope="session")
def artwork():
    return geostyle.load_image(shipped("examples") / "after_van_gogh.jpg")


@pytest.fixture(scope="session")
def files(tmp_path_factory, portrait, artwork, cat):
    folder = tmp_path_factory.mktemp("pictures")
    for name, image in {"portrait": portrait, "artwork": artwork, "cat": cat}.items():
        image.save(folder / f"{name}.png")
    (folder / "notes.jpg").write_text("Not a picture.")
    return folder


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["geostyle", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().err

    monkeypatch.chdir(tmp_path)
    return command
