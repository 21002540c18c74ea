"""`monitor` on other firmwares, which a pseudo-terminal plays."""

import json
import logging
import os
import select
import time
import tty
from contextlib import closing, suppress
from threading import Event, Thread

import pytest

from ftmkit.device import link
from ftmkit.monitor.sources import from_port
from ftmkit.ranging.predict import predict
from ftmkit.readers import read
from support.other_firmware import ARDUINO, driver_session, idf_failure, idf_session, paper_line

SESSIONS = [idf_session(), driver_session(), ARDUINO, paper_line(), paper_line(own_est_cm=1)]


class Console:
    """Gives the next of `answers` each time that something is typed."""

    def __init__(self):
        self.board, self.host = os.openpty()
        tty.setraw(self.host)
        self.port, self.typed = os.ttyname(self.host), []

    def answer(self, *answers, after_s=0):
        def run():
            with suppress(OSError):  # the test is over
                for text in answers:
                    self.typed.append(os.read(self.board, 100))
                    time.sleep(after_s)
                    os.write(self.board, text.encode())

        Thread(target=run, daemon=True).start()

    def has_more_typed(self):
        return bool(select.select([self.board], [], [], 0)[0])


@pytest.fixture
def console(monkeypatch):
    monkeypatch.setattr(link, "_ASK_EVERY_S", 0)
    yield (console := Console())
    os.close(console.host)
    os.close(console.board)


@pytest.mark.parametrize("text", SESSIONS)
def test_a_session_is_shown_though_no_other_follows(console, caplog, tmp_path, text):
    caplog.set_level(logging.INFO)
    console.answer(text[-9:] + text)
    with closing(from_port(console.port)) as sessions:
        row = next(sessions)
    (tmp_path / "saved.log").write_text(text)
    [saved] = predict(read([tmp_path / "saved.log"]))
    assert row | {"run": tmp_path.name} == {"time_s": row["time_s"]} | saved
    assert row["own_est_m"] > 5
    assert "own_est is computed on the host, by the built-in estimator" in caplog.text
    assert "WARNING" not in caplog.text
    assert (console.typed, console.has_more_typed()) == ([b"?\b"], False)


def test_other_output_does_not_hold_a_session_back(console):
    def chatter():
        while not shown.wait(0.1):
            os.write(console.board, b"I (9000) app: still here\r\n")

    shown, thread = Event(), Thread(target=chatter, daemon=True)
    console.answer(driver_session())
    thread.start()
    with closing(from_port(console.port)) as sessions:
        row = next(sessions)
    shown.set()
    thread.join()
    assert row["rtt_raw_ns"] == 42.083


def test_a_model_file_gives_the_estimate(console, models):
    console.answer(paper_line())
    with closing(from_port(console.port, models["paper"])) as sessions:
        row = next(sessions)
    assert [row] == predict([row], models["paper"]) != predict([row])


def test_a_command_is_typed_after_each_session_and_after_a_silence(console, monkeypatch):
    monkeypatch.setattr(link, "_RESEND_S", 0.5)
    console.answer("No matching AP found\r\n", idf_session(), idf_failure(3), idf_session())
    with closing(from_port(console.port, send="ftm -I -s lab")) as sessions:
        statuses = [next(sessions)["status"]]
        monkeypatch.setattr(link, "_RESEND_S", 1000)
        statuses += [next(sessions)["status"] for _ in range(2)]
    assert statuses == ["ok", "no_response", "ok"]
    assert (console.typed, console.has_more_typed()) == ([b"ftm -I -s lab\r\n"] * 4, False)


def test_every_format_is_replayed(cli, tmp_path):
    for number, text in enumerate([*SESSIONS, idf_failure(3)]):
        (tmp_path / f"{number}.log").write_text(text)
    shown = map(json.loads, cli("monitor", "--replay", ".", "--json").stdout.splitlines())
    expected = predict(read([tmp_path]))
    assert [row.get("own_est_m") for row in shown] == [row.get("own_est_m") for row in expected]


def test_collect_drives_esp_idfs_example(console, cli, tmp_path):
    console.answer(*[idf_session()] * 100, after_s=0.1)
    options = ("--send", "ftm -I -s lab", "--distance", 5, "--sessions", 2, "--yes")
    cli("collect", "--port", console.port, *options, "-o", "t.csv")
    assert [row["true_m"] for row in read([tmp_path / "t.csv"])] == [5, 5]
