"""The live map with no browser: its scene, server, floor plans, options and simulated walk."""

import hmac
import io
import json
import math
import os
import queue
import re
import sys
import tempfile
import threading
import webbrowser
from http.client import HTTPConnection
from itertools import islice, pairwise
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

from ftmkit import walk
from ftmkit.errors import UserError
from ftmkit.livemap import LiveMap, read_plan, scene, server
from ftmkit.livemap.secret import secret_for
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.live import FORGET_S, Tags
from support.live import map_of

ROOM = Geometry({"door": (0, 0), "desk": (8, 0), "shelf": (0, 6)})
FREE = ("127.0.0.1", 0)
SVG = '<svg xmlns="http://www.w3.org/2000/svg" {}>{}</svg>'


class Clock:
    now_s = 0

    def __call__(self):
        return self.now_s


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    """The file of the secret."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FTMKIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/map-secret"


def at(x, y, tag="a", **more):
    return {"tag": tag, "est_x_m": x, "est_y_m": y, "uncertainty_m": 1.0} | more


def get(live_map, path, **headers):
    connection = HTTPConnection("127.0.0.1", urlsplit(live_map.url).port, timeout=10)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        response.body = response.read()
    return response


def root_of(live_map):
    return urlsplit(live_map.url).path


def test_a_snapshot_has_ages_trails_and_the_selected_tags_ranges():
    shown = scene.Scene(ROOM, clock := Clock())
    assert shown.snapshot() == {"age_s": None, "ended": False, "tags": []}
    for clock.now_s, row in enumerate([at(4, 0, flag="ambiguous"), at(1, 2), at(2, 2)]):
        shown.add_position(row)
    shown.add_session({"tag": "a", "anchor": "DESK", "own_est_m": 6.5, "rssi_dbm": -50})
    shown.add_session({"tag": "a", "anchor": "door", "status": "no_response"})
    shown.add_session({"tag": "a", "anchor": "attic", "own_est_m": 3})
    clock.now_s = 9
    [tag] = shown.snapshot("a")["tags"]
    assert (tag["age_s"], tag["trail"]) == (7, [(1, 2), (2, 2)])
    assert tag["ranges"] == [
        {"anchor": "desk", "range_m": 6.5, "rssi_dbm": -50, "age_s": 7, "circle_m": (8, 0, 6.5)},
        {"anchor": "door", "note": "no_response", "age_s": 7},
        {"anchor": "attic", "range_m": 3, "note": "unknown anchor", "age_s": 7},
    ]
    assert "ranges" not in shown.snapshot()["tags"][0]
    clock.now_s = 2 + FORGET_S
    assert shown.snapshot("a") == {"age_s": FORGET_S, "ended": False, "tags": []}


def test_a_range_from_the_ceiling_is_drawn_as_on_the_floor():
    shown = scene.Scene(Geometry({"lamp": (1, 2, 4)}, height_m=1))
    for range_m, radius_m in (5, 4), (2, 0):
        shown.add_session({"anchor": "lamp", "own_est_m": range_m})
        assert shown.snapshot("")["tags"][0]["ranges"][0]["circle_m"] == (1, 2, radius_m)


@pytest.mark.parametrize("row", [{"tag": "a"}, at(math.nan, 1, uncertainty_m=math.inf)])
def test_a_tag_with_no_position_stays_where_it_was(row):
    shown = scene.Scene(ROOM)
    shown.add_position(at(1, 2))
    shown.add_position(row | {"flag": "no_anchors"})
    [tag] = json.loads(json.dumps(shown.snapshot(), allow_nan=False))["tags"]
    assert (tag["est_x_m"], tag["flag"], "uncertainty_m" in tag) == (1, "no_anchors", False)


def test_a_room_with_no_position_replaces_the_last_position():
    shown = scene.Scene(ROOM)
    shown.add_position(at(1, 2, est_room="hall", room_confidence=0.9))
    shown.add_position({"tag": "a", "est_room": "den", "room_confidence": 0.6})
    [tag] = shown.snapshot()["tags"]
    assert (tag["est_room"], tag["room_confidence"], "est_x_m" in tag) == ("den", 0.6, False)
    shown.add_position({"tag": "a", "flag": "no_anchors"})
    [tag] = shown.snapshot()["tags"]
    assert (tag["est_room"], "room_confidence" in tag) == ("den", False)


def test_a_lost_tag_keeps_its_place_and_room_with_their_age():
    shown = scene.Scene(ROOM, clock := Clock())
    shown.add_position(at(1, 2, est_room="hall", est_vx_m_s=1, var_x_m2=1))
    for clock.now_s in 10, 20:
        shown.add_session({"tag": "a", "anchor": "door", "status": "no_response"})
        shown.add_position({"tag": "a", "flag": "no_anchors", "anchors": 0, "est_room": "away"})
    [tag] = shown.snapshot()["tags"]
    assert (tag["est_x_m"], tag["est_y_m"], tag["est_room"]) == (1, 2, "hall")
    assert (tag["age_s"], tag["position_age_s"]) == (0, 20)
    assert not tag.keys() & {"est_vx_m_s", "var_x_m2", "uncertainty_m"}


@pytest.mark.parametrize(("time_s", "age_s"), [(130, 30), (0, 2), (1.8e9, 2)])
def test_a_last_position_is_as_old_as_the_rows_say_unless_their_clock_jumps(time_s, age_s):
    shown = scene.Scene(ROOM, clock := Clock())
    shown.add_position(at(1, 2, time_s=100))
    clock.now_s = 2
    shown.add_position({"tag": "a", "flag": "no_anchors", "time_s": time_s})
    assert shown.snapshot()["tags"][0]["position_age_s"] == age_s


@pytest.mark.parametrize(("fading_s", "y_m", "age_s"), [(2, 3, 7), (100, 0, 5)])
@pytest.mark.parametrize("is_lost", [True, False], ids=["lost", "silent"])
def test_a_tag_is_not_left_at_a_brief_ambiguous_position(is_lost, fading_s, y_m, age_s):
    shown = scene.Scene(ROOM, clock := Clock())
    shown.add_position(at(4, 3))
    for clock.now_s in range(1, fading_s + 1):
        shown.add_position(at(4, 0, flag="ambiguous"))
    assert shown.snapshot()["tags"][0]["est_y_m"] == 0
    clock.now_s += 5
    if is_lost:
        shown.add_position({"tag": "a", "flag": "no_anchors"})
    [tag] = shown.snapshot()["tags"]
    assert (tag["est_y_m"], tag["position_age_s"]) == (y_m, age_s)


@pytest.mark.parametrize("speed", [1, 1000])
def test_a_held_position_is_lost_once_each_anchor_has_failed_and_dates_from_the_last_range(speed):
    shown, flags = scene.Scene(ROOM, clock := Clock()), []
    for time_s, anchor in enumerate([*ROOM.anchors] * 2):
        clock.now_s = time_s / speed
        outcome = {"own_est_m": 2} if time_s < 3 else {"status": "no_response"}
        shown.add_session({"tag": "a", "anchor": anchor, "time_s": time_s} | outcome)
        shown.add_position(at(1, 2, time_s=time_s))
        [tag] = shown.snapshot()["tags"]
        flags.append(tag["flag"])
    assert flags == [None] * 5 + ["no_anchors"]
    assert (tag["est_x_m"], tag["anchors"], tag["position_age_s"]) == (1, 0, 3)


def test_a_silent_tag_that_is_told_away_is_neither_alive_nor_lost():
    shown = scene.Scene(ROOM, clock := Clock())
    shown.add_session({"tag": "a", "anchor": "door", "own_est_m": 2})
    shown.add_position(at(1, 2))
    clock.now_s = 61
    shown.add_position({"tag": "a", "flag": "no_anchors", "est_room": "away"})
    snapshot = shown.snapshot()
    [tag] = snapshot["tags"]
    assert (snapshot["age_s"], tag["age_s"], tag["flag"]) == (61, 61, None)


def test_after_the_end_tags_do_not_age():
    shown = scene.Scene(ROOM, clock := Clock())
    shown.add_position(at(1, 2))
    clock.now_s = 1
    shown.end()
    clock.now_s = 2 * FORGET_S
    snapshot = shown.snapshot()
    assert (snapshot["ended"], snapshot["tags"][0]["age_s"]) == (True, 1)


def test_a_tag_keeps_its_colour_and_shares_it_only_in_a_crowd():
    def colours_after(*names):
        for name in names:
            shown.add_position(at(1, 2, name))
        return {tag["name"]: tag["colour"] for tag in shown.snapshot()["tags"]}

    shown = scene.Scene(ROOM, clock := Clock())
    alone = colours_after("cat")
    ten = colours_after("act", "tac", *(f"{n}{9 - n}" for n in range(7)))
    assert (sorted(ten.values()), ten["cat"]) == ([*range(10)], alone["cat"])
    assert colours_after("more", "cat").items() >= ten.items()
    clock.now_s = FORGET_S
    assert colours_after("act") == {"act": alone["cat"]}


def test_tags_trails_ranges_and_names_are_bounded(monkeypatch):
    monkeypatch.setattr(scene, "MAX_TAGS", 200)
    shown = scene.Scene(ROOM, clock := Clock())
    for n in range(300):
        shown.add_position(at(0, 0, "long" * 1000 + str(n)))
    for clock.now_s in range(100):
        shown.add_session({"tag": "0", "anchor": f"stray {clock.now_s}"})
        for n in range(150):
            shown.add_position(at(clock.now_s, n, str(n)))
    tags = {tag["name"]: tag for tag in shown.snapshot("0")["tags"]}
    assert (len(tags), max(map(len, tags))) == (200, 80)
    assert (len(tags["0"]["trail"]), len(tags["0"]["ranges"])) == (60, 32)
    assert tags["1"]["trail"] == [(x, 1) for x in range(80, 100)]


def test_the_server_answers_only_to_its_own_name_and_shares_with_no_site():
    assert server.DEFAULT_ADDRESS[0] == "127.0.0.1"
    with LiveMap(ROOM, address=FREE) as live_map:
        live_map.add_position(at(1, 2))
        root = root_of(live_map)
        for host in "127.0.0.1", "LocalHost:9000":  # as through a tunnel
            response = get(live_map, root + "snapshot", Host=host, Origin="http://other.example")
            assert json.loads(response.body)["tags"][0]["est_y_m"] == 2
            assert "Access-Control-Allow-Origin" not in response.headers
        for host in "other.example", "localhost.example:8642", "":
            for path in root + "snapshot", "/", "/run":
                assert get(live_map, path, Host=host).status == 403
        assert "default-src 'none'" in get(live_map, root).headers["Content-Security-Policy"]
        assert {get(live_map, root + path).status for path in ("plan", "../server.py")} == {404}


def test_on_loopback_the_data_need_a_secret_that_outlasts_a_restart(tmp_path, kept):
    (tmp_path / "a.png").write_bytes(png())
    plan = read_plan(tmp_path / "a.png", 5.0)
    with LiveMap(ROOM, plan, FREE) as first, LiveMap(ROOM, plan, FREE) as other:
        url, run = urlsplit(first.url), json.loads(get(first, "/run").body)
        old_root = f"/{hmac.new(url.path[1:-1].encode(), run.encode(), 'sha256').hexdigest()}/"
        assert (get(first, old_root + "snapshot").status, url.path != root_of(other)) == (200, True)
    with LiveMap(ROOM, plan, ("127.0.0.1", url.port)) as second:
        assert second.url == first.url
        for name in "snapshot", "setting", "plan":
            assert get(second, root_of(second) + name).status == 200
            assert {get(second, root + name).status for root in ("/", old_root)} == {403}
    assert (kept.stat().st_mode & 0o777, [*kept.parent.iterdir()]) == (0o600, [kept])


@pytest.mark.parametrize("fault", ["readable", "empty", "link", "gone"])
def test_a_secret_that_others_may_know_is_replaced(kept, fault):
    old = secret_for(*FREE)
    if fault == "readable":
        kept.chmod(0o644)
    elif fault == "empty":
        kept.write_bytes(b"")
    else:
        moved = kept.rename(kept.with_name("moved"))
        if fault == "link":
            kept.symlink_to(moved)
    assert old != secret_for(*FREE) == secret_for(*FREE)
    assert kept.lstat().st_mode & 0o777 == 0o600


def test_another_users_secret_is_not_taken(monkeypatch):
    theirs, user = secret_for(*FREE), os.geteuid()
    monkeypatch.setattr(os, "geteuid", lambda: user + 1)
    assert secret_for(*FREE) != theirs


def test_with_nowhere_to_keep_it_the_secret_is_for_one_run(kept, caplog):
    kept.parent.write_text("in the folder's way")
    with LiveMap(ROOM, address=FREE) as live_map:
        assert get(live_map, root_of(live_map) + "snapshot").status == 200
        assert get(live_map, "/snapshot").status == 403
    assert "this run only" in caplog.text
    assert secret_for(*FREE) != secret_for(*FREE)


def test_the_kept_secret_never_crosses_the_network(monkeypatch, kept):
    monkeypatch.setattr(server, "_is_loopback", lambda _: False)
    with LiveMap(ROOM, address=FREE) as first:
        assert get(first, "/snapshot").status == 403
    with LiveMap(ROOM, address=("127.0.0.1", urlsplit(first.url).port)) as second:
        assert second.url != first.url
    assert not kept.exists()


def test_beyond_loopback_all_is_behind_a_secret(monkeypatch, caplog):
    assert not any(map(server._is_loopback, ["0.0.0.0", "::", "192.168.1.5"]))
    monkeypatch.setattr(server, "_is_loopback", lambda _: False)
    with LiveMap(ROOM, address=FREE) as live_map, LiveMap(ROOM, address=FREE) as other:
        root = urlsplit(live_map.url).path
        assert len(root) > 20
        assert get(live_map, root + "snapshot", Host="laptop.local").status == 200
        for path in "/", "/snapshot", "/setting", urlsplit(other.url).path + "snapshot":
            assert get(live_map, path).status == 403
    assert "unencrypted" in caplog.text


def test_a_port_in_use_is_named(cli):
    with LiveMap(ROOM, address=FREE) as live_map:
        port = urlsplit(live_map.url).port
        assert f"Port {port} is in use" in cli("demo", "--map", "--listen", port, ok=False).stderr


def test_a_photo_is_turned_upright_and_loses_its_metadata(tmp_path):
    photo = Image.new("RGB", (80, 40), "white")
    photo.paste("black", (0, 0, 40, 20))
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "my home"  # to be turned clockwise; a description
    photo.save(tmp_path / "IMG.JPG", exif=exif, comment="my home")
    plan = read_plan(tmp_path / "IMG.JPG", 5.0)
    assert (plan.extent_m, plan.media_type) == ((0, 0, 5, 10), "image/jpeg")
    assert Image.open(io.BytesIO(plan.image)).getpixel((30, 20)) == (0, 0, 0)
    assert b"my home" not in plan.image


@pytest.mark.parametrize(
    ("name", "mode", "colour", "grey"),
    [
        ("a.png", "I;16", 0x8000, 128),
        ("a.png", "LA", (128, 255), 128),
        ("a.tif", "1", 1, 255),
        ("a.jpg", "CMYK", (0, 0, 0, 127), 128),
        ("a.gif", "L", 128, 128),
        ("a.webp", "RGB", "gray", 128),
    ],
)
def test_images_keep_their_shade_and_shrink_for_a_phone(tmp_path, name, mode, colour, grey):
    Image.new(mode, (5000, 50), colour).save(tmp_path / name)
    plan = read_plan(tmp_path / name, 100.0)
    served = Image.open(io.BytesIO(plan.image)).convert("L")
    assert (plan.extent_m, served.width) == ((0, 0, 100, 1), 4096)
    assert served.getpixel((9, 9)) == pytest.approx(grey, abs=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("size", ['viewBox="5,5, 200 100"', 'width="2in" height="25.4mm"'])
def test_an_svg_gives_its_shape(tmp_path, size, encoding):
    (tmp_path / "a.SVG").write_text(SVG.format(size, "<text>Küche</text>"), encoding)
    plan = read_plan(tmp_path / "a.SVG", 8.0)
    assert plan.extent_m == pytest.approx((0, 0, 8, 4))
    assert "Küche" in plan.image.decode()


def png():
    Image.linear_gradient("L").save(encoded := io.BytesIO(), "png")
    return encoded.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"%PDF-1.7\n", "is a PDF"),
        ("a.png", b"", "no image of known type"),
        ("a.png", png()[:200], "is damaged"),
        ("a.svg", b"<svg", "no usable SVG"),
        ("a.svg", b"<html/>", "does not begin with <svg"),
        ("a.svg", SVG.format('width="100%"', "").encode(), "neither a viewBox"),
        ("a.svg", SVG.format('viewBox="0 0 1 1"', '<image href="b.png"/>').encode(), "Embed it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_image_gets_a_message(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_plan(tmp_path / name, 5.0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give the scale"),
        ({"plan_width": 8, "plan_extent": "0,0,8,8"}, "either"),
        ({"plan_width": 8, "floor_plan": None}, "Give `floor_plan`"),
        ({"plan_width": 8, "floor_plan": Path("absent.png")}, "does not exist"),
        ({"plan_width": 0}, "above zero"),
        ({"plan_width": math.nan}, "above zero"),
        ({"plan_extent": "0,8,8,0"}, "y upwards"),
        ({"plan_extent": "0,0,8,5,8"}, "decimal points"),
        ({"plan_width": 8, "listen": "localhost"}, "HOST:PORT"),
        ({"plan_width": 8, "listen": "70000"}, "up to 65535"),
    ],
)
def test_bad_options_get_a_message(tmp_path, options, message):
    (tmp_path / "a.png").write_bytes(png())
    options = {"floor_plan": tmp_path / "a.png", "listen": "0"} | options
    with pytest.raises(UserError, match=message), map_of(ROOM, True, **options):
        pass


def test_a_plan_asks_for_the_map_and_a_misplaced_one_is_pointed_out(tmp_path, caplog):
    (tmp_path / "a.png").write_bytes(png())
    with map_of(ROOM, False) as live_map:
        assert live_map is None
    with map_of(ROOM, False, tmp_path / "a.png", None, "-1, -1, 9, 9", ":0") as live_map:
        assert live_map.url.startswith("http://127.0.0.1:")
        setting = json.loads(get(live_map, root_of(live_map) + "setting").body)
        assert setting["extent_m"] == [-1, -1, 9, 9]
    assert "WARNING" not in caplog.text
    with map_of(ROOM, True, tmp_path / "a.png", None, "20,0,30,5", "0"):
        assert "is stretched" in caplog.text
        assert "anchors lie outside" in caplog.text


@pytest.mark.parametrize("lacks", [None, "terminal", "desktop", "consent"])
def test_the_browser_opens_only_from_a_terminal_on_a_desktop(monkeypatch, lacks):
    opened = threading.Event()
    monkeypatch.setattr(webbrowser, "open", lambda _: opened.set())
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.setenv("DISPLAY", "" if lacks == "desktop" else "a desktop")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: lacks != "terminal")
    with map_of(ROOM, True, listen="0", browser=lacks != "consent"):
        assert opened.wait(0.1 if lacks else 10) == (not lacks)


@pytest.mark.parametrize("snap", [False, True])
def test_the_browsers_arguments_do_not_show_the_secret(monkeypatch, tmp_path, caplog, snap):
    opened = queue.Queue()
    monkeypatch.setattr(webbrowser, "open", opened.put)
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setenv("DISPLAY", "a desktop")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    if snap:
        (tmp_path / "snap").mkdir()
    with map_of(ROOM, True, listen="0") as live_map:
        page = Path(urlsplit(given := opened.get(timeout=10)).path)
        assert root_of(live_map) not in given
        assert live_map.url in page.read_text()
        assert page.parent.stat().st_mode & 0o777 == 0o700
        assert (page.parents[1] == tmp_path) == snap
    assert not page.parent.exists()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with map_of(ROOM, True, listen="0"):
        assert snap or "Open the address yourself" in caplog.text


def test_the_walk_is_seeded_and_keeps_to_the_doors_of_its_plan():
    rows = list(islice(walk.walk(1), 500))
    assert rows[:20] == list(islice(walk.walk(1), 20)) != list(islice(walk.walk(2), 20))
    steps = list(pairwise((row["x_m"], row["y_m"]) for row in rows))
    assert max(math.dist(*step) for step in steps) < 0.2
    assert not any(walk.walls_between(*step) for step in steps)
    assert walk.walls_between((1, 1), (11, 1)) == 1
    drawn = walk.PLAN.read_text()
    corners_cm = re.findall(r"\d+", re.search(r'id="walls" d="(.*?)"', drawn)[1])
    assert np.array(corners_cm, float) / 100 == pytest.approx(np.ravel(walk.WALLS))


def test_the_walks_errors_last_and_it_is_tracked_all_the_same():
    rows, flat = list(islice(walk.walk(), 1200)), Geometry(walk.ANCHORS)
    ranged = [row for row in rows if row["anchor"] == "study" and "dist_est_m" in row]
    errors_m = [row["dist_est_m"] - row["true_m"] for row in ranged]
    assert np.corrcoef(errors_m[1:], errors_m[:-1])[0, 1] > 0.4
    tags = Tags(flat)
    assert np.mean([found["error_m"] for row in rows for found in tags.add(row, 0)]) < 1.1
