from pathlib import Path

import pytest

from ftmkit.data.table import write_table
from ftmkit.errors import UserError
from ftmkit.readers import read
from ftmkit.readers.inputs import MAX_FILE_BYTES
from ftmkit.readers.truth import distance_in_name
from support import signed
from support.other_firmware import MAC, driver_session


def ftm(seq, anchor="aa", scan=0):
    return signed(f"ftm seq={seq} scan={scan} anchor={anchor} dist_est_m=5.40 frame_rtt_ps=10,20")


def hello(protocol=1):
    return signed(f"hello seq=0 protocol={protocol} version=9.0 frames_requested=32 boot=1")


def frames(session, count=3, dist_cm=540):
    line = "{}, {:6}, {:7}, 11, 2000000000000, 33, 44,    -6{},     36,     36, {:6}\r\n"
    return "".join(line.format(session, 6 + i, 30_000 + i, i % 2, dist_cm) for i in range(count))


@pytest.fixture
def read_log(tmp_path):
    def read_it(text, name="log.txt", **options):
        (tmp_path / "yard").mkdir(exist_ok=True)
        (tmp_path / "yard" / name).write_bytes(text.encode("latin-1"))
        return read([tmp_path / "yard" / name], **options)

    return read_it


def test_a_capture_among_terminal_noise(read_log, caplog):
    noise = "ESP-ROM:esp32s3-2021\r\n\xff\x00\x1b[0;32mftm> \x1b[0m\r\n"
    first, second = read_log(noise + frames(0) + frames(1, 2) + "\x1b[6n\x00ftm> ", "05m.out")
    assert {**first, "frame_rtt_ps": [*first["frame_rtt_ps"]], "frame_rssi_dbm": None} == {
        **{"run": "yard", "time_s": 2.0, "status": "ok", "true_m": 5.0, "chip": "ESP32-S3"},
        **{"rtt_raw_ns": 36, "rtt_est_ns": 36, "dist_est_m": 5.4, "rssi_dbm": -60.33},
        **{"frame_rtt_ps": [30_000, 30_001, 30_002], "frame_rssi_dbm": None},
    }
    assert [*second["frame_rssi_dbm"]] == [-60, -61]
    assert not caplog.text


def test_a_repeated_command_starts_a_new_session(read_log):
    assert [len(row["frame_rtt_ps"]) for row in read_log(frames(0, 30) * 2)] == [30, 30]


@pytest.mark.parametrize("whole", [frames(0, 4), frames(0) + frames(1, 1)])
def test_a_capture_cut_anywhere_in_its_last_line_gives_no_wrong_value(read_log, caplog, whole):
    for cut in range(3, len(frames(0, 1))):
        caplog.clear()
        [row] = read_log(whole[:-cut])
        assert (row["dist_est_m"], len(row["frame_rtt_ps"])) == (5.4, 3)
        assert "skipped 1 line cut short or garbled (line 4)" in caplog.text


def stamped(session, token, rtt_ps, printed_ps=None):
    t2_ps = 10**12 + token * 3 * 10**9
    stamps = f"500, {t2_ps}, {t2_ps + 9000}, {9500 + rtt_ps}"
    return f"{session}, {token}, {printed_ps or max(rtt_ps, 0)}, {stamps}, -60, 36, 36, 540\n"


@pytest.mark.parametrize("start", ["1, 27,", "12, 7,"])
def test_a_lost_digit_does_not_split_a_session(read_log, start):
    log = "".join(stamped(12, token, 30_000) for token in range(20, 36))
    [row] = read_log(log.replace("12, 27,", start))
    assert len(row["frame_rtt_ps"]) == 16


def test_an_rtt_that_contradicts_its_time_stamps_is_skipped(read_log, caplog):
    log = stamped(0, 1, 30_000) + stamped(0, 2, 31_250, printed_ps=3150) + stamped(0, 3, -1563)
    assert [*read_log(log)[0]["frame_rtt_ps"]] == [30_000, 0]
    assert "skipped 1 line cut short or garbled (line 2)" in caplog.text


