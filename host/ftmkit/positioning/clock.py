"""Times in another unit than seconds, found by the speed at which the ranges change."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from ..data.scans import Scan
from ..learning import Floats

_LOOKED_AT = 3000  # scans
_LAGS = (2, 4, 8), (8, 16, 32)  # in ranges to the same anchor: for a slow rate, and a fast one
_LEEWAY = 0.7  # as the lag doubles, so does the change on a straight walk. With noise it stays
_SLOWEST_M_S, _FASTEST_M_S = 0.004, 10
_FASTER = {"minutes": 60, "hours": 3600, "days": 86_400}
_SLOWER = {"milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}


def speed_m_s(scans: Sequence[Scan]) -> float | None:
    """How fast the ranges change. None unless they do so steadily, as those of a walk do."""
    series: dict[Hashable, list[tuple[float, float]]] = defaultdict(list)
    for scan in scans[:_LOOKED_AT]:
        for anchor, time_s, range_m, *_ in scan.readings:
            if time_s == time_s and range_m == range_m:
                series[scan.labels.get("run"), scan.labels.get("tag"), anchor].append(
                    (time_s, range_m)
                )
    for lags in _LAGS:
        if walks := [np.array(each) for each in series.values() if len(each) > 2.5 * lags[-1]]:
            times_s, changes_m = np.transpose([_change(walks, lag) for lag in lags])
            growths = changes_m[1:] / (changes_m[:-1] + 1e-9)
            if times_s[-1] and changes_m[-1] > 1 and all(abs(growths - 2) < _LEEWAY):
                return float(changes_m[-1] / times_s[-1])
    return None


def _change(walks: list[Floats], lag: int) -> Floats:
    """The usual one, of the time and of the range."""
    return np.asarray(np.median(np.abs(np.vstack([w[lag:] - w[:-lag] for w in walks])), axis=0))


def is_too_fast(speed_m_s: float | None) -> bool:
    return speed_m_s is not None and speed_m_s > 2 * _FASTEST_M_S


def unit_mistake(speed_m_s: float | None) -> str | None:
    if speed_m_s is None or _SLOWEST_M_S <= speed_m_s <= _FASTEST_M_S:
        return None
    units = _FASTER | _SLOWER
    unit = min(units, key=lambda name: abs(np.log(2 * speed_m_s / units[name])))
    return (
        f"By time_s the ranges change steadily at {speed_m_s:.2g} m/s. Is time_s in {unit}? "
        "Give seconds."
    )
