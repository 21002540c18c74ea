"""Simulated sites, in the open and indoors. docs/accuracy.md sets them beside real captures."""

from array import array
from collections.abc import Iterator, Mapping
from itertools import count, islice

import numpy as np

from ftmtag.kernels import mean_rssi_cdbm

from .data.table import Session

SESSION_S = 0.25
SITE_M = {"desk": 2.5, "door": 6.0, "shed": 12.0, "oak": 19.0, "gate": 27.0, "barn": 36.0}
INDOOR_SITE_M = {"desk": 2.0, "sofa": 3.5, "door": 5.0, "hall": 6.5, "bed": 8.0, "stove": 10.0}
PS_PER_M = 6671.28  # there and back

_TICK_PS = 1562.5  # the resolution of the chip's time stamps
_LATE_M = 1.87  # some frames are stamped one 80 MHz clock late
_BURST = 8
_WALL_DB = 24


class RadioPath:
    """The radio path between a tag and an anchor that stand still. `blocked` is a chance."""

    def __init__(
        self,
        true_m: float,
        random: np.random.Generator,
        blocked: float = 0.3,
        indoors: bool = False,
    ) -> None:
        self.true_m = true_m
        self._random = random
        self._rssi_dbm = -39 - 21 * np.log10(max(true_m, 0.3)) + random.normal(0, 5.5)
        self._bias_m = random.normal(-0.3, 0.5)
        if random.random() < blocked:  # no line of sight: the first to arrive is a reflection
            self._bias_m += random.gamma(3, min(true_m, 6) / 3)
            self._rssi_dbm = max(self._rssi_dbm - _WALL_DB, -86) if indoors else self._rssi_dbm
        if indoors:  # at 20 MHz a room's reflections merge with the direct path, and delay it
            self._bias_m += true_m * (random.lognormal(0.57, 0.25) - 1)
        self._fades = indoors
        # Echoes smear the arrival more as the signal weakens.
        self._echo_m = 10 ** (-(self._rssi_dbm + 60) / 32) * random.lognormal(0.2, 0.6)
        self._bias_m += 0.4 * self._echo_m  # and hide the first path from its detector
        self._late_share = random.uniform(0.1, 0.45)

    def session(self, frames: int = 64) -> Session:
        random = self._random
        burst = np.arange(frames - 1) // _BURST  # the first frame only starts the exchange
        rssi_dbm = self._rssi_dbm + random.normal(0, 1.3, frames)[burst]
        rssi_dbm += random.normal(0, 0.5, len(burst))
        path_m = self.true_m + self._bias_m + random.gamma(2, self._echo_m / 2, frames)[burst]
        if self._fades:  # from one session to the next, as people move
            path_m += random.gamma(0.5, self._echo_m)
        path_m += _LATE_M * (random.random(len(burst)) < self._late_share)
        path_m += random.normal(0, 0.12 + 0.1 * self._echo_m, len(burst))
        heard = rssi_dbm + random.logistic(0, 3.5, len(burst)) > -86
        if random.random() < 0.02 or not heard.any():
            return {"status": "no_response"}
        ticks = np.rint(np.maximum(path_m[heard], 0) * PS_PER_M / _TICK_PS)
        frame_rtt_ps = array("I", (ticks * _TICK_PS).astype(int).tolist())
        frame_rssi_dbm = array("b", np.rint(rssi_dbm[heard]).astype(int).tolist())
        rtt_ns = sum(frame_rtt_ps) // len(ticks) // 1000
        return {
            "status": "ok",
            "rtt_raw_ns": rtt_ns,
            "rtt_est_ns": rtt_ns,
            "dist_est_m": rtt_ns * 15 / 100,
            "rssi_dbm": mean_rssi_cdbm(len(ticks), frame_rssi_dbm, frame_rtt_ps) / 100,
            "frame_rtt_ps": frame_rtt_ps,
            "frame_rssi_dbm": frame_rssi_dbm,
        }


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
            where = {"run": "simulated", "time_s": next(clock_s), "scan": scan, "anchor": name}
            yield where | {"true_m": path.true_m, "frames_requested": frames} | path.session(frames)


def campaign(
    distances_m: list[float], sessions: int, seed: int = 0, indoors: bool = False
) -> list[Session]:
    """A survey with `sessions` at each distance, every one over a path of its own."""
    spots = {f"spot{i}": true_m for i, true_m in enumerate(distances_m)}
    return list(simulate(spots, sessions, seed, indoors=indoors))
