"""The live map in Chromium, judged by its pixels and its words."""

import io
import math
import queue
import re
import signal
import subprocess
import sys
import webbrowser
from contextlib import contextmanager
from itertools import combinations
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from ftmkit.anchors import write_anchors
from ftmkit.data.table import write_table
from ftmkit.livemap import LiveMap, read_plan, server
from ftmkit.positioning.geometry import Geometry
from ftmkit.rooms import Room, rectangle
from support import browser as chromium
from support.air import anchor
from support.browser import soon
from support.live import map_of

pytestmark = pytest.mark.slow
browser, own_home, visit = chromium.browser, chromium.own_home, chromium.visit

ROOM = Geometry({"door": (1, 1), "desk": (9, 1), "shelf": (1, 5)})
FREE = ("127.0.0.1", 0)
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
TRACKED_OR_NOT = pytest.mark.parametrize("track", ["--track", "--no-track"])
NAVY, AMBER, GREY = (30, 42, 138), (180, 83, 9), (138, 145, 156)  # the first is tag a's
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


def written(page):
    """The box of each text that is on the canvas now."""
    page.evaluate("new Promise(requestAnimationFrame)")
    return dict(page.evaluate("written"))


def colours(page):
    """Those of the listed tags."""
    read = "dots => dots.map(dot => getComputedStyle(dot).color)"
    found = page.locator("#tags i").evaluate_all(read)
    return [tuple(map(int, re.findall(r"\d+", colour))) for colour in found]


def forgive_requests(page):
    page.faults = [fault for fault in page.faults if "Failed to load resource" not in fault]


