"""The measurement table, as ftmkit, pandas or a spreadsheet saves it."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from ftmtag.session import STATUSES

from ..errors import UserError
from ..table import COLUMNS, NUMBER_COLUMNS, Row, unquoted
from ..text import counted
from .skips import CUT, Skips

DESCRIPTION = "a measurement table (a CSV with a column such as dist_est_m or frame_rtt_ps)"

_MEASURED = {"dist_est_m", "rtt_raw_ns", "rtt_est_ns", "rssi_dbm", "frame_rtt_ps"}
_MEASURED_NAME = re.compile(r"dist.est|rtt.(raw|est|ps)|rssi.dbm|status", re.IGNORECASE)
_TITLE = re.compile(r"(?!sep=)\W*\w")
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_EMPTY = {"nan", "na", "n/a", "#n/a", "null", "none", "-"}


def recognises(line: str) -> bool:
    return _delimiter(line) is not None


def read(lines: Iterable[str], skips: Skips) -> Iterator[Row]:
    source = _Lines(lines)
    try:
        while not (delimiter := _delimiter(next(source))):
            skips.title |= _TITLE.match(source.last) is not None
        records = csv.reader(
            chain([source.last], source), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        yield from _rows(records, source, skips, decimal_comma=delimiter != ",")
    except csv.Error as error:
        raise UserError(f'line {source.number}: {error}. Look for a stray " up to there.') from None
    except UserError as error:
        raise UserError(f"line {source.number}: {error}") from None


def _rows(
    records: Iterator[list[str]], source: "_Lines", skips: Skips, decimal_comma: bool
) -> Iterator[Row]:
    names = _names(titles := next(records))
    parser = _RowParser(names, skips, decimal_comma)
    short_lines = []
    for cells in records:
        if cells == titles or not any(map(str.strip, cells)):
            continue
        if not source.last.endswith("\n") and not parser.is_whole(cells):
            skips.add(CUT, source.number)
        elif len(cells) == 1 < len(names) or _is_total(cells, names):
            skips.add("with a total or a remark", source.number)
        elif row := parser.parse(cells):
            short_lines += [source.number] * (len(cells) < len(names))
            if not source.last.endswith("\n"):
                skips.remarks.add("the last line has no line end, so check that it is whole")
            yield row
    if short_lines:
        skips.remarks.add(
            f"{counted(len(short_lines), 'line')} with fewer cells than the header, from line "
            f"{short_lines[0]} on: check that nothing is cut"
        )


def _delimiter(line: str) -> str | None:
    """The delimiter with which `line` is the table's header, if it is."""
    if not _MEASURED_NAME.search(line) or len(line) > csv.field_size_limit():
        return None
    for delimiter in ",;\t":
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        names = {_name(cell) for cell in cells}
        if names & _MEASURED or {"status", "anchor"} <= names:  # a table may hold only failures
            return delimiter
    return None


def _name(cell: str) -> str:
    ours = re.sub(r"[\W_]+", "_", cell.lower()).strip("_")
    return ours if ours in COLUMNS else unquoted(cell.strip())


def _names(header: list[str]) -> list[str]:
    names = [_name(cell) for cell in header]
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise UserError(f"there are two columns named {twice}. Rename one.")
    return names


def _is_total(cells: list[str], names: list[str]) -> bool:
    """A run may be called "average" too, but then its rows have a status or frames."""
    if not _TOTAL.fullmatch(next(filter(str.strip, cells)).strip()):
        return False
    named = dict(zip(names, map(str.strip, cells), strict=False))
    return named.get("status") not in STATUSES and " " not in named.get("frame_rtt_ps", "")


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
    def __init__(self, names: list[str], skips: Skips, decimal_comma: bool) -> None:
        self._skips = skips
        self._names = [name or f"column_{i}" for i, name in enumerate(names, 1)]
        self._decimal_comma = decimal_comma
        self._marks: dict[str, str] = {}  # each decimal mark seen, with an example

    def is_whole(self, cells: list[str]) -> bool:
        """Whether a last line with no line end could be complete."""
        if len(cells) != len(self._names):
            return len(cells) > len(self._names)
        try:
            self.parse(cells)
        except UserError:
            self.parse([*cells[:-1], ""])  # a cut spoils the last cell only
            return False
        return True

    def parse(self, cells: list[str]) -> Row:
        if any(cell.strip() for cell in cells[len(self._names) :]):
            raise UserError(
                f"there are {len(cells)} cells under {len(self._names)} columns. "
                "Between commas, write decimals with a point."
            )
        texts = {n: unquoted(c.strip()) for n, c in zip(self._names, cells, strict=False)}
        # A spreadsheet takes "-61 -63" for a formula, and saves its result.
        summed = re.fullmatch(r"-\d+", texts.get("frame_rssi_dbm", ""))
        if summed and " " in texts.get("frame_rtt_ps", "") and texts.get("rssi_dbm"):
            del texts["frame_rssi_dbm"]
            self._skips.remarks.add("a spreadsheet has summed frame_rssi_dbm, so rssi_dbm is used")
        row = {name: v for name, text in texts.items() if (v := self._value(name, text)) != ""}
        _check_frames(row)
        return row

    def _value(self, name: str, cell: str) -> object:
        parse = COLUMNS.get(name, str)
        if not cell or (parse is not str and cell.lower() in _EMPTY):
            return ""
        try:
            return parse(self._with_point(cell) if name in NUMBER_COLUMNS else cell)
        except ValueError as error:
            shown = cell if len(cell) < 40 else cell[:36] + " ..."
            raise UserError(f"{name} {shown!r} {error}.") from None

    def _with_point(self, cell: str) -> str:
        cell = cell.replace("\N{MINUS SIGN}", "-")
        if not self._decimal_comma:
            return cell
        self._marks |= {mark: cell for mark in ".," if mark in cell}
        if len(self._marks) > 1:
            raise UserError(
                f"numbers are written both as {self._marks['.']} and as {self._marks[',']}, so a "
                "mark may stand for thousands. Use one decimal mark and no thousands separator."
            )
        return cell.replace(",", ".")


def _check_frames(row: Row) -> None:
    rtts, rssis = len(row.get("frame_rtt_ps", ())), len(row.get("frame_rssi_dbm", ()))
    if rtts and rssis and rtts != rssis:
        raise UserError(
            f"frame_rtt_ps has {rtts} values and frame_rssi_dbm has {rssis}. "
            "If the line is cut, delete it."
        )
