"""The values that stand for "no reading" or "no truth", in a table of either shape or a log."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from ..data.layout import EMPTY
from ..data.table import RANGES, READINGS, Session, succeeded

_RANGE_MARKS = {65_535, 99_999, 100_000, math.inf}
# Common marks that could also be readings. They are, once the user has named the table's own.
_LIKELY_RSSI_MARKS = (-100, -105)
_LIKELY_RANGE_MARKS = {-1, 999, -999, 9999, -9999}
_NEAR_DB, _NEAR_M, _FAR_M = 5, 2, 50
_OWN_WORD = {"status", "rssi_dbm"}  # either says that a range of 0 is real
# Just below 0 in 32 bits with no sign: as it is, and as cm or mm that are shown in metres.
_WRAPS, _LEAST_WRAPPED = (2**32, 2**32 / 100, 2**32 / 1000), 4e6


class _Mark(str):
    """In place of a value."""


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
        """Real readings thin out towards -100 dBm. A mark there outnumbers all those near it."""
        counts = Counter(v for v in map(value_of, rssi_cells) if isinstance(v, float))
        self._needs_rssi = bool(counts or self._is_wide) and not self._given
        for mark in () if self._given else _LIKELY_RSSI_MARKS:
            if counts[mark] >= sum(n for v, n in counts.items() if 0 < abs(v - mark) <= _NEAR_DB):
                self._rssi_marks.append(mark)

    def parser(self, ours: str, parse: Callable[[str], Any]) -> Callable[[str], Any]:
        """`parse`, but with marks for `settled`."""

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
            return lambda cell: parse(re.sub(r"^-(129|1[3-9]\d|[2-9]\d\d|\d{4})$", "-128", cell))
        return parse_or_mark if ours in (*RANGES, "rssi_dbm", "true_m") else parse

    def settled(self, row: Session) -> Session:
        """One anchor's row without its marks. If it has no reading left, it is a failure."""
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
        if (is_marked or self._guess) and READINGS.isdisjoint(row) and succeeded(row):
            row["status"] = "no_response"
        return row

    def in_log(self, row: Session) -> Session:
        """Whatever else a session has, a placeholder for its distance makes it a failure."""
        if (self._given or row.get("dist_est_m", 0) > _LEAST_WRAPPED) and any(
            self._is_mark(name, row[name]) for name in row.keys() & {*RANGES, "rssi_dbm"}
        ):
            return {name: row[name] for name in row.keys() - RANGES} | {"status": "no_valid_msmt"}
        return row

    def drop_unset(self, rows: list[Session]) -> None:
        """A range of 0 far below all others, a truth of 0 throughout, and a failed row's time."""
        filled, time_s = {row.get("anchor") for row in rows if row.get("true_m")}, -math.inf
        shortest_m = min(filter(None, (row.get("dist_est_m") for row in rows)), default=0)
        for row in rows:
            if shortest_m > _NEAR_M and row.get("dist_est_m") == 0 and _OWN_WORD.isdisjoint(row):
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
