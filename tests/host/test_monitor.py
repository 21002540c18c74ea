import os
import signal
import subprocess
import sys
import tty
from contextlib import closing
from functools import partial
from itertools import islice
from threading import Thread

import pytest
from rich.console import Console

from ftmkit.errors import UserError
from ftmkit.monitor.dashboard import Dashboard
from ftmkit.monitor.lines import session_line
from ftmkit.monitor.sources import from_port, from_virtual_board
from ftmkit.positioning.geometry import Geometry
from ftmkit.ranging.predict import predict
from ftmkit.readers import read
from ftmkit.simulation import simulate
from support import row_of, signed
from support.live import recorded
from support.strategies import CORNER_ROWS

ODD_ROWS = [
    {"anchor": "Küche 1", "dist_est_m": 2.692, "rssi_dbm": -51.234, "note": "kept"},
    {"anchor": "Küche 1", "rtt_raw_ns": 40, "own_est_m": 99, "own_flag": "stale"},
    {"anchor": "b", "dist_est_m": -0.4, "scan": "x", "channel": 6},
    {"anchor": "b", "status": "my own reason", "own_est_m": 99},
    {"frame_rtt_ps": row_of([40_000, 41_000] * 8)["frame_rtt_ps"], "rssi_dbm": -60},
    {"rssi_dbm": -60},
]


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("name", ["builtin", "linear", "tree", "mlp", "paper", "rssi"])
def test_the_virtual_board_answers_as_predict_does(name, native, models, survey, micropython):
    rows = survey + ODD_ROWS + CORNER_ROWS
    columns = ("anchor", "scan", "true_m", "note", "own_est_m", "own_flag")
    board = list(from_virtual_board(rows, models[name], native))
    host = predict(rows, models[name])
    assert [[*map(row.get, columns)] for row in board] == [[*map(row.get, columns)] for row in host]
    assert [row["status"] for row in board] == [row.get("status", "ok") for row in rows]


@pytest.mark.parametrize("native", [True, False])
def test_the_largest_tree_fits_the_virtual_board(native, micropython, largest_tree):
    rows, model = largest_tree
    assert len(list(from_virtual_board(rows[:500], model, native))) == 500


