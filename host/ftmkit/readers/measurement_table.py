"""The measurement table, as ftmkit, pandas or a spreadsheet saves it."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

from ftmtag.session import STATUSES

from ..data.table import COLUMNS, NUMBER_COLUMNS, TOTAL, Row, simplified, unquoted
from ..errors import UserError
from ..text import counted
from .skips import CUT, Skips

DESCRIPTION = "a measurement table (a CSV with a column such as dist_est_m or frame_rtt_ps)"
DELIMITERS = ",;\t"
MEASURED = {"dist_est_m", "rtt_raw_ns", "rtt_est_ns", "rssi_dbm", "frame_rtt_ps"}
LIKE_RANGE = re.compile(r"dist|range|rtt", re.IGNORECASE)

_MEASURED_NAME = re.compile(r"dist.est|rtt.(raw|est|ps)|rssi..?dbm|status", re.IGNORECASE)
_TITLE = re.compile(r"(?!sep=)\W*\w")
EMPTY = {"nan", "na", "n/a", "#n/a", "null", "none", "-"}
_CACHED_CELLS = 2**16  # most columns repeat a few values, and each is parsed only once


class Column(NamedTuple):
    at: int
    name: str
    parse: Callable[[str], Any]
    ours: str = ""  # for one anchor's column in a wide table, whose `name` says whose it is


class Layout(NamedTuple):
    """Where a table with other titles than ours, or with none, begins and what it holds."""

    line_number: int
    delimiter: str
    has_header: bool
    columns: Sequence[Column]


def recognises(line: str) -> bool:
    return _delimiter(line) is not None


def read(lines: Iterable[str], skips: Skips, layout: Layout | None = None) -> Iterator[Row]:
    source = _Lines(lines)
    try:
        while not (delimiter := _start(next(source), source.number, layout)):
            skips.title |= _TITLE.match(source.last) is not None
        records: Iterator[list[str]] = csv.reader(
            chain([source.last], source), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        titles = next(records)
        columns = layout.columns if layout else columns_under(titles)
        if layout and not layout.has_header:
            records, titles = chain([titles], records), []
        parser = _RowParser(columns, skips, decimal_comma=delimiter != ",")
        yield from _rows((cells for cells in records if cells != titles), parser, source, skips)
    except csv.Error as error:
        raise UserError(f'line {source.number}: {error}. Look for a stray " up to there.') from None
    except UserError as error:
        raise UserError(f"line {source.number}: {error}") from None


def cells_in(line: str, delimiter: str) -> list[str]:
    if len(line) > csv.field_size_limit():
        return []
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def names_in(lines: Iterable[str]) -> list[str]:
    """The columns of the first header among `lines`."""
    for line in lines:
        if delimiter := _delimiter(line):
            return [*map(_name, cells_in(line, delimiter))]
    return []


def columns_under(titles: list[str]) -> list[Column]:
    names = [_name(title) or f"column_{i}" for i, title in enumerate(titles, 1)]
    if twice := next((name for name, times in Counter(names).items() if times > 1), None):
        raise UserError(f"there are two columns named {twice}. Rename one.")
    return [Column(at, name, COLUMNS.get(name, str)) for at, name in enumerate(names)]


def _start(line: str, number: int, layout: Layout | None) -> str | None:
    """The table's delimiter, if it begins with this line."""
    if layout:
        return layout.delimiter if number == layout.line_number else None
    return _delimiter(line)


def _rows(
    records: Iterator[list[str]], parser: "_RowParser", source: "_Lines", skips: Skips
) -> Iterator[Row]:
    short_lines = []
    for cells in records:
        if not (first := next(filter(str.strip, cells), "")):
            continue
        ended = source.last[-1] == "\n"
        if not ended and not parser.is_whole(cells):
            skips.add(CUT, source.number)
        elif len(cells) == 1 < parser.width or (TOTAL.fullmatch(first) and parser.is_total(cells)):
            skips.add("with a total or a remark", source.number)
        elif (row := parser.parse(cells)) or parser.is_wide:
            if len(cells) < parser.width:
                short_lines.append(source.number)
            if not ended:
                skips.remarks.add("the last line has no line end, so check that it is whole")
            yield row
    if short_lines:
        skips.remarks.add(
            f"{counted(len(short_lines), 'line')} with fewer cells than the header, from line "
            f"{short_lines[0]} on: check that nothing is cut"
        )


def _delimiter(line: str) -> str | None:
    """The delimiter with which `line` is the table's header, if it is."""
    if len(line) > csv.field_size_limit() or not _MEASURED_NAME.search(line):
        return None
    for delimiter in DELIMITERS:
        names = set(map(_name, cells_in(line, delimiter)))
        if names & MEASURED or {"status", "anchor"} <= names:  # a table may hold only failures
            return delimiter
    return None


