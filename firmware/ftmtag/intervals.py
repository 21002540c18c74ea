"""Intervals as positioning and the host need them. Estimator._settle has the same sum inline."""

from .model import INTERVALS, OUTDOOR_INTERVALS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def interval_mm(own_mm: int, bar: "Sequence[int]") -> tuple[int, int]:
    below_mm, above_mm = [bar[at] + ((own_mm >> 6) * bar[at + 1] >> 4) for at in (0, 2)]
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
