"""The layout of a table in a text: its delimiter, its header if it has one, and its first row."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ..errors import UserError
from .text_files import HEAD_LINES, head_of

NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]*\d([eE][-+]?\d+)?")
EMPTY = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "*"}

_DELIMITERS = "\t;, "  # a title may hold commas and spaces, so those come last
_COUNTER = re.compile(
    r"(?i)\W*(n|no|nr|i|id|idx|index|num|seq|step|sweep|scan|sample|t|ts|time\w*|millis)(\b|_)"
)


class Layout(NamedTuple):
    delimiter: str
    titles: list[str]  # an empty one for each column that has none
    above: int  # the count of lines before the first row


def split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    lines = map(str.strip, lines) if delimiter == " " else lines
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def cells_in(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(split([line], delimiter))]
    except csv.Error:
        return []


def with_header(
    text: str, is_header: Callable[[list[str]], bool], lines: int = HEAD_LINES
) -> Layout | None:
    """The layout under the first line that `is_header` accepts, among the first `lines`."""
    for index, line in enumerate((head := head_of(text))[:lines]):
        for delimiter in _DELIMITERS:
            if (delimiter in line or delimiter == ",") and is_header(_titles(line, delimiter)):
                return _under(head, index, delimiter)
    return None


def guessed(text: str) -> Layout | None:
    """Infer the layout. The header is the first well-filled line with words above numbers."""
    head = head_of(text)
    delimiter = next((each for each in _DELIMITERS if _divides(head, each)), ",")
    rows = {i: cells for i, line in enumerate(head) if any(cells := cells_in(line, delimiter))}
    if not (widths := sorted(len(row) for row in rows.values() if _numbers(row))) or "\0" in text:
        return None
    width = widths[len(widths) // 2]
    first = next(i for i, cells in rows.items() if len(cells) >= width and _numbers(cells))
    for (index, cells), (_, below) in pairwise(rows.items()):
        if 2 * sum(map(bool, cells)) > width:
            above = [a for a, b in zip(cells, below, strict=False) if NUMBER.fullmatch(b)]
            if any(title.lower() not in EMPTY and not NUMBER.fullmatch(title) for title in above):
                return _under(head, index, delimiter)
            if index >= first:
                break
    return Layout(delimiter, [""] * width, first)


def _titles(line: str, delimiter: str) -> list[str]:
    if delimiter != " ":
        return cells_in(line, delimiter)
    return [t.strip('"') for t in re.findall(r'"[^"]*"|\S+(?: [(\[]\S+)?', line.lstrip("#% "))]


def _under(head: list[str], index: int, delimiter: str) -> Layout:
    """R and pandas may leave out the title above their row numbers, and its delimiter too."""
    titles, below = _titles(head[index], delimiter), [*filter(str.strip, head[index + 1 :])]
    rows = [cells_in(line, delimiter) for line in below]
    if rows and all(len(r) == len(titles) + 1 and r[-1] and r[0].isdecimal() for r in rows):
        numbers, may_be_first = [int(row[0]) for row in rows], not _COUNTER.match(titles[0])
        is_quoted = below[0].startswith('"') and below[0].count('"') < 2 * len(rows[0])
        counts_from_0 = numbers == [*range(max(2, len(rows)))]
        if is_quoted or delimiter == " " or (may_be_first and counts_from_0):
            titles = ["", *titles]
        elif may_be_first and rows[1:] and numbers == sorted({*numbers}):
            raise UserError("its header lacks a title, of the first column or the last. Add it.")
    return Layout(delimiter, titles, index + 1)


def _divides(head: list[str], delimiter: str) -> bool:
    """Whether `delimiter` splits most lines. Logs have spaces too, so those need more numbers."""
    rows = [cells for line in head if _numbers(cells := cells_in(line, delimiter))]
    divided = [c for c in rows if c[1:] and (delimiter != " " or 3 * _numbers(c) >= len(c))]
    return 2 * len(divided) >= sum(any(map(str.isdigit, line)) for line in head) > 0


def _numbers(cells: list[str]) -> int:
    return sum(NUMBER.fullmatch(cell) is not None for cell in cells)
