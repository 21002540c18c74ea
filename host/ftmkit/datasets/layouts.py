"""From each author's files to rows of the measurement table, and to the anchors' positions."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import readers
from ..anchors import Position
from ..data.table import Session
from . import carleton

Anchors = dict[str, Position]

_FENG_GRID_M = 0.6
_FENG_MISSING_MM, _FENG_MISSING_DBM = 100_000, -200
_FENG_FIRST_COLUMN = {"lecture": 1, "office": 1, "corridor": 2}
# The author's program speaks of equal sides of about 340 cm, and measures from port 5.
_TRIANGLE: Anchors = {"port5": (0.0, 0.0), "port6": (3.4, 0.0), "port7": (1.7, 2.94)}
_FLAT_TAG_HEIGHT_M = 1.3
_FLAT_PAUSE_S = 600  # drives are over 20 minutes apart, and their scans under one


class _Row(Session, total=False):
    part: str  # of the authors' split
    orientation: str


class Layout(NamedTuple):
    rows: Callable[[list[Path]], Iterable[Session]] | None
    anchors: Callable[[list[Path]], Anchors] | None = None


def _feng(files: list[Path]) -> Iterator[_Row]:
    """A line is one sweep over a room's anchors. All coordinates are steps of a grid."""
    anchors, scans = _feng_anchors(files), count()
    for run, part in product(_FENG_FIRST_COLUMN, ("train", "test")):
        [table] = [file for file in files if file.match(f"database_{run}*_{part}.csv")]
        in_room = {name: at for name, at in anchors.items() if name.startswith(run)}
        for line in csv.DictReader(_lines(table)):
            x_m, y_m = _feng_metres(line["X"], line["Y"])
            sweep: _Row = {"run": run, "scan": next(scans), "x_m": x_m, "y_m": y_m, "part": part}
            for name, at in in_room.items():
                reading = _feng_reading(line, name.removeprefix(f"{run}-"))
                yield {**sweep, "anchor": name, "true_m": math.dist((x_m, y_m), at), **reading}


def _feng_anchors(files: list[Path]) -> Anchors:
    [text] = [file.read_text(encoding="utf-8") for file in files if file.suffix == ".txt"]
    return {
        f"{run}-AP{number}": _feng_metres(x, y)
        for run, xs, ys in re.findall(r"(\w+).*\nAP X:(.+)\nAP Y:(.+)", text)
        for number, x, y in zip(count(_FENG_FIRST_COLUMN[run]), xs.split(","), ys.split(","))
    }


def _feng_metres(*steps: str) -> Position:
    return tuple(round(_FENG_GRID_M * float(step), 3) for step in steps)


def _feng_reading(line: dict[str, str], anchor: str) -> _Row:
    range_mm, rssi_dbm = float(line[f"{anchor} RTT(mm)"]), float(line[f"{anchor} RSS(dBm)"])
    if range_mm == _FENG_MISSING_MM or rssi_dbm == _FENG_MISSING_DBM:
        return {"status": "no_response"}
    return {"status": "ok", "dist_est_m": range_mm / 1000, "rssi_dbm": rssi_dbm}


def _uji(files: list[Path]) -> Iterator[_Row]:
    """Every session in these files succeeded."""
    for file in files:
        for line in csv.DictReader(_lines(file)):
            row: _Row = {
                "run": file.stem,
                "time_s": int(line["Time (ms)"]) / 1000,
                "anchor": line["AP MAC Address"],
                "tag": line["Device"],
                "status": "ok",
                "true_m": int(line["Real Distance (mm)"]) / 1000,
                "dist_est_m": int(line["Distance (mm)"]) / 1000,
            }
            yield row | {"orientation": line["Orientation"]} if "Orientation" in line else row


