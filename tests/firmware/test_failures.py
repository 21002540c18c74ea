"""The failures that users of the FTM driver report, on the test board."""

import re
from collections import Counter

import pytest

from ftmkit.device import advice
from support import UINT32_MAX
from support.air import (
    ESP_ERR_NOT_SUPPORTED,
    ESP_FAIL,
    FAIL,
    FOR_EVER_MS,
    NO_VALID_MSMT,
    UNSUPPORTED,
    Report,
    anchor,
    at,
)
from support.board import POWER_ON, WATCHDOG


def outcome(row):
    return row.get("own_est_m") or row.get("own_flag") or row["status"]


TEN_M = pytest.approx(10, abs=0.01)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        pytest.param(at(10, after_ms=4_227_000), "timeout", id="idf-7753-scheduled-an-hour-ahead"),
        pytest.param(at(0, rssi_dbm=-32), "too_close", id="idf-7753-rtt-0"),
        pytest.param(at(0, rssi_dbm=-85), "no_rtt", id="idf-7753-rtt-0-far-away"),
        pytest.param(Report([481_250] + [UINT32_MAX] * 30), "few_frames", id="idf-8976-one-frame"),
        pytest.param(Report([UINT32_MAX] * 31), "no_valid_msmt", id="success-with-no-valid-frame"),
        pytest.param(Report(), "no_valid_msmt", id="success-with-no-frame"),
        pytest.param(at(27.6, rssi_dbm=-27), "too_close", id="arduino-8456-27-m-at-30-cm"),
        pytest.param(ESP_ERR_NOT_SUPPORTED, "start_failed", id="idf-15216-c6-refuses"),
        pytest.param(Report(status=UNSUPPORTED), "unsupported", id="peer-unsupported"),
        pytest.param(Report(status=77), "fail", id="status-of-a-later-driver"),
    ],
)
def test_a_bad_session_is_reported_in_bounded_time_and_the_next_is_good(answer, said, air, tag):
    air.access_points = [anchor(1, first=[at(10), answer])]
    board = tag()
    rows = board.wait("ftm", 3)
    assert list(map(outcome, rows)) == [TEN_M, said, TEN_M]
    assert rows[2]["time_s"] - rows[0]["time_s"] < 8
    assert board.starts == [POWER_ON]


def test_sessions_that_all_fail_restart_wifi_and_never_flood(air, tag):  # arduino-esp32 8456
    air.access_points = [anchor(1, first=[Report(status=FAIL, after_ms=0)] * 6 + [ESP_FAIL] * 6)]
    board = tag()
    rows = board.wait("ftm", 13)
    assert list(map(outcome, rows)) == ["fail"] * 6 + ["start_failed"] * 6 + [TEN_M]
    assert rows[-1]["time_s"] - rows[0]["time_s"] > 12
    assert len(board.said("note", text="wifi_restarted")) == 2
    assert [request.words[0] for request in board.asked("wifi")] == ["1", "0", "1", "0", "1"]


def test_a_c6_that_cannot_initiate_is_told_why(air, tag):  # esp-idf 15216
    air.access_points = [anchor(1, usually=ESP_ERR_NOT_SUPPORTED)]
    [note] = tag().wait("note", text="start_failed")
    assert re.search("ESP_ERR_NOT_SUPPORTED.*C6 before revision v0.2", advice.of_note(note))


def test_a_station_that_boot_py_joined_to_a_router_leaves_it(air, tag):
    air.access_points = [anchor(1)]
    boot = b"import network\nw = network.WLAN(0)\nw.active(True)\nw.connect('home', 'key')"
    board = tag({"/boot.py": boot})
    [row] = board.wait("ftm")
    assert (outcome(row), len(row["frame_rtt_ps"])) == (TEN_M, 15)  # and not those of one burst
    assert board.asked("connect")


def test_burst_period_0_never_reaches_the_driver(air, tag):  # esp-idf 5059
    air.access_points = [anchor(1)]
    board = tag(burst_period_ms=0, frames=64)
    board.wait("ftm")
    assert board.said("hello")[0]["settings_error"].startswith("burst_period_ms_must_be")
    assert board.asked("session")[0].words[2:4] == ["64", "2"]


def test_an_anchor_without_the_responder_flag_is_named_as_the_cause(air, tag):  # ftm-tag 2, 3
    air.access_points = [unflagged := anchor(1, responder=False)]
    board = tag()
    [note] = board.wait("note", text="no_responders")
    assert "responder flag is not set" in advice.of_note(note)
    unflagged.responder = True
    assert outcome(board.wait("ftm")[0]) == TEN_M


def test_the_real_c3_frames_at_1_m_give_no_distance(air, tag, c3_at_1_m):
    reports = [Report(rtt_ps, rssi_dbm) for rtt_ps, rssi_dbm in c3_at_1_m]
    air.access_points = [anchor(1, first=reports)]
    assert list(map(outcome, tag().wait("ftm", 9))) == ["too_close"] * 8 + [TEN_M]


@pytest.mark.parametrize("dead", [at(10, after_ms=FOR_EVER_MS), Report(status=NO_VALID_MSMT)])
def test_a_dead_anchor_does_not_starve_the_others(dead, air, tag):
    air.access_points = [anchor(1), sick := anchor(2, usually=dead), anchor(3)]
    board = tag(SPEED=10**4)
    rows = board.wait("ftm", 600)
    counts = Counter(row["anchor"][-1] for row in rows)
    assert counts["2"] * 5 < counts["1"] <= counts["3"] + 1
    # Alone, the two good anchors would have had 0.37 s a session.
    assert rows[-1]["time_s"] / (counts["1"] + counts["3"]) < 1.5 * 0.37
    sick.usually = at(10)
    board.wait("ftm", 3, anchor=sick.mac, status="ok")


