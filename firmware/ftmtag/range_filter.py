"""From an anchor's recent estimates to `own_filtered`. docs/methods.md has the method."""

from array import array

from .native import const, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WINDOW_S = const(6)
MAX_WINDOW_S = const(3600)
TIME_MASK = const(0x3FFF_FFFF)  # so the time goes back every 12 days, which restarts the filter


def new_history(kept: bytes = bytes(48)) -> ptr32:
    """What the filter remembers of one anchor. kernels.py has the layout."""
    return array("i", kept)


class RangeFilter:
    """After `update`, `result_mm` starts with the filtered range and its interval's two ends."""

    def __init__(self, kernels: "Any", window_s: float = WINDOW_S) -> None:
        tick_ms = round(1000 * window_s) >> 6
        self.result_mm = array("i", (0, 0, 0, tick_ms))
        self._kernel = tick_ms and kernels.smooth

    def update(self, history: "ptr32 | None", time_ms: int, tag: "Any") -> None:
        """Take the estimate of `tag`. With no `history` it is not filtered. Allocates nothing."""
        if history and self._kernel:
            self._kernel(time_ms, history, self.result_mm, tag.own_est_mm, tag.low_mm, tag.high_mm)
        else:
            self.result_mm[0], self.result_mm[1] = tag.own_est_mm, tag.low_mm
            self.result_mm[2] = tag.high_mm
