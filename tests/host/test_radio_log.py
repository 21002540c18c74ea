"""Records from a board's backlog to the host's rows, and what a period or a delay changes there."""

import json
import struct
from array import array
from base64 import b64encode
from datetime import datetime
from itertools import chain, islice
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from ftmkit import walk
from ftmkit.collecting.one_tag import of_one_tag
from ftmkit.data.skips import Skips
from ftmkit.errors import UserError
from ftmkit.flashing.inventory import Entry
from ftmkit.flashing.roll_call import RollCall
from ftmkit.flashing.settings import role_meant
from ftmkit.flashing.site_key import site_key
from ftmkit.live.job import POSITIONS, Job
from ftmkit.live.reader import Reader
from ftmkit.live.recorder import recording_positions
from ftmkit.live.sinks.mqtt import HomeAssistant, publisher
from ftmkit.livemap.scene import Scene
from ftmkit.monitor.lines import session_json
from ftmkit.monitor.overview import Overview
from ftmkit.monitor.remote import RemoteBoards
from ftmkit.monitor.roster import Roster
from ftmkit.mqtt.home_assistant import Discovery
from ftmkit.mqtt.messages import session_in
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.live import Tags
from ftmkit.positioning.locate import locate
from ftmkit.ranging.anchor_pairs import with_distances
from ftmkit.readers import read, serial_log
from ftmkit.readers.radio_log import Receiver
from ftmtag import records
from ftmtag.backlog import Backlog
from ftmtag.lines import Frames
from support import signed

ORIGIN = bytes([2, 0, 0, 0, 0, 7]) + b"boot"
MAC = "02:00:00:00:00:07"


def session(number, frames=15, **more):
    fields = {"time_s": f"{number}.000", "scan": number, "anchor": "02:00:00:00:00:01"}
    fields |= {"rssi_dbm": "-55.25", "frame_rtt_ps": Frames(range(99), range(frames), 11)}
    return records.of_session([*(fields | more).items()])


def drained(backlog, stamp=0):
    lines = []
    while size := backlog.reserve():
        lines.append({"stamp": str(stamp), "data": b64encode(backlog.data[:size]).decode()})
        backlog.release(size)
    return lines


def lines_of(number, frames=15, origin=ORIGIN, **more):
    (backlog := Backlog(4096)).add(0, origin, number, session(number, frames, **more))
    return drained(backlog)


def rows_of(receiver, lines):
    return [message[1] for line in lines for _, message in receiver.messages(line)]


@given(st.lists(st.integers(1, 64), min_size=1, max_size=12), st.data())
def test_each_record_comes_once_in_any_order_and_each_gap_is_counted(frames, data):
    parts = {number: lines_of(number, count) for number, count in enumerate(frames)}
    arriving = data.draw(st.lists(st.sampled_from([*chain(*parts.values())]), max_size=50))
    whole = [number for number, lines in parts.items() if all(each in arriving for each in lines)]
    rows = rows_of(receiver := Receiver(), arriving)
    assert sorted(row["time_s"] for row in rows) == whole
    for row in rows:
        assert row["frame_rtt_ps"] == array("I", range(frames[int(row["time_s"])]))
        assert (row["tag"], row["rssi_dbm"]) == (MAC, -55.25)
    assert receiver.lost[MAC] == (whole[-1] + 1 - whole[0] - len(whole) if whole else 0)


@given(st.lists(st.integers(1, 64), min_size=1, max_size=40), st.integers(0, 2))
def test_a_backlog_keeps_the_newest_and_what_is_on_its_way(frames, on_its_way):
    backlog = Backlog(1500)
    for number, count in enumerate([1] * on_its_way + frames):
        backlog.add(0, ORIGIN, number, session(number, count))
        if number < on_its_way:
            backlog.reserve()
    backlog.sending, total = 0, on_its_way + len(frames)
    kept = [row["time_s"] for row in rows_of(Receiver(), drained(backlog))]
    assert kept == [*range(on_its_way), *range(on_its_way + backlog.dropped, total)]
    assert kept[-1] == total - 1


def test_a_delay_is_right_across_relays_and_as_the_stamps_wrap():
    tag, relay = Backlog(999), Backlog(999)
    tag.add(records.MASK - 99, ORIGIN, 0, session(0))
    relay.extend(tag.data[: tag.size], 5 - 200)  # 3 s later, by clocks that differ
    assert rows_of(Receiver(), drained(relay, 5 + 150))[0]["delay_s"] == 4.5


@given(st.binary(max_size=60))
def test_a_record_that_makes_no_sense_is_counted_and_the_next_is_read(content):
    chunk = struct.pack(records.CHUNK_HEADER, 22 + len(content), 0, ORIGIN, 0, records.LAST_PART)
    line = {"stamp": "0", "data": b64encode(chunk + b"\0\1" + content).decode()}
    receiver = Receiver()
    assert [row["time_s"] for row in rows_of(receiver, [line, *lines_of(1)])] == [1]
    assert receiver.unreadable == 1