def test_a_log_that_powershell_saved(read_log, tmp_path):
    clean = read_log(ftm(1) + ftm(2))
    (tmp_path / "yard" / "log.txt").write_bytes((ftm(1) + ftm(2)).encode("utf-16"))
    assert read([tmp_path / "yard" / "log.txt"]) == clean


def test_firmware_lines_behind_a_terminals_time_stamps(read_log, caplog):
    [row] = read_log("boot text\n" + hello() + "12:00:01.5 -> " + ftm(1), distance_m=4)
    assert (row["dist_est_m"], row["true_m"], row["frames_requested"]) == (5.4, 4, 32)
    assert [*row["frame_rtt_ps"]] == [10, 20]
    assert not caplog.text


@pytest.mark.parametrize(
    ("middle", "said"),
    [
        (ftm(2).replace("5.40", "5.41"), "skipped 1 line with a wrong checksum (line 2)."),
        (ftm(2)[:30] + "\n", "skipped 1 line cut short or garbled (line 2)."),
        (ftm(2)[:30], "skipped 1 line cut short or garbled (line 2)."),
        (ftm(2)[30:], "skipped 1 line cut short or garbled (line 2)."),
        ("", "1 line lost, by the sequence numbers."),
    ],
)
def test_a_damaged_or_lost_line_is_noticed(read_log, caplog, middle, said):
    assert len(read_log(ftm(1) + middle + ftm(3))) == 2
    assert caplog.messages[0].endswith("log.txt: " + said)


def test_no_changed_byte_gives_a_changed_value(read_log):
    [good] = read_log(ftm(1))
    for at in range(len(ftm(2))):
        line = ftm(2)[:at] + chr(ord(ftm(2)[at]) ^ 1) + ftm(2)[at + 1 :]
        assert all(row == good for row in read_log(ftm(1) + line))


def test_a_restart_loses_nothing_and_scans_stay_apart(read_log, tmp_path, caplog):
    read_log(hello() + ftm(1) + ftm(2, "bb") + hello() + ftm(1), "a.log")
    read_log(ftm(7), "b.log")
    assert [row["scan"] for row in read([tmp_path])] == [0, 0, 1, 2]
    assert not caplog.text


def test_a_later_protocol_is_refused(read_log):
    with pytest.raises(UserError, match=r"Firmware 9\.0 .* Upgrade ftmkit"):
        read_log(hello(protocol=2) + ftm(1))


@pytest.mark.parametrize(
    ("name", "true_m"),
    [
        *[("05m.out", 5), ("2.5m.log", 2.5), ("2,5m.log", 2.5), ("10 M.txt", 10), ("0m.log", 0)],
        *[("desk_150cm.txt", 1.5), ("c3-idf55-1m.log", 1), ("2025-03-01_7m.log", 7)],
        *[("run2_5m.log", 5), ("5m (2).log", 5), ("5m_2.log", 5), ("40MHz_3m.log", 3)],
        *[("5min.log", None), ("100ms.log", None), ("2_5m.log", None), ("5m_h1m.log", None)],
        *[(".5m.log", None), ("los_.5m.log", None), ("d2_5m.log", None), ("d2p5m.log", None)],
        *[("site1_2_5m.log", None), ("1,000mm.log", None), ("1.500mm", None), ("1.500m", 1.5)],
        *[("14h05m.log", None), ("14h05m_3m.log", 3), ("bw40M.log", None), ("bw40M_3m.log", 3)],
        *[("2026-01-05.10m.log", 10), ("2026-01-05_12-30-05_2.5m.log", 2.5)],
        *[("01_02_12.5m.out", None), ("straight_20m.out", 20), ("straight_20m_h1m.out", None)],
        *[("1m50.log", None), ("run.2.5m.log", 2.5), ("run.5m.log", 5)],
        *[("5ft.log", 1.524), ("desk_60in.log", 1.524), ("2 in hall.log", None), ("2_5ft", None)],
        *[("5ft_6in.log", None), ("3m/putty.log", 3), ("3m/day1/a.log", 3), ("3m/4m.log", 4)],
        *[("3m/2_5m.log", None), ("3m/a/b/c.log", None)],
    ],
)
def test_the_distance_in_a_name(name, true_m):
    assert distance_in_name(Path(name)) == true_m


