"""Chromium, and the fixtures with which the map's tests open a page in it."""

import shutil
import time
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect, sync_playwright

from . import lacking

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
NOTE_LABELS = """
window.labels = {};
window.written = []; // each text of the latest frame, and its box
const { clearRect, fillText } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.clearRect = function (...box) {
  written = [];
  clearRect.apply(this, box);
};
CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
  labels[text] = [x, y];
  written.push([text, [x, y - 10, x + this.measureText(text).width, y + 3]]);
  fillText.call(this, text, x, y);
};"""


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FTMKIT_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        lacking("The map's tests need chromium on the PATH")
    expect.set_options(timeout=15_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS.split())


@pytest.fixture
def visit(browser):
    """Opens a page, which must log no error and ask nothing of another address."""
    pages = []

    def visit(url, **device):
        page = browser.new_page(**{"viewport": {"width": 1100, "height": 600}} | device)
        page.faults, own = [], urljoin(url, "/")
        page.on("console", lambda message: page.faults.append(message.text))
        page.on("pageerror", lambda error: page.faults.append(str(error)))
        page.on("request", lambda asked: asked.url.startswith(own) or page.faults.append(asked.url))
        page.add_init_script(NOTE_LABELS)
        page.goto(url)
        expect(page.locator("#status")).not_to_be_empty()
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
        assert page.faults == []


def soon(condition):
    deadline_s = time.monotonic() + 15
    while not condition():
        assert time.monotonic() < deadline_s
