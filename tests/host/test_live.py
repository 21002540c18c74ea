import csv
import io
import json
import math
import os
import sys
import threading
import tty
from contextlib import closing
from itertools import islice
from subprocess import PIPE, Popen
from urllib.request import ProxyHandler, build_opener

import pytest
from rich.console import Console

from ftmkit.anchors import write_anchors
from ftmkit.data.table import write_table
from ftmkit.errors import UserError
from ftmkit.live import streams
from ftmkit.live.reader import Reader
from ftmkit.live.recorder import recording_positions
from ftmkit.monitor.roster import Roster
from ftmkit.positioning import live
from ftmkit.positioning.fit import fit
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.live import Tags
from ftmkit.positioning.locate import locate
from ftmkit.ranging.predict import estimates
from support import signed
from support.live import locate_live

ANCHORS = {"a": (0, 0), "b": (10, 0), "c": (10, 8), "d": (0, 8)}


def standing(tag, at, scans=3, **columns):
    return [
        {"tag": tag, "scan": scan, "time_s": scan + turn / 4, "anchor": anchor}
        | {"dist_est_m": round(math.dist(at, place), 2)}
        | columns
        for scan in range(scans)
        for turn, (anchor, place) in enumerate(ANCHORS.items())
    ]


class Kept:
    def __init__(self):
        self.sessions, self.positions = [], []
        self.add_session, self.add_position = self.sessions.append, self.positions.append


def followed(stream, locator=None, track=True, **options):
    locate_live(stream, Tags(locator or Geometry(ANCHORS), track), [kept := Kept()], **options)
    return kept


@pytest.fixture
def clock(monkeypatch):
    """Sleeping takes no time."""
    now_s = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now_s[0])
    monkeypatch.setattr("time.sleep", lambda s: now_s.__setitem__(0, now_s[0] + s))
    return now_s


def test_untracked_positions_are_those_of_locate_run():
    rows = standing("one", (3, 4)) + standing("two", (8, 1))
    rows.sort(key=lambda row: row["time_s"])
    kept = followed(rows, track=False)
    assert kept.sessions == rows
    assert kept.positions == locate(rows, Geometry(ANCHORS))


def test_a_scan_ends_while_the_source_is_silent(clock):
    def stream():
        yield from standing("one", (3, 4), scans=1)
        while clock[0] < 60:
            clock[0] += 0.2
            yield None

    [position] = followed(stream(), track=False, count=1).positions
    assert position["anchors"] == 4
    assert live.QUIET_S < clock[0] < live.QUIET_S + 1


def test_a_slow_replay_keeps_its_scans_whole(clock):
    stream = streams.paced(standing("one", (3, 4)), speed=0.01)
    assert [p["anchors"] for p in followed(stream, track=False, speed=0.01).positions] == [4] * 3


def test_a_replay_keeps_each_tags_own_pace(clock):
    times_s = [("a", 100), ("b", 9000), ("a", 102), ("b", 9003), ("a", 5000), ("a", 0)]
    rows = [{"tag": tag, "time_s": time_s} for tag, time_s in times_s]
    assert [clock[0] for row in streams.paced(rows, 2) if row] == pytest.approx(
        [0, 0, 1, 1.5, 6, 6]
    )


def test_another_run_starts_a_new_track():
    second = standing("one", (8, 1), run="second")
    first = [row | {"time_s": row["time_s"] - 3} for row in standing("one", (1, 7), run="first")]
    assert followed(first + second).positions[9:] == followed(second).positions


def test_a_flood_of_names_neither_evicts_a_tag_nor_locks_one_out(monkeypatch, caplog):
    monkeypatch.setattr(live, "MAX_TAGS", 10)
    early, late = standing("early", (3, 4)), standing("late", (8, 1))
    flood = [early[0] | {"tag": f"junk{n}"} for n in range(100)]
    rows = early[:2] + flood[:50] + late[:2] + flood[50:] + early[2:] + late[2:]
    positions = followed(rows).positions
    for tag, alone in (("early", early), ("late", late)):
        assert [p for p in positions if p["tag"] == tag] == followed(alone).positions
    assert caplog.messages == ["One process follows 10 tags at most."]


def test_unknown_anchors_are_named_once_and_not_without_end(caplog):
    followed([{"tag": "t", "anchor": f"x{n // 3}", "dist_est_m": 5} for n in range(90)])
    assert caplog.messages[0] == "Leaving out the unknown anchor x0. Known are a, b, c, d."
    assert len(set(caplog.messages)) == len(caplog.messages) == 10


