import multiprocessing
import os
import pickle
import sys

import numpy as np
import pytest
from gradio.route_utils import delete_files_created_by_app
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import geostyle
from geostyle.pipeline.request import PaintRequest
from geostyle.pipeline.source import Source
from geostyle.runtime.device import best_device
from geostyle.ui.hosting import gpu_seconds, paint_frames, prepare_within_limits
from geostyle.ui.orders import NotUploadedError, PictureOrder, decode_runs, encode_runs, read_order
from geostyle.ui.page import build

from helpers import QUICK, planned

TINY = Source(None, Image.new("RGB", (4, 3)), (4, 3), "tiny")


def test_only_four_endpoints_are_public(client):
    api = client.view_api(return_format="dict")
    assert sorted(api["named_endpoints"]) == ["/engrave", "/segment", "/stylize", "/warp"]
    assert not api["unnamed_endpoints"]


def test_the_endpoints_work_and_results_carry_no_exif(client, files, tmp_path, portrait):
    exif = Image.Exif()
    exif[271], exif[34853] = "Secret camera", {1: "N", 2: (51.0, 30.0, 0.0)}
    portrait.save(tmp_path / "located.jpg", exif=exif)
    photo, artwork = handle_file(tmp_path / "located.jpg"), handle_file(files / "artwork.png")
    warped, warp = client.predict(photo, artwork, {"strength": 0.5}, api_name="/warp")
    painted = client.predict(photo, artwork, settings=QUICK, api_name="/stylize")
    mask = client.predict(photo, api_name="/segment")
    engraved = client.predict(photo, handle_file(mask), {"binary": True, "size": 500}, "tif", api_name="/engrave")
    assert geostyle.Warp.load(warp).frame_size == Image.open(warped).size
    assert (max(Image.open(painted).size), Image.open(engraved).size) == (64, (400, 500))
    assert "hair" in geostyle.load_regions(mask).present
    assert not any({271, 34853} & set(Image.open(path).getexif()) for path in (warped, painted, mask, engraved))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"size": 4096}, "allows results of up to 2048"),
        ({"levels": 9}, "levels must be"),
        ({"geometry": "cat.png"}, "no setting"),
    ],
)
def test_the_server_enforces_ranges_and_takes_no_paths(client, files, settings, cause):
    with pytest.raises(AppError, match=cause):
        client.predict(
            handle_file(files / "cat.png"), handle_file(files / "cat.png"), settings=settings, api_name="/stylize"
        )


def test_uploads_and_results_expire(files, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(cache := tmp_path / "cache"))
    monkeypatch.setenv("GEOSTYLE_KEEP_MINUTES", "30")
    app = build()
    try:
        visitor = Client(app.launch(prevent_thread_lock=True)[1], download_files=tmp_path, analytics_enabled=False)
        visitor.predict(handle_file(files / "portrait.png"), api_name="/segment")
        assert app.delete_cache == (600, 1800)
        assert sorted(path.name for path in cache.rglob("*.*")) == ["mask.png", "portrait.png"]
        delete_files_created_by_app(app, age=0)  # What Gradio runs on that schedule
        assert not list(cache.rglob("*.*"))
    finally:
        app.close()


def _paint_in_worker(pickled, results):
    results.put(pickle.dumps(list(paint_frames(pickle.loads(pickled)))))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif(best_device().type != "cpu" or sys.platform != "linux", reason="only a CPU process can fork")
def test_a_gpu_call_survives_pickling_and_forking(portrait, artwork):
    painting, context = planned(portrait, artwork, **QUICK), multiprocessing.get_context("fork")
    worker = context.Process(
        target=_paint_in_worker, args=(pickle.dumps(painting), results := context.Queue()), daemon=True
    )
    worker.start()
    last = pickle.loads(results.get(timeout=120))[-1]
    assert last.fraction == 1 and "recipe" in last.image.info["geostyle"]


def test_durations_and_step_limits_follow_the_job(cat, monkeypatch):
    slow = {"quality": "best", "texture": "gram"}
    small, large = (planned(cat, cat, warp="none", match_parts=False, **options) for options in (QUICK, slow))
    assert gpu_seconds(small) < gpu_seconds(large) < 60
    monkeypatch.setenv("GEOSTYLE_MAX_STEPS", "200")
    prepare_within_limits(PaintRequest.build(content=cat, style=cat, **QUICK))
    with pytest.raises(geostyle.InputError, match="200 steps"):
        prepare_within_limits(PaintRequest.build(content=cat, style=cat, **slow))


@given(st.lists(st.integers(0, 3), min_size=12, max_size=12))
def test_runs_round_trip(labels):
    assert decode_runs(encode_runs(np.array(labels)), TINY).ravel().tolist() == labels


@pytest.mark.parametrize("runs", [None, [], [1, 11], [1, 13, 0, -1], [300, 12], ["a", 12], [1, 2**40], {"a": 1}])
def test_damaged_runs_are_refused(runs):
    with pytest.raises(geostyle.InputError):
        decode_runs(runs, TINY)


def test_the_page_can_name_only_uploads(files, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    (tmp_path / "cat.png").write_bytes((files / "cat.png").read_bytes())
    assert read_order(PictureOrder, {"content": str(tmp_path / "cat.png")}).content.size == (451, 300)
    for outside in (files / "cat.png", tmp_path / os.path.relpath(files / "cat.png", tmp_path)):
        with pytest.raises(NotUploadedError):
            read_order(PictureOrder, {"content": str(outside)})


def test_a_job_is_fitted_to_a_shared_gpus_quota_or_refused(cat, monkeypatch):
    def prepared(size):
        options = {"warp": "none", "match_parts": False, "texture": "gram", "quality": "best", "size": size}
        return prepare_within_limits(PaintRequest.build(content=cat, style=cat, **options))

    assert 1.5 * gpu_seconds(prepared(2048)) > 120
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    assert prepared(512).recipe.settings.quality == "best" and not prepared(512).notes
    fitted = prepared(2048)
    assert 1.5 * gpu_seconds(fitted) < 120 and fitted.recipe.settings.quality == "standard"
    assert "It has standard quality instead" in fitted.notes[-1]
    monkeypatch.setenv("GEOSTYLE_MAX_GPU_SECONDS", "10")
    with pytest.raises(geostyle.InputError, match=r"shared GPU.*smaller size"):
        prepared(2048)
