"""Prediction intervals, for positioning and the host. Estimator._set_estimate inlines the sum."""

from .model_loading import INTERVALS, OUTDOOR_INTERVALS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

# What a session that is too close to resolve stands for: a range and its standard deviation.
TOO_CLOSE_MM, TOO_CLOSE_SIGMA_MM = 300, 600


def interval_mm(own_mm: int, interval: "Sequence[int]") -> tuple[int, int]:
    return _low_mm(own_mm, interval), own_mm + interval[2] + ((own_mm >> 6) * interval[3] >> 4)


def outdoor_low_mm(own_mm: int, low_mm: int, high_mm: int) -> int | None:
    """If this is the built-in interval, where it would start in the open. Otherwise None.

    It reaches almost to 0 for sites that stretch every range alike. That is no noise, so a
    position weights a range by the rest.
    """
    high_mm -= own_mm
    for i in range(2):  # unlike a `zip`, it allocates nothing
        each = INTERVALS[i]
        if high_mm == each[2] + ((own_mm >> 6) * each[3] >> 4) and low_mm == _low_mm(own_mm, each):
            return _low_mm(own_mm, OUTDOOR_INTERVALS[i])
    return None


def _low_mm(own_mm: int, interval: "Sequence[int]") -> int:
    own_mm -= interval[0] + ((own_mm >> 6) * interval[1] >> 4)
    return own_mm if own_mm > 0 else 0


def sigma_mm(low_mm: int, range_mm: int, high_mm: int) -> int:
    """Of a range with this 90% interval. The narrow side counts most: a fit expects a tail."""
    above_mm = high_mm - range_mm if high_mm > range_mm + 10 else 10
    if low_mm > 0:
        below_mm = range_mm - low_mm if range_mm > low_mm + 10 else 10
    else:
        below_mm = range_mm if range_mm > above_mm else above_mm
    range_mm = below_mm * (1245 * above_mm // (below_mm + above_mm)) >> 10
    return range_mm if range_mm > 50 else 50
