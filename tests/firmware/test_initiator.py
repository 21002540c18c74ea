import json
from contextlib import closing
from itertools import cycle, islice
from threading import Event

import pytest

from ftmkit import simulation
from ftmkit.data.skips import Skips
from ftmkit.device.link import Link
from ftmkit.device.virtual import VirtualBoard
from ftmkit.ranging.sessions import session_of
from ftmkit.readers.firmware_log import Decoder
from ftmtag.estimator import Estimator
from ftmtag.lines import SEQ_MODULUS, LineWriter, decimal, session_fields
from ftmtag.session import Session
from support import UINT32_MAX, row_of


# Only a real board knows the bandwidth, and there the chip's values are the frames' mean.
@pytest.mark.parametrize(("chips_value", "bandwidth_mhz"), [(2**32 - 1, None), (251_655, 40)])
@pytest.mark.parametrize(("rtt_ps", "limit_s"), [(999_999, 0.1), (9_999_999, 0.105)])  # to 1.5 km
def test_the_longest_line_takes_about_100_ms(chips_value, bandwidth_mhz, rtt_ps, limit_s, capsys):
    session, estimator, writer = Session(), Estimator(), LineWriter()
    frames = row_of([rtt_ps] * 64, -128)
    session.rtt_ps, session.rssi_dbm = frames["frame_rtt_ps"], frames["frame_rssi_dbm"]
    session.rtt_count = session.rssi_count = 64
    session.rtt_raw_ns = session.rtt_est_ns = session.dist_est_cm = chips_value
    estimator.update(session)
    estimator.flag, writer.seq = "unfamiliar", SEQ_MODULUS - 1
    where = [
        ("time_s", "31536000.000"),
        ("scan", writer.seq),
        ("anchor", "f" * 17),
        ("channel", 13),
        ("bandwidth_mhz", bandwidth_mhz),
    ]
    writer.write("ftm", where + session_fields(session, estimator, [estimator.high_mm] * 3))
    line = capsys.readouterr().out.replace("\n", "\r\n")
    assert line.count(f",{rtt_ps}") == 63
    assert len(line) * 10 / 115_200 <= limit_s  # ten bits a byte


@pytest.mark.parametrize("invalid", [(), (0,), (10, 11), (5, 40, 63)])
def test_a_line_has_the_valid_frames_in_order(invalid, capsys):
    rtt_ps = [UINT32_MAX if i in invalid else 50_000 + i for i in range(64)]
    session, estimator = session_of(row_of(rtt_ps, [-20 - i for i in range(64)])), Estimator()
    estimator.update(session)
    LineWriter().write("ftm", session_fields(session, estimator, (1, 2, 3)))
    _, row = Decoder(Skips()).decode(capsys.readouterr().out)
    expected = [(50_000 + i, -20 - i) for i in range(64) if i not in invalid]
    assert [*zip(row["frame_rtt_ps"], row["frame_rssi_dbm"], strict=True)] == expected


def test_decimals_on_a_32_bit_board(tag):
    values = [0, -5, 1000, -12_345, 2**30 + 176, -(2**40)]  # the last two are long integers
    expected = ["0.000", "-0.005", "1.000", "-12.345", "1073742.000", "-1099511627.776"]
    assert [decimal(value, 3) for value in values] == expected
    with tag({"/main.py": b""}).prompt() as prompt:
        prompt.exec("import ftm; from ftmtag.lines import decimal")
        assert prompt.eval(f"[decimal(value, 3) for value in {values}]") == expected


def test_a_session_with_no_valid_frame_is_written_as_a_failure():
    session, estimator = session_of(row_of([UINT32_MAX] * 31, dist_est_m=72)), Estimator()
    estimator.update(session)
    fields = dict(session_fields(session, estimator, ()))
    assert fields == {"status": "no_valid_msmt", "own_flag": "few_frames"}


def test_a_monitor_that_attaches_late_is_greeted(micropython, models):
    attached = Event()

    def rows():
        yield from ({"dist_est_m": 3}, {"dist_est_m": 4})
        attached.wait(30)
        yield from [{"dist_est_m": 5}] * 50

    with VirtualBoard(micropython, models["tree"]) as board:
        with closing(Link(board.port)) as first:
            board.start(rows(), session_s=0.01)
            next(kind for kind, _ in first.messages(board.alive) if kind == "ftm")
        with closing(Link(board.port)) as second:
            attached.set()
            [hello] = [fields for kind, fields in second.messages(board.alive) if kind == "hello"]
    assert "boot" not in hello
    assert (hello["board"], hello["model"]) == ("virtual", models["tree"].name)


WATCHED = """
import gc, json, sys
from ftmtag import virtual

class Watched(virtual.Replay):
    scans, used = 0, [0, 0]
    def due(self):
        if self.scans in (250, 25_000):
            gc.collect()
            self.used[self.scans > 250] = gc.mem_alloc()
            with open("used.json", "w") as file:
                json.dump(self.used, file)
        self.scans += 1
        return super().due()

virtual.main(Watched(int(sys.argv[1])), json.load(open("settings.json")))
"""


@pytest.mark.soak
def test_100_000_sessions_end_with_no_growth(micropython, models):
    site = list(simulation.simulate({"a": 0.1, "b": 9, "c": 30, "d": 120}, sweeps=250))
    with VirtualBoard(micropython, models["mlp"]) as board, closing(Link(board.port)) as link:
        (board.folder / "main.py").write_text(WATCHED)
        board.start(islice(cycle(site), 100_000))
        sessions = sum(kind == "ftm" for kind, _ in link.messages(board.alive))
        early, late = json.loads((board.folder / "used.json").read_text())
    assert (sessions, str(link.skips), board.crashed) == (100_000, "", False)
    # The collector is conservative, so a stale pointer may hold one line for a while.
    assert 0 < late <= early + 2048