def test_a_restart_repeats_no_scan_and_two_tags_of_one_name_stay_two(caplog):
    origins = [ORIGIN, ORIGIN[:6] + b"anew", bytes([2, 0, 0, 1, 2, 3]) + b"boot"]
    rows = rows_of(Receiver(), [lines_of(0, origin=each, tag="cat")[0] for each in origins])
    assert [(row["tag"], row["scan"]) for row in rows] == [
        ("cat", 0),
        ("cat", 1),
        ("cat-010203", 0),
    ]
    assert "Two boards are named cat" in caplog.text


def test_a_saved_log_of_a_gateway_is_read():
    lines = [*lines_of(0), *lines_of(2)]
    log = [signed(f"radio seq={n} stamp=0 data={each['data']}") for n, each in enumerate(lines)]
    skips = Skips()
    assert [row["time_s"] for row in serial_log.read(log, skips)] == [0, 2]
    assert skips.lost == 1


def test_a_stored_table_keeps_its_own_text_under_the_new_columns(tmp_path):
    (tmp_path / "t.csv").write_text(
        "dist_est_m;battery_v;period_s;delay_s\n1;low;5 min;\n2;3,9;60;\n"
    )
    rows = read([tmp_path / "t.csv"])
    assert [(row["battery_v"], row["period_s"]) for row in rows] == [("low", "5 min"), (3.9, 60)]


def sleepers_position(**more):
    tags, extra = Tags(Geometry(walk.ANCHORS)), {"period_s": 300, "battery_v": 3.9} | more
    for row in islice(walk.walk(), 6):
        found = tags.add(session_in("a/ranges/walker", session_json(row | extra).encode()), 0)
    return found[-1]


def test_home_assistant_waits_for_a_sleeping_tag_and_shows_its_battery():
    sent = []
    connection = SimpleNamespace(connects=1, show_status=id, listen=lambda *_: None)
    connection.publish = lambda topic, text: sent.append(json.loads(text)) or True
    discovery = Discovery(connection, "ftmkit", "here")
    discovery.add_position({"tag": "walker", "est_x_m": 1})
    for _ in range(2):
        discovery.add_position(sleepers_position())
    discovery.add_position({"tag": "walker", "est_x_m": 1, "delay_s": 40})
    awake, asleep = (each["components"] for each in sent)
    assert (awake["est_x_m"]["expire_after"], "battery_v" in awake) == (60, False)
    assert (asleep["est_x_m"]["expire_after"], asleep["battery_v"]["device_class"]) == (
        960,
        "voltage",
    )


def shown(view):
    with (console := Console(width=80)).capture() as capture:
        console.print(view)
    return capture.get()


@pytest.mark.parametrize(("age_s", "silent"), [(200, False), (700, True)])
def test_a_tag_is_silent_only_once_it_is_overdue(age_s, silent):
    position, roster, overview = sleepers_position(delay_s=age_s), Roster(), Overview()
    roster.add(position)
    assert f"{silent:d} silent" in shown(roster)
    overview.add({"anchor": "a", **position})
    assert ("3.9 V, silent 700 s" if silent else "3.9 V, due in 100 s") in shown(overview)
    (scene := Scene(Geometry(walk.ANCHORS))).add_position(position)
    [tag] = scene.snapshot()["tags"]
    assert (round(tag["age_s"]), tag["period_s"]) == (age_s, 300)


def test_a_late_position_is_recorded_at_its_own_time(tmp_path):
    with recording_positions(path := tmp_path / "p.csv") as sink:
        sink.add_position(sleepers_position(delay_s=3600))
    then = datetime.fromisoformat(path.read_text().split(",")[-1].strip())
    assert (datetime.now().astimezone() - then).total_seconds() == pytest.approx(3600, abs=60)


def test_a_backlog_is_not_taken_for_sessions_at_the_new_point(monkeypatch):
    arrivals = [(1e12 + n, {"scan": n}) for n in range(4)]
    arrivals[2][1]["delay_s"] = 5
    monkeypatch.setattr(Reader, "_timed", lambda self: iter(arrivals))
    assert [row["scan"] for row in Reader(iter(())).fresh() if row] == [1, 3]


def test_an_anchor_gets_no_position_and_an_overtaken_session_none():
    tags, rows = (
        Tags(Geometry(walk.ANCHORS)),
        [*islice(walk.walk(), 9)],
    )
    assert not any(tags.add(row | {"from_anchor": MAC}, 0) for row in rows)
    assert (
        len(locate([*rows, rows[0] | {"from_anchor": MAC, "tag": "a"}], Geometry(walk.ANCHORS)))
        == 2
    )
    assert [tags.add(row, 0) for row in rows][-1]
    assert not tags.add(rows[0] | {"delay_s": 2}, 0)


