"""Training sets like the paper's: 7,000 rows of a range and an RSSI, and the distance in metres."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ftmkit import datasets, simulation
from ftmkit.data.table import succeeded

_TRAIN_ROWS, _HELD_OUT_ROWS = 7000, 2000

Floats = NDArray[np.float64]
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
    parts = (datasets.rows_of("rtt-feng-3rooms", data_folder, part=p) for p in ("train", "test"))
    train, held_out = (
        [(row["dist_est_m"], row["rssi_dbm"], row["true_m"]) for row in filter(succeeded, rows)]
        for rows in parts
    )
    return _split(train, held_out)


def _split(train: list[_Reading], held_out: list[_Reading]) -> Split:
    return Split(*_sample(train, _TRAIN_ROWS), *_sample(held_out, _HELD_OUT_ROWS))


def _sample(readings: list[_Reading], count: int) -> tuple[Floats, Floats]:
    rows = np.random.default_rng(0).choice(np.array(readings), count, replace=False)
    return rows[:, :2].astype(np.float32).astype(np.float64), rows[:, 2]


def _survey(placements: int, seed: int) -> list[_Reading]:
    distances_m = np.linspace(1, 50, placements).tolist()
    rows = filter(succeeded, simulation.campaign(distances_m, sessions=10, seed=seed))
    return [(row["rtt_raw_ns"], row["rssi_dbm"], row["true_m"]) for row in rows]
