"""Logs of ESP-IDF's and Arduino's examples, and of the paper's tag."""

from array import array
from collections import Counter
from itertools import product

import pytest

from ftmkit.data.table import write_table
from ftmkit.errors import UserError
from ftmkit.readers import read
from support import signed
from support.other_firmware import (
    ARDUINO,
    FRAMES,
    MAC,
    OTHER_MAC,
    driver_session,
    idf_failure,
    idf_session,
    paper_line,
)


@pytest.fixture
def read_log(tmp_path):
    def read_it(text, name="log.txt", **options):
        (tmp_path / name).write_bytes(text.encode("latin-1"))
        rows = read([tmp_path / name], **options)
        assert {row.pop("run") for row in rows} == {tmp_path.name}
        return [{k: [*v] if isinstance(v, array) else v for k, v in row.items()} for row in rows]

    return read_it


RTTS = {"frame_rtt_ps": [frame[0] for frame in FRAMES]}
RSSIS = {"frame_rssi_dbm": [frame[1] for frame in FRAMES], "rssi_dbm": -61.5}
STAMPS = {f"frame_t{t}_ps": [frame[1 + t] for frame in FRAMES] for t in range(1, 5)}
SUMMARY = {"anchor": MAC, "status": "ok", "rtt_est_ns": 40, "dist_est_m": 6.0}
IDF = SUMMARY | {"time_s": 2.5, "frames_requested": 16, "rtt_raw_ns": 42.083, "rssi_dbm": -61}
PAPER = SUMMARY | RTTS | RSSIS | STAMPS | {"rtt_raw_ns": 42}


@pytest.mark.parametrize(("diag", "rtt", "stamps", "rssi"), [*product([0, 1], repeat=4)])
def test_each_choice_of_column_groups(read_log, caplog, diag, rtt, stamps, rssi):
    titles = ["Diag"] * diag + ["RTT"] * rtt + ["T1", "T2", "T3", "T4"] * stamps + ["RSSI"] * rssi
    expected = IDF | (RTTS if rtt or stamps else {})
    expected |= (STAMPS if stamps else {}) | (RSSIS if rssi else {})
    assert read_log(idf_session(titles=titles) * 2) == [expected] * 2
    assert not caplog.text


def test_the_oldest_wording(read_log, caplog):
    table = "".join(f"W (900) wifi:|{i:6}|{f[0]:7}  |{f[1]:6}  |\n" for i, f in enumerate(FRAMES))
    log = (
        f"ESP-ROM:esp32s2-rc4\nftm> Starting FTM with {MAC} on channel 11\n"
        "I (100) ftm_station: Starting FTM Initiator with Frm Count 16, Burst Period - 200mSec\n"
        "W (110) wifi:Starting FTM session in 0.200 Sec\n"
        f"ftm> W (900) wifi:| Diag |   RTT   |  RSSI  |\n{table}"
        "W (2500) wifi:FTM session ends with 4 valid readings out of 15, "
        "Avg raw RTT: 42.83 nSec, Avg RSSI: -61\n"
        "I (2510) ftm_station: Estimated RTT - 40 nSec, Estimated Distance - 6.00 meters\n"
    )
    assert read_log(log * 2) == [IDF | RTTS | RSSIS | {"channel": 11, "chip": "ESP32-S2"}] * 2
    assert not caplog.text


def test_a_terminals_additions_change_nothing(read_log, caplog):
    lines = idf_session().splitlines()
    noisy = "".join(f"12:00:01.5 -> \x1b[0;32m{s[:30]}\0{s[30:]}\x1b[0m\r\n" for s in lines)
    banner = " |  1. Use 'help' to learn of FTM  |\n\xff\xfe\n"
    assert read_log(f"ftm> {banner}{noisy}") == read_log(idf_session())
    assert not caplog.text


def test_a_log_copied_from_a_web_page(read_log, tmp_path):
    log = idf_session() + driver_session() + ARDUINO + driver_session()
    (tmp_path / "copy.txt").write_text(log.rstrip().replace(" ", "\xa0"), encoding="utf-8")
    assert len(read_log(log)) == 3
    assert read([tmp_path / "copy.txt"]) == read([tmp_path / "log.txt"])


def test_the_channel_of_a_connection_is_that_anchors_only(read_log):
    connected = f"I (50) ftm_station: Connected to lab (BSSID: {MAC}, Channel: 6)\n"
    rows = read_log(connected + idf_session() + idf_session(OTHER_MAC))
    assert [row.get("channel") for row in rows] == [6, None]


def test_an_invalid_frame_is_left_out_of_every_column(read_log, caplog):
    [row] = read_log(idf_session().replace(f"|{FRAMES[0][0]:7}  |", "| INVALID |"))
    assert row["frame_rtt_ps"] == RTTS["frame_rtt_ps"][1:]
    assert (row["rssi_dbm"], len(row["frame_t1_ps"]), caplog.text) == (-62, 3, "")