@pytest.fixture(scope="module")
def survey_and_site():
    places = [(x, y) for x in (1, 4, 7, 9) for y in (1, 4, 7)]
    survey = [row for x, y in places for row in standing("s", (x, y), x_m=x, y_m=y)]
    survey = [row | {"rssi_dbm": -40 - 2 * row["dist_est_m"]} for row in survey]
    return survey, fit(survey, method="neighbours", synthetic="off").site


@pytest.mark.parametrize("surveyed", [True, False])
def test_a_position_does_not_depend_on_those_found_with_it(surveyed, survey_and_site):
    survey, site = survey_and_site
    locator = site if surveyed else Geometry(ANCHORS)
    rows = [row | {"tag": f"{row['x_m']} {row['y_m']}"} for row in survey]
    alone, together = Tags(locator, surveyed), Tags(locator, surveyed)
    for row in rows:
        together.put(row, 0)
    assert together.positions() == [found for row in rows for found in alone.add(row, 0)] != []


def test_a_tag_without_an_input_of_the_site_gets_no_position(survey_and_site, caplog):
    survey, site = survey_and_site
    positions = followed(survey[:12] + standing("deaf", (4, 4)), site).positions
    assert [p["tag"] for p in positions] == ["s"] * 3
    [warning] = caplog.messages
    assert "fitted on RSSI" in warning


def test_a_model_is_applied_between_silences(models):
    rows = standing("one", (3, 4), scans=1, rssi_dbm=-50)
    stream = (each for row in rows for each in (None, row))
    found = list(streams.with_estimates(stream, models["paper"]))
    assert found[::2] == [None] * 4
    assert found[1::2] == [*estimates(rows, models["paper"])]


def test_a_blocking_source_yields_silences_and_then_its_error():
    go_on = threading.Event()

    def source():
        go_on.wait()
        yield {"tag": "t"}
        raise UserError("unplugged")

    with closing(Reader(source())) as reader:
        stream = reader.heard()
        assert next(stream) is None
        go_on.set()
        assert next(filter(None, stream)) == {"tag": "t"}
        with pytest.raises(UserError, match="unplugged"):
            list(stream)


def test_sessions_before_the_greeting_get_the_boards_name():
    def names(rows, name=None):
        return [r["tag"] for r in streams.named_by_board((r for r in rows), name, "/dev/ttyX")]

    assert names([{}, {"tag": "mac"}, {"tag": "mac"}]) == ["mac"] * 3
    assert names([{}, {"tag": "mac"}], "cat") == ["cat"] * 2
    assert [name[-5:] for name in names([{}] * 4)] == ["-ttyX"] * 4


def test_a_terminal_shows_what_fits_of_a_thousand_tags():
    roster, [position] = Roster(), followed(standing("t", (3, 4), 1), track=False).positions
    for name in ["[red]\x1b[2J", *(f"t{n:03}" for n in range(999))]:
        roster.add(position | {"tag": name})
    console = Console(file=io.StringIO(), width=80, height=24)
    console.print(roster)
    lines = console.file.getvalue().splitlines()
    assert len(lines) < 24
    assert lines[2].startswith(r"[red]\x1b[2J")
    assert lines[-1].startswith("1,000 tags, 0 flagged, 0 silent. 981 do not fit")


def test_a_recording_is_added_to_and_no_other_file_is_touched(tmp_path):
    path = tmp_path / "positions.csv"
    for tag in ("=1+1", "two"):
        with recording_positions(path) as sink:
            sink.add_position({"tag": tag, "est_x_m": 1.5})
        path.write_bytes(path.read_bytes().rstrip())
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert [(row["tag"], row["est_x_m"]) for row in rows] == [("'=1+1", "1.5"), ("two", "1.5")]
    path.write_text("anchor,x_m,y_m\n")
    with pytest.raises(UserError, match="no recording"), recording_positions(path):
        pass
    assert path.read_text() == "anchor,x_m,y_m\n"


def test_the_command_replays(cli, tmp_path):
    write_anchors(ANCHORS, tmp_path / "anchors.csv")
    write_table(rows := standing("one", (3, 4)), tmp_path / "walk.csv")
    options = "--anchors anchors.csv --replay walk.csv --speed inf --json -o positions.csv"
    result = cli("locate", "live", *options.split())
    assert [*map(json.loads, result.stdout.splitlines())] == followed(rows).positions
    assert len((tmp_path / "positions.csv").read_text().splitlines()) == 1 + 9