def test_an_anchor_that_is_switched_off_is_dropped_and_found_again(air, tag):
    air.access_points = [anchor(1), anchor(2)]
    board = tag(SPEED=1000)
    board.wait("ftm", 2)
    gone = air.access_points.pop()
    board.wait("note", text="anchor_lost", anchor=gone.mac)
    board.wait("ftm", len(board.said("ftm")) + 10)
    assert len(board.said("ftm", status="no_response")) == 2
    air.access_points.append(gone)
    board.wait("note", 2, text="anchor_found", anchor=gone.mac)


def test_an_anchor_that_a_scan_misses_is_kept_while_it_answers(air, tag):
    air.access_points = [shy := anchor(1)]
    board = tag(rescan_sweeps=1)
    board.wait("ftm")
    shy.beacons = False
    board.wait("ftm", len(board.said("ftm")) + 5)
    assert [note["text"] for note in board.said("note")] == ["anchor_found"]


def test_a_responder_that_changes_channel_is_followed(air, tag):
    air.access_points = [moved := anchor(1), anchor(2)]
    board = tag(rescan_sweeps=0)
    board.wait("ftm", 2)
    moved.channel, moved.bandwidth_mhz = 6, 40
    board.wait("ftm", anchor=moved.mac, channel=6, bandwidth_mhz=40, status="ok")
    assert len(board.said("ftm", status="no_response")) == 2


def test_of_50_access_points_only_ours_and_the_papers_are_ranged(air, tag):
    neighbours = [anchor(i, ssid=b"\xff\n *0,%d" % i, rssi_dbm=-40) for i in range(48)]
    ours = [anchor(50, ssid=b"ftm_7CDFA1000001"), anchor(51, ssid=b"ftm_\x1b[2J k\xc3\xbcche *")]
    air.access_points = neighbours + ours
    board = tag()
    assert {row["anchor"] for row in board.wait("ftm", 6)} == {each.mac for each in ours}
    names = sorted(note["name"] for note in board.said("note"))
    assert (names, str(board.skips)) == (["ftm_7CDFA1000001", "ftm__[2J_k__che__"], "")


def test_of_50_anchors_the_strongest_are_ranged_and_remembered_through_sleep(air, tag):
    air.access_points = [anchor(i, ssid=b"ftm_" + b'"\\' * 14, rssi_dbm=-90 + i) for i in range(50)]
    board = tag(battery=True, period_s=60, SPEED=1000)
    rows = board.wait("ftm", 32, status="ok")
    assert [row["anchor"] for row in rows] == [each.mac for each in air.access_points[34:]] * 2
    assert board.said("note", text="too_many_anchors", heard="50")
    assert not board.text


def test_a_failing_scan_is_reported_and_tried_again(air, tag):
    air.access_points = [anchor(1)]
    air.scan_faults.extend([(ESP_FAIL, 0)] * 7)
    board = tag()
    assert 7 < board.wait("ftm")[0]["time_s"] < 15
    assert len(board.said("note", text="scan_failed")) == 7
    assert board.said("note", text="wifi_restarted")


def test_the_watchdog_ends_a_hang_in_the_driver(air, tag):
    air.access_points = [anchor(1)]
    air.scan_faults.append((0, FOR_EVER_MS))
    board = tag()
    board.wait("ftm")
    assert board.starts == [POWER_ON, WATCHDOG]
    assert [hello.get("restart") for hello in board.said("hello")] == [None, "watchdog"]


@pytest.mark.parametrize("wrap_ms", [2**30, 2**32])
def test_time_and_time_outs_hold_as_the_ticks_wrap(wrap_ms, air, tag):
    air.access_points = [anchor(1, first=[at(10, after_ms=FOR_EVER_MS), at(10)] * 4)]
    air.after_cancel = [at(99, after_ms=900)]
    for wraps_after_ms in (4000, 6500):  # in a session, and while a late report is awaited
        board = tag(FIRST_TICK_MS=wrap_ms - wraps_after_ms)
        rows = board.wait("ftm", 2)
        assert list(map(outcome, rows)) == ["timeout", TEN_M]
        assert [row["time_s"] for row in rows] == pytest.approx([6.2, 7.6], abs=0.6)
        board.stop()
        air.access_points = [anchor(1, first=[at(10, after_ms=FOR_EVER_MS)])]


def test_a_tag_ranges_on_a_full_filesystem(air, tag):
    air.access_points = [anchor(1)]
    board = tag()
    with board.prompt() as prompt:
        prompt.exec_raw(
            "import os\nfor i in range(999):\n with open(str(i), 'w') as f: f.write('x' * 999)"
        )
        with pytest.raises(OSError, match="Errno 28"):
            prompt.fs_writefile("/more", bytes(5000))
    assert outcome(board.wait("ftm")[0]) == TEN_M


@pytest.mark.parametrize(
    ("content", "said", "frames"),
    [
        (b"", "the_file_is_damaged", 16),
        (b'{"frames": 64, "ro', "the_file_is_damaged", 16),
        (b"\xff" * 99, "the_file_is_damaged", 16),
        pytest.param(b"[" * 9000, "the_file_cannot_be_read", 16, id="too deep"),
        (b'{"frames": 64, "period_s": "x", "anchors": [1]}', "must_be", 64),
        (b'{"frames": 64.0, "role": 5, "battery": 1}', "must_be", 16),
    ],
)
def test_corrupt_settings_give_way_to_the_defaults(content, said, frames, air, tag):
    air.access_points = [anchor(1)]
    board = tag({"settings.json": content})
    assert board.wait("ftm")[0]["frames_requested"] == frames
    assert said in board.said("hello")[0]["settings_error"]
