import json
from contextlib import closing
from itertools import cycle, islice
from threading import Event

import pytest

from ftmkit import simulation
from ftmkit.device.bundle import write_bundle
from ftmkit.device.link import Link
from ftmkit.device.virtual import VirtualBoard
from ftmkit.ranging.sessions import session_of
from ftmkit.readers.firmware_log import Decoder
from ftmkit.readers.skips import Skips
from ftmtag import VERSION
from ftmtag.estimator import Estimator
from ftmtag.lines import SEQ_MODULUS, LineWriter, session_fields
from ftmtag.session import Session
from support import UINT32_MAX, row_of, run_micropython

SCRIPTED = """
import sys, time
from ftmtag import initiator

class Clock:
    now = 2**29 - 700
    def ticks_ms(self): return self.now % 2**29
    def ticks_add(self, a, b): return (a + b) % 2**29
    def ticks_diff(self, a, b): return (a - b + 2**28) % 2**29 - 2**28
    def sleep_ms(self, ms): self.now += ms
clock = initiator.time = Clock()

class Radio:
    board, frames_requested = "test", 16
    scans = [[], [("aa", 1), ("bb", 6)], [("cc", 11)]]
    def scan(self):
        return self.scans.pop(0) if self.scans else sys.exit()
    def measure(self, mac, channel, session):
        clock.sleep_ms(250)
        session.status, session.dist_est_cm = (3 if mac == "aa" else 0), 405

tag = initiator.Initiator(Radio(), sweeps_per_scan=2)
tag.lines.seq = 999_997
tag.run()
"""


def scripted(micropython, folder):
    skips = Skips()
    lines = run_micropython(micropython, folder, SCRIPTED).splitlines()
    messages = list(map(Decoder(skips).decode, lines))
    assert not str(skips)
    return messages


def test_it_scans_and_ranges_each_responder_in_turn_across_wrapping_counters(micropython, tmp_path):
    write_bundle(tmp_path, None, micropython.arch)
    hello, note, *sessions = scripted(micropython, tmp_path)
    assert (hello.fields["version"], hello.fields["board"]) == (VERSION, "test")
    assert note.fields["text"] == "no_responders"
    columns = ("time_s", "scan", "anchor", "channel", "status", "own_est_m")
    assert [tuple(map(message.fields.get, columns)) for message in sessions] == [
        (1.25, 0, "aa", 1, "no_response", None),
        (1.5, 0, "bb", 6, "ok", 4.05),
        (1.75, 1, "aa", 1, "no_response", None),
        (2.0, 1, "bb", 6, "ok", 4.05),
        (2.25, 2, "cc", 11, "ok", 4.05),
        (2.5, 3, "cc", 11, "ok", 4.05),
    ]


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        ("META['feature_version'] = 99", "made_for_other_features"),
        ("predict_int = lambda x: 12345678", "fails_its_check_vectors"),
        ("import absent", "no_module_named_'absent'"),
    ],
)
def test_a_bad_model_is_announced_and_the_tag_goes_on(spoil, said, models, micropython, tmp_path):
    write_bundle(tmp_path, None, micropython.arch)
    source = models["linear"].built("python").files()["model.py"].decode()
    (tmp_path / "model.py").write_text(source + spoil)
    hello, *_, last = scripted(micropython, tmp_path)
    assert (hello.fields["model"], hello.fields["model_error"]) == ("builtin", said)
    assert last.fields["own_est_m"] == 4.05


def test_the_longest_line_takes_under_100_ms(capsys):
    session, estimator, writer = Session(), Estimator(), LineWriter()
    frames = row_of([2**24 - 1] * 64, -128)
    session.rtt_ps, session.rssi_dbm = frames["frame_rtt_ps"], frames["frame_rssi_dbm"]
    session.rtt_count = session.rssi_count = 64
    session.rtt_raw_ns = session.rtt_est_ns = session.dist_est_cm = 2**32 - 1
    estimator.update(session)
    estimator.flag, writer.seq = "fallback", SEQ_MODULUS - 1
    where = [
        ("time_s", "31536000.000"),
        ("scan", writer.seq),
        ("anchor", "f" * 17),
        ("channel", 13),
    ]
    writer.write("ftm", where + session_fields(session, estimator))
    line = capsys.readouterr().out.replace("\n", "\r\n")
    assert line.count("16777215") == 64
    assert len(line) * 10 / 115_200 <= 0.1  # ten bits a byte


def test_a_session_with_no_valid_frame_is_written_as_a_failure():
    session, estimator = session_of(row_of([UINT32_MAX] * 31, dist_est_m=72)), Estimator()
    estimator.update(session)
    fields = dict(session_fields(session, estimator))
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
            next(m for m in first.messages(board.alive) if m.kind == "ftm")
        with closing(Link(board.port)) as second:
            attached.set()
            [hello] = [m.fields for m in second.messages(board.alive) if m.kind == "hello"]
    assert "boot" not in hello
    assert (hello["board"], hello["model"]) == ("virtual", models["tree"].name)


WATCHED = """
import gc, json, sys
from ftmtag import initiator, virtual

class Watched(virtual.VirtualRadio):
    scans, used = 0, [0, 0]
    def scan(self):
        if self.scans in (250, 25_000):
            gc.collect()
            self.used[self.scans > 250] = gc.mem_alloc()
            with open("used.json", "w") as file:
                json.dump(self.used, file)
        self.scans += 1
        return super().scan()

initiator.Initiator(Watched(int(sys.argv[1])), sweeps_per_scan=1).run()
"""


def test_100_000_sessions_in_a_100_kb_heap_end_with_no_growth(micropython, models):
    site = list(simulation.simulate({"a": 0.1, "b": 9, "c": 30, "d": 120}, sweeps=250))
    with VirtualBoard(micropython, models["mlp"]) as board, closing(Link(board.port)) as link:
        (board.folder / "main.py").write_text(WATCHED)
        board.start(islice(cycle(site), 100_000))
        sessions = sum(message.kind == "ftm" for message in link.messages(board.alive))
        early, late = json.loads((board.folder / "used.json").read_text())
    assert (sessions, str(link.skips), board.crashed) == (100_000, "", False)
    # The collector is conservative, so a stale pointer may hold one line for a while.
    assert 0 < late <= early + 2048
