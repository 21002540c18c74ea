"""The values that stand for "not heard" in a wide table."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from ..data.table import Row
from .measurement_table import MEASURED

_RSSI_LIMITS_DBM = (-110, 100)  # from these outwards, a value is a mark
_RANGE_MARKS = {65_535, 99_999, 100_000, math.inf}
# Common marks that could also be readings. They are, once the user has named the table's own.
_LIKELY_RSSI_MARKS = (-100, -105)
_LIKELY_RANGE_MARKS = {0, -1, 999, -999, 9999, -9999}
_NEAR_DB = 5

MARK = object()


class _Doubtful(float):
    """A range that counts only beside an RSSI."""


class Marks:
    """`given` are the values of --missing."""

    def __init__(self, given: Iterable[str]) -> None:
        self._given = {_value(text.replace(",", ".")) for text in given}
        self._rssi_marks = {0, -1}
        self.seen: set[str] = set()

    def is_given(self, cell: str) -> bool:
        return bool(self._given) and _value(cell.replace(",", ".")) in self._given

    def learn(self, rssi_cells: Iterable[str]) -> None:
        """Real readings thin out towards -100 dBm. A mark there outnumbers all those near it."""
        counts = Counter[float]()
        for cell, times in Counter(rssi_cells).items():
            value = _value(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
            if isinstance(value, float):
                counts[value] += times
        for mark in () if self._given else _LIKELY_RSSI_MARKS:
            near = sum(n for value, n in counts.items() if 0 < abs(value - mark) <= _NEAR_DB)
            if counts[mark] >= near:
                self._rssi_marks.add(mark)

    def parser(self, ours: str, parse: Callable[[str], Any]) -> Callable[[str], Any]:
        """`parse`, but with MARK for a mark."""

        def parse_or_mark(cell: str) -> Any:
            value = _value(cell)
            if value in self._given or (isinstance(value, float) and self._is_mark(ours, value)):
                self.seen.add(f"{value:g}" if isinstance(value, float) else cell)
                return MARK
            reading = parse(cell)
            if ours == "rssi_dbm" and reading > 0:
                raise ValueError(
                    f"is no RSSI, which is below 0. If it means not heard, give --missing {cell}. "
                    "If the column is no anchor's, narrow the pattern or delete the column"
                )
            if ours != "rssi_dbm" and value in _LIKELY_RANGE_MARKS and not self._given:
                return _Doubtful(reading) if -1 < reading < 50 else MARK
            return reading

        return parse_or_mark if ours in MEASURED else parse

    def _is_mark(self, ours: str, value: float) -> bool:
        if ours != "rssi_dbm":
            return abs(value) in _RANGE_MARKS
        return value in self._rssi_marks or not _RSSI_LIMITS_DBM[0] < value < _RSSI_LIMITS_DBM[1]


def without_marks(cells: Row) -> Row:
    """What one anchor's cells hold. Beside a mark for the RSSI, a range is a mark too."""
    if (rssi_dbm := cells.get("rssi_dbm")) is MARK:
        return {name: value for name, value in cells.items() if name not in MEASURED}
    return {
        name: float(value) if isinstance(value, _Doubtful) else value
        for name, value in cells.items()
        if value is not MARK and (rssi_dbm or not isinstance(value, _Doubtful))
    }


def _value(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.strip().casefold()
