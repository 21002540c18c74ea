"""The firmware's range filter on rows, with a history for each tag and anchor."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, cast

from ftmtag import kernels
from ftmtag.lines import FILTERED
from ftmtag.range_filter import MAX_WINDOW_S, TIME_MASK, WINDOW_S, RangeFilter, new_history

from ..data.identity import mac_of
from ..data.table import Session
from ..errors import UserError, log
from .sessions import RTT_COLUMNS

_COARSEST_S = 10  # a step of a clock that still says which sessions belong together


class _Estimate(NamedTuple):
    own_est_mm: int
    low_mm: int
    high_mm: int


class Clocks:
    """Tells sessions that share a time on a coarse clock from those on one that stands still."""

    def __init__(self) -> None:
        self._latest: dict[Hashable, tuple[float, bool]] = {}  # the time, and whether it runs

    def is_stopped(self, link: Hashable, time_s: float) -> bool:
        before_s, runs = self._latest.get(link, (math.inf, False))
        if time_s != before_s:
            self._latest[link] = time_s, 0 < time_s - before_s <= _COARSEST_S
        return time_s == before_s and not runs


class Filter:
    def __init__(self, window_s: float = WINDOW_S) -> None:
        self._filter = RangeFilter(kernels, checked_window_s(window_s))
        self._histories: dict[Hashable, Any] = defaultdict(new_history)
        self._is_on, self._clocks = window_s > 0, Clocks()

    def add(self, row: Session) -> Session:
        """`row` with its filtered range, from its own_est_m and those of the rows before it."""
        if "own_est_m" not in row:
            self._history(row)  # its time shows whether the clock runs
            return row
        own_m = row["own_est_m"]
        ends_m = row.get("own_low_m", own_m), row.get("own_high_m", own_m)
        found_m = self.filtered_m(row, own_m, *ends_m)
        return cast(Session, row | dict(zip(FILTERED, found_m, strict=True)))

    def filtered_m(self, row: Session, own_m: float, low_m: float, high_m: float) -> list[float]:
        """The range and its interval, for this estimate of `row`'s session."""
        estimate = _Estimate(round(1000 * own_m), round(1000 * low_m), round(1000 * high_m))
        self._filter.update(self._history(row), time_ms_of(row), estimate)
        return [mm / 1000 for mm in self._filter.result_mm[:3]]

    def _history(self, row: Session) -> Any:
        if not (self._is_on and (link := link_of(row))):
            return None
        if self._clocks.is_stopped(link, row["time_s"]):
            self._histories.pop(link, None)
        return self._histories[link]


def checked_window_s(window_s: float | None, rows: Sequence[Session] = ()) -> float:
    """None is the default. Another gets a warning if the `rows` have no times."""
    if window_s is None:
        return WINDOW_S
    if not 0 <= window_s <= MAX_WINDOW_S:
        raise UserError(f"The window is from 0 to {MAX_WINDOW_S} seconds, and not {window_s:g}.")
    if window_s and rows and not any("time_s" in row for row in rows):
        log.warning("The data have no time_s, so nothing is filtered: each session stands alone.")
    return window_s


def link_of(row: Session) -> Hashable:
    """What the sessions that are filtered together share. None for one that stands alone."""
    if "time_s" not in row or RTT_COLUMNS.isdisjoint(row):
        return None
    return row.get("run"), row.get("tag"), row.get("recording"), mac_of(row.get("anchor", ""))


def time_ms_of(row: Session) -> int:
    return wrapped_ms(row.get("time_s", 0))


def wrapped_ms(time_s: float) -> int:
    """A time as the firmware's filters take it."""
    return int(round(1000 * time_s) & TIME_MASK)
