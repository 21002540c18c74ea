"""Any CSV, with columns that the user maps onto ours: `--column dist_est_m=THEIR_NAME[:UNIT]`."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from ..anchors import anchor_key
from ..data.table import COLUMNS, MAX_DISTANCE_M, Row, simplified
from ..errors import UserError
from ..text import counted
from . import measurement_table, plausibility, units, wide_table, wide_titles
from .column_option import Request
from .measurement_table import DELIMITERS, MEASURED, Column, Layout, cells_in
from .skips import NoSessions, Skips
from .titles import cells_under, delimiter_in, has_number, listing, titles_in
from .unheard import Marks

DESCRIPTION = "a CSV whose columns --column names"
HEADER_LINES = 200  # a header is looked for among so many

_SAMPLED_LINES = 1000
_FIRST_LINES = 50  # below a header, to tell which columns are anchors'
_LISTED = 12
_TAKE_PATTERNS = ("rssi_dbm", "dist_est_m", "rtt_raw_ns", "rtt_est_ns", "true_m", "status")
_OF_AN_ANCHOR = {"anchor", "true_m", *MEASURED}
_SUCCESS_TITLE = re.compile(r"(^|_)(is)?(ok|success(ful)?|succeeded|valid)$")


class UnknownColumns(NoSessions):
    """A table lacks the columns that were asked for."""


# Where a request's column is. For a pattern there are several, each with its anchor's name.
_Places = dict[int, str]


class _Start(NamedTuple):
    line_number: int
    delimiter: str
    titles: list[str]  # empty ones where there is no header
    places: dict[Request, _Places]


class Mapping:
    """The requests as they apply to one file, which begins with the lines `head`.

    With no requests, it is a wide table with our own names.
    """

    def __init__(
        self, requests: Sequence[Request], head: Sequence[str], missing: Sequence[str] = ()
    ) -> None:
        self._requests, self._marks, self._anchors = requests, Marks(missing), wide_table.Anchors()
        by_number = requests and all(request.number for request in requests)
        if not (found := self._first_row(head) if by_number else self._header(head)):
            raise UnknownColumns(self._mismatch(head))
        self._line_number, self._delimiter, self._titles, self._places = found
        self._patterns = [r for r, places in self._places.items() if any(places.values())]
        self.is_wide = bool(self._patterns)

    def read(self, lines: Iterable[str], skips: Skips) -> list[Row]:
        if self.is_wide:
            self._check_patterns()
            self._marks.learn(self._rssi_cells(lines := list(lines)))
        columns = [column for request in self._places for column in self._columns(request)]
        taken = {request.ours for request in self._places} | (
            _OF_AN_ANCHOR if self.is_wide else set()
        )
        mapped = {column.at for column in columns}
        others = ["" if i in mapped else title for i, title in enumerate(self._titles)]
        for index, name, parse, _ in measurement_table.columns_under(others):
            if name in taken:
                columns.append(Column(index, f"their_{name}", str))
            elif index not in mapped:
                columns.append(Column(index, name, parse))
        if not {column.ours or column.name for column in columns} & MEASURED:
            raise UserError(
                f"no column is a measurement. Map one of {', '.join(sorted(MEASURED))}. "
                'With a column for each anchor, put * for its name: --column "rssi_dbm=RSS *".'
            )
        layout = Layout(self._line_number, self._delimiter, any(self._titles), sorted(columns))
        found = measurement_table.read(lines, skips, layout)
        rows = self._anchors.rows(found) if self.is_wide else list(found)
        plausibility.check_mapped(rows, {r: self._unit(r) for r in self._places})
        return rows

    def conversions(self) -> list[str]:
        """A sentence for each column that is converted, and for all that had to be assumed."""
        said = []
        for request, (index, *_) in self._places.items():
            if quantity := units.quantity_of(request.ours):
                title, unit = self._title(request) or f"column {index + 1}", self._unit(request)
                if unit is None:
                    said.append(
                        f"{request.ours}: {title} names no known unit, so {quantity.unit} is taken."
                    )
                elif unit != quantity.unit:
                    said.append(f"{request.ours}: {title} is converted from {unit}.")
        if names := list(self._anchors.names.values()):
            listed = ", ".join(names[:_LISTED]) + ", and more" * (len(names) > _LISTED)
            said.append(f"A line is one scan of {counted(len(names), 'anchor')}: {listed}.")
        if self._marks.seen:
            said.append(f"Taken as not heard: {', '.join(sorted(self._marks.seen)[:_LISTED])}.")
        return said

    def _header(self, head: Sequence[str]) -> _Start | None:
        for line_number, line in enumerate(head, 1):
            # A title with a comma in it must not be split where the cells are between semicolons.
            for delimiter in sorted(DELIMITERS, key=lambda mark: mark not in line or mark == ","):
                titles = cells_in(line, delimiter)
                if len(titles) == 1 and delimiter != ",":
                    continue
                below = (
                    ["" if self._marks.is_given(c) else c for c in cells_in(text, delimiter)]
                    for text in head[line_number:][:_FIRST_LINES]
                )
                places = _places(self._requests, titles, below)
                if places and all(places.values()):
                    return _Start(line_number, delimiter, titles, places)
        return None

    def _rssi_cells(self, lines: list[str]) -> Iterator[str]:
        """Those of a sample of lines."""
        indices = [at for r in self._patterns if r.ours == "rssi_dbm" for at in self._places[r]]
        for line in lines[self._line_number :: len(lines) // _SAMPLED_LINES + 1]:
            cells = cells_in(line, self._delimiter)
            yield from (cells[at] for at in indices if at < len(cells))

    def _check_patterns(self) -> None:
        for request in self._places:
            if request in self._patterns and request.ours not in _TAKE_PATTERNS:
                raise UserError(
                    f"{request.ours} is the same for all anchors of a line, so it takes no *. "
                    f"These do: {', '.join(_TAKE_PATTERNS)}."
                )
            if request not in self._patterns and request.ours in _OF_AN_ANCHOR:
                raise UserError(
                    f"with a * in --column, each anchor has its own columns, and {request.theirs} "
                    f"cannot be {request.ours} for all. Leave it out, or give it a * too."
                )
        names = [{*map(anchor_key, self._places[request].values())} for request in self._patterns]
        if not set.intersection(*names):
            read_as = (f"{min(self._places[r].values())!r} in {r.theirs}" for r in self._patterns)
            raise UserError(
                f"the patterns give the anchors other names: {' and '.join(read_as)}. "
                "Let each * stand for the same part of the titles."
            )

    def _first_row(self, head: Sequence[str]) -> _Start | None:
        """Columns by number need no header. If there is one, its units hold all the same."""
        indices = [int(request.theirs) - 1 for request in self._requests]
        places = {r: {index: ""} for r, index in zip(self._requests, indices, strict=True)}
        above: tuple[int, list[str]] = (0, [])
        for line_number, line in enumerate(head, 1):
            cells = cells_in(line, delimiter := delimiter_in(line))
            if len(cells) > max(indices) and has_number(cells):
                if len(above[1]) >= len(cells) and all(above[1][i] for i in indices):
                    return _Start(
                        above[0], delimiter, above[1], _places(self._requests, above[1], ())
                    )
                return _Start(line_number, delimiter, [""] * len(cells), places)
            above = (line_number, cells) if any(cells) else above
        return None

    def _mismatch(self, head: Sequence[str]) -> str:
        titles = titles_in(head)
        absent = [r.theirs for r, at in _places(self._requests, titles, ()).items() if not at]
        if not titles or not absent:
            return "no sessions found. It is no table with the columns that --column names."
        hint = " A unit is written like :mm, :ft, :ps or :ms, and a grid's step like :0.6m."
        hint *= any(":" in theirs for theirs in absent)
        return f"it has no column {', '.join(map(repr, absent))}. {listing(titles)}{hint}"

    def _title(self, request: Request) -> str:
        is_pattern = request in self._patterns
        return request.theirs if is_pattern else self._titles[min(self._places[request])]

    def _unit(self, request: Request) -> str | None:
        """The unit that the user or the title states."""
        if not (quantity := units.quantity_of(request.ours)):
            return None
        title = self._title(request)
        named = [request.unit] if request.unit else units.units_in(title)
        # An anchor may be called "in" or "S", so the * holds a unit only if it does in each title.
        in_each = [units.units_in(name) for name in self._places[request].values()]
        if not named and all(any(map(quantity.takes, each)) for each in in_each):
            named = sorted({unit for each in in_each for unit in each})
        fitting = [*filter(quantity.takes, named)]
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

    def _columns(self, request: Request) -> Iterator[Column]:
        parse = COLUMNS[request.ours]
        if request.ours == "status" and _SUCCESS_TITLE.search(simplified(self._title(request))):
            parse = _success
        elif quantity := units.quantity_of(request.ours):
            parse = _converter(request, quantity, self._unit(request) or quantity.unit)
        for index, name in self._places[request].items():
            if name:
                column = Column(index, request.ours, self._marks.parser(request.ours, parse))
                yield self._anchors.add(column, name)
            else:
                yield Column(index, request.ours, parse)


def _places(
    requests: Sequence[Request], titles: list[str], below: Iterable[list[str]]
) -> dict[Request, _Places]:
    """The columns of each request, and of those that a wide table's own names imply."""
    patterns = [r for r in requests if "*" in r.theirs and r.theirs not in titles]
    places: dict[Request, _Places] = {
        r: {} if r in patterns or (at := _index(r, titles)) is None else {at: ""} for r in requests
    }
    singles = {request.ours for request in requests if request not in patterns}
    if not singles & _OF_AN_ANCHOR and (requests or wide_titles.is_plain(titles)):
        asked = {request.ours for request in requests}
        patterns += [r for r in wide_titles.plain_requests(titles) if r.ours not in asked]
    # Of two patterns that fit a title, the one that spells out more of it has it.
    for request in sorted(patterns, key=lambda request: -len(request.theirs)):
        claimed = {at for each in places.values() for at in each}
        found = wide_titles.names_under(request.theirs, titles)
        found = {at: name for at, name in found.items() if at not in claimed}
        if request.theirs == "*" and found:
            cells = cells_under(titles, list(below))
            found = {
                at: name
                for at, name in found.items()
                if wide_titles.could_be_anchor(request.ours, name, cells[at])
            }
            found = found if len(found) > 1 else {}  # one is a caption above the header
        if found or request in places:
            places[request] = found
    return places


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
