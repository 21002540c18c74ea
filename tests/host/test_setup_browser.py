"""The set-up page in Chromium: with a mouse on a desktop, and with fingers on a phone."""

import math
import signal
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from ftmkit import walk
from ftmkit.anchors import read_anchors, write_anchors
from ftmkit.livemap import read_plan
from ftmkit.livemap.setup_page import SetupPage
from ftmkit.livemap.site_files import SiteFiles
from ftmkit.rooms import read_rooms
from support import browser as chromium

pytestmark = pytest.mark.slow
browser, own_home, visit = chromium.browser, chromium.own_home, chromium.visit

ANCHORS, ROOMS = Path("anchors.csv"), Path("rooms.csv")
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def serving(rows=()):
    return SetupPage(SiteFiles(ANCHORS, ROOMS), rows, ("127.0.0.1", 0))


class User:
    """Points at places in the simulated flat, going by the edges of its plan."""

    def __init__(self, page, by_touch=False):
        self.page, self.touch = page, by_touch and page.context.new_cdp_session(page)

    def pixel(self, x_m, y_m):
        self.page.evaluate("new Promise(requestAnimationFrame)")
        box, (left, bottom, right, top) = (
            self.page.locator("#plan").bounding_box(),
            walk.PLAN_EXTENT_M,
        )
        x, y = (x_m - left) / (right - left), (top - y_m) / (top - bottom)
        return box["x"] + box["width"] * x, box["y"] + box["height"] * y

    def click(self, *places):
        for place in places:
            (self.page.touchscreen.tap if self.touch else self.page.mouse.click)(
                *self.pixel(*place)
            )

    def drag(self, start, place):
        """From a pixel, by a detour, since a short drag is a click."""
        way = [(start[0], start[1] + 30), self.pixel(*place)]
        if self.touch:
            for kind, (x, y) in zip(["Start", "Move", "Move"], [start, *way], strict=True):
                event = {"type": f"touch{kind}", "touchPoints": [{"x": x, "y": y}]}
                self.touch.send("Input.dispatchTouchEvent", event)
            self.touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        else:
            self.page.mouse.move(*start)
            self.page.mouse.down()
            for pixel in way:
                self.page.mouse.move(*pixel)
            self.page.mouse.up()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def enter(self, field, text):
        self.page.locator(field).fill(text)
        self.page.locator(field).press("Tab" if field == "#room-corners" else "Enter")

    def save(self):
        self.press("Save")
        expect(self.page.locator("#status")).to_have_text("Saved")

    def is_warned_of_leaving(self):
        return not self.page.evaluate(
            "dispatchEvent(new Event('beforeunload', {cancelable: true}))"
        )

    def expect_error(self, text):
        expect(self.page.locator("#error")).to_contain_text(text)
        self.page.faults[:] = [fault for fault in self.page.faults if "status of 400" not in fault]


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_from_an_image_to_the_files(visit, device):
    name = "<img src=x> =ü"
    with serving() as served:
        user = User(page := visit(served.url, **device), bool(device))
        page.locator("#file").set_input_files(walk.PLAN)
        expect(page.locator("#notice")).to_contain_text("Click one end")
        user.press("Save")
        user.expect_error("no scale yet")
        user.click((0, 0), (12, 0))
        user.enter("#length", "twelve")
        user.expect_error('"twelve" is not a number')
        user.enter("#length", "12,0")
        user.press("Set 0, 0")
        user.click((0, 0))

        user.press("2 Anchors")
        for each, place in (name, (1, 1)), ("desk", (9, 2)), ("spare", (5, 4)):
            user.enter("#new-anchor", each)
            user.click(place)
        user.press("Remove")
        user.drag(user.pixel(9, 2), (11, 6))
        user.drag(user.pixel(11, 6), (3, 3))
        user.press("Undo")
        expect(page.locator("#anchors span")).to_have_text([name, "desk"])

        user.press("3 Rooms")
        user.press("Draw a room")
        user.click((0, 0), (7, 5))
        user.press("Finish")
        expect(page.locator("#room-name")).to_be_focused()
        page.keyboard.type(name)
        user.click((10, 7))  # which takes the name too
        user.press("Draw a room")
        user.click((7.05, 0), (12, 0), (12, 3.5), (9, 2))
        user.press("Save")
        user.expect_error("half drawn")
        user.press("Undo")
        user.click((7, 3.5), (7, 0))
        user.drag(user.pixel(9.5, 3.5), (9.5, 5))
        assert user.is_warned_of_leaving()
        user.save()
        assert not user.is_warned_of_leaving()
        assert page.evaluate("document.querySelector('aside').scrollWidth <= innerWidth")
        assert page.locator("img").count() == 1

        page.reload()
        expect(page.locator("#anchors span")).to_have_text([name, "desk"])
        expect(page.locator("#status")).to_have_text("No changes")
    assert read_plan(Path("plan.svg")).extent_m == pytest.approx(walk.PLAN_EXTENT_M, abs=0.1)
    assert read_anchors(ANCHORS) == {
        name: pytest.approx((1, 1), abs=0.1),
        "desk": pytest.approx((11, 6), abs=0.1),
    }
    living, study = read_rooms(ROOMS)
    assert (living.name, study.name, study.corners_m[0]) == (name, "room 2", living.corners_m[1])
    drawn = [(7, 0), (12, 0), (12, 3.5), (9.5, 5), (7, 3.5)]
    assert [*study.corners_m] == [pytest.approx(corner, abs=0.1) for corner in drawn]


