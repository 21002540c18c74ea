"""`collect` as a user runs it, on the test board and on the virtual one."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress

import pytest

from ftmkit.device import bundle
from ftmkit.readers import read
from support.air import anchor, at


class Terminal:
    """The command, with a pseudo-terminal for its input and its messages."""

    def __init__(self, folder, arguments):
        self.keys, far_end = os.openpty()
        self.screen, self._seen = "", 0
        self.process = subprocess.Popen(
            [sys.executable, "-m", "ftmkit", "collect", *map(str, arguments)],
            cwd=folder,
            env=os.environ | {"TERM": "xterm", "COLUMNS": "200"},
            stdin=far_end,
            stderr=far_end,
            stdout=subprocess.PIPE,
            text=True,
        )
        os.close(far_end)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with suppress(OSError):
            while chunk := os.read(self.keys, 4096):
                self.screen += chunk.decode(errors="replace")

    def at(self, text, keys=""):
        deadline = time.monotonic() + 30
        while (index := self.screen.find(text, self._seen)) < 0:
            assert time.monotonic() < deadline, self.screen
            time.sleep(0.005)
        self._seen = index + len(text)
        os.write(self.keys, keys.encode())

    def result(self):
        output = self.process.communicate(timeout=30)[0]
        assert self.process.returncode == 0, self.screen
        return output

    def close(self):
        self.process.kill()
        self.process.communicate()
        os.close(self.keys)


@pytest.fixture
def terminal(tmp_path):
    with ExitStack() as stack:

        def start(*arguments):
            stack.callback((started := Terminal(tmp_path, arguments)).close)
            return started

        yield start


@pytest.mark.slow
def test_a_campaign_survives_a_kill_an_unplugging_and_ctrl_c(air, tag, terminal, tmp_path):
    air.access_points = ours, _ = [anchor(1, 30), anchor(2, 40)]
    board, port, table = tag(SPEED=100), tmp_path / "port", tmp_path / "yard.csv"
    port.symlink_to(board.port)
    command = ("--distance", "4,8,16", "--sessions", 6, "--port", port, "-o", table, "--json")

    user = terminal(*command)
    user.at("Type 1 to 2", "1\n")
    user.at(f"4 m from {ours.mac}")
    board.wait("ftm", len(board.said("ftm")) + 4)  # these are measured before the tag is in place
    ours.usually = at(4)
    user.at("quit", "\n\n")  # the second Enter must not confirm the next point
    user.at("Point 2 of 3")
    board.wait("ftm", len(board.said("ftm")) + 12)
    ours.usually = at(8)
    user.at("quit", "\n")
    user.at(" 2/6 good")
    user.process.kill()
    user.process.wait()
    assert sum(row["true_m"] == 8 for row in read([table])) >= 2

    user = terminal(*command, "--anchor", ours.mac, "--sessions", 12)
    ours.usually = at(4)
    user.at("Point 1 of 3, continued", "\n")
    user.at("Point 2 of 3, continued")
    ours.usually = at(8)
    user.at("quit", "\n")
    user.at("/12 good")
    port.unlink()
    board.unplug()
    board.until(lambda: "is gone" in user.screen)
    board.plug_in()
    board.reset()
    port.symlink_to(board.port)
    user.at("Point 3 of 3")
    user.process.send_signal(signal.SIGINT)
    states = [point["state"] for point in json.loads(user.result())["points"]]
    assert states == ["finished", "finished", "not measured"]

    rows = read([table])
    stored = Counter((row["anchor"], row["true_m"], round(row["own_est_m"])) for row in rows)
    assert stored == {(ours.mac, 4, 4): 12, (ours.mac, 8, 8): 12}
    set_ups = {(row["chip"], row["bandwidth_mhz"], row["frames_requested"]) for row in rows}
    assert set_ups == {("ESP32-S2", 20, 16)}


def test_the_simulated_tag_stands_where_it_is_asked_to(micropython, tmp_path):
    arguments = ["collect", "--simulate", "--distance", "3", "--distance", "30", "--sessions", "3"]
    result = subprocess.run(
        [sys.executable, "-m", "ftmkit", *arguments, "-o", "my yard.csv"],
        cwd=tmp_path,
        input="\n\n",
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "These data are simulated" in result.stderr
    assert "3/3 good" in result.stderr
    assert result.stdout.endswith('Next: ftmkit calibrate "my yard.csv" -o model.json\n')
    good = [row for row in read([tmp_path / "my yard.csv"]) if "own_est_m" in row]
    assert [row["true_m"] for row in good] == [3] * 3 + [30] * 3
    assert all(abs(row["own_est_m"] - row["true_m"]) < 12 for row in good)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("window_s", "model", "is_filtered"),
    [(600, None, True), (0, None, False), (600, "rssi", False)],
)
def test_it_filters_as_the_board_does(
    window_s, model, is_filtered, air, tag, models, cli, tmp_path
):
    near, far = at(10, rssi_dbm=-50), at(11, rssi_dbm=-70)
    air.access_points = [anchor(1, first=[near, far] * 1000)]
    files = model and bundle.model_files(models[model], "x86")
    port = tag(files, window_s=window_s, SPEED=100).port
    cli("collect", "--port", port, "--distance", 10, "--sessions", 6, "--yes", "-o", "t.csv")
    rows = read([tmp_path / "t.csv"])
    assert len({row["own_est_m"] for row in rows}) == 2
    assert any(row["own_filtered_m"] < row["own_est_m"] for row in rows) == is_filtered
