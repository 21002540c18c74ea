"""Times in another unit than seconds, found by the speed at which the ranges change."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from ..data.scans import Scan

_LOOKED_AT = 3000  # scans
_FEWEST = 20  # ranges to an anchor
_LAGS = 2, 4, 8  # in ranges to the same anchor
_GROWTH = 1.3  # of the change, as the lag doubles. A straight walk gives 2, and noise 1
_SLOWEST_M_S, _FASTEST_M_S = 0.004, 25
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
    if not (walks := [np.array(each) for each in series.values() if len(each) >= _FEWEST]):
        return None
    (_, short_m), (_, middle_m), (long_s, long_m) = (
        np.median(np.abs(np.vstack([each[lag:] - each[:-lag] for each in walks])), axis=0)
        for lag in _LAGS
    )
    steps = (short_m, middle_m), (middle_m, long_m)
    is_steady = long_m > 1 and all(_GROWTH < b / (a + 1e-9) < 2.4 for a, b in steps)
    return float(long_m / long_s) if is_steady and long_s else None


def is_too_fast(speed_m_s: float | None) -> bool:
    return speed_m_s is not None and speed_m_s > _FASTEST_M_S


def unit_mistake(speed_m_s: float | None) -> str | None:
    if speed_m_s is None or _SLOWEST_M_S <= speed_m_s <= _FASTEST_M_S:
        return None
    units = _FASTER | _SLOWER
    unit = min(units, key=lambda name: abs(np.log(2 * speed_m_s / units[name])))
    return (
        f"By time_s the ranges change steadily at {speed_m_s:.2g} m/s. Is time_s in {unit}? "
        "Give seconds."
    )