def test_a_self_survey_is_laid_over_the_plan_and_a_mistake_shows(visit):
    labels = {"x_m", "y_m", "true_m", "room"}
    rows = [{k: row[k] for k in row.keys() - labels} for row in islice(walk.walk(), 1200)]
    with serving(rows) as served:
        user = User(page := visit(served.url))
        page.locator("#file").set_input_files(walk.PLAN)
        for field, text in ("width", "13"), ("left", "-0.5"), ("bottom", "-0.5"):
            user.enter(f"#plan-{field}", text)
        user.press("2 Anchors")
        expect(page.locator("#anchors small")).to_have_text(["not placed"] * 6)
        user.press("Lay a self-survey over the plan")
        expect(page.locator("#notice")).to_contain_text("Drag a blue anchor", timeout=60_000)
        user.enter("#overlay-size", "50")

        def found(name):
            user.pixel(0, 0)
            x, y = page.evaluate("labels")[name]
            return x - 13, y - 4

        for name in "sofa", "bedroom":
            user.drag(found(name), walk.ANCHORS[name])
        sides = []
        for _ in range(2):
            user.press("Mirror")
            sides.append(math.dist(found("kitchen"), user.pixel(*walk.ANCHORS["kitchen"])))
        assert max(sides) > 3 * min(sides)
        if sides[0] < sides[1]:
            user.press("Mirror")
        user.press("Use positions")
        user.save()
        placed = read_anchors(ANCHORS)
        assert max(math.dist(placed[name], at) for name, at in walk.ANCHORS.items()) < 2
        expect(page.locator("#anchors small").filter(has_text="agrees")).to_have_count(6)
        user.drag(user.pixel(*placed["hall"]), (2, 2))
        expect(page.locator("#agreement")).to_contain_text("Likely mistake")


def test_the_command_edits_existing_files_by_keyboard(visit):
    write_anchors({"door": (1, 1, 2.5), "desk": (9, 1, 1)}, ANCHORS)
    Image.new("RGB", (200, 100), "white").save("flat.png")
    with subprocess.Popen(
        [sys.executable, "-m", "ftmkit", "locate", "setup", "--floor-plan=flat.png", "--listen=0"],
        stderr=subprocess.PIPE,
        text=True,
    ) as command:
        try:
            user = User(page := visit(command.stderr.readline().split()[-1]))
            for key in "Enter", "ArrowRight", "Enter":
                page.locator("#map").press(key)
            user.enter("#length", "1")
            user.enter("#plan-width", "10")  # which leaves the measured anchors alone
            page.get_by_label("move with the plan").check()
            user.enter("#plan-width", "20")
            user.press("2 Anchors")
            user.enter("#new-anchor", "shelf")
            user.enter("#anchor-x", "4")
            user.enter("#anchor-y", "-1.5")
            user.press("Save")
            user.expect_error("shelf has no height")
            user.enter("#anchor-z", "5")
            user.press("3 Rooms")
            user.press("Draw a room")
            for key in "Enter", "ArrowRight", "ArrowUp", "Enter":
                page.locator("#map").press(key)
            user.press("Finish")
            page.get_by_text("Corners", exact=True).click()
            user.enter("#room-corners", "0, 0\n4.5 3")
            page.locator("#room-floor").fill("3")
            page.keyboard.press("Control+s")
            expect(page.locator("#status")).to_have_text("Saved")
            shown = page.locator("#command").inner_text()
            command.send_signal(signal.SIGTERM)
            notices = command.communicate(timeout=20)[1]
        finally:
            command.kill()
    assert (command.returncode, "The earlier anchors.csv is kept" in notices) == (0, True)
    assert shown.endswith("--anchors anchors.csv --rooms rooms.csv --floor-plan flat.png")
    assert shown in notices
    assert [*read_anchors(ANCHORS).values()] == [(2, 2, 2.5), (18, 2, 1), (4, -1.5, 5)]
    assert read_rooms(ROOMS) == [("room 1", ((0, 0), (4.5, 0), (4.5, 3), (0, 3)), 3)]
