"""`monitor` on the test board's port."""

import logging
import os
from contextlib import closing
from itertools import islice
from threading import Timer

import pytest

from ftmkit.device import bundle
from ftmkit.errors import UserError
from ftmkit.monitor.sources import from_port
from ftmkit.ranging.predict import predict
from ftmkit.readers import read
from support import images, row_of
from support.air import FOR_EVER_MS, Report, anchor, at
from support.board import POWER_ON
from support.live import recorded


@pytest.fixture(autouse=True)
def _one_anchor(air, caplog):
    air.access_points = [anchor(1)]
    caplog.set_level(logging.INFO)


def test_opening_and_closing_do_not_reset_the_board(tag, reset_circuit):
    board = tag()
    lines = reset_circuit(board)
    for _ in range(2):
        with closing(from_port(board.port)) as sessions:
            next(sessions)
    assert (board.starts, lines[-1]) == ([POWER_ON], {"dtr": False, "rts": False})


@pytest.mark.slow
def test_it_records_through_reboots_and_replugging_under_another_name(
    air, tag, usb, caplog, tmp_path
):
    usb["1-1"], usb["1-2"] = board, other = tag(SPEED=30), tag(role="responder")
    first_name = board.port
    sessions = recorded(from_port(board.port), tmp_path / "walk.csv")
    seen = [*islice(sessions, 3)]

    def go_on_until(said):
        while said not in caplog.text:
            seen.append(next(sessions))
        assert read([tmp_path / "walk.csv"]) == seen

    caplog.clear()
    board.reset()
    go_on_until("Started: Board test_board")
    air.scan_faults.append((0, FOR_EVER_MS))
    go_on_until("its watchdog restarted it")

    def replug():
        other.plug_in()  # the same make of bridge, which may take the name that is free
        usb["1-2"] = other
        while not os.path.exists(first_name):
            spare.extend(os.openpty())
        board.plug_in()
        board.reset()
        usb["1-3"] = board

    spare = []  # ports that keep the board from getting its old name
    usb.clear()
    board.unplug()
    other.unplug()
    Timer(0.5, replug).start()
    go_on_until("is back")
    sessions.close()
    for descriptor in spare:
        os.close(descriptor)
    assert (board.port != first_name, f"back, on {board.port}" in caplog.text) == (True, True)
    assert len({(row["scan"], row["anchor"]) for row in seen}) == len(seen)


def test_a_battery_tag_is_introduced_once(tag, caplog):
    board = tag(battery=True, period_s=60, SPEED=300)
    with closing(from_port(board.port)) as sessions:
        assert len([*islice(sessions, 5)]) == 5
    assert caplog.text.count("Board test_board") == 1
    assert "WARNING" not in caplog.text


def test_a_responder_is_refused(tag):
    with pytest.raises(UserError, match="is a responder"):
        next(from_port(tag(role="responder").port))


@pytest.mark.parametrize("line_format", ["paper", "paper_own_est"])
def test_the_firmware_in_the_papers_formats(line_format, air, tag, caplog, tmp_path):
    air.access_points = [anchor(1, usually=Report([70_000] * 16)), anchor(2, usually=at(0))]
    board = tag(format=line_format)
    with closing(from_port(board.port)) as sessions:
        rows = {row["status"]: row for row in islice(sessions, 4)}
    assert rows["ok"]["own_est_m"] == predict([row_of([70_000] * 16)])[0]["own_est_m"]
    assert (rows["too_close"]["anchor"], "time_s" in rows["ok"]) == ("02:00:00:00:00:02", True)
    assert caplog.text.count("own_est is computed on the host") == 1

    (tmp_path / "saved.log").write_text("\n".join(board.lines) + "\n")
    saved = {row["status"]: row for row in read([tmp_path / "saved.log"])}
    assert saved["ok"]["frame_t4_ps"][0] > 0
    assert ("own_est_m" in saved["ok"], saved.keys()) == (line_format != "paper", rows.keys())


def test_firmware_of_another_version_is_named(tag, caplog):
    board = tag(images.firmware_of_version("0.2.0"), frozen=False)
    with closing(from_port(board.port)) as sessions:
        while "The board has firmware 0.2.0 and this ftmkit is" not in caplog.text:
            assert "own_est_m" in next(sessions)


def test_the_longest_lines_arrive_whole_from_a_small_heap(air, tag, models):
    longest = Report([2**24 - 1] * 64)
    air.access_points = [anchor(i, usually=longest) for i in range(50)]
    model = bundle.model_files(models["mlp"], "x86")
    board = tag(model, timestamps=True, frames=64, rescan_sweeps=1, SPEED=1000)
    with closing(from_port(board.port)) as sessions:
        for row in islice(sessions, 100):
            assert [*row["frame_t4_ps"]] == [t4 for *_, t4 in longest.stamps_ps]
    assert (board.starts, board.text) == ([POWER_ON], [])