@contextmanager
def locate_live(folder, anchors, *options):
    """The address of the command's map."""
    write_anchors(anchors, folder / "anchors.csv")
    command = [sys.executable, "-m", "ftmkit", "locate", "live", "--anchors=anchors.csv"]
    with subprocess.Popen(
        [*command, "--listen=0", *options],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield next(line for line in process.stderr if "The map is at" in line).split()[-1]
        finally:
            process.kill()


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
    assert inked(page, 6.5, 2.5, NAVY) == 1
    assert 0.2 < inked(page, 3.5, 2.5, NAVY) < inked(page, 5.2, 2.5, NAVY)  # the trail fades
    assert inked(page, 6.5, 1.6, NAVY) > 0 == inked(page, 6.5, 1.4, NAVY)  # the uncertainty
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
        left, top, right, bottom = written(page)["<b>hall</b>"]
        centre = (left + right) / 2, (top + bottom) / 2
        assert centre == pytest.approx(pixel(page, 2.25, 1.75), abs=2)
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
    forgive_requests(page)


@pytest.mark.parametrize("server_state", ["refuses", "hangs"])
def test_ages_go_on_while_the_server_is_down(room, visit, server_state):
    room.add_position(at(3.5, 3.5))
    room.add_session({"tag": "a", "anchor": "desk", "own_est_m": 6})
    page = visit(room.url)
    expect(page.locator("#ranges td").first).to_have_text("desk")
    with page.expect_request("**/run"):
        page.route("**/run", lambda route: server_state == "refuses" and route.abort())
    page.clock.set_fixed_time(page.evaluate("Date.now()") / 1000 + 200)
    expect(page.locator("#ranges td").first).to_have_text("desk (3 min ago)")
    expect(page.locator("#facts")).to_contain_text("Last seen3 min ago")
    assert inked(page, 3.5, 3.5, GREY) == 1
    if server_state == "refuses":
        expect(page.locator("#status")).to_have_text("Offline")
        expect(page.locator("#tags small")).to_have_text("seen 3 min ago")
    page.close()
    forgive_requests(page)


def test_a_replay_is_labelled_and_its_end_is_told(visit):
    with LiveMap(ROOM, address=FREE, origin="replay") as live_map:
        live_map._scene._clock = lambda: 0
        live_map.add_position(at(1, 2))
        page = visit(live_map.url)
        expect(page.locator("#status")).to_have_text("Replay")
        live_map.end()
        expect(page.locator("#status")).to_have_text("Ended")
        expect(page.locator("#notice")).to_contain_text("The replay has ended.")
        page.close()


@TRACKED_OR_NOT
def test_a_replayed_tag_that_walks_out_of_range_stays_where_it_was_lost(tmp_path, visit, track):
    rows = [
        {"time_s": second + n / 10, "tag": "cat", "anchor": name}
        | (
            {"status": "ok", "dist_est_m": math.dist(place, (2 + second / 2, 3))}
            if second <= 10
            else {"status": "no_response"}
        )
        for second in range(41)
        for n, (name, place) in enumerate(ROOM.anchors.items())
    ]
    write_table(rows, tmp_path / "walk.csv")
    options = "--replay=walk.csv", "--speed=inf", track
    with locate_live(tmp_path, ROOM.anchors, *options) as url:
        page = visit(url)
        expect(page.locator("#status")).to_have_text("Ended")
        expect(page.locator("#note")).to_have_text("Recorded data")
        expect(page.locator("#tags small")).to_have_text(re.compile("^lost for (29|30) s$"))
        assert last_position(page) == pytest.approx((7, 3), abs=0.3)
        page.close()


def last_position(page):
    place = page.locator("#facts tr", has_text="Last position").inner_text()
    return tuple(map(float, re.findall(r"-?[\d.]+", place)))


def test_a_lost_tag_is_marked_with_the_age_of_its_last_position(room, visit):
    room.add_position(at(3.5, 3.5, est_vx_m_s=1, est_vy_m_s=0))
    room.now_s = 30
    room.add_session({"tag": "a", "anchor": "desk", "status": "no_response"})
    room.add_position({"tag": "a", "flag": "no_anchors", "anchors": 0})
    page = visit(room.url)
    expect(page.locator("#status")).to_have_text("No position")
    expect(page.locator("#notice")).to_have_text("a has been lost for 30 s.")
    facts = ["Last position", "3.50, 3.50 m", "Last seen", "30 s ago", "Anchors", "0"]
    expect(page.locator("#facts td")).to_have_text(facts)
    assert "a · lost for 30 s" in written(page)
    assert inked(page, 3.5, 3.5, INK) == 1 > inked(page, 3.5, 3.5, NAVY, reach=10)
    room.add_position(at(4.5, 3.5))
    expect(page.locator("#status")).to_have_text("Live")
    expect(page.locator("#notice")).to_be_hidden()


@TRACKED_OR_NOT
def test_a_board_walks_out_of_range_and_is_unplugged_under_the_map(
    air, tag, tmp_path, visit, track
):
    places = [*ROOM.anchors.values()]
    air.access_points = [anchor(n, math.dist(at, (4, 3))) for n, at in enumerate(places, 1)]
    anchors = {each.mac: at for each, at in zip(air.access_points, places, strict=True)}
    in_range = air.access_points
    board, port = tag(SPEED=10), tmp_path / "port"
    port.symlink_to(board.port)
    with locate_live(tmp_path, anchors, f"--port={port}", track) as url:
        page = visit(url)
        status, remark = page.locator("#status"), page.locator("#tags small")
        expect(remark).to_contain_text("±")

        air.access_points = []  # the board then has no more sessions to report
        expect(remark).to_contain_text("lost for")
        expect(page.locator("#ranges tr")).to_contain_text(["no response, "] * 3)
        expect(status).to_have_text("No position")
        expect(page.locator("#notice")).to_contain_text("has been lost for")
        assert last_position(page) == pytest.approx((4, 3), abs=1)
        air.access_points = in_range
        expect(remark).to_contain_text("±")

        port.unlink()
        board.unplug()
        expect(status).to_have_text("Stopped")
        expect(page.locator("#notice")).to_contain_text("No data for")
        expect(remark).to_contain_text("silent for")
        assert last_position(page) == pytest.approx((4, 3), abs=1)

        board.plug_in()
        port.symlink_to(board.port)
        expect(status).to_have_text("Live")
        expect(page.locator("#count")).to_have_text("1 tag")
        page.close()


def test_a_tracked_tag_has_an_ellipse_and_a_speed(room, visit):
    # Variances of 1 and 0.1 along the diagonals, so half axes of 2.146 and 0.679 m.
    motion = dict(var_x_m2=0.55, var_y_m2=0.55, cov_xy_m2=0.45, est_vx_m_s=-0.6, est_vy_m_s=0.8)
    room.add_position(at(4.5, 3.5, **motion))
    page = visit(room.url)
    expect(page.locator("#facts")).to_contain_text("Speed1.0 m/s")
    for way, half_axis_m in ((1, 1), 2.146), ((1, -1), 0.679):
        inside, outside = (
            np.add((4.5, 3.5), np.multiply(way, (half_axis_m + more_m) / math.sqrt(2)))
            for more_m in (-0.08, 0.08)
        )
        assert inked(page, *inside, NAVY) > 0 == inked(page, *outside, NAVY)


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_picking_a_tag_leaves_the_list_in_place_and_shows_its_ranges(room, visit, device):
    for n in range(40):
        room.add_position(at(n % 8, n // 8, f"tag {n}"))
        for name in ROOM.anchors:
            room.add_session({"tag": f"tag {n}", "anchor": name, "own_est_m": n + 1})
    page = visit(room.url, **device)
    for n in 1, 39:
        (button := page.locator("#tags button").nth(n)).scroll_into_view_if_needed()
        box = button.bounding_box()
        for _ in range(2):
            page.mouse.click(box["x"] + 20, box["y"] + 10)
            expect(page.locator("#ranges tr")).to_contain_text([f"{n + 1}.00 m"] * 3)
            assert (page.locator("#name").inner_text(), button.bounding_box()) == (f"tag {n}", box)
        expect(page.locator("#ranges tr").last).to_be_in_viewport(ratio=1)


def test_a_tag_off_the_screen_has_a_pointer_that_leads_to_it(room, visit):
    for name, x_m in ("a", 40), ("b", 50), ("c", 4):
        room.add_position(at(x_m, 3, name))
    page = visit(room.url)
    x, y = page.locator("#map").bounding_box()["width"] - 14, pixel(page, 4, 3)[1]
    screen = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    assert (screen.getpixel((x + 4, y)), "a +1" in written(page)) == (NAVY, True)
    centre = pixel(page, 4, 3)
    page.mouse.dblclick(x, y, delay=30)
    expect(page.locator("#name")).to_have_text("a")
    assert pixel(page, 40, 3) == pytest.approx(centre, abs=1)


def test_labels_do_not_overlap_on_a_phone(room, visit):
    names = [f"walker {n}" for n in range(6)]
    for n, name in enumerate(names):
        room.add_position(at(3 + n / 5, 3, name))
    page = visit(room.url, **PHONE)
    for count in 6, 50:
        for n in range(6, count):
            room.add_position(at(n % 10, n // 10 + 1, f"walker {n}"))
        expect(page.locator("#count")).to_have_text(f"{count} tags")
        boxes = written(page)
        assert count > 6 or boxes.keys() >= {*names, *ROOM.anchors}
        for (one, a), (other, b) in combinations(boxes.items(), 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], (one, other)


def test_on_a_phone_only_the_picked_one_of_several_tags_has_a_long_label(room, visit):
    for n, name in enumerate("abcd"):
        room.add_position(at(2 * n, 2 * n, name, flag="ambiguous"))
    page = visit(room.url, **PHONE)
    page.locator("#tags button").first.tap()
    soon(lambda: written(page).keys() >= {"a · ambiguous", "b", "c", "d"})


def test_ten_tags_have_ten_colours_that_are_legible_in_light_and_dark(room, visit):
    def luminance(colour):
        linear = ((np.divide(colour, 255) + 0.055) / 1.055) ** 2.4
        return linear @ (0.2126, 0.7152, 0.0722) + 0.05

    for n in range(10):
        room.add_position(at(n, 3, "abcdefghij"[n] + "jihgfedcba"[n]))  # whose hashes are equal
    page = visit(room.url)
    light = colours(page)
    page.emulate_media(color_scheme="dark")
    soon(lambda: colours(page) != light)
    for found, floor in (light, (245, 246, 248)), (colours(page), (20, 23, 28)):
        assert len(found) == 10
        assert min(math.dist(*pair) for pair in combinations(found, 2)) > 50
        assert min(abs(math.log(luminance(c) / luminance(floor))) for c in found) > math.log(4.5)
    expect(page.locator("main")).to_have_css("background-color", "rgb(20, 23, 28)")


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
    assert inked(page, 1, 5, INK) == 0 < inked(page, 3, 3, NAVY)
    page.get_by_label("Fit all in").click()
    assert pixel(page, 6, 4) == pytest.approx(home, abs=1)
    expect(page.locator("#name")).to_have_text("b")


def test_a_phone_shows_it_all_and_pinches(room, visit):
    page = visit(room.url, **PHONE)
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
            expect(page.locator("#status")).to_have_text("Simulation")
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
