"""The real app in its own process, and Chromium to drive it."""

import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
from gradio_client import Client
from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    limits = {"GEOSTYLE_MAX_SIZE": "2048", "GRADIO_TEMP_DIR": str(tmp_path_factory.mktemp("cache"))}
    with subprocess.Popen(
        [sys.executable, "-m", "geostyle", "app", "--no-browser", "--port", str(port)], env=os.environ | limits
    ) as server:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        time.sleep(1)
        yield f"http://127.0.0.1:{port}/"
        server.kill()


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("GEOSTYLE_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Install Chromium, or set GEOSTYLE_BROWSER.")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, address):
    """Opens the app as a new visitor each time."""
    pages, errors = [], []

    def open_page():
        pages.append(page := browser.new_page(viewport={"width": 1400, "height": 1100}, has_touch=True))
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not errors


@pytest.fixture
def page(visit):
    return visit()


@pytest.fixture(scope="session")
def client(address):
    return Client(address, verbose=False, analytics_enabled=False)
