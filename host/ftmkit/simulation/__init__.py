"""Simulated sites, in the open and indoors."""

from collections.abc import Iterator, Mapping
from itertools import count, islice

import numpy as np

from ..data.table import Session
from .radio import RadioPath as RadioPath

SESSION_S = 0.25
SITE_M = {"desk": 2.5, "door": 6.0, "shed": 12.0, "oak": 19.0, "gate": 27.0, "barn": 36.0}
INDOOR_SITE_M = {"desk": 2.0, "sofa": 3.5, "door": 5.0, "hall": 6.5, "bed": 8.0, "stove": 10.0}


def simulate(
    anchors_m: Mapping[str, float],
    sweeps: int | None,
    seed: int = 0,
    frames: int = 64,
    indoors: bool = False,
) -> Iterator[Session]:
    """A tag that ranges anchors at these distances in turn; without end if `sweeps` is None."""
    random = np.random.default_rng(seed)
    paths = {name: RadioPath(true_m, random, indoors=indoors) for name, true_m in anchors_m.items()}
    clock_s = count(0, SESSION_S)
    for scan in islice(count(), sweeps):
        for name, path in paths.items():
            when: Session = {"run": "simulated", "time_s": next(clock_s), "scan": scan}
            where: Session = {"anchor": name, "true_m": path.true_m, "frames_requested": frames}
            yield when | where | path.session(frames)


def campaign(
    distances_m: list[float], sessions: int, seed: int = 0, indoors: bool = False
) -> list[Session]:
    """A survey with `sessions` at each distance, every one over a path of its own."""
    spots = {f"spot{i}": true_m for i, true_m in enumerate(distances_m)}
    return list(simulate(spots, sessions, seed, indoors=indoors))
