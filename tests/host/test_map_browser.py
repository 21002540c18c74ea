"""The live map in Chromium, judged by its pixels and its words."""

import io
import queue
import re
import signal
import subprocess
import sys
import webbrowser
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from ftmkit.livemap import LiveMap, read_plan, server
from ftmkit.positioning.geometry import Geometry
from ftmkit.rooms import Room, rectangle
from support import browser as chromium
from support.browser import soon
from support.live import map_of

pytestmark = pytest.mark.slow
browser, own_home, visit = chromium.browser, chromium.own_home, chromium.visit

ROOM = Geometry({"door": (1, 1), "desk": (9, 1), "shelf": (1, 5)})
FREE = ("127.0.0.1", 0)
BLUE, AMBER, GREY = (23, 105, 209), (180, 83, 9), (138, 145, 156)
VIOLET = (109, 79, 194)
INK, TEAL, YELLOW = (28, 32, 38), (15, 138, 128), (255, 255, 0)
# Twelve by eight metres from -2, -1, with its upper left quarter yellow.
PLAN = """<svg xmlns="http://www.w3.org/2000/svg" width="120" height="80" onload="window.ran = 1">
<script>window.ran = 1</script><rect width="60" height="40" style="fill: #ff0"/></svg>"""


@pytest.fixture
def room(tmp_path):
    """A map whose clock moves only when the test moves it."""
    (tmp_path / "plan.svg").write_text(PLAN)
    with LiveMap(ROOM, read_plan(tmp_path / "plan.svg", (-2, -1, 10, 7)), FREE) as live_map:
        live_map.now_s = 0
        live_map._scene._clock = lambda: live_map.now_s
        yield live_map


def at(x, y, tag="a", **more):
    return {"tag": tag, "est_x_m": x, "est_y_m": y, "uncertainty_m": 1.0} | more


def pixel(page, x_m, y_m):
    """Where a place should be, going by the floor plan's edges."""
    page.evaluate("new Promise(requestAnimationFrame)")
    box = page.locator("#plan").bounding_box()
    return box["x"] + box["width"] * (x_m + 2) / 12, box["y"] + box["height"] * (7 - y_m) / 8


def inked(page, x_m, y_m, colour, reach=2):
    """The opacity, from 0 to 1, with which the canvas has this colour near a place."""
    x, y = pixel(page, x_m, y_m)
    read = """(box) => {
      const copy = new OffscreenCanvas(box[2], box[3]).getContext("2d");
      copy.drawImage(document.querySelector("canvas"), -box[0], -box[1]);
      return [...copy.getImageData(0, 0, box[2], box[3]).data];
    }"""
    box = [round(x) - reach, round(y) - reach, 2 * reach, 2 * reach]
    pixels = np.reshape(page.evaluate(read, box), (-1, 4))
    return pixels[abs(pixels[:, :3] - colour).max(axis=1) < 25, 3].max(initial=0) / 255


def test_all_is_drawn_where_it_belongs(room, visit):
    for room.now_s, x in enumerate([2.5, 4.5, 6.5]):
        room.add_position(at(x, 2.5, x_m=7.5, y_m=4.5, error_m=2.24))
    room.add_session({"tag": "a", "anchor": "desk", "own_est_m": 3, "true_m": 3.8, "rssi_dbm": -51})
    page = visit(room.url)
    expect(page.locator("#ranges td")).to_have_text(["desk", "3.00 m", "3.80 m", "-51 dBm"])
    expect(page.locator("#facts")).to_contain_text("6.50, 2.50 m")
    expect(page.locator("#notice")).to_be_hidden()

    box = page.locator("#plan").bounding_box()
    assert box["width"] / box["height"] == pytest.approx(12 / 8, rel=0.01)
    screen = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    corners = [(-1.6, 6.6), (3.6, 3.4), (4.4, 6.6), (-1.6, 2.6)]
    assert [screen.getpixel(pixel(page, *c)) == YELLOW for c in corners] == [1, 1, 0, 0]
    labels = page.evaluate("labels")
    assert "1 m" in labels
    for name, place in ROOM.anchors.items():
        assert inked(page, *place, INK) == 1
        assert labels[name] == pytest.approx(pixel(page, *place), abs=15)
    assert inked(page, 6.5, 2.5, BLUE) == 1
    assert 0.2 < inked(page, 3.5, 2.5, BLUE) < inked(page, 5.2, 2.5, BLUE)  # the trail fades
    assert inked(page, 6.5, 1.6, BLUE) > 0 == inked(page, 6.5, 1.4, BLUE)  # the uncertainty
    assert inked(page, 7.5, 4.5, INK) == 1  # the truth
    assert inked(page, 8.4, 3.94, TEAL) > 0.2 > inked(page, 8.4, 4.2, TEAL)  # the range

    room.add_position(at(3.5, 5.5, flag="ambiguous"))
    expect(page.locator("#flag")).to_contain_text("Ambiguous")
    soon(lambda: inked(page, 3.5, 5.5, AMBER) == 1)
    assert "a · ambiguous" in page.evaluate("labels")