def test_failed_sessions_are_kept_once_each(read_log):
    start = f"W (1) wifi:Starting FTM session with {MAC} in 9 mSec\n"
    log = (
        idf_failure(3)
        + idf_failure(5)
        + idf_failure(99)
        + f"{start}E (2) ftm_station: FTM procedure timed out!\n"
        + f"I (3) ftm_station: FTM procedure with Peer({MAC}) failed! (Status - 6)\n"
        + f"{start}E (4) wifi:No valid FTM Measurements found out of 9 received measurements!\n"
        + "I (5) ftm_station: Requesting FTM session with Frm Count - 8, Burst Period - 0mSec\n"
        + "E (6) ftm_station: Failed to start FTM session\n"
    )
    statuses = ["no_response", "no_valid_msmt", "fail", "timeout", "no_valid_msmt", "start_failed"]
    assert [row["status"] for row in read_log(log)] == statuses


def test_a_session_whose_start_was_lost_gets_no_other_anchor(read_log, caplog):
    cut = driver_session()[:68] + driver_session(OTHER_MAC, 9000).splitlines(keepends=True)[1]
    rows = read_log(cut + driver_session(), "3m.log", anchor=MAC)
    assert [(row.get("anchor"), row.get("true_m")) for row in rows] == [(None, None), (MAC, 3)]
    assert "skipped 1 line cut short or garbled (line 1)" in caplog.text


@pytest.mark.parametrize("session", [idf_session(), driver_session(), paper_line(), ARDUINO])
def test_a_log_cut_anywhere_gives_no_wrong_value(read_log, session):
    [whole] = read_log(session)
    for cut in range(1, len(session), 3):
        for row in read_log(session + session[:cut]):
            for name, value in row.items():
                if name in ("frame_rtt_ps", "frame_rssi_dbm"):
                    assert value == whole[name][: len(value)]
                elif not name.startswith("frame_t"):
                    assert value == pytest.approx(whole[name], abs=1.5 * (name == "rssi_dbm"))


@pytest.mark.parametrize("session", [idf_session(), paper_line()])
def test_an_rtt_that_lost_a_digit_is_left_out(read_log, caplog, session):
    [row] = read_log(session.replace("40625", "4625"))
    assert row["frame_rtt_ps"] == RTTS["frame_rtt_ps"][1:]
    assert "left out 1 frame that the time stamps deny" in caplog.text


def test_a_session_with_no_result_is_reported(read_log, caplog):
    assert len(read_log(driver_session().splitlines(keepends=True)[0] + driver_session())) == 1
    assert "left out 1 session with no result" in caplog.text


def test_a_line_a_frame_wins_over_the_drivers_lines(read_log):
    [row] = read_log(driver_session() + "0, 1, 30000, 11, 22, 33, 44, -60, 36, 36, 540\n")
    assert row["frame_rtt_ps"] == [30_000]


def test_arduinos_example(read_log, caplog):
    log = "Initiating FTM session with Frame Count 16 and Burst Period 200 ms\r\n" + ARDUINO
    log += "FTM Error: CONF_REJECTED\r\nFTM Error: Initiate Session Failed\r\nFTM Error: \xe0\r\n"
    good, *failed = read_log(log + ARDUINO[:27], "6m.txt")
    common = {"frames_requested": 16, "true_m": 6}
    assert good == {"status": "ok", "dist_est_m": 6, "rtt_est_ns": 40} | common
    assert failed == [{"status": s} | common for s in ("conf_rejected", "start_failed", "fail")]
    assert "skipped 1 line cut short or garbled (line 6)" in caplog.text


def test_the_drivers_lines_add_to_arduinos(read_log):
    rows = read_log((driver_session() + ARDUINO) * 2)
    assert rows == [SUMMARY | {"time_s": 2.5, "rtt_raw_ns": 42.083, "rssi_dbm": -61}] * 2


def test_both_lines_of_the_papers_tag(read_log, caplog):
    log = paper_line() + "[12:00:01] " + paper_line(own_est_cm=4).upper()
    assert read_log(log) == [PAPER, PAPER | {"own_est_m": 0.04}]
    assert not caplog.text


@pytest.mark.parametrize(
    "middle",
    [paper_line()[:99], paper_line()[:99] + "\n", paper_line()[99:], paper_line(count=5)],
)
def test_a_damaged_line_of_the_papers_tag_is_skipped(read_log, caplog, middle):
    assert read_log(paper_line() + middle + paper_line()) == [PAPER] * 2
    assert "skipped 1 line cut short or garbled (line 2)" in caplog.text