@pytest.mark.parametrize("names", [("door", "desk"), ("02-00-00-00-00-01", "020000000002")])
def test_sessions_between_anchors_get_their_distances_by_name_or_mac(names, caplog):
    door, desk, other = (f"02:00:00:00:00:0{n}" for n in "123")
    rows = [
        {"tag": "door", "from_anchor": door, "anchor": desk, "anchor_name": "desk"},
        {"tag": "desk", "from_anchor": desk, "anchor": door, "anchor_name": "door", "true_m": 7},
        {"tag": "desk", "from_anchor": desk, "anchor": other, "anchor_name": "shed"},
        {"tag": "desk", "anchor": door, "anchor_name": "door"},
    ]
    anchors = dict(zip(names, [(0, 0, 0), (3, 4, 12)], strict=True))
    assert [row.get("true_m") for row in with_distances(rows, anchors)] == [13, 7, None, None]
    assert "does not have shed" in caplog.text
    with pytest.raises(UserError, match="Record a gateway"):
        with_distances([rows[3] | {"tag": "cat"}], anchors)


def test_a_copied_key_is_read_and_an_open_or_damaged_one_is_refused_unquoted(config):
    key, path = site_key(), config / "site.key"
    path.write_bytes(f"\ufeff {key.hex().upper()}\r\n\r\n".encode())
    assert site_key() == key
    path.write_text(key.hex()[:-1])
    with pytest.raises(UserError, match="is damaged") as refusal:
        site_key()
    assert key.hex()[:8] not in str(refusal.value)
    path.chmod(0o644)
    with pytest.raises(UserError, match="chmod 600"):
        site_key()


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["", "none"], ids=["firmware", "no MicroPython"])
def test_monitor_simulates_several_tags(setting, cli, micropython):
    arguments = ("monitor", "--simulate", "--tags", 3, "--count", 30, "--json")
    result = cli(*arguments, FTMKIT_MICROPYTHON=setting)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert {r["tag"] for r in rows if "from_anchor" not in r} == {"walker1", "walker2", "walker3"}
    assert ("records from" in result.stderr) == (not setting)
    assert "from 1 to 16" in cli("monitor", "--simulate", "--tags", 0, ok=False).stderr


def test_a_campaign_takes_no_row_of_an_anchor_and_stops_at_a_second_tag():
    rows = [{"tag": "door", "from_anchor": MAC}, {}, {"tag": "cat"}, {"tag": "dog"}]
    source = of_one_tag(row for row in rows)
    assert [*islice(source, 2)] == rows[1:3]
    with pytest.raises(UserError, match="so far are of cat"):
        next(source)


def test_home_assistant_gets_no_position_from_long_ago():
    topics = []
    connection = SimpleNamespace(connects=1, show_status=id, listen=lambda *_: None)
    connection.publish = lambda topic, text: topics.append(topic)
    with HomeAssistant(home_assistant=True).open(job := Job(POSITIONS, connection=connection)):
        sink = publisher(connection, "p", POSITIONS, job.longest_delay_s)
    for name, delay_s in (("gone", 1200), ("here", 2)):
        sink.add_position(sleepers_position(delay_s=delay_s) | {"tag": name})
    assert topics == ["p/positions/here"]


def test_what_a_tag_dropped_before_its_first_record_is_told(caplog):
    caplog.set_level("INFO")
    (backlog := Backlog(999)).add(0, ORIGIN, 84, [b"link dropped=84 tag=cat"])
    remote = RemoteBoards(None, None, id, id)
    assert [*remote.sessions(*drained(backlog))] == []
    remote.sum_up()
    assert "for lack of a route or of room: cat 84" in caplog.text


def test_a_greeting_that_a_relay_held_is_no_answer_and_an_old_key_is_named():
    hello = {"role": "initiator", "tag": "cat", "mac": MAC, "version": "0.1.0"}
    entry = Entry(mac=MAC, name="cat", role="initiator", key_id="old")
    (roll := RollCall({MAC: entry}, "old")).add(MAC, ("hello", hello | {"delay_s": 900}), 3)
    [check] = roll.checks()
    assert (check.ok, "Last heard 15 minutes ago" in check.text) == (False, True)
    (roll := RollCall({MAC: entry}, "new")).add(MAC, ("hello", hello), 3)
    [check] = roll.checks()
    assert (check.ok, "earlier site key" in check.text) == (False, True)


def test_a_setting_of_both_roles_chooses_no_board():
    changes = [{}, {"name": "a"}, {"uplink": True}, {"name": "a", "channel": 6}, {"period_s": 1}]
    assert [*map(role_meant, changes)] == ["initiator", None, None, "responder", "initiator"]