def test_rooms_are_outlined_and_a_tag_may_have_only_a_room(tmp_path, visit):
    rooms = [
        Room("<b>hall</b>", rectangle((0, 0), (4.5, 3.5)), 0),
        Room("den", rectangle((4.5, 0), (8.5, 3.5)), 0),
        Room("attic", rectangle((0, 0), (6.5, 5.5)), 3),
    ]
    (tmp_path / "plan.svg").write_text(PLAN)
    plan = read_plan(tmp_path / "plan.svg", (-2, -1, 10, 7))
    with LiveMap(ROOM, plan, FREE, rooms=rooms) as live_map:
        live_map.add_position(at(2, 3, est_room="<b>hall</b>", room_confidence=0.9))
        live_map.add_position({"tag": "b", "est_room": "den", "room_confidence": 0.75})
        live_map.add_position({"tag": "c", "est_room": "attic"})
        live_map.add_position({"tag": "d", "est_room": "away", "room_confidence": 1})
        page = visit(live_map.url)
        remarks = ["<b>hall</b> (90%)", "den (75%)", "attic", "away (100%)"]
        expect(page.locator("#tags small")).to_have_text(remarks)
        assert inked(page, 4.5, 2.5, VIOLET) > 0.9
        labels = page.evaluate("labels")
        assert labels["<b>hall</b>"] == pytest.approx(pixel(page, 2.25, 1.75), abs=2)
        assert labels["b"] == pytest.approx(pixel(page, 6.5, 1.75), abs=30)
        assert "attic" not in labels  # which is on another storey
        page.locator("#tags button").nth(2).click()
        expect(page.locator("#facts td")).to_have_text(["Room", "attic"])
        soon(lambda: "attic" in page.evaluate("labels"))
        page.close()


def test_notices_follow_the_data(room, visit):
    page = visit(room.url)
    notice = page.locator("#notice")
    expect(notice).to_have_text("Waiting for the first data.")
    room.add_position({"tag": "a", "flag": "no_anchors", "anchors": 0})
    expect(notice).to_contain_text("no range to a known anchor")
    room.add_position(at(3.5, 3.5))
    room.now_s = 8
    room.add_position(at(6.5, 3.5, "b"))
    expect(notice).to_have_text("a has been silent for 8 s.")
    assert inked(page, 3.5, 3.5, GREY) == 1 > inked(page, 6.5, 3.5, GREY)
    room.now_s = 200
    expect(notice).to_have_text("No data for 3 min.")
    room.add_position(at(3.5, 3.5))
    room.add_position(at(6.5, 3.5, "b"))
    expect(notice).to_be_hidden()


def test_the_page_outlasts_its_server(visit, monkeypatch):
    with LiveMap(ROOM, address=FREE) as first:
        first.add_position(at(1, 2))
        page = visit(first.url)
    address = "127.0.0.1", urlsplit(first.url).port
    expect(page.locator("#notice")).to_contain_text("does not answer")
    with LiveMap(Geometry({"gate": (50, 50)}), address=address) as second:
        second.add_position(at(51, 52, "new"))
        expect(page.locator("#name")).to_have_text("new")
        soon(lambda: "gate" in page.evaluate("labels"))
    monkeypatch.setattr(server, "_is_loopback", lambda _: False)
    with LiveMap(ROOM, address=address) as third:
        expect(page.locator("#notice")).to_contain_text("new address")
        page.close()
        expect((secret := visit(third.url)).locator("#status")).to_have_text("Waiting")
        secret.close()
    page.faults = [fault for fault in page.faults if "Failed to load resource" not in fault]


def test_an_open_page_does_not_send_the_secret_again(room, visit):
    page, sent = visit(room.url), []
    page.on("request", lambda asked: sent.append(f"{asked.url} {asked.all_headers()}"))
    room.add_position(at(1, 2))
    expect(page.locator("#name")).to_have_text("a")
    page.wait_for_event("requestfinished")
    assert sent
    assert urlsplit(room.url).path[1:-1] not in "".join(sent)