@pytest.mark.slow
def test_the_command_reads_a_board_that_falls_silent(cli, tmp_path):
    write_anchors(ANCHORS, tmp_path / "anchors.csv")
    lines = [signed("hello seq=0 protocol=1 tag=02:00:00:00:00:07")]
    for seq, row in enumerate(islice(standing("", (3, 4)), 4), 1):
        lines += [
            signed(f"ftm seq={seq} scan=0 anchor={row['anchor']} own_est_m={row['dist_est_m']}")
        ]
    board, host = os.openpty()
    tty.setraw(host)

    def answer():
        os.read(board, 1)
        os.write(board, "".join(lines).encode())

    threading.Thread(target=answer, daemon=True).start()
    options = f"--anchors anchors.csv --port {os.ttyname(host)} --no-track --count 1"
    name, *words = cli("locate", "live", *options.split()).stdout.split()
    os.close(host)
    os.close(board)
    assert name == "02:00:00:00:00:07"
    assert [float(word.partition("=")[2]) for word in words[:2]] == pytest.approx([3, 4], abs=0.3)


def test_a_simulated_tag_is_followed(cli):
    ran = cli("locate", "live", "--simulate", "--count", 3, "--json")
    assert [json.loads(line)["run"] for line in ran.stdout.splitlines()] == ["simulated"] * 3
    assert "These data are simulated" in ran.stderr


def test_the_map_shows_a_replay_and_outlasts_it(tmp_path, monkeypatch):
    monkeypatch.setenv("FTMKIT_CACHE", str(tmp_path / "cache"))
    write_anchors(ANCHORS, tmp_path / "anchors.csv")
    write_table(standing("cat", (3, 4)), tmp_path / "walk.csv")
    options = "--anchors=anchors.csv", "--replay=walk.csv", "--speed=inf", "--listen=0"
    command = [sys.executable, "-m", "ftmkit", "locate", "live", *options]
    with Popen(command, cwd=tmp_path, stdout=PIPE, stderr=PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            assert "replay has ended" in process.stderr.readline()
            assert all(process.stdout.readline() for _ in range(9))
            with build_opener(ProxyHandler({})).open(url + "snapshot") as answer:
                [tag] = json.load(answer)["tags"]
        finally:
            process.kill()
    assert (tag["est_x_m"], tag["est_y_m"]) == pytest.approx((3, 4), abs=0.5)


def added(tags, rows, step_s):
    """With a tick just before each row."""
    ticked = [(tags.tick(n * step_s), tags.add(row, n * step_s)) for n, row in enumerate(rows)]
    return [each for pair in ticked for part in pair for each in part] + tags.tick(math.inf)


def test_a_slow_tags_scans_stay_whole():
    found = added(Tags(Geometry(ANCHORS), track=False), standing("cat", (3, 4)), step_s=4)
    assert [row["anchors"] for row in found] == [1, 4, 4, 4]


def test_a_tag_that_wakes_does_not_jump_to_its_first_anchor():
    rows = [row | {"time_s": row["time_s"] + 60 * row["scan"]} for row in standing("cat", (3, 4))]
    found = added(Tags(Geometry(ANCHORS)), rows, step_s=0.25)
    assert [row["est_x_m"] for row in found] == pytest.approx([3] * 3, abs=0.2)


def test_an_anchors_file_in_feet_is_warned_of(caplog):
    feet = {name: (x / 0.3048, y / 0.3048) for name, (x, y) in ANCHORS.items()}
    followed(standing("cat", (3, 4), scans=60), Geometry(feet))
    assert caplog.text.count("Check the anchors file") == 1


def test_a_replay_with_no_times_is_not_tracked_and_its_recording_is_kept(cli, tmp_path):
    write_anchors(ANCHORS, tmp_path / "a.csv")
    write_table(standing("cat", (3, 4)), tmp_path / "t.csv", ["scan", "anchor", "dist_est_m"])
    options = "--anchors=a.csv", "-o", "kept.csv"
    ran = cli("locate", "live", "--replay=t.csv", "--speed=inf", *options)
    assert "3 positions, by multilateration." in ran.stderr
    assert "would be lost" in cli("locate", "run", "t.csv", *options, ok=False).stderr
