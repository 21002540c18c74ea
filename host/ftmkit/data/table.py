"""The measurement table: its columns, and how a value is read from and written to a cell."""

import csv
import io
import re
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from operator import methodcaller
from pathlib import Path
from typing import Annotated, Any, TypedDict

from ftmtag.session import MAX_FRAMES, STATUSES

from .outputs import append, replacing
from .times import seconds_in

Cells = Mapping[str, Any]  # a row of any table, for code that takes its columns as they come

MAX_DISTANCE_M = 2500
FILE = " file"  # the key of the number of a row's file, if asked for. No column has this name
SYNTHETIC = "synthetic"  # the column that marks a row as made up, and says how


def _number(cell: str) -> float:
    try:
        value = float(cell)
    except ValueError:
        raise ValueError("is not a number") from None
    if not abs(value) < 1e15:
        raise ValueError("is out of range")
    return int(value) if value.is_integer() and "." not in cell else value


def _distance(cell: str) -> float:
    if not 0 <= (value := float(_number(cell))) <= MAX_DISTANCE_M:
        raise ValueError(f"is not a distance from 0 to {MAX_DISTANCE_M} metres")
    return value


def _time(cell: str) -> float:
    try:
        return _number(cell)
    except ValueError:
        return seconds_in(cell)


def _number_or_text(cell: str) -> float | str:
    """A stored table may have a column of the user's own under the same name."""
    try:
        return _number(re.sub(r"^(\d+),(\d\d?)$", r"\1.\2", cell))
    except ValueError:
        return cell


def _frames(typecode: str, span: str) -> Callable[[str], "array[int]"]:
    def parse(cell: str) -> "array[int]":
        try:
            # pandas writes a lone frame as 42188.0
            values = array(typecode, map(int, cell.removesuffix(".0").split()))
        except (ValueError, OverflowError):
            raise ValueError(f"is not a list of whole numbers {span}, between spaces") from None
        if len(values) > MAX_FRAMES:
            raise ValueError(f"has {len(values)} frames, and a session has at most {MAX_FRAMES}")
        return values

    return parse


def _scan(cell: str) -> int | str:
    integer = re.fullmatch(r"(0|[1-9][0-9]{0,14})(\.0)?", cell)  # pandas writes 7.0 beside a NaN
    return int(integer[1]) if integer else cell


def _status(cell: str) -> str:
    """Android and ESP-IDF both have 0 for success, but differ in their other codes."""
    if code := re.fullmatch(r"(-?[0-9]{1,9})([.,]0+)?", cell):
        return f"code_{int(code[1])}" if int(code[1]) else "ok"
    word = re.sub(r"^(ftm_)?status_", "", cell.lower())
    return "ok" if word == "success" else word if word in STATUSES else cell


Number = Annotated[float, _number]
_OfTag = Annotated[float, _number_or_text]  # read it with `number_in`
_Stamps = Annotated["array[int]", _frames("Q", "from 0 up")]


class Session(TypedDict, total=False):
    """A row of the measurement table. An empty cell has no key, and the user's columns hold text.

    The columns stand in the order in which they are written, each with the parser of its cells.
    """

    run: str
    time_s: Annotated[float, _time]
    scan: Annotated[int | str, _scan]
    recording: Annotated[int | str, _scan]
    anchor: str
    anchor_name: str
    tag: str
    from_anchor: str
    status: Annotated[str, _status]
    true_m: Annotated[float, _distance]
    dist_est_m: Number
    own_est_m: Number
    own_low_m: Number
    own_high_m: Number
    own_filtered_m: Number
    own_filtered_low_m: Number
    own_filtered_high_m: Number
    own_flag: str
    rssi_dbm: Number
    rtt_raw_ns: Number
    rtt_est_ns: Number
    x_m: Number
    y_m: Number
    z_m: Number
    room: str
    chip: str
    channel: Number
    bandwidth_mhz: Number
    frames_requested: Number
    period_s: _OfTag
    battery_v: _OfTag
    delay_s: _OfTag
    frame_rssi_dbm: Annotated["array[int]", _frames("b", "from -128 to 127")]
    frame_rtt_ps: Annotated["array[int]", _frames("I", "from 0 to 4294967295")]
    frame_t1_ps: _Stamps
    frame_t2_ps: _Stamps
    frame_t3_ps: _Stamps
    frame_t4_ps: _Stamps


COLUMNS: dict[str, Callable[[str], Any]] = {
    name: hint.__metadata__[0] if hint is not str else str
    for name, hint in Session.__annotations__.items()
}
NUMBER_COLUMNS = {name for name, parse in COLUMNS.items() if parse in (_number, _distance, _time)}
OF_TAG = ("period_s", "battery_v", "delay_s")
RANGES = {"dist_est_m", "rtt_raw_ns", "rtt_est_ns"}
MEASURED = {*RANGES, "rssi_dbm", "frame_rtt_ps"}
READINGS = {*MEASURED, "frame_rssi_dbm", "own_est_m"}

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBERS = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?( -?\d+)*")


def simplified(title: str) -> str:
    """A column's title as we would spell it."""
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


def name_of(title: str) -> str:
    return ours if (ours := simplified(title)) in COLUMNS else unquoted(title)


def is_header(titles: list[str]) -> bool:
    names = {*map(simplified, titles)}
    return bool(names & MEASURED) or {"status", "anchor"} <= names  # it may hold only failures


def succeeded(row: Session) -> bool:
    return row.get("status", "ok") == "ok"


def number_in(row: Cells, name: str) -> float:
    """0 where the row has none, or a negative one."""
    return max(0, value) if isinstance(value := row.get(name), int | float) else 0


def is_synthetic(row: Cells) -> bool:
    return SYNTHETIC in row and row[SYNTHETIC].lower() not in ("0", "0.0", "false", "no")


def columns_of(rows: Iterable[Cells]) -> list[str]:
    """The columns in use: ours in their order, then the user's own in theirs."""
    used = {name: None for row in rows for name in row}
    return [name for name in COLUMNS if name in used] + [n for n in used if n not in COLUMNS]


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) and not _NUMBERS.fullmatch(value) else value
    return ("%d " * len(value) % tuple(value))[:-1] if isinstance(value, array) else str(value)


def unquoted(cell: str) -> str:
    """Undo the apostrophe with which `cell_text` escapes a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def append_row(row: Cells, path: Path, columns: Sequence[str]) -> None:
    csv.writer(line := io.StringIO()).writerow(cell_text(row.get(name, "")) for name in columns)
    append(path, line.getvalue())


def write_table(
    rows: Sequence[Cells], path: Path, columns: Sequence[str] | None = None, backup: bool = True
) -> None:
    columns = columns or columns_of(rows)
    with replacing(path, backup=backup) as file:
        writer = csv.writer(file)
        writer.writerow(map(cell_text, columns))
        writer.writerows(zip(*(_cells_in(rows, name) for name in columns), strict=True))


def _cells_in(rows: Sequence[Cells], name: str) -> Iterable[object]:
    """Numbers go to the writer as they are, which spares a call for each of millions of cells."""
    values = map(methodcaller("get", name, ""), rows)
    text_of = cell_text if name.startswith("frame_") else lru_cache(1024, typed=True)(cell_text)
    return values if name in NUMBER_COLUMNS else map(text_of, values)
