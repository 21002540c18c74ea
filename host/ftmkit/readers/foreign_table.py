"""Any CSV, with columns that the user maps onto ours: `--column dist_est_m=THEIR_NAME[:UNIT]`."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple

from ..errors import UserError
from ..table import COLUMNS, MAX_DISTANCE_M, Row, succeeded
from . import measurement_table, units
from .measurement_table import DELIMITERS, MEASURED, Column, Layout, cells_in, simplified
from .skips import NoSessions, Skips

DESCRIPTION = "a CSV whose columns --column names"
HEADER_LINES = 200  # a header is looked for among so many

_NUMBER = re.compile(r"\s*[-+\N{MINUS SIGN}]?[\d.,]*\d([eE][-+]?\d+)?\s*")
_SUCCESS_TITLE = re.compile(r"(^|_)(is)?(ok|success(ful)?|succeeded|valid)$")
_LISTED = 40
_SAMPLE = 10_000  # rows enough to tell the size of a column's values


class UnknownColumns(NoSessions):
    """A table lacks the columns that were asked for."""


class Request(NamedTuple):
    """One --column. `theirs` is a title, or a number from 1."""

    ours: str
    theirs: str
    unit: str | None = None

    @property
    def number(self) -> int | None:
        return int(self.theirs) if re.fullmatch(r"[0-9]{1,6}", self.theirs) else None

    def with_unit(self, unit: str) -> str:
        return f'--column "{self.ours}={self.theirs}:{unit}"'


def requests_of(texts: Iterable[str]) -> list[Request]:
    requests: dict[str, Request] = {}
    for text in texts:
        name, _, theirs = (part.strip() for part in text.partition("="))
        if not theirs:
            raise UserError(f'--column {text} must be OURS=THEIRS, like "dist_est_m=Range (mm)".')
        if (ours := simplified(name)) not in COLUMNS:
            raise UserError(
                f"--column {text}: {name} is no column of ftmkit. "
                f"Before the = comes one of: {', '.join(COLUMNS)}."
            )
        if ours in requests:
            raise UserError(f"--column gives {ours} twice. Keep one.")
        title, _, word = theirs.rpartition(":")
        unit = units.unit_named(word) if title and units.quantity_of(ours) else None
        requests[ours] = Request(ours, title.strip() if unit else theirs, unit)
        if requests[ours].number == 0:
            raise UserError(f"--column {text}: columns are counted from 1.")
    return list(requests.values())


class Mapping:
    """The requests as they apply to one file, which begins with the lines `head`."""

    def __init__(self, requests: Sequence[Request], head: Sequence[str]) -> None:
        self._requests = requests
        by_number = all(request.number for request in requests)
        if not (found := self._first_row(head) if by_number else self._header(head)):
            raise UnknownColumns(self._mismatch(head))
        self._line_number, self._delimiter, self._titles, self._indices = found

    def read(self, lines: Iterable[str], skips: Skips) -> list[Row]:
        columns = [self._column(r, i) for r, i in zip(self._requests, self._indices, strict=True)]
        taken = {column.name for column in columns}
        others = ["" if i in self._indices else title for i, title in enumerate(self._titles)]
        for index, name, parse in measurement_table.columns_under(others):
            if name in taken:
                columns.append(Column(index, f"their_{name}", str))
            elif index not in self._indices:
                columns.append(Column(index, name, parse))
        if not {column.name for column in columns} & MEASURED:
            raise UserError(
                f"no column is a measurement. Map one of {', '.join(sorted(MEASURED))}."
            )
        layout = Layout(self._line_number, self._delimiter, any(self._titles), sorted(columns))
        rows = list(measurement_table.read(lines, skips, layout))
        self._check(rows)
        return rows

    def conversions(self) -> list[str]:
        """A sentence for each column that is converted, or whose unit had to be assumed."""
        said = []
        for request, index in zip(self._requests, self._indices, strict=True):
            if quantity := units.quantity_of(request.ours):
                title, unit = self._titles[index] or f"column {index + 1}", self._unit(request)
                if unit is None:
                    said.append(
                        f"{request.ours}: {title} has no unit, so {quantity.unit} is taken."
                    )
                elif unit != quantity.unit:
                    said.append(f"{request.ours}: {title} is converted from {unit}.")
        return said

    def _header(self, head: Sequence[str]) -> tuple[int, str, list[str], list[int]] | None:
        for line_number, line in enumerate(head, 1):
            # A title with a comma in it must not be split where the cells are between semicolons.
            for delimiter in sorted(DELIMITERS, key=lambda mark: mark not in line or mark == ","):
                titles = cells_in(line, delimiter)
                if len(titles) == 1 and delimiter != ",":
                    continue
                indices = [i for r in self._requests if (i := _index(r, titles)) is not None]
                if len(indices) == len(self._requests):
                    return line_number, delimiter, titles, indices
        return None

    def _first_row(self, head: Sequence[str]) -> tuple[int, str, list[str], list[int]] | None:
        """Columns by number need no header. If there is one, its units hold all the same."""
        indices = [int(request.theirs) - 1 for request in self._requests]
        above: tuple[int, list[str]] = (0, [])
        for line_number, line in enumerate(head, 1):
            cells = cells_in(line, delimiter := _delimiter_in(line))
            if len(cells) > max(indices) and any(map(_NUMBER.fullmatch, cells)):
                if len(above[1]) >= len(cells) and all(above[1][i] for i in indices):
                    return above[0], delimiter, above[1], indices
                return line_number, delimiter, [""] * len(cells), indices
            above = (line_number, cells) if any(cells) else above
        return None

    def _mismatch(self, head: Sequence[str]) -> str:
        titles = _titles_in(head)
        absent = [r.theirs for r in self._requests if _index(r, titles) is None]
        if not titles or not absent:
            return "no sessions found. It is no table with the columns that --column names."
        hint = " A unit is written like :mm, :ft, :ps or :ms." * any(":" in a for a in absent)
        return f"it has no column {', '.join(map(repr, absent))}. {_listing(titles)}{hint}"

    def _unit(self, request: Request) -> str | None:
        """The unit that the user or the title states."""
        if not (quantity := units.quantity_of(request.ours)):
            return None
        title = self._titles[self._indices[self._requests.index(request)]]
        named = [request.unit] if request.unit else units.units_in(title)
        fitting = [unit for unit in named if unit in quantity.sizes]
        if len(fitting) > 1:
            raise UserError(
                f"{title} names both {fitting[0]} and {fitting[1]}. "
                f"State its unit, like {request.with_unit(fitting[0])}."
            )
        if not fitting and (request.unit or set(named) - {"min"}):
            raise UserError(
                f"{request.theirs} is in {named[-1]}, and {request.ours} takes "
                f"{', '.join(quantity.sizes)}. Map a distance to dist_est_m and a round-trip time "
                f"to rtt_raw_ns, or state the unit, like {request.with_unit(quantity.unit)}."
            )
        return fitting[0] if fitting else None

    def _column(self, request: Request, index: int) -> Column:
        parse = COLUMNS[request.ours]
        if request.ours == "status" and _SUCCESS_TITLE.search(simplified(self._titles[index])):
            parse = _success
        elif quantity := units.quantity_of(request.ours):
            parse = _converter(request, quantity, self._unit(request) or quantity.unit)
        return Column(index, request.ours, parse)

    def _check(self, rows: list[Row]) -> None:
        good = [row for row in rows if succeeded(row)]
        if not good and any(row.get("dist_est_m") or row.get("rtt_raw_ns") for row in rows):
            raise UserError(
                f"every row has a status such as {rows[0]['status']!r}, which counts as a failure. "
                "Success is 0, ok or success. Change the values, or delete that column."
            )
        sample, typical = good[:: len(good) // _SAMPLE + 1], {}
        for request in self._requests:
            quantity = units.quantity_of(request.ours)
            if quantity and quantity is not units.FRAME_RTT:
                sizes = [abs(row[request.ours]) for row in sample if row.get(request.ours)]
                typical[request.ours] = median_low(sizes) if sizes else 0
                _check_size(request, quantity, self._unit(request), typical[request.ours])
        # Centimetres can pass for metres, but not beside a column that is in metres.
        for request, other in ((r, o) for r in self._requests for o in self._requests):
            pair = {request.ours, other.ours} == {"dist_est_m", "true_m"}
            if (
                pair
                and not self._unit(request)
                and 0 < 30 * typical[other.ours] < typical[request.ours]
            ):
                raise _doubt(request, typical[request.ours], "m", f"far above {other.ours}")


def check_unmapped(rows: list[Row], skips: Skips) -> None:
    """A table with some of our titles may be someone else's all the same."""
    sample = rows[:: len(rows) // _SAMPLE + 1]
    sizes = [row["dist_est_m"] for row in sample if "dist_est_m" in row and succeeded(row)]
    if len(sizes) > 1 and median_low(sizes) > MAX_DISTANCE_M:  # one alone may be a glitch
        request = Request("dist_est_m", "dist_est_m")
        raise _doubt(request, median_low(sizes), "m", "beyond any Wi-Fi link", sure=True)
    names = {name: None for row in sample for name in row}
    theirs = [n for n in names if n not in COLUMNS and measurement_table.LIKE_RANGE.search(n)]
    if theirs and not names.keys() & MEASURED - {"rssi_dbm"}:
        skips.remarks.add(
            f'{theirs[0]} is kept as text. For a range: import --column "dist_est_m={theirs[0]}"'
        )


def listing(head: Sequence[str]) -> str:
    """A sentence with the columns of a table."""
    return _listing(titles) if (titles := _titles_in(head)) else ""


def advice(head: Sequence[str]) -> str | None:
    """How to read a table whose columns are unknown. None if it is no table."""
    if not (titles := _titles_in(head)):
        return None
    if any(map(_NUMBER.fullmatch, titles)):
        example = "NUMBER"
    else:
        example = next((t for t in titles if measurement_table.LIKE_RANGE.search(t)), "THEIR_NAME")
    return (
        f"{_listing(titles)} Say which is which, like: "
        f'ftmkit import DATA -o TABLE.csv --column "dist_est_m={example}"'
    )


def _index(request: Request, titles: list[str]) -> int | None:
    if request.number:
        return request.number - 1 if request.number <= len(titles) else None
    names = [request.theirs, *[f"{request.theirs}:{request.unit}"] * bool(request.unit)]
    for form in (str, simplified):
        found = [
            i for i, title in enumerate(titles) if form(title) in filter(None, map(form, names))
        ]
        if len(found) > 1:
            raise UserError(
                f"there are two columns named {request.theirs}. "
                f"Choose one by its number, like --column {request.ours}={found[0] + 1}."
            )
        if found:
            return found[0]
    return None


def _delimiter_in(line: str) -> str:
    return next((mark for mark in "\t;" if len(cells_in(line, mark)) > 1), ",")


def _titles_in(head: Sequence[str]) -> list[str]:
    """The first line above one of the same width that holds a number."""
    rows = [cells for line in head if any(cells := cells_in(line, _delimiter_in(line)))]
    candidates = [
        above
        for above, below in pairwise(rows)
        if len(above) == len(below) and any(map(_NUMBER.fullmatch, below))
    ]
    if not candidates or not "".join(candidates[0]).isprintable():
        return []
    return candidates[0]


def _listing(titles: list[str]) -> str:
    more = ", and more" * (len(titles) > _LISTED)
    if any(map(_NUMBER.fullmatch, titles)):
        cells = ", ".join(f"{i}: {cell[:20]}" for i, cell in enumerate(titles[:_LISTED], 1))
        return f"It has no header, and its columns by number begin {cells}{more}."
    return f"Its columns are {', '.join(repr(t[:60]) for t in titles[:_LISTED] if t)}{more}."


def _success(cell: str) -> str:
    """Under a title such as `success`, 1 is the good value."""
    words = dict.fromkeys(("1", "1.0", "true", "yes"), "ok")
    words |= dict.fromkeys(("0", "0.0", "false", "no"), "fail")
    return words.get(cell.lower()) or str(COLUMNS["status"](cell))


def _converter(request: Request, quantity: units.Quantity, unit: str) -> Callable[[str], Any]:
    parse = COLUMNS[request.ours]
    times, per = quantity.factor(unit).as_integer_ratio()
    if quantity is units.FRAME_RTT:
        if unit != quantity.unit:
            raise UserError(f"{request.ours} takes whole ps. Map {request.theirs} to rtt_raw_ns.")
        return parse

    def convert(cell: str) -> Any:
        try:
            value = round(float(cell) * times / per, 9)
        except ValueError:
            if quantity is units.TIME:
                with suppress(ValueError):
                    moment = datetime.fromisoformat(cell)
                    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            raise ValueError("is not a number") from None
        if (MAX_DISTANCE_M if request.ours == "true_m" else 1e15) < abs(value) < math.inf:
            raise ValueError(f"is too large for {unit}. {_remedy(request, quantity.unit)}")
        return parse(cell if times == per else repr(value))

    return convert


def _check_size(request: Request, quantity: units.Quantity, unit: str | None, size: float) -> None:
    if size > quantity.possible:
        raise _doubt(request, size, quantity.unit, "impossible", sure=True)
    if size > quantity.likely and not unit:
        raise _doubt(request, size, quantity.unit, "too large to be likely")
    # No radio resolves this: it is metres under a title that says mm, or seconds read as ns.
    if quantity in (units.DISTANCE, units.RTT) and 0 < size < 0.05 and request.unit is None:
        raise UserError(
            f"{request.ours} would be about {size:g} {quantity.unit}, which is too small to be "
            "likely. Remove any thousands separators, or state the unit, like "
            f"{request.with_unit(quantity.unit)}."
        )


def _doubt(request: Request, size: float, unit: str, why: str, sure: bool = False) -> UserError:
    remedy = _remedy(request, unit) + ("" if sure else f", or :{unit} if it is that")
    return UserError(f"{request.ours} would be about {size:g} {unit}, which is {why}. {remedy}.")


def _remedy(request: Request, unit: str) -> str:
    other, word = {"m": ("mm", "millimetres"), "ns": ("ps", "picoseconds")}.get(
        unit, ("ms", "milliseconds")
    )
    return (
        f"It may be in another unit, such as {word}. State the unit, like "
        f"{request.with_unit(other)}"
    )
