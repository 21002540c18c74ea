"""From each author's files to rows of the measurement table."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count, product
from pathlib import Path

from .. import readers
from ..table import Row

_FENG_GRID_M = 0.6
_FENG_MISSING_MM, _FENG_MISSING_DBM = 100_000, -200
_FENG_FIRST_COLUMN = {"lecture theatre": 1, "office": 1, "corridor": 2}


def _feng(files: list[Path]) -> Iterator[Row]:
    """A line is one sweep over a room's anchors. All coordinates are steps of a grid."""
    [positions] = [file for file in files if file.suffix == ".txt"]
    rooms = re.findall(r"(.+)\nAP X:(.+)\nAP Y:(.+)", positions.read_text(encoding="utf-8"))
    scans = count()
    for (room, xs, ys), part in product(rooms, ("train", "test")):
        run = room.split()[0]
        anchors = [(float(x), float(y)) for x, y in zip(xs.split(","), ys.split(","), strict=True)]
        table = positions.with_name(f"database_{room.replace(' ', '_')}_{part}.csv")
        for line in csv.DictReader(_lines(table)):
            place = float(line["X"]), float(line["Y"])
            x_m, y_m = (round(_FENG_GRID_M * steps, 3) for steps in place)
            sweep = {"run": run, "scan": next(scans), "x_m": x_m, "y_m": y_m, "part": part}
            for number, anchor in enumerate(anchors, _FENG_FIRST_COLUMN[room]):
                true_m = _FENG_GRID_M * math.dist(place, anchor)
                reading = _feng_reading(line, f"AP{number}")
                yield sweep | {"anchor": f"{run}-AP{number}", "true_m": true_m} | reading


def _feng_reading(line: dict[str, str], anchor: str) -> Row:
    range_mm, rssi_dbm = float(line[f"{anchor} RTT(mm)"]), float(line[f"{anchor} RSS(dBm)"])
    if range_mm == _FENG_MISSING_MM or rssi_dbm == _FENG_MISSING_DBM:
        return {"status": "no_response"}
    return {"status": "ok", "dist_est_m": range_mm / 1000, "rssi_dbm": rssi_dbm}


def _uji(files: list[Path]) -> Iterator[Row]:
    for file in files:
        for line in csv.DictReader(_lines(file)):
            row: Row = {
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


def _intel(files: list[Path]) -> Iterator[Row]:
    for file in files:
        bandwidth = file.stem.partition("_")[2]
        for line in csv.reader(_lines(file)):
            time_s, x_m, y_m, z_m, range_m, *anchor_m, number = map(float, line)
            yield {
                "run": file.stem,
                "time_s": time_s,
                # At 40 MHz the same numbers stand for anchors in other places.
                "anchor": f"{bandwidth}-AP{number:.0f}",
                "status": "ok",
                "true_m": round(math.dist((x_m, y_m, z_m), anchor_m), 4),
                "dist_est_m": round(range_m, 4),
                "x_m": x_m,
                "y_m": y_m,
                "z_m": z_m,
                "bandwidth_mhz": int(bandwidth.removesuffix("MHz")),
            }


def _lines(file: Path) -> list[str]:
    return file.read_text(encoding="utf-8").splitlines()


LAYOUTS: dict[str, Callable[[list[Path]], Iterable[Row]]] = {
    "logs": readers.read,
    "feng": _feng,
    "uji": _uji,
    "intel": _intel,
}
