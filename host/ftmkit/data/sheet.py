"""Parsing the rows and cells of any table: ours, other people's, anchors and points."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import islice, pairwise, zip_longest
from typing import Any, NamedTuple

from ftmtag.session import STATUSES

from ..errors import UserError
from .layout import EMPTY, NUMBER, Layout, cells_in, split
from .skips import CUT, Skips
from .table import COLUMNS, NUMBER_COLUMNS, name_of, unquoted
from .text_files import HEAD_LINES, lines_of

Values = dict[str, Any]  # a line's parsed cells by column name, before they become a record

# Frames as Python prints an array, a list, a tuple or a numpy array, and so as pandas writes them.
_SEQUENCE = re.compile(r"(?s)array\('\w'(?:, \[(.*)\])?\)|\[(.*)\]|\((.*)\)")
_NUMPY_SCALAR = re.compile(r"np\.u?int\d+\((-?\d+)\)")
_NUMPY_ARRAY = re.compile(r'"\[[-\d\s]+\]"')  # a long one is wrapped over several lines
_TOTAL = re.compile(r"\s*((grand )?totals?|sum|mean|average):?\s*", re.IGNORECASE)
_STATUS_OR_FRAMES = re.compile("|".join([*STATUSES, r"\d+( \d+)+|(array)?[(\[]['\d ][\s\S]*"]))
_VALUE = re.compile(r"[-+*\w]([-\w.,:/]*\w)?$")  # and no remark, if it is alone in its row
# A comment, or a board's boot message.
_NOISE = re.compile(r"#( |$)|(rst|configsip|clk_drv|mode|load):|[EWI] \(\d+\) ")
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")  # which needs no cleaning
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_CACHED_CELLS = 2**16  # most columns repeat a few values, and each is parsed only once


class Column(NamedTuple):
    at: int
    name: str
    parse: Callable[[str], Any] = str
    ours: str = ""  # the column of the measurement table that its values are for
    anchor: str = ""  # in a wide table


class Sheet:
    def __init__(self, text: str, layout: Layout) -> None:
        self._text, (self._delimiter, self.titles, self._above) = text, layout
        self.line_number = self._above
        self._marks: dict[str, str] = {}  # each decimal mark seen, with an example

    def columns(self) -> Iterator[Column]:
        """The measurement table's columns under any spelling of their titles, the rest as text."""
        for at, title in enumerate(self.titles):
            name = name_of(title) or f"column_{at + 1}"
            if name == "room" and name in self.titles:  # a stored table may have both Room and room
                name = title
            yield Column(at, name, COLUMNS[name], name) if name in COLUMNS else Column(at, name)

    @cached_property
    def sample(self) -> list[Sequence[str]]:
        """The cells of each column in some hundred lines, spread over the whole table."""
        text = _NUMPY_ARRAY.sub(lambda cell: cell[0].replace("\n", ""), self._text)
        lines = islice(lines_of(text), self._above, None, text.count("\n") // HEAD_LINES + 1)
        rows = [cells_in(line.replace("\N{MINUS SIGN}", "-"), self._delimiter) for line in lines]
        columns = islice(zip_longest(self.titles, *rows, fillvalue=""), len(self.titles))
        return [cells[1:] for cells in columns]

    def rows(
        self,
        columns: Sequence[Column],
        skips: Skips,
        check: Callable[[Values, Skips], None] | None = None,
    ) -> Iterator[Values]:
        """Each line's values. `check` may refuse them, and the error gains the line's number."""
        if twice := [name for name, n in Counter(c.name for c in columns).items() if n > 1]:
            raise UserError(f"there are two columns named {twice[0]}. Rename one.")
        start = sum(map(len, islice(lines_of(self._text), max(0, self._above - 1))))
        if (at := self._text.find("\ufffd", start, -1)) >= 0:  # the last letter may be cut
            line = self._text.count("\n", 0, at) + 1
            raise UserError(f'line {line}: the text is not UTF-8. Save the table as "CSV UTF-8".')
        readers = [(column.at, column.name, self._reader(column)) for column in columns]
        lengths = {column.at for column in columns if column.ours.endswith("_m")}
        width, unended = len(self.titles), self._text.count("\n") + 1
        last = self._text.rstrip().count("\n") + 1
        if width * last > 20 * len(self._text) + 10**7:
            raise UserError(f"its header has {width:,} titles, and most rows far fewer cells.")
        for cells in self._records(skips, unended):
            number, lacking = self.line_number, len(cells) < width
            try:
                if lacking and (number == unended or self._delimiter == " "):
                    raise UserError("a cell is missing, and spaces do not show which. Write NaN.")
                extra = self._untitled(cells, lengths, skips) if len(cells) > width else None
                cells += [""] * (width - len(cells))
                row = {name: v for at, name, read in readers if (v := read(cells[at])) is not None}
                if check:
                    check(row, skips)
            except UserError as error:
                if number not in (unended, lacking and last) and not _NOISE.match(cells[0]):
                    raise UserError(f"line {number}: {error}") from None
                skips.add(CUT if number == unended else "with a remark", number)
                continue
            if number == unended:
                skips.remarks.add("the last line has no line end, so check that it is complete")
            elif lacking and self.titles[-1]:
                skips.add("with fewer cells than the header", number, "check")
            yield row | extra if extra else row

    def _records(self, skips: Skips, unended: int) -> Iterator[list[str]]:
        """Each line's cells, without empty lines, totals, remarks and repeats of the header."""
        reader: Any = split(islice(lines_of(self._text), self._above, None), self._delimiter)
        try:
            for cells in reader:
                self.line_number = self._above + reader.line_num
                first = next(filter(str.strip, cells), "")
                if not first or cells == self.titles:
                    continue
                if first[0].isdigit() and cells[-1] and cells[1:]:
                    yield cells  # as nearly all do
                elif _TOTAL.fullmatch(first) and not any(map(_STATUS_OR_FRAMES.fullmatch, cells)):
                    skips.remarks.add("rows of totals are left out")
                elif any(cells[1:]) or not self.titles[1:] or (cells[1:] and _VALUE.match(first)):
                    yield cells
                else:
                    skips.add("with a remark", self.line_number)
        except csv.Error as error:
            if (number := self.line_number + 1) != unended:
                raise UserError(f'line {number}: {error}. Look for a stray ".') from None
            skips.add(CUT, number)

    def _untitled(self, cells: list[str], lengths: set[int], skips: Skips) -> Values:
        """The cells beyond the header, unless the delimiter may have split a cell before them."""
        width = len(self.titles)
        if not any(map(str.strip, cells[width:])):
            return {}
        may_be_split = any(
            a.removeprefix("-").isdigit() and b.isdigit() and (a, b) != ("0", "0")
            for at, (a, b) in enumerate(pairwise(cells[: width + 1]))
            if self._delimiter == "," and (not self._pointed or at in lengths - self._pointed)
        )
        if may_be_split or self._delimiter == " " or len(cells) > width + 100:
            raise UserError(
                f"there are {len(cells)} cells under {width} columns. Give each column a title, "
                "and between commas write decimals with a point."
            )
        skips.remarks.add(f"cells with no title are kept, from column_{width + 1} on")
        return {f"column_{i}": c.strip() for i, c in enumerate(cells[width:], width + 1) if c}

    @cached_property
    def _pointed(self) -> set[int]:
        """The columns in which most numbers have a decimal point."""
        numbers = ([c for c in cells if NUMBER.fullmatch(c) and c != "0"] for cells in self.sample)
        return {at for at, each in enumerate(numbers) if 2 * "".join(each).count(".") > len(each)}

    def _reader(self, column: Column) -> Callable[[str], Any]:
        reader = partial(self._value, column)
        return reader if column.ours.startswith("frame_") else lru_cache(_CACHED_CELLS)(reader)

    def _value(self, column: Column, cell: str) -> object:
        if not (cell.isdigit() or ("." in self._marks and _DECIMAL.fullmatch(cell))):
            cell = unquoted(cell.strip())
            if cell.endswith((")", "]")) and column.ours.startswith("frame_"):
                cell = _plain_frames(column.name, cell)
            if not cell or (column.parse is not str and cell.lower() in EMPTY):
                return None
            cell = self._with_point(cell) if column.ours in NUMBER_COLUMNS else cell
        try:
            return column.parse(cell)
        except ValueError as error:
            shown = cell if len(cell) < 40 else cell[:36] + " ..."
            raise UserError(f"{column.name} {shown!r} {error}.") from None

    def _with_point(self, cell: str) -> str:
        cell = cell.replace("\N{MINUS SIGN}", "-").replace("_", "-")  # to Python, 1_0 is 10
        if ("," in cell or ("." in cell and "." not in self._marks)) and NUMBER.fullmatch(cell):
            self._marks |= {mark: cell for mark in ".," if mark in cell}
            if len(self._marks) > 1 or (self._delimiter == "," and _THOUSANDS.fullmatch(cell)):
                raise UserError(
                    f"in {' and '.join(sorted({*self._marks.values()}))}, a mark may stand for "
                    "decimals or for thousands. Use one decimal mark and no thousands separator."
                )
            return cell.replace(",", ".")
        return cell


def _plain_frames(name: str, cell: str) -> str:
    """`1 2 3` for a cell such as `[1, 2, 3]`."""
    if not (found := _SEQUENCE.fullmatch(cell)):
        return cell
    if "..." in cell:
        raise UserError(
            f"{name} has lost frames, as numpy has shortened it with '...'. "
            "Convert each array with tolist(), and write the table again."
        )
    return _NUMPY_SCALAR.sub(r"\1", "".join(found.groups(""))).replace(",", " ").strip()
