"""Rooms, drawn and learned: their files, the filter, and what shows them."""

import csv
import json
import math
from collections import Counter
from functools import cache
from types import SimpleNamespace

import pandas as pd
import pytest
from jinja2 import Template

import ftmkit
import rooms as benchmark
from ftmkit import datasets, readers
from ftmkit.collecting import points
from ftmkit.collecting.point_recording import PointRecording
from ftmkit.data.kinds import kind_of
from ftmkit.data.table import write_table
from ftmkit.errors import UserError
from ftmkit.live.recorder import recording_positions
from ftmkit.mqtt.home_assistant import Discovery
from ftmkit.positioning.fit import fit
from ftmkit.positioning.fixes import Fix
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.live import Tags
from ftmkit.positioning.locate import locate
from ftmkit.positioning.on_tag import for_tag
from ftmkit.positioning.room_drawn import DrawnRooms
from ftmkit.positioning.room_filter import RoomFilter
from ftmkit.positioning.site import load_site
from ftmkit.report.positions import Summary
from ftmkit.rooms import Room, read_rooms, rectangle, write_rooms
from support import ROOT
from support.sites import ROOM, anywhere, scans_at, without

HALVES = [Room("west", rectangle((0, 0), (6, 9))), Room("east", rectangle((6, 0), (12, 9)))]
WEST, EAST = (2, 4), (10, 4)
IN_A, IN_B = {"a": 0.95, "b": 0.05, "away": 0}, {"a": 0.05, "b": 0.95, "away": 0}


def labelled(places, **options):
    rows = scans_at(places, **{"noise_m": 0.3, "noise_db": 2} | options)
    return [row | {"room": "west" if row["x_m"] < 6 else "east"} for row in rows]


@cache
def learned():
    return fit(without(labelled(anywhere(80)), "x_m", "y_m"))


def found(positions):
    return [row["est_room"] for row in positions]


def rooms_in(tmp_path, text):
    (path := tmp_path / "rooms.csv").write_text(text, encoding="utf-8")
    return read_rooms(path)


def test_a_rooms_file_is_read_as_it_was_written(tmp_path):
    rooms = [Room("=stairs", ((0, 0), (2, 0), (1, 3)), z_m) for z_m in (0, 2.8)]
    write_rooms(rooms, path := tmp_path / "rooms.csv")
    assert (read_rooms(path), kind_of(path)) == (rooms, "rooms file")
    assert "\n=" not in path.read_text()


