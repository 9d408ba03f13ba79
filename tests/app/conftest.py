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

from driving import drop, open_tab, small_draft, status

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


LAPTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}


class Server:
    def __init__(self, folders):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port, self.folders = probe.getsockname()[1], folders

    def start(self):
        """With an empty cache each time, like another replica."""
        self.cache = self.folders.mktemp("cache")
        self.process = subprocess.Popen(
            [sys.executable, "-m", "geostyle", "app", "--no-browser", "--port", str(self.port)],
            env=os.environ | {"GEOSTYLE_MAX_SIZE": "2048", "GRADIO_TEMP_DIR": str(self.cache)},
        )
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    break
            time.sleep(0.2)
        time.sleep(1)

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    (running := Server(tmp_path_factory)).start()
    yield running
    running.kill()


@pytest.fixture(scope="session")
def address(server):
    return f"http://127.0.0.1:{server.port}/"


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("GEOSTYLE_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Install Chromium, or set GEOSTYLE_BROWSER.")
    expect.set_options(timeout=40_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, address):
    """Opens the app as a new visitor each time."""
    pages, errors = [], []

    def open_page(screen=LAPTOP):
        pages.append(page := browser.new_context(**screen).new_page())
        page.set_default_timeout(40_000)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert not errors


@pytest.fixture
def page(visit):
    return visit()


@pytest.fixture
def phone(visit):
    return visit(PHONE)


@pytest.fixture
def studio(page, files):
    """With both pictures in, set for small, quick paintings."""
    small_draft(page)
    drop(page, "Photo", files / "portrait.png")
    drop(page, "Artwork", files / "artwork.png")
    return page


@pytest.fixture
def engraver(page, files):
    open_tab(page, "Engrave")
    drop(page, "Portrait", files / "portrait.png")
    expect(status(page)).to_contain_text("lines per mm")
    return page


@pytest.fixture(scope="session")
def client(address):
    return Client(address, verbose=False, analytics_enabled=False)
