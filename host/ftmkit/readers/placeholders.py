"""Placeholders (sentinel values) for "no reading" or "no truth", such as -200 dBm or 65535 mm."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, cast

from ..data.layout import EMPTY
from ..data.sheet import Values
from ..data.table import RANGES, READINGS, Cells, Session, succeeded

_RANGE_MARKS = {65_535, 99_999, 100_000, math.inf}
# Common placeholders that could also be readings. They count as readings if `missing` is given.
_LIKELY_RSSI_MARKS = (-100, -105)
_LIKELY_RANGE_MARKS = {-1, 999, -999, 9999, -9999}
_NEAR_DB, _NEAR_M, _FAR_M = 5, 2, 50
_SUMMED_RSSIS = re.compile(r"-(129|1[3-9]\d|[2-9]\d\d|\d{4})")
_CONFIRMS_ZERO = {"status", "rssi_dbm"}  # beside either, a range of 0 is real
# A small negative number that wrapped around in a uint32: as it is, or as cm or mm shown in metres.
_WRAPS, _LEAST_WRAPPED = (2**32, 2**32 / 100, 2**32 / 1000), 4e6


class _Mark(str):
    """A parsed placeholder."""


class _Doubtful(float):
    """A range that counts only beside an RSSI."""


UNHEARD, _NO_RSSI = _Mark("unheard"), _Mark("no RSSI")


def value_of(cell: str) -> float | str:
    try:
        return "" if cell.lower() in EMPTY else float(cell.replace(",", "."))
    except ValueError:
        return cell.strip().casefold()


class Placeholders:
    """`given` are the values of `missing`. Without `guess`, only those and wrapped ones count."""

    def __init__(self, given: Iterable[str] = (), guess: bool = False, wide: bool = False) -> None:
        self._given, self._guess, self._is_wide = {*map(value_of, given)}, guess, wide
        self._rssi_marks, self._needs_rssi, self.seen = list[int](), False, set[str]()

    def learn(self, rssi_cells: Iterable[str]) -> None:
        """Readings thin out towards -100 dBm. A placeholder there outnumbers its neighbours."""
        counts = Counter(v for v in map(value_of, rssi_cells) if isinstance(v, float))
        self._needs_rssi = bool(counts or self._is_wide) and not self._given
        for mark in () if self._given else _LIKELY_RSSI_MARKS:
            if counts[mark] >= sum(n for v, n in counts.items() if 0 < abs(v - mark) <= _NEAR_DB):
                self._rssi_marks.append(mark)

    def parser(self, ours: str, parse: Callable[[str], Any]) -> Callable[[str], Any]:
        """Wrap `parse` so that it marks placeholders, which `cleaned` then removes."""

        def parse_or_mark(cell: str) -> Any:
            if self._is_mark(ours, value := value_of(cell)):
                self.seen.add(f"{value:.10g}" if isinstance(value, float) else cell)
                return UNHEARD
            reading = parse(cell)
            if ours == "rssi_dbm" and reading > 0 and self._is_wide:
                raise ValueError(f"is no RSSI. If it means not heard, give `missing` {cell}")
            if ours == "rssi_dbm" and value in (0, -1) and self._guess:
                self.seen.add(f"{value:g} dBm")
                return _NO_RSSI  # early versions of the driver give it beside a good range
            is_likely = value == 0 or (value in _LIKELY_RANGE_MARKS and not self._given)
            if is_likely and ours in RANGES and self._guess:
                return _Doubtful(reading) if -1 < reading < _FAR_M else UNHEARD
            return reading

        if ours == "frame_rssi_dbm":  # a spreadsheet takes "-61 -63" for a formula, and sums it
            return lambda cell: parse("-128" if _SUMMED_RSSIS.fullmatch(cell) else cell)
        return parse_or_mark if ours in (*RANGES, "rssi_dbm", "true_m") else parse

    def cleaned(self, row: Values) -> Session:
        """One anchor's row without its placeholders. With no reading left, it is a failure."""
        if is_marked := not {_Mark, _Doubtful}.isdisjoint(map(type, row.values())):
            rssi = row.get("rssi_dbm", _NO_RSSI if self._needs_rssi else None)
            void = (_Mark, _Doubtful) if type(rssi) is _Mark else (_Mark,)
            no_range = any(type(row.get(name)) in void for name in RANGES)
            if rssi is UNHEARD and not no_range:
                no_range = self._is_wide or row.get("dist_est_m", 0) >= _FAR_M
            row = {
                name: float(value) if type(value) is _Doubtful else value
                for name, value in row.items()
                if type(value) is not _Mark and not (no_range and name in RANGES)
            }
        session = cast(Session, row)
        if (is_marked or self._guess) and READINGS.isdisjoint(row) and succeeded(session):
            session["status"] = "no_response"
        return session

    def in_log(self, row: Session) -> Session:
        """A log's session with a placeholder for a range or its RSSI becomes a failure."""
        cells: Cells = row
        if (self._given or row.get("dist_est_m", 0) > _LEAST_WRAPPED) and any(
            self._is_mark(name, cells[name]) for name in row.keys() & {*RANGES, "rssi_dbm"}
        ):
            kept = {name: value for name, value in row.items() if name not in RANGES}
            return cast(Session, kept | {"status": "no_valid_msmt"})
        return row

    def drop_unset(self, rows: list[Session]) -> None:
        """Drop defaults: a range of 0 far below all others, a truth of 0, a failed row's time."""
        filled, time_s = {row.get("anchor") for row in rows if row.get("true_m")}, -math.inf
        is_far = min(filter(None, (row.get("dist_est_m") for row in rows)), default=0) > _NEAR_M
        for row in rows:
            if is_far and row.get("dist_est_m") == 0 and _CONFIRMS_ZERO.isdisjoint(row):
                row["status"] = "no_response"
                del row["dist_est_m"]
            if row.get("true_m") == 0 and not (row.get("anchor") in filled and succeeded(row)):
                del row["true_m"]
            if self._is_wide or not READINGS.isdisjoint(row):
                time_s = row.get("time_s", time_s)
            elif row.get("time_s", time_s) < time_s:
                row["time_s"] = time_s

    def _is_mark(self, ours: str, value: float | str) -> bool:
        if value in self._given or isinstance(value, str) or ours == "true_m":
            return value in self._given
        if ours == "rssi_dbm":
            return self._guess and (value in self._rssi_marks or not -110 < value < 100)
        is_wrapped = value > _LEAST_WRAPPED and any(abs(value / w - 1) < 0.002 for w in _WRAPS)
        return is_wrapped or (self._guess and abs(value) in _RANGE_MARKS)