def _intel(files: list[Path]) -> Iterator[_Row]:
    for file in files:
        bandwidth_mhz = int(file.stem.partition("_")[2].removesuffix("MHz"))
        for time_s, x_m, y_m, z_m, range_m, *at, number in np.loadtxt(file, delimiter=",").tolist():
            yield {
                "run": file.stem,
                "time_s": time_s,
                "anchor": _intel_name(file, number),
                "status": "ok",
                "true_m": round(math.dist((x_m, y_m, z_m), at), 4),
                "dist_est_m": round(range_m, 4),
                "x_m": x_m,
                "y_m": y_m,
                "z_m": z_m,
                "bandwidth_mhz": bandwidth_mhz,
            }


def _intel_anchors(files: list[Path]) -> Anchors:
    return {
        _intel_name(file, number): tuple(at)
        for file in files
        for number, *at in sorted(np.loadtxt(file, delimiter=",", usecols=(8, 5, 6, 7)).tolist())
    }


def _intel_name(file: Path, number: float) -> str:
    """At 40 MHz the same numbers stand for anchors in other places."""
    return f"{file.stem.partition('_')[2]}-AP{number:.0f}"


def _triangle(files: list[Path]) -> Iterator[_Row]:
    """There is no true_m, as the anchors' positions are known only roughly."""
    lines = np.loadtxt(files[0], int, delimiter=",", skiprows=1).tolist()
    for scan, (x_cm, y_cm, *rssis_dbm) in enumerate(lines):
        sweep: _Row = {"run": "triangle", "scan": scan, "x_m": x_cm / 100, "y_m": y_cm / 100}
        for name, rssi_dbm in zip(_TRIANGLE, rssis_dbm, strict=True):
            yield {**sweep, "status": "ok", "anchor": name, "rssi_dbm": rssi_dbm}


def _flat(files: list[Path]) -> Iterator[_Row]:
    anchors, scans, drive, last_s = _flat_anchors(files), count(), 0, 0.0
    for part, file in zip(("train", "test"), files, strict=False):
        for line in csv.DictReader(_lines(file)):
            time_s = round(float(line["ts"]) / 1e9, 3)
            drive, last_s = drive + (time_s - last_s > _FLAT_PAUSE_S), time_s
            x_m, y_m = round(float(line["x"]), 4), round(float(line["y"]), 4)
            sweep: _Row = {"run": f"drive{drive}", "time_s": time_s, "scan": next(scans)}
            sweep |= {"part": part, "x_m": x_m, "y_m": y_m, "z_m": _FLAT_TAG_HEIGHT_M}
            for name, at in anchors.items():
                true_m = round(math.dist((x_m, y_m, _FLAT_TAG_HEIGHT_M), at), 4)
                row: _Row = {**sweep, "anchor": name, "status": "no_response", "true_m": true_m}
                cell = line[f"rssi_{name}"]
                yield row | {"status": "ok", "rssi_dbm": float(cell)} if cell else row


def _flat_anchors(files: list[Path]) -> Anchors:
    return {name: tuple(map(float, at)) for name, *at in csv.reader(_lines(files[-1])[1:])}


def _uci(files: list[Path]) -> Iterator[_Row]:
    """A line is the RSSI of seven routers, and then the room's number."""
    for scan, (*rssis_dbm, room) in enumerate(np.loadtxt(files[0], int).tolist()):
        sweep: _Row = {"run": "uci", "scan": scan, "room": str(room), "status": "ok"}
        for number, rssi_dbm in enumerate(rssis_dbm, 1):
            yield {**sweep, "anchor": f"router{number}", "rssi_dbm": rssi_dbm}


def _lines(file: Path) -> list[str]:
    return file.read_text(encoding="utf-8").splitlines()


LAYOUTS = {
    "logs": Layout(readers.read),
    "uji": Layout(_uji),
    "feng": Layout(_feng, _feng_anchors),
    "intel": Layout(_intel, _intel_anchors),
    "triangle": Layout(_triangle, lambda _: dict(_TRIANGLE)),
    "flat": Layout(_flat, _flat_anchors),
    "uci": Layout(_uci),
    "carleton": Layout(carleton.rows, lambda _: dict(carleton.ANCHORS)),
    "captures": Layout(None),  # channel state, which is no measurement table
}