def test_the_file_that_the_browser_is_given_leads_to_the_map(browser, monkeypatch):
    opened = queue.Queue()
    monkeypatch.setattr(webbrowser, "open", opened.put)
    monkeypatch.setenv("DISPLAY", "a desktop")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    with map_of(ROOM, True, listen="0") as live_map, browser.new_page() as page:
        page.goto(opened.get(timeout=10), wait_until="commit")
        expect(page.locator("#status")).to_have_text("Waiting")
        assert page.url == live_map.url


def test_names_stay_text_and_a_plan_runs_no_script(room, visit):
    name = '<img src=x onerror="window.ran = 1"> &amp; ü#?'
    room.add_position(at(3, 3, name))
    room.add_session({"tag": name, "anchor": name, "own_est_m": 2})
    page = visit(room.url)
    for where in "#name", "#tags", "#ranges":
        expect(page.locator(where)).to_contain_text(name)
    assert (page.locator("img").count(), page.evaluate("window.ran")) == (1, None)
    page.goto(room.url + "plan")
    assert page.evaluate("[document.documentElement.localName, window.ran]") == ["svg", None]
    assert "Blocked script execution" in page.faults[0]
    page.faults.clear()


def test_the_mouse_pans_zooms_and_selects(room, visit):
    room.add_position(at(3, 3))
    room.add_position(at(6, 4, "b"))
    page = visit(room.url)
    home = x, y = pixel(page, 6, 4)
    apart = x - pixel(page, 3, 3)[0]
    page.mouse.click(x + 5, y)
    expect(page.locator("#name")).to_have_text("b")
    page.mouse.down()
    page.mouse.move(x - 95, y + 40, steps=3)
    page.mouse.up()
    assert pixel(page, 6, 4) == pytest.approx((x - 100, y + 40), abs=1)
    page.mouse.move(x - 100, y + 40)
    page.mouse.wheel(0, -300)
    soon(lambda: x - 100 - pixel(page, 3, 3)[0] > 1.5 * apart)
    assert pixel(page, 6, 4) == pytest.approx((x - 100, y + 40), abs=2)
    assert inked(page, 1, 5, INK) == 0 < inked(page, 3, 3, (192, 38, 126))
    page.get_by_label("Fit all in").click()
    assert pixel(page, 6, 4) == pytest.approx(home, abs=1)
    expect(page.locator("#name")).to_have_text("b")


def test_a_phone_shows_it_all_and_pinches(room, visit):
    page = visit(room.url, viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True)
    (left, _), (right, _) = pixel(page, -2, 0), pixel(page, 10, 0)
    assert 0 < left < 40 < 320 < right < page.evaluate("document.body.scrollWidth") == 360
    touch = page.context.new_cdp_session(page)
    for kind, half in ("touchStart", 40), ("touchMove", 60), ("touchMove", 80):
        fingers = [{"x": 180 + side * half, "y": 200} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    twice = pytest.approx(2 * (right - left), rel=0.02)
    soon(lambda: pixel(page, 10, 0)[0] - pixel(page, -2, 0)[0] == twice)


def test_one_of_a_thousand_tags_is_found(room, visit):
    for n in range(1000):
        room.add_position(at(n % 40 / 4 - 1, n // 40 / 4, f"tag {n}", uncertainty_m=0.1))
    room.add_position(at(9.5, 6.5, "tag 777", flag="ambiguous"))
    page = visit(room.url)
    expect(page.locator("#count")).to_have_text("1,000 tags")
    expect(page.locator("#more")).to_have_text("and 950 more")
    assert inked(page, 9.5, 6.5, AMBER, reach=5) > 0.9
    page.get_by_label("Find a tag").fill("ambig")
    page.locator("#tags button").click()
    expect(page.locator("#name")).to_have_text("tag 777")


def test_the_demo_walks_until_it_is_stopped(visit, micropython, monkeypatch):
    monkeypatch.setenv("FTMKIT_MICROPYTHON", micropython.path)
    with subprocess.Popen(
        [sys.executable, "-m", "ftmkit", "demo", "--map", "--listen", "0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job inherits that Ctrl-C is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as demo:
        try:
            page = visit(demo.stderr.readline().split()[-1])
            expect(page.locator("#note")).to_have_text("Simulated data")
            expect(page.locator("#tags button")).to_have_count(3, timeout=20_000)
            page.locator("#tags button").first.click()
            expect(page.locator("#name")).to_have_text("walker1")
            expect(page.locator("#ranges tr")).to_have_count(6)
            assert page.locator("#plan").evaluate("plan => plan.naturalWidth")
            page.close()
            demo.send_signal(signal.SIGINT)
            output, notices = demo.communicate(timeout=20)
        finally:
            demo.kill()
    assert demo.returncode == 0
    assert "walker1: Board simulated" in notices
    assert re.search(r"are simulated.*Mean error over \d+ positions", output, re.DOTALL)