@pytest.mark.parametrize(("count", "with_site"), [(64, False), (32, True)])
def test_the_largest_tree_leaves_room_for_many_anchors(count, with_site, micropython, largest_tree):
    places = {f"a{i:031d}": (i % 8 * 3, i // 8 * 3) for i in range(count)}
    sweep = [*simulate(dict.fromkeys(places, 9), sweeps=1)]
    rows = [row | {"run": str(run)} for run in range(192 // count) for row in sweep]
    site = Geometry(places) if with_site else None
    assert len([*from_virtual_board(rows, largest_tree[1], locator=site)]) == 192


def test_a_failing_feed_does_not_pass_for_the_end_of_the_data(micropython):
    def rows():
        yield {"dist_est_m": 1}
        raise LookupError

    with pytest.raises(LookupError):
        list(from_virtual_board(rows(), None))


@pytest.fixture
def port():
    """A port, and a function that has its far end answer a monitor's greeting."""
    board, host = os.openpty()
    tty.setraw(host)

    def answer(text):
        def run():
            os.read(board, 1)
            os.write(board, text.encode())

        Thread(target=run, daemon=True).start()

    yield os.ttyname(host), answer
    os.close(host)
    os.close(board)


def test_a_port_reports_lines_that_are_cut_corrupt_or_lost(port, caplog):  # esp-csi 186
    name, answer = port
    lines = [signed(f"ftm seq={n} anchor=a dist_est_m={n}.00 own_est_m=1.000") for n in range(5)]
    answer(lines[0][20:] + lines[1] + lines[2].replace("2.00", "9.00") + lines[4])
    sessions = from_port(name)
    assert [row["dist_est_m"] for row in islice(sessions, 2)] == [1, 4]
    sessions.close()
    assert caplog.messages[-1].endswith(
        ": skipped 1 line with a wrong checksum (line 3); 1 line lost, by the sequence numbers."
    )


def test_the_cause_of_a_restart_is_shown(port, caplog):
    name, answer = port
    crash = "Traceback (most recent call last):\r\nMemoryError: no room\r\n" + "boot text\n" * 20
    answer(crash + signed("hello seq=0 protocol=1 boot=1") + signed("ftm seq=1 dist_est_m=1.00"))
    with closing(from_port(name)) as sessions:
        next(sessions)
    assert "The board restarted after: MemoryError: no room" in caplog.messages


def test_a_model_file_replaces_the_boards_estimate(port, models):
    name, answer = port
    answer(signed("ftm seq=1 dist_est_m=9.00 own_est_m=1.000 rssi_dbm=-60.00"))
    [expected] = predict([{"dist_est_m": 9, "rssi_dbm": -60}], models["paper"])
    with closing(from_port(name, models["paper"])) as sessions:
        assert next(sessions)["own_est_m"] == expected["own_est_m"] != 1


def test_recording_adds_to_a_table_row_by_row(tmp_path):
    path = tmp_path / "walk.csv"
    path.write_text("scan;dist_est_m;note\n0;1,5;mine\n")
    sessions = recorded(
        [{"scan": 0, "dist_est_m": 2}, {"scan": 1, "dist_est_m": 3, "x": "y"}], path
    )
    next(sessions)
    first_two = [{"scan": 0, "dist_est_m": 1.5, "note": "mine"}, {"scan": 1, "dist_est_m": 2}]
    assert read([path]) == first_two
    next(sessions)
    assert read([path]) == [*first_two, {"scan": 2, "dist_est_m": 3, "x": "y"}]


def test_recording_overwrites_no_other_file(tmp_path):
    (tmp_path / "thesis.txt").write_text("chapter 1")
    with pytest.raises(UserError, match="not a measurement table"):
        list(recorded([{"dist_est_m": 2}], tmp_path / "thesis.txt"))


TO_USE = "filtered is the distance to use; own_est is from the latest session alone."


def rendered(rows):
    dashboard, console = Dashboard(), Console(width=80, color_system=None)
    for row in rows:
        dashboard.add(row)
    with console.capture() as capture:
        console.print(dashboard)
    return [line.split() for line in capture.get().splitlines()[3:]]


def test_the_dashboard_at_80_columns():
    mac = {"anchor": "aa:bb:cc:dd:ee:ff", "true_m": 100, "rssi_dbm": -80.4}
    bar = {"own_filtered_m": 101, "own_filtered_low_m": 98.71, "own_filtered_high_m": 103.2}
    rows = [
        mac | {"time_s": 0, "status": "fail"},
        mac | {"time_s": 0.5, "dist_est_m": 104, "own_est_m": 99},
        mac | {"time_s": 1, "dist_est_m": 108, "own_est_m": 102} | bar,
        {"anchor": "b", "dist_est_m": 0, "own_flag": "too_close"},
    ]
    assert rendered(rows) == [
        [mac["anchor"], "108.00", "102.00", "101.00", "98.7-103.2", "6.00", "1.00"],
        ["b", "0.00", "too", "close", "-", "-", "-", "-"],
        TO_USE.split(),
        ["Last", "failure:", "fail", "from", mac["anchor"]],
    ]
    live = [{name: row[name] for name in row if name != "true_m"} for row in rows[1:3]]
    live[-1]["own_flag"] = "unfamiliar"
    line, _, remark = rendered(live)
    assert line == [mac["anchor"], "108.00", "(102.00)", "101.00", "98.7-103.2", "-80", "0", "▁█"]
    assert rendered([row | {"anchor": "a"} for row in live])[0][-3:] == ["2.0", "0", "▁█"]
    assert "unfamiliar:" in remark


def test_the_trend_shows_a_filtered_range_of_zero():
    rows = [{"anchor": "a", "own_est_m": 9, "own_filtered_m": m} for m in (0, 9)]
    assert rendered(rows)[0][-1] == "▁█"


def test_an_anchors_name_cannot_drive_the_terminal():
    row = {"anchor": "[red]\x1b[2J", "dist_est_m": 1}
    assert rendered([row])[0][0] == session_line(row).split()[0] == r"[red]\x1b[2J"


def test_on_a_terminal_it_draws_the_table_until_ctrl_c(micropython, tmp_path):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "ftmkit", "monitor", "--simulate", "-o", tmp_path / "t.csv"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    # A shell starts a background job with Ctrl-C ignored, and children inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(
        command, stdout=terminal, stderr=subprocess.PIPE, env=environment, preexec_fn=heed
    )
    os.close(terminal)
    drawn = b""
    while b"shed" not in drawn:
        drawn += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    _, said = process.communicate(timeout=30)
    assert (process.returncode, b"own_est" in drawn, b"Mean error" in said) == (0, True, True)
    assert [row["anchor"] for row in read([tmp_path / "t.csv"])][:3] == ["desk", "door", "shed"]
