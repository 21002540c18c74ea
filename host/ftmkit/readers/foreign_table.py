"""Any CSV, with columns that the user maps onto ours: `--column dist_est_m=THEIR_NAME[:UNIT]`."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from ..errors import UserError
from ..table import COLUMNS, MAX_DISTANCE_M, Row, simplified
from . import measurement_table, plausibility, units
from .column_option import Request
from .measurement_table import DELIMITERS, MEASURED, Column, Layout, cells_in
from .skips import NoSessions, Skips
from .titles import delimiter_in, has_number, listing, titles_in

DESCRIPTION = "a CSV whose columns --column names"
HEADER_LINES = 200  # a header is looked for among so many

_SUCCESS_TITLE = re.compile(r"(^|_)(is)?(ok|success(ful)?|succeeded|valid)$")


class UnknownColumns(NoSessions):
    """A table lacks the columns that were asked for."""


class _Start(NamedTuple):
    line_number: int
    delimiter: str
    titles: list[str]  # empty ones where there is no header
    indices: list[int]  # of the requested columns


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
        plausibility.check_mapped(rows, {r: self._unit(r) for r in self._requests})
        return rows

    def conversions(self) -> list[str]:
        """A sentence for each column that is converted, or whose unit had to be assumed."""
        said = []
        for request, index in zip(self._requests, self._indices, strict=True):
            if quantity := units.quantity_of(request.ours):
                title, unit = self._titles[index] or f"column {index + 1}", self._unit(request)
                if unit is None:
                    said.append(
                        f"{request.ours}: {title} names no known unit, so {quantity.unit} is taken."
                    )
                elif unit != quantity.unit:
                    said.append(f"{request.ours}: {title} is converted from {unit}.")
        return said

    def _header(self, head: Sequence[str]) -> _Start | None:
        for line_number, line in enumerate(head, 1):
            # A title with a comma in it must not be split where the cells are between semicolons.
            for delimiter in sorted(DELIMITERS, key=lambda mark: mark not in line or mark == ","):
                titles = cells_in(line, delimiter)
                if len(titles) == 1 and delimiter != ",":
                    continue
                indices = [i for r in self._requests if (i := _index(r, titles)) is not None]
                if len(indices) == len(self._requests):
                    return _Start(line_number, delimiter, titles, indices)
        return None

    def _first_row(self, head: Sequence[str]) -> _Start | None:
        """Columns by number need no header. If there is one, its units hold all the same."""
        indices = [int(request.theirs) - 1 for request in self._requests]
        above: tuple[int, list[str]] = (0, [])
        for line_number, line in enumerate(head, 1):
            cells = cells_in(line, delimiter := delimiter_in(line))
            if len(cells) > max(indices) and has_number(cells):
                if len(above[1]) >= len(cells) and all(above[1][i] for i in indices):
                    return _Start(above[0], delimiter, above[1], indices)
                return _Start(line_number, delimiter, [""] * len(cells), indices)
            above = (line_number, cells) if any(cells) else above
        return None

    def _mismatch(self, head: Sequence[str]) -> str:
        titles = titles_in(head)
        absent = [r.theirs for r in self._requests if _index(r, titles) is None]
        if not titles or not absent:
            return "no sessions found. It is no table with the columns that --column names."
        hint = " A unit is written like :mm, :ft, :ps or :ms." * any(":" in a for a in absent)
        return f"it has no column {', '.join(map(repr, absent))}. {listing(titles)}{hint}"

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
                raise ValueError("is neither a number nor like 2026-05-01 10:00:01") from None
            raise ValueError("is not a number") from None
        if (MAX_DISTANCE_M if request.ours == "true_m" else 1e15) < abs(value) < math.inf:
            raise ValueError(
                f"is too large for {unit}. {plausibility.remedy(request, quantity.unit)}"
            )
        return parse(cell if times == per else repr(value))

    return convert
