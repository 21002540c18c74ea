"""Training sets like the paper's: 7,000 rows of a range and an RSSI, and the distance in metres."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ftmkit import simulation
from ftmkit.table import succeeded
from sk2mpy.form import Floats

_TRAIN_ROWS, _HELD_OUT_ROWS = 7000, 2000

_GRID_M = 0.6
_MISSING_MM, _MISSING_DBM = 100_000, -200
_FIRST_ANCHOR = {"lecture theatre": 1, "office": 1, "corridor": 2}

_Reading = tuple[float, float, float]  # the two features, and the true distance


class Split(NamedTuple):
    """The features are exact in float32, so that a chip and scikit-learn see the same inputs."""

    train_x: Floats
    train_y: Floats
    held_out_x: Floats
    held_out_y: Floats


def simulated() -> Split:
    """`rtt_raw_ns` and mean RSSI in dBm, at 1 to 50 m. The held-out placements are others."""
    return _split(_survey(placements=750, seed=1), _survey(placements=250, seed=2))


def real(data_folder: Path) -> Split:
    """Range in metres and RSSI in dBm, from the folder that holds rtt-feng-3rooms."""
    folder = data_folder / "rtt-feng-3rooms" / "data"
    return _split([*_rooms(folder, "train")], [*_rooms(folder, "test")])


def _split(train: list[_Reading], held_out: list[_Reading]) -> Split:
    return Split(*_sample(train, _TRAIN_ROWS), *_sample(held_out, _HELD_OUT_ROWS))


def _sample(readings: list[_Reading], count: int) -> tuple[Floats, Floats]:
    rows = np.random.default_rng(0).choice(np.array(readings), count, replace=False)
    return rows[:, :2].astype(np.float32).astype(np.float64), rows[:, 2]


def _survey(placements: int, seed: int) -> list[_Reading]:
    distances_m = np.linspace(1, 50, placements).tolist()
    rows = filter(succeeded, simulation.campaign(distances_m, sessions=10, seed=seed))
    return [(row["rtt_raw_ns"], row["rssi_dbm"], row["true_m"]) for row in rows]


def _rooms(folder: Path, part: str) -> Iterator[_Reading]:
    positions = (folder / "lecture theatre+office+corridor_AP_position.txt").read_text()
    for room, xs, ys in re.findall(r"(.+)\nAP X:(.+)\nAP Y:(.+)", positions):
        anchors = [(float(x), float(y)) for x, y in zip(xs.split(","), ys.split(","), strict=True)]
        table = folder / f"database_{room.replace(' ', '_')}_{part}.csv"
        for row in csv.DictReader(table.read_text().splitlines()):
            place = float(row["X"]), float(row["Y"])
            for number, anchor in enumerate(anchors, _FIRST_ANCHOR[room]):
                range_mm = float(row[f"AP{number} RTT(mm)"])
                rssi_dbm = float(row[f"AP{number} RSS(dBm)"])
                if range_mm != _MISSING_MM and rssi_dbm != _MISSING_DBM:
                    yield range_mm / 1000, rssi_dbm, _GRID_M * math.dist(place, anchor)
