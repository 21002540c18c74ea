"""Carleton's ESP32-S3 sets: stops along a line, and a walk among four anchors."""

import csv
import math
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np

from ..anchors import Position
from ..data.table import Session
from ..data.times import seconds_in

# The authors' notes: when the tag arrived at 10, 20 ... 60 m. It stayed for 20 s.
_ARRIVALS = {
    "walk1": ("10:43:58", "10:44:37", "10:45:18", "10:45:56", "10:46:33", "10:47:10"),
    "walk2": ("10:51:37", "10:52:14", "10:52:50", "10:53:25", "10:53:59", "10:54:33"),
}
_STANDING_S = (2, 17)  # after an arrival
_LOG_LINE = re.compile(r"(?m)^\[([\d:.]+)\] (\d+\.\d+),(\d+),(-\d+)\s*$")
ANCHORS: dict[str, Position] = {
    "b1": (20.0, 0.0),
    "b2": (0.0, 0.0),
    "b3": (0.0, 40.0),
    "b4": (20.0, 40.0),
}
_CHIP = {"status": "ok", "chip": "esp32s3"}


def rows(files: list[Path]) -> Iterator[Session]:
    *logs, ranges, truth = (file.read_text(encoding="utf-8") for file in files)
    for run, log in zip(_ARRIVALS, logs, strict=True):
        yield from _stops(run, log)
    yield from _walk(ranges, truth)


def _stops(run: str, log: str) -> Iterator[Session]:
    for clock, dist_m, rtt_ns, rssi_dbm in _LOG_LINE.findall(log):
        for stop, arrival in enumerate(_ARRIVALS[run], 1):
            if _STANDING_S[0] <= _seconds(clock) - _seconds(arrival) <= _STANDING_S[1]:
                row = {"run": run, "time_s": _seconds(clock), "anchor": "beacon", "part": "stops"}
                row |= {"dist_est_m": float(dist_m), "rtt_est_ns": int(rtt_ns), **_CHIP}
                yield cast(Session, row | {"true_m": 10.0 * stop, "rssi_dbm": int(rssi_dbm)})


def _walk(ranges: str, truth: str) -> Iterator[Session]:
    """The ground truth is interpolated between cones, each passed at a known time."""
    cones = [*csv.DictReader(truth.splitlines())]
    times_s = [_seconds(cone["timestamp"]) for cone in cones]
    xs_m, ys_m = zip(*map(_cone_at, cones), strict=True)
    for scan, line in enumerate(csv.DictReader(ranges.splitlines())):
        if times_s[0] <= (time_s := _seconds(line["timestamp"])) <= times_s[-1]:
            x_m, y_m = (round(float(np.interp(time_s, times_s, m)), 2) for m in (xs_m, ys_m))
            sweep = {"run": "feb9", "time_s": time_s, "scan": scan, "part": "walk", **_CHIP}
            for name, at in ANCHORS.items():
                true = {"x_m": x_m, "y_m": y_m, "true_m": round(math.dist((x_m, y_m), at), 2)}
                reading = {"anchor": name, "dist_est_m": float(line[f"{name}d"])}
                yield cast(Session, sweep | true | reading)


def _cone_at(cone: dict[str, str]) -> tuple[int, int]:
    """Trilateration from the corner b2 and its two neighbours. Cones stand on a 1 m grid."""
    to_x, to_origin, to_y = (float(cone[f"{name}d"]) ** 2 for name in ("b1", "b2", "b3"))
    width_m, length_m = ANCHORS["b4"]
    return (
        round((to_origin - to_x + width_m**2) / (2 * width_m)),
        round((to_origin - to_y + length_m**2) / (2 * length_m)),
    )


@cache
def _seconds(clock: str) -> float:
    return round(seconds_in(clock), 3)