@pytest.mark.parametrize("rows", ["0,0 6,9", "0,0 6,0 6,9 0,9", "0,0 6,0 6,9 0,9 0,0"])
def test_ways_to_give_a_rectangle(tmp_path, rows):
    text = "".join(f"west,{row}\n" for row in rows.split())
    assert rooms_in(tmp_path, f"room,x_m,y_m\n{text}") == HALVES[:1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,0,0", "line 2: a has no area"),
        ("a,0,0 a,0,3", "no area"),
        ("a,0,0 a,2,0 a,0,2 a,2,2", "walls that cross"),
        (",0,0 ,1,1", "has no name"),
    ],
)
def test_a_bad_room_is_refused(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        rooms_in(tmp_path, "\n".join(["room,x_m,y_m", *rows.split()]))


def test_chances_follow_the_outlines_and_the_uncertainty():
    ell = Room("ell", ((0, 0), (8, 0), (8, 4), (4, 4), (4, 8), (0, 8)))
    drawn = DrawnRooms([ell, Room("desk", rectangle((1, 1), (2, 2)))])
    for at, room in [((6, 2), "ell"), ((2, 6), "ell"), ((6, 6), "away"), ((1.5, 1.5), "desk")]:
        assert drawn.chances(Fix(at, 0.2))[room] == 1
    one_sigma_in = DrawnRooms(HALVES).chances(Fix((5, 4.5), 2.15))
    assert one_sigma_in["west"] == pytest.approx(0.84, abs=0.03)


def test_the_height_tells_the_storey():
    rooms = [Room(name, rectangle((0, 0), (12, 9)), z) for name, z in [("down", 0), ("up", 3)]]
    anchors = {f"{name}{z}": (*at, z) for name, at in ROOM.items() for z in (0.5, 5.5)}
    rows = without(scans_at([(2, 2, 1), (2, 2, 4)], anchors), "time_s")
    rows = [row | {"own_est_m": row["dist_est_m"]} for row in rows]
    assert found(locate(rows, Geometry(anchors), rooms=rooms)) == ["down", "up"]
    assert found(locate(rows, Geometry(anchors, 4), rooms=rooms)) == ["up", "up"]
    with pytest.raises(UserError, match="several storeys"):
        locate(scans_at([WEST]), Geometry(ROOM), rooms=rooms)


def test_one_stray_scan_changes_no_room_and_a_move_does():
    room, scans = RoomFilter(), [IN_A] * 4 + [IN_B] + [IN_A] * 3 + [IN_B] * 4
    given = [room.add(each, 1.5 * step) for step, each in enumerate(scans)]
    assert "".join(found(given)) == "aaaaaaaaabbb"
    assert given[4]["room_confidence"] < given[3]["room_confidence"] <= 1


@pytest.mark.parametrize("time_s", [None, 400, 0])
def test_a_scan_is_judged_alone_with_no_time_after_a_sleep_and_after_a_restart(time_s):
    (room := RoomFilter()).add(IN_A, 100)
    assert room.add(IN_B, time_s) == {"est_room": "b", "room_confidence": 0.95}


def test_a_tag_that_hears_nothing_is_soon_away():
    (room := RoomFilter()).add(IN_A, 0)
    given = [room.add({}, 1.5), room.add({}, 6), room.add(IN_B, 7)]
    assert found(given) == ["a", "away", "b"]


def test_each_tag_has_its_own_room_in_a_file_and_live():
    rows = [
        row | {"tag": tag}
        for tag, places in [("cat", [WEST] * 4 + [EAST] * 4), ("dog", [EAST] * 8)]
        for row in labelled(places)
    ]
    rows.sort(key=lambda row: row["time_s"])
    tags = Tags(site := learned().site)
    live = [each for row in rows for each in tags.add(row, row["time_s"])] + tags.tick(math.inf)
    assert found(live) == found(locate(rows, site))
    assert found(live[1::2]) == ["east"] * 8
    assert found(live[::2]) == ["west"] * 5 + ["east"] * 3


@pytest.mark.parametrize(("period_s", "away_s"), [(0, 60), (600, 1860)])
def test_a_silent_tag_is_told_away_once(period_s, away_s):
    tags = Tags(Geometry(ROOM), rooms=HALVES)
    for row in scans_at([WEST]):
        given = tags.add(row | {"tag": "cat", "period_s": period_s}, 0)
    assert (found(given), tags.tick(away_s - 1)) == (["west"], [])
    [away] = tags.tick(away_s + 1)
    assert (away["tag"], away["est_room"], away["period_s"]) == ("cat", "away", period_s)
    assert "est_x_m" not in away
    assert tags.tick(away_s + 2) == []


def test_rooms_are_learned_with_no_coordinates(tmp_path):
    learned().site.save(path := tmp_path / "site.json")
    assert [*json.loads(path.read_text())] == ["format", "version", "anchors", "rooms"]
    rows = without(labelled([WEST, EAST, (60, 60)]), "time_s")
    rows.append({"scan": 3, "anchor": "a", "status": "no_response"})
    given = locate(rows, load_site(path))
    assert found(given) == ["west", "east", "away", "away"]
    assert given == locate(rows, learned().site)
    assert not any("est_x_m" in row for row in given)


def test_what_needs_positions_says_that_the_site_has_none():
    with pytest.raises(UserError, match="rooms are found on the host"):
        for_tag(learned().site)
    with pytest.raises(UserError, match="cannot tell drawn rooms"):
        locate(labelled([WEST]), learned().site, rooms=HALVES)
    with pytest.raises(UserError, match="Leave out `method`"):
        fit(without(labelled([WEST]), "x_m"), method="cascade")


def test_a_room_with_too_few_scans_is_left_out(caplog):
    rows = without(labelled([WEST] * 6 + [EAST] * 2), "x_m", "y_m")
    assert [*fit(rows).site.rooms.fingerprints] == ["west"]
    assert "lack them: east" in caplog.text
    with pytest.raises(UserError, match="A room needs 5 scans"):
        fit(rows[-8:])


def test_a_survey_of_two_places_still_gives_rooms():
    assert fit(labelled([WEST] * 6 + [EAST] * 6)).site.method == "learned rooms"


def test_a_survey_with_both_gives_both_through_the_api():
    survey, table = pd.DataFrame(labelled(anywhere(48))), pd.DataFrame(labelled([WEST, EAST]))
    site = ftmkit.fit_site(survey, method="neighbours", synthetic="off")
    given = ftmkit.locate(table.drop(columns="time_s"), site=site)
    assert given.est_room.tolist() == ["west", "east"]
    assert given.error_m.max() < 1.5
    drawn = ftmkit.locate(table, site=site, rooms={"all": [(0, 0), (12, 9)]})
    assert drawn.est_room.tolist() == ["all", "all"]


def test_a_column_room_of_the_users_own_stays_whole_and_stops_no_survey(tmp_path, caplog):
    rows = [row | {"room": f"2.{row['scan']}0"} for row in scans_at(anywhere(30), noise_m=0.3)]
    write_table(rows, path := tmp_path / "own.csv")
    assert [row["room"] for row in readers.read([path])] == [row["room"] for row in rows]
    path.write_text("anchor,dist_est_m,Room,room\na,1.5,A,007\n")
    assert readers.read([path])[0].items() >= {"Room": "A", "room": "007"}.items()
    assert fit(rows, method="neighbours", synthetic="off").site.rooms is None
    assert "Learning no rooms" in caplog.text


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda site: site["rooms"]["fingerprints"]["west"][0].pop(), "does not fit"),
        (lambda site: site["rooms"]["bandwidths"].clear(), "bandwidth"),
        (lambda site: site.pop("rooms"), "is missing"),
    ],
)
def test_a_damaged_site_of_rooms_is_refused(tmp_path, damage, message):
    learned().site.save(path := tmp_path / "site.json")
    damage(stored := json.loads(path.read_text()))
    path.write_text(json.dumps(stored))
    with pytest.raises(UserError, match=message):
        load_site(path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("site-v2-rooms.json", {"est_room": "west", "room_confidence": 0.656}),
        (
            "site-v2.json",
            {
                "est_x_m": 1.366,
                "est_y_m": 1.947,
                "uncertainty_m": 0.633,
                "est_room": "west",
                "room_confidence": 0.656,
            },
        ),
    ],
)
def test_a_stored_site_of_version_2_gives_the_same_answer(name, expected):
    heard = [("a", 2.2, -51), ("b", 2.8, -53), ("c", 1.4, -47)]
    rows = [dict(scan=0, anchor=name, dist_est_m=m, rssi_dbm=dbm) for name, m, dbm in heard]
    [given] = locate(rows, load_site(ROOT / "tests/stored" / name))
    assert {key: given[key] for key in expected} == pytest.approx(expected, abs=0.001)