def test_the_papers_lines_among_ftmkits(read_log, caplog):
    hello = signed("hello seq=0 protocol=1 chip=ESP32-S3 format=paper boot=1")
    note = signed(f"note seq=1 time_s=2.000 text=no_distance anchor={MAC} reason=no_response")
    failed = {"time_s": 2, "anchor": MAC, "status": "no_response"}
    chip = {"chip": "ESP32-S3"}
    assert read_log(hello + paper_line() + note) == [PAPER | chip, failed | chip]
    assert not caplog.text


def test_what_is_imported_is_read_again(tmp_path):
    (tmp_path / "all.log").write_text(idf_session() + idf_failure(3) + paper_line() + ARDUINO)
    write_table(rows := read([tmp_path / "all.log"]), tmp_path / "t.csv")
    assert (len(rows), read([tmp_path / "t.csv"])) == (4, rows)


def test_a_file_past_the_limit_is_refused_before_any_is_read(tmp_path):
    (tmp_path / "a.csv").write_text("dist_est_m\nnot a number\n")
    with (tmp_path / "b.log").open("w") as file:
        file.truncate(501 * 10**6)
    with pytest.raises(UserError, match=r"b\.log is over the limit"):
        read([tmp_path])


def test_real_logs_of_the_example(dataset, c3_at_1_m):
    folder = dataset("serial-logs")
    good = read([folder / "c3-idf55-1m.log"])
    assert [[[*row["frame_rtt_ps"]], [*row["frame_rssi_dbm"]]] for row in good] == c3_at_1_m
    assert [row["dist_est_m"] for row in good] == [0.15] * 2 + [0] * 6
    assert [row["rtt_raw_ns"] for row in good] == [1.718, 1.227, 0.52, 0, 0, 0, 0.104, 0]

    failed = read([folder / "c3-idf55-all-failed.txt"])
    assert [row["status"] for row in failed] == ["no_valid_msmt"] * 4

    three = read([folder / "s2-idf54-three-anchors.txt"])
    assert sorted(Counter(row.get("anchor") for row in three).values()) == [1, 20, 20, 20]
    assert (three[-1]["rtt_raw_ns"], three[-1]["chip"]) == (85.022, "ESP32-S2")


def rows_of(tmp_path, text, name="log.txt"):
    (tmp_path / name).write_text(text, newline="")
    return read([tmp_path / name])


@pytest.mark.parametrize(
    "escape", ["\x1b", "\N{SYMBOL FOR ESCAPE}", "", "^[", "\N{LEFTWARDS ARROW}"]
)
@pytest.mark.parametrize("log", [idf_session() * 2, ARDUINO, paper_line()])
def test_colour_codes_in_any_form_change_nothing(tmp_path, caplog, escape, log):
    coloured = "".join(f"10:11:12.100 > {escape}[0;32m{x}{escape}[0m\n" for x in log.splitlines())
    assert rows_of(tmp_path, coloured) == rows_of(tmp_path, log)
    assert not caplog.text


def test_asap_sessions_and_a_start_that_the_driver_refuses(tmp_path):
    request = "I (900) ftm_station: Requesting FTM session with 8 frames, burst 200 ms\n"
    late = "W (5000) wifi:Start time delay for FTM too high! (4227.5 Sec)\n"
    asap = driver_session().replace(" in 50 mSec", "")
    rows = rows_of(tmp_path, request + asap + request + late + asap + late)
    assert [(row["anchor"], row["status"]) for row in rows] == [(MAC, "ok"), (MAC, "fail")] * 2
    assert rows[0]["frames_requested"] == 8
    rows = rows_of(tmp_path, driver_session() + driver_session(OTHER_MAC) + late)
    assert (rows[-1].get("anchor"), rows[-1]["status"]) == (None, "fail")


def test_a_chip_that_cannot_initiate_is_said_to(tmp_path):
    with pytest.raises(UserError, match="this chip cannot initiate"):
        rows_of(tmp_path, "E (3360) wifi:FTM Initiator mode not supported!\n")


def test_no_failure_of_the_driver_is_dropped_without_a_word(tmp_path, caplog):
    failed = "E (4010) ftm_station: FTM procedure failed!\n"
    rows = rows_of(tmp_path, idf_session() + failed + idf_failure(3) + "E (9) wifi:FTM busy 12\n")
    assert [row["status"] for row in rows] == ["ok", "fail", "no_response"]
    assert 'the driver says "FTM busy N"' in caplog.text


def test_a_wrapped_negative_distance_is_no_reading(tmp_path):
    rows = rows_of(tmp_path, ARDUINO + ARDUINO.replace("6.00", "42949672.81"))
    assert [(row["status"], row.get("dist_est_m"), row.get("rtt_est_ns")) for row in rows] == [
        ("ok", 6, 40),
        ("no_valid_msmt", None, None),
    ]
