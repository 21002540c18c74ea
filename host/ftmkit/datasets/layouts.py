"""From each author's files to rows of the measurement table, and to the anchors' positions."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

from .. import readers
from ..anchors import AXES, Position
from ..data.table import Session
from . import carleton

Anchors = dict[str, Position]

_FENG_GRID_M = 0.6
_FENG_MISSING_MM, _FENG_MISSING_DBM = 100_000, -200
_FENG_FIRST_COLUMN = {"lecture": 1, "office": 1, "corridor": 2}
_FLAT_TAG_HEIGHT_M = 1.3
_FLAT_PAUSE_S = 600  # drives are over 20 minutes apart, and their scans under one


class Layout(NamedTuple):
    rows: Callable[[list[Path]], Iterable[Session]] | None
    anchors: Callable[[list[Path]], Anchors] | None = None


def _feng(files: list[Path]) -> Iterator[Session]:
    """A line is one sweep over a room's anchors. All coordinates are steps of a grid."""
    anchors, scans = _feng_anchors(files), count()
    for run, part in product(_FENG_FIRST_COLUMN, ("train", "test")):
        [table] = [file for file in files if file.match(f"database_{run}*_{part}.csv")]
        in_room = {name: at for name, at in anchors.items() if name.startswith(run)}
        for line in csv.DictReader(_lines(table)):
            x_m, y_m = _feng_metres(line["X"], line["Y"])
            sweep = {"run": run, "scan": next(scans), "x_m": x_m, "y_m": y_m, "part": part}
            for name, position in in_room.items():
                reading = _feng_reading(line, name.removeprefix(f"{run}-"))
                yield sweep | {"anchor": name, "true_m": math.dist((x_m, y_m), position)} | reading


def _feng_anchors(files: list[Path]) -> Anchors:
    [text] = [file.read_text(encoding="utf-8") for file in files if file.suffix == ".txt"]
    return {
        f"{run}-AP{number}": _feng_metres(x, y)
        for run, xs, ys in re.findall(r"(\w+).*\nAP X:(.+)\nAP Y:(.+)", text)
        for number, x, y in zip(count(_FENG_FIRST_COLUMN[run]), xs.split(","), ys.split(","))
    }


def _feng_metres(*steps: str) -> Position:
    return tuple(round(_FENG_GRID_M * float(step), 3) for step in steps)


def _feng_reading(line: dict[str, str], anchor: str) -> Session:
    range_mm, rssi_dbm = float(line[f"{anchor} RTT(mm)"]), float(line[f"{anchor} RSS(dBm)"])
    if range_mm == _FENG_MISSING_MM or rssi_dbm == _FENG_MISSING_DBM:
        return {"status": "no_response"}
    return {"status": "ok", "dist_est_m": range_mm / 1000, "rssi_dbm": rssi_dbm}


def _uji(files: list[Path]) -> Iterator[Session]:
    for file in files:
        for line in csv.DictReader(_lines(file)):
            row: Session = {
                "run": file.stem,
                "time_s": int(line["Time (ms)"]) / 1000,
                "anchor": line["AP MAC Address"],
                "tag": line["Device"],
                "status": "failed",
                "true_m": int(line["Real Distance (mm)"]) / 1000,
            }
            if line["Status"] == "0":
                row |= {"status": "ok", "dist_est_m": int(line["Distance (mm)"]) / 1000}
            if "Orientation" in line:
                row["orientation"] = line["Orientation"]
            yield row


def _intel(files: list[Path]) -> Iterator[Session]:
    for file in files:
        bandwidth = file.stem.partition("_")[2]
        for line in csv.reader(_lines(file)):
            time_s, x_m, y_m, z_m, range_m, *anchor_m, number = map(float, line)
            yield {
                "run": file.stem,
                "time_s": time_s,
                "anchor": _intel_name(file, number),
                "status": "ok",
                "true_m": round(math.dist((x_m, y_m, z_m), anchor_m), 4),
                "dist_est_m": round(range_m, 4),
                "x_m": x_m,
                "y_m": y_m,
                "z_m": z_m,
                "bandwidth_mhz": int(bandwidth.removesuffix("MHz")),
            }


def _intel_anchors(files: list[Path]) -> Anchors:
    return {
        _intel_name(file, number): tuple(anchor_m)
        for file in files
        for number, *anchor_m in sorted(
            {tuple(map(float, (line[8], *line[5:8]))) for line in csv.reader(_lines(file))}
        )
    }


def _intel_name(file: Path, number: float) -> str:
    """At 40 MHz the same numbers stand for anchors in other places."""
    return f"{file.stem.partition('_')[2]}-AP{number:.0f}"


def _triangle(files: list[Path]) -> Iterator[Session]:
    """There is no true_m, as the anchors' places are known only roughly."""
    names = list(_triangle_anchors(files))
    for scan, line in enumerate(csv.DictReader(_lines(files[0]))):
        x_m, y_m = int(line["x"]) / 100, int(line["y"]) / 100
        sweep = {"run": "triangle", "scan": scan, "status": "ok", "x_m": x_m, "y_m": y_m}
        for name in names:
            yield sweep | {"anchor": name, "rssi_dbm": int(line[f"rssi_for_{name}"])}


def _triangle_anchors(_: list[Path]) -> Anchors:
    """The author's program speaks of equal sides of about 340 cm, and measures from port 5."""
    return {"port5": (0.0, 0.0), "port6": (3.4, 0.0), "port7": (1.7, 2.94)}


def _flat(files: list[Path]) -> Iterator[Session]:
    anchors, scans, drive, last_s = _flat_anchors(files), count(), 0, 0.0
    for part, file in zip(("train", "test"), files, strict=False):
        for line in csv.DictReader(_lines(file)):
            time_s = round(float(line["ts"]) / 1e9, 3)
            drive, last_s = drive + (time_s - last_s > _FLAT_PAUSE_S), time_s
            place = round(float(line["x"]), 4), round(float(line["y"]), 4), _FLAT_TAG_HEIGHT_M
            sweep = {"run": f"drive{drive}", "time_s": time_s, "scan": next(scans), "part": part}
            sweep |= zip(AXES, place, strict=True)
            for name, position in anchors.items():
                cell = line[f"rssi_{name}"]
                heard = {"status": "ok", "rssi_dbm": float(cell)} if cell else {}
                true_m = round(math.dist(place, position), 4)
                yield sweep | {"anchor": name, "status": "no_response", "true_m": true_m} | heard


def _flat_anchors(files: list[Path]) -> Anchors:
    return {name: tuple(map(float, at)) for name, *at in csv.reader(_lines(files[-1])[1:])}


def _lines(file: Path) -> list[str]:
    return file.read_text(encoding="utf-8").splitlines()


LAYOUTS = {
    "logs": Layout(readers.read),
    "uji": Layout(_uji),
    "feng": Layout(_feng, _feng_anchors),
    "intel": Layout(_intel, _intel_anchors),
    "triangle": Layout(_triangle, _triangle_anchors),
    "flat": Layout(_flat, _flat_anchors),
    "carleton": Layout(carleton.rows, carleton.anchors),
    "captures": Layout(None),  # channel state, which is no measurement table
}