def test_an_earlier_recording_is_added_to_and_gains_rooms_only_when_there_are_some(tmp_path):
    header = "scan,time_s,est_x_m,est_y_m,est_z_m,uncertainty_m,flag,anchors,run,tag,x_m,y_m,z_m,"
    old = header + "error_m,synthetic,recorded_at\r\n0,1,2,3,,1,,4,,'=cat,,,,,,2026-01-01\r\n"
    (path := tmp_path / "positions.csv").write_bytes(old.encode())
    with recording_positions(path) as sink:
        sink.add_position({"tag": "dog", "est_x_m": 5})
        assert path.read_bytes().startswith(old.encode())
        sink.add_position({"tag": "dog", "est_room": "=den"})
    rows = csv.DictReader(path.read_text().splitlines())
    cells = [(row["tag"], row["est_x_m"], row["est_room"]) for row in rows]
    assert cells == [("'=cat", "2", ""), ("dog", "5", ""), ("dog", "", "'=den")]


def test_home_assistant_gets_a_room_and_a_tracker():
    configs = []
    connection = SimpleNamespace(connects=1, show_status=print, listen=print)
    connection.publish = lambda topic, text: configs.append(json.loads(text)) or True
    discovery = Discovery(connection, "ftmkit", "one")
    for room in ("den", "away"):
        discovery.add_position({"tag": "cat", "est_room": room, "room_confidence": 1, "anchors": 0})
    [parts] = [config["components"] for config in configs]
    assert {*parts} == {"est_room", "room_confidence", "presence", "anchors", "flag"}
    assert "expire_after" not in parts["est_room"]
    state = Template(parts["presence"]["value_template"]).render
    assert [state(value_json={"est_room": r}) for r in ("den", "away")] == ["home", "not_home"]