def _name(cell: str) -> str:
    return ours if (ours := simplified(cell)) in COLUMNS else unquoted(cell.strip())


class _Lines:
    """Lines that know how far they have been read, and that refuse undecodable text."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self.number = 0
        self.last = ""

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        self.last = next(self._lines)
        self.number += 1
        if "\ufffd" in self.last:
            raise UserError('the text is not UTF-8. Save the table as "CSV UTF-8".')
        return self.last


class _RowParser:
    def __init__(self, columns: Sequence[Column], skips: Skips, decimal_comma: bool) -> None:
        self.width = 1 + max(column.at for column in columns)
        self.is_wide = any(column.ours for column in columns)  # then NaN,NaN is a scan
        self._skips = skips
        self._at = {column.name: column.at for column in columns}
        self._decimal_comma = decimal_comma
        self._marks: dict[str, str] = {}  # each decimal mark seen, with an example
        self._readers = [(column.at, column.name, self._reader(column)) for column in columns]

    def is_whole(self, cells: list[str]) -> bool:
        """Whether a last line with no line end could be complete."""
        if len(cells) != self.width:
            return len(cells) > self.width
        try:
            self.parse(cells)
        except UserError:
            self.parse([*cells[:-1], ""])  # a cut spoils the last cell only
            return False
        return True

    def is_total(self, cells: list[str]) -> bool:
        """A run may be called "average" too, but then its rows have a status or frames."""
        status, frames = self._cell(cells, "status"), self._cell(cells, "frame_rtt_ps")
        return status not in STATUSES and " " not in frames

    def parse(self, cells: list[str]) -> Row:
        if len(cells) != self.width:
            if any(map(str.strip, cells[self.width :])):
                raise UserError(
                    f"there are {len(cells)} cells under {self.width} columns. "
                    "Between commas, write decimals with a point."
                )
            cells = cells + [""] * (self.width - len(cells))
        if has_frames := "frame_rssi_dbm" in self._at:
            cells = self._without_sum(cells)
        row = {name: v for at, name, value in self._readers if (v := value(cells[at])) is not None}
        if has_frames:
            _check_frames(row)
        return row

    def _cell(self, cells: list[str], name: str) -> str:
        at = self._at.get(name, len(cells))
        return cells[at].strip() if at < len(cells) else ""

    def _without_sum(self, cells: list[str]) -> list[str]:
        """A spreadsheet takes "-61 -63" for a formula, and saves its result."""
        summed = re.fullmatch(r"-\d+", self._cell(cells, "frame_rssi_dbm"))
        if not (
            summed and " " in self._cell(cells, "frame_rtt_ps") and self._cell(cells, "rssi_dbm")
        ):
            return cells
        self._skips.remarks.add("a spreadsheet has summed frame_rssi_dbm, so rssi_dbm is used")
        return ["" if at == self._at["frame_rssi_dbm"] else cell for at, cell in enumerate(cells)]

    def _reader(self, column: Column) -> Callable[[str], Any]:
        reader = partial(self._value, column)
        return reader if column.name.startswith("frame_") else lru_cache(_CACHED_CELLS)(reader)

    def _value(self, column: Column, cell: str) -> object:
        _, name, parse, ours = column
        cell = unquoted(cell.strip())
        if not cell or (parse is not str and cell.lower() in EMPTY):
            return None
        try:
            return parse(self._with_point(cell) if (ours or name) in NUMBER_COLUMNS else cell)
        except ValueError as error:
            shown = cell if len(cell) < 40 else cell[:36] + " ..."
            raise UserError(f"{name} {shown!r} {error}.") from None

    def _with_point(self, cell: str) -> str:
        cell = cell.replace("\N{MINUS SIGN}", "-")
        if not self._decimal_comma:
            return cell
        self._marks |= {mark: cell for mark in ".," if mark in cell}
        if len(self._marks) > 1:
            point, comma = self._marks["."], self._marks[","]
            forms = f"as {cell}" if point == comma else f"both as {point} and as {comma}"
            raise UserError(
                f"numbers are written {forms}, so a mark may stand for thousands. "
                "Use one decimal mark and no thousands separator."
            )
        return cell.replace(",", ".")


def _check_frames(row: Row) -> None:
    rtts, rssis = len(row.get("frame_rtt_ps", ())), len(row.get("frame_rssi_dbm", ()))
    if rtts and rssis and rtts != rssis:
        raise UserError(
            f"frame_rtt_ps has {rtts} values and frame_rssi_dbm has {rssis}. "
            "If the line is cut, delete it."
        )
