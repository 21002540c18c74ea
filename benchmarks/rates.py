"""The table of rate, error and energy in docs/measurements.md: `make bench DATA=... ONLY=rates`.

The times are the test board's. The errors are of real frames, regrouped: each placement of the
bike data has 40 bursts, about half a second apart.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Final, cast

import numpy as np

from ftmkit import energy
from ftmkit.boards import DEFAULT, board_named
from ftmkit.data.table import Session
from ftmkit.datasets import rows_of
from ftmkit.device import bundle
from ftmkit.flashing.settings import file_of
from ftmkit.ranging.predict import predict
from ftmtag.presets import PRESETS, SWEEP_S
from ftmtag.range_filter import WINDOW_S
from support.air import Air, anchor
from support.hardware import started_with
from tables import header, line

Pair = tuple[float, float]  # a reading and its truth

_BURST_STEP_S = 0.55  # 8 bursts in a session, and a session every 4.4 s
_FRAME_COLUMNS: Final = ("frame_rtt_ps", "frame_rssi_dbm")


def sweep_s(board: Any) -> float:
    """The mean from one rescan to the next."""
    board.until(lambda: len(board.asked("scan")) > 1)
    first, second = (scan.time_ms for scan in board.asked("scan")[:2])
    sessions = sum(request.time_ms < second for request in board.asked("session"))
    return float((second - first) / 1000 / (sessions / 4))


def regrouped(rows: list[Session], frames: int, every_s: float) -> Iterator[list[Session]]:
    """What a tag would have got that ranges this anchor so often, for each possible start."""
    count = energy.BURSTS[frames]
    step = max(count, round(every_s / _BURST_STEP_S))
    for _, placement in groupby(rows, itemgetter("true_m")):
        sessions = [*placement]
        bursts = [
            burst[: min(frames // count, frames - 1)]
            for row in sessions
            for burst in np.array_split(np.transpose([row[name] for name in _FRAME_COLUMNS]), 8)
        ]
        for first in range(step):
            starts = range(first, len(bursts) - count + 1, step)
            yield [_session(bursts[at : at + count], at, sessions[0]["true_m"]) for at in starts]


def _session(bursts: list[Any], at: int, true_m: float) -> Session:
    frames = dict(zip(_FRAME_COLUMNS, np.vstack(bursts).T.tolist(), strict=True))
    return cast(Session, {"time_s": _BURST_STEP_S * at, "true_m": true_m} | frames)


def readings(rows: list[Session], frames: int, every_s: float) -> list[list[Pair]]:
    """Of one session, with the default window once it is full, and at the end of one of 30 s."""
    found: list[list[Pair]] = [[], [], []]
    for sessions in regrouped(rows, frames, every_s):
        short, long = (predict(sessions, None, window_s) for window_s in (WINDOW_S, 30))
        full = [row for row in short if row["time_s"] >= WINDOW_S]
        found[0] += [(row["own_est_m"], row["true_m"]) for row in full if "own_est_m" in row]
        for pairs, some in ((found[1], full), (found[2], long[-1:])):
            pairs += [(r["own_filtered_m"], r["true_m"]) for r in some if "own_filtered_m" in r]
    return found


def errors(runs: Sequence[list[Pair]]) -> str:
    """As they are, and after a line for each run that is fitted at its other distances."""
    raw_m: list[float] = []
    calibrated_m: list[float] = []
    for read_m, true_m in map(np.transpose, runs):
        raw_m += [*abs(read_m - true_m)]
        for here in (true_m == distance_m for distance_m in set(true_m)):
            scale, offset_m = np.polyfit(true_m[~here], read_m[~here], 1)
            calibrated_m += [*abs((read_m[here] - offset_m) / scale - true_m[here])]
    return f"{np.mean(raw_m):.2f}; {np.mean(calibrated_m):.2f}"


def measured_sweep_s(frames: int) -> float:
    (air := Air()).access_points = [anchor(i) for i in range(4)]
    with started_with(bundle.native_files("x86") | file_of({"frames": frames}), air) as board:
        return sweep_s(board)


def main(folder: Path) -> None:
    rows, power = rows_of("esp32s3-bike", folder), energy.currents(board_named(DEFAULT))
    names = {frames: f"`{name}`" for name, (frames, _) in PRESETS.items()}
    header("Preset", "Frames", "Session, s", "Sweep, s", "One session", "6 s", "30 s", "Days")
    for frames in SWEEP_S:
        every_s, tag = measured_sweep_s(frames), energy.Tag.of({"frames": frames, "period_s": 60})
        days = energy.budget(power, tag, 60, 2000).days
        by_run = [readings([*run], frames, every_s) for _, run in groupby(rows, itemgetter("run"))]
        figures = *map(errors, zip(*by_run, strict=True)), f"{days:.0f}"
        line(names.get(frames), str(frames), energy.session_s(frames), every_s, *figures)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