def test_a_distance_belongs_to_one_anchor(read_log, caplog):
    log = ftm(1, "aa") + ftm(2, "bb")
    assert [row.get("true_m") for row in read_log(log, "3m.log")] == [None, None]
    assert "`anchor`" in caplog.text
    assert [row.get("true_m") for row in read_log(log, "3m.log", anchor="BB")] == [None, 3]
    with pytest.raises(UserError, match="`anchor`"):
        read_log(log, distance_m=3)


def test_a_folder_gives_each_session_once(tmp_path, caplog):
    (tmp_path / "1m.out").write_text(frames(0))
    (tmp_path / "notes.txt").write_text("windy")
    (tmp_path / "all.csv").write_text("dist_est_m\n5.4\n")
    (tmp_path / "._1m.out").write_text(frames(0))
    assert len(read([tmp_path, tmp_path / "1m.out"], output=tmp_path / "all.csv")) == 1
    assert "notes.txt: no sessions found" in caplog.text


def test_a_table_beside_its_logs_repeats_no_session(tmp_path, caplog):
    failed = signed("ftm seq=1 time_s=1.000 anchor=aa status=fail")
    (tmp_path / "a.out").write_text(frames(0))
    (tmp_path / "1m.log").write_text(failed)
    rows = read([tmp_path / "1m.log"]) + read([tmp_path / "a.out"], distance_m=2, run="hall")
    write_table(rows, tmp_path / "table.csv")
    assert read([tmp_path]) == rows
    assert "table.csv: left out 2 sessions also in" in caplog.text
    (tmp_path / "a.out").rename(tmp_path / "3m.out")
    with pytest.raises(UserError, match="the same session, at 3 m and at 2 m"):
        read([tmp_path])


def test_a_session_without_frames_is_known_in_another_table(tmp_path):
    row = {"run": "r", "time_s": 0, "anchor": "a", "dist_est_m": 1.5}
    write_table([row, row | {"time_s": 1}], tmp_path / "a.csv")
    write_table([row | {"true_m": 1}], tmp_path / "b.csv")
    assert read([tmp_path]) == [row | {"true_m": 1}, row | {"time_s": 1}]


@pytest.mark.parametrize("option", [{"distance_m": 3}, {"anchor": "aa"}])
def test_an_option_that_changes_nothing_is_pointed_out(read_log, caplog, option):
    assert read_log("anchor,true_m,dist_est_m\naa,1,2\n", **option)[0]["true_m"] == 1
    assert "changes nothing" in caplog.text


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.log").open("w") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(UserError, match="limit of 500 MB"):
        read([tmp_path / "big.log"])


DRIVER_ERROR = "E (1500) wifi:No valid FTM Measurements found out of 31 received measurements!\r\n"


@pytest.mark.parametrize(
    "order",
    ["hE1E2E3", "E1E2E3", "Eg1E2E3", "hEg1E2E3E", "hE1EE3", "EcE2", "hW1W2"],
    ids=lambda order: order,
)
def test_the_drivers_error_before_a_line_of_the_firmware_is_no_session(order, read_log):
    """A capture may start or end anywhere, hold an answer to `?`, lose a line, or log more."""
    lines = {"h": hello(), "E": DRIVER_ERROR, "g": signed("hello seq=0 protocol=1")}
    lines |= {"c": "ftm seq=1 anch\r\n", "W": driver_session(MAC)}
    lines |= {str(n): signed(f"ftm seq={n} anchor={MAC} status=no_valid_msmt") for n in (1, 2, 3)}
    rows = read_log("".join(map(lines.get, order)))
    assert [row.get("anchor") for row in rows] == [MAC] * sum(map(str.isdigit, order))


def test_another_firmware_after_ours_keeps_the_drivers_errors(read_log):
    rows = read_log(hello() + ftm(1) + driver_session() + 2 * DRIVER_ERROR + hello() + ftm(1))
    assert [row["status"] for row in rows].count("no_valid_msmt") == 2
    assert [row["anchor"] for row in read_log(driver_session() + ftm(1))] == [MAC, "aa"]
