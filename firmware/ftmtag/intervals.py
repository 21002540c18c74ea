"""Prediction intervals, for positioning and the host. Estimator._set_estimate inlines the sum."""

from .model_loading import INTERVALS, OUTDOOR_INTERVALS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def interval_mm(own_mm: int, interval: "Sequence[int]") -> tuple[int, int]:
    below_mm, above_mm = [interval[at] + ((own_mm >> 6) * interval[at + 1] >> 4) for at in (0, 2)]
    return max(own_mm - below_mm, 0), own_mm + above_mm


def outdoor_low_mm(own_mm: int, low_mm: int, high_mm: int) -> int | None:
    """If this is the built-in interval, where it would start in the open. Otherwise None.

    It reaches almost to 0 for sites that stretch every range alike. That is no noise, so a
    position weights a range by the rest.
    """
    for wide, outdoors in zip(INTERVALS, OUTDOOR_INTERVALS):
        if interval_mm(own_mm, wide) == (low_mm, high_mm):
            return interval_mm(own_mm, outdoors)[0]
    return None
