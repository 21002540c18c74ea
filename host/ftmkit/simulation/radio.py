"""A model of FTM sessions over one radio path, with multipath and fading."""

from array import array

import numpy as np

from ftmtag.kernels import mean_rssi_cdbm

from ..data.table import Session

PS_PER_M = 6671.28  # there and back

_TICK_PS = 1562.5  # the resolution of the chip's time stamps
_LATE_M = 1.87  # some frames are stamped one 80 MHz clock late
_BURST = 8
_WALL_DB = 24


class RadioPath:
    """The path between a tag and an anchor that stand still. `blocked` is the chance of NLOS."""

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
        # Multipath smears the arrival more as the signal weakens.
        self._delay_spread_m = 10 ** (-(self._rssi_dbm + 60) / 32) * random.lognormal(0.2, 0.6)
        self._bias_m += 0.4 * self._delay_spread_m  # and hides the first path from its detector
        self._late_share = random.uniform(0.1, 0.45)

    def session(self, frames: int = 64) -> Session:
        random = self._random
        burst = np.arange(frames - 1) // _BURST  # the first frame only starts the exchange
        rssi_dbm = self._rssi_dbm + random.normal(0, 1.3, frames)[burst]
        rssi_dbm += random.normal(0, 0.5, len(burst))
        path_m = (
            self.true_m + self._bias_m + random.gamma(2, self._delay_spread_m / 2, frames)[burst]
        )
        if self._fades:  # from one session to the next, as people move
            path_m += random.gamma(0.5, self._delay_spread_m)
        path_m += _LATE_M * (random.random(len(burst)) < self._late_share)
        path_m += random.normal(0, 0.12 + 0.1 * self._delay_spread_m, len(burst))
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