def test_the_report_counts_rooms_and_keeps_their_names_as_text():
    pairs = [("<b>$", "<b>$")] * 3 + [("<b>$", "den"), ("den", "den")]
    rows = [{"room": true, "est_room": given} for true, given in pairs]
    summary = Summary.of_positions(rows, "learned rooms", {}, "scan")
    assert summary.figures["rooms"]["right"] == 0.8
    assert summary.tables[0].lines[0] == ["<b>$", "4", "75.0%", "den"]
    assert "<b>$" not in summary.page()


def test_a_room_is_complete_when_each_anchor_that_is_heard_has_enough():
    [kitchen] = points.in_rooms([" kitchen "])
    recording, states = PointRecording(kitchen, 2, []), []
    for anchor in "abab":
        recording.add(row := kitchen.labelled({"anchor": anchor, "rssi_dbm": -50, "true_m": 1}))
        states.append(recording.is_complete)
    assert states == [False, False, False, True]
    assert row == {"anchor": "b", "rssi_dbm": -50, "room": "kitchen"}


@pytest.mark.parametrize(("delay_s", "right", "settled"), [(5, 15 / 20, 1), (6, 14 / 20, 14 / 15)])
def test_settled_leaves_out_five_seconds_after_an_entry(delay_s, right, settled):
    rows = [{"time_s": s, "room": "ab"[s >= 10]} for s in range(20)]
    positions = [row | {"est_room": "ab"[row["time_s"] >= 10 + delay_s]} for row in rows]
    rows.append({"time_s": 20, "room": "a"})  # a delay counts once the stay has ended
    figures = benchmark.figures_of([(rows, positions)])
    assert (figures.right, figures.settled) == pytest.approx((right, settled))


@pytest.mark.slow
def test_collect_fit_and_locate_on_the_command_line(cli, tmp_path):
    for room in ("kitchen", "study"):
        said = cli("collect", "--simulate", "--room", room, "--sessions", 8, "--yes", "-o", "s.csv")
    assert "Next: ftmkit locate fit s.csv" in said.stdout
    cli("locate", "fit", "s.csv", "-o", "site.json", "--report", "fit.html")
    lines = cli("locate", "live", "--site", "site.json", "--replay", "s.csv", "--speed", "inf")
    assert Counter(line.split()[2] for line in lines.stdout.splitlines())["est_room=study"] > 2
    cli("collect", "--simulate", "--at", "1,2", "--sessions", 2, "--yes", "-o", "at.csv")
    rows = readers.read([tmp_path / "at.csv"])
    assert {(row["x_m"], row["y_m"], row.get("true_m")) for row in rows} == {(1, 2, None)}
    assert "est_room=" in cli("locate", "live", "--simulate", "--count", 1).stdout


@pytest.mark.slow
@pytest.mark.parametrize("timed", [False, True])
def test_real_rooms_in_held_out_blocks(dataset, timed):
    rows = datasets.rows_of("uci-rooms", dataset("uci-rooms").parent)
    assert benchmark.uci_wrong(rows, timed) <= 0.023


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["drawn", "learned"])
def test_a_routine_in_the_simulated_flat(kind):
    """The bounds guard what is reached, which is short of the aim of 95%."""
    runs = []
    for seed in benchmark.SEEDS[:4]:
        rows = benchmark.sessions("routine", seed, 30)
        site = kind == "learned" and fit(benchmark.survey(seed + 1000)).site
        runs.append((rows, locate(rows, site) if site else benchmark.drawn(rows)))
    figures = benchmark.figures_of(runs)
    assert figures.right > 0.88
    assert figures.settled > 0.9
    assert figures.median_delay_s < 5
    assert figures.false_changes < 1.5
