"""From tables, logs, bags and folders to rows of the measurement table. A format is one file."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, filterfalse, islice
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import webencodings

from ..data.table import FILE, MAX_DISTANCE_M, Row
from ..errors import UserError
from . import (
    foreign_table,
    frame_log,
    idf_log,
    measurement_table,
    paper_log,
    plausibility,
    ros_bag,
    serial_log,
    titles,
    wide_table,
    wide_titles,
)
from .column_option import Request, requests_of
from .foreign_table import Mapping, UnknownColumns
from .inputs import MAX_FILE_BYTES, inputs_in, is_same
from .measurement_table import cells_in
from .repeats import Repeats
from .skips import NoSessions, Skips
from .truth import add_truth, add_truth_in_name

__all__ = ["MAX_FILE_BYTES", "NoSessions", "format_of", "read"]

log = logging.getLogger(__name__)

# Each has `recognises(line)` and `read(lines, skips)`.
LINE_FORMATS = (serial_log, frame_log, measurement_table)

# A file is recognised by its start, so that a large one of no known format is refused quickly.
_HEAD_BYTES = 10_000_000
_HEAD_LINES = 200_000
_FORMATS_READ = "ftmkit reads: {}.".format(
    "; ".join(kind.DESCRIPTION for kind in (*LINE_FORMATS, wide_table, ros_bag, foreign_table))
)


class _Content(NamedTuple):
    kind: ModuleType
    rows: list[Row]
    conversions: Sequence[str] = ()


def read(
    paths: Sequence[Path],
    *,
    columns: Sequence[str] = (),
    missing: Sequence[str] = (),
    true_m: float | None = None,
    anchor: str | None = None,
    run: str | None = None,
    output: Path | None = None,
    by_file: bool = False,
) -> list[Row]:
    """The sessions of every file, in order. Damaged lines are skipped and logged as warnings.

    `columns` maps those of other people's tables, each as `OURS=THEIRS` or `OURS=THEIRS:UNIT`.
    In a wide table, a * in THEIRS is the anchor's name, and `missing` has marks for "not heard".
    `true_m` is the distance to `anchor`, for rows that have none. `output` is the file that the
    caller will write. It is left out of folders, and refused if it is one of `paths` and holds
    more than its sessions. `by_file` notes each row's file under `table.FILE`.
    """
    if true_m is not None and not 0 <= true_m <= MAX_DISTANCE_M:
        raise UserError(f"--distance must be from 0 to {MAX_DISTANCE_M} metres.")
    rows: list[Row] = []
    scans: set[int | str] = set()
    numbers, repeats, placed = filterfalse(scans.__contains__, count()), Repeats(), 0
    for path, kind, found in _contents(paths, requests_of(columns), missing, output):
        is_table = kind is measurement_table
        if not is_table:
            _add_run(found, path)
        if kind in (serial_log, wide_table):
            if kind is serial_log or not scans.isdisjoint(row["scan"] for row in found):
                _number_scans(found, numbers)
            scans.update(row["scan"] for row in found if "scan" in row)
        if true_m is not None:
            placed += add_truth(found, true_m, anchor)
        elif not is_table and any("true_m" not in row for row in found):
            placed += add_truth_in_name(found, path, anchor)
        for row in found if by_file else ():
            row[FILE] = len(rows)
        rows += repeats.new_among(found, path, is_table)
    if not rows:
        raise UserError(f"There are no sessions in {', '.join(map(str, paths))}. {_FORMATS_READ}")
    if not placed and true_m is not None:
        log.warning("--distance changes nothing: those sessions have a true distance already.")
    elif not placed and anchor:
        log.warning("--anchor changes nothing: it says whose distance a log's name gives.")
    for row in rows if run else ():
        row["run"] = run
    return rows


def format_of(path: Path) -> ModuleType | None:
    """The module that reads this file without --column."""
    if ros_bag.is_bag(path) or ros_bag.folder_of(path):
        return ros_bag
    start = _text(path, _HEAD_BYTES)
    return _line_format(start) or (wide_table if _is_plain_wide(_head(start)) else None)


def _contents(
    paths: Sequence[Path], requests: Sequence[Request], missing: Sequence[str], output: Path | None
) -> Iterator[tuple[Path, ModuleType, list[Row]]]:
    inputs = inputs_in(paths, output)
    if requests and output and output.is_file() and output.stat().st_size:
        _check_is_ours(output)
    kinds: set[ModuleType] = set()
    said: set[str] = set()
    unknown: UserError | None = None
    for path, named in inputs:
        try:
            kind, rows, conversions = _read_file(path, requests, missing, is_same(path, output))
        except UserError as error:
            located = type(error)(f"{path}: {error}")
            if named or not isinstance(error, NoSessions):
                raise located from None
            log.warning("Left out %s: %s.", path, str(error).partition(". ")[0].rstrip("."))
            unknown = unknown or (located if isinstance(error, UnknownColumns) else None)
            continue
        for sentence in conversions:
            if sentence not in said:
                log.info("%s", sentence)
        said.update(conversions)
        kinds.add(kind)
        yield path, kind, rows
    is_unused = bool(requests) and not kinds & {foreign_table, wide_table}
    if unknown and (not kinds or is_unused):
        raise unknown
    if missing and wide_table not in kinds:
        raise UserError("--missing is for tables with a column for each anchor, and none is one.")
    if kinds and is_unused:
        tables = [path for path, _ in inputs if format_of(path) is measurement_table]
        found = titles.titles_in(_head(_text(tables[0], _HEAD_BYTES))) if tables else []
        hint = f"{tables[0]}: {titles.listing(found)}" if found else "Logs and bags need none."
        raise UserError(f"No file has the columns that --column names. {hint}")


def _check_is_ours(output: Path) -> None:
    """A slip such as `-o data/*.csv` would else cost one of the user's own tables."""
    if format_of(output) is not measurement_table:
        raise UserError(f"{output} is not a measurement table, and would be lost. Write elsewhere.")


def _read_file(
    path: Path, requests: Sequence[Request], missing: Sequence[str], rewritten: bool
) -> _Content:
    skips = Skips()
    if ros_bag.is_bag(path):
        content = _Content(ros_bag, ros_bag.read(path, skips))
    else:
        content = _read_text(path, requests, missing, skips)
    if str(skips):
        log.warning("%s: %s.", path, skips)
    if rewritten and (skips.counts or skips.title):
        lost = "its skipped lines" if skips.counts else "the lines above its header"
        raise UserError(f"writing to it would lose {lost}. Delete them, or write elsewhere.")
    if not content.rows:
        raise NoSessions(f"no sessions found. It is {content.kind.DESCRIPTION}, but holds none.")
    return content


def _read_text(
    path: Path, requests: Sequence[Request], missing: Sequence[str], skips: Skips
) -> _Content:
    if not (start := _text(path, _HEAD_BYTES)):
        raise NoSessions("the file is empty.")
    head = _head(start)
    if requests and (mapping := _mapping(requests, missing, head, start)):
        return _read_mapped(path, mapping, skips)
    if kind := _line_format(start):
        rows = list(kind.read(_lines(_text(path)), skips))
        if kind is measurement_table:
            plausibility.check_unmapped(rows, skips)
        return _Content(kind, rows)
    if _is_plain_wide(head):
        return _read_mapped(path, Mapping((), head, missing), skips)
    if advice := titles.advice(head):
        raise UnknownColumns(f"no sessions found, as its columns are unknown. {advice}")
    raise NoSessions(f"no sessions found. {_FORMATS_READ}")


def _read_mapped(path: Path, mapping: Mapping, skips: Skips) -> _Content:
    rows = mapping.read(_lines(_text(path)), skips)
    return _Content(wide_table if mapping.is_wide else foreign_table, rows, mapping.conversions())


def _is_plain_wide(head: list[str]) -> bool:
    return any(wide_titles.is_plain(cells_in(line, titles.delimiter_in(line))) for line in head)


def _mapping(
    requests: Sequence[Request], missing: Sequence[str], head: list[str], start: str
) -> Mapping | None:
    """None for a log or a table of ours, which may stand beside the files that are mapped."""
    if any(serial_log.recognises(line) and not paper_log.is_bare(line) for line in head):
        return None
    try:
        return Mapping(requests, head, missing)
    except UnknownColumns:
        wanted = {request.ours for request in requests} & {"true_m", *measurement_table.MEASURED}
        kind = _line_format(start)
        if not kind or (kind is measurement_table and wanted - {*measurement_table.names_in(head)}):
            raise
        return None


def _line_format(text: str) -> ModuleType | None:
    header = titles.titles_in(_head(text))
    is_csv, found = bool(header) and not titles.has_number(header), None
    for line in islice(_lines(text), _HEAD_LINES):
        kind = next((kind for kind in LINE_FORMATS if kind.recognises(line)), None)
        if kind is not serial_log:
            if kind:
                return kind
        elif idf_log.recognises(line):
            found = kind  # unless it is a program with lines of its own among the driver's
        elif not (is_csv and paper_log.is_bare(line)):
            return kind
    return found


def _text(path: Path, limit_bytes: int = -1) -> str:
    with path.open("rb") as file:
        text: str = webencodings.decode(file.read(limit_bytes), "utf-8")[0]  # noise becomes U+FFFD
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(".*\n|.+", text))


def _head(text: str) -> list[str]:
    return list(islice(_lines(text), foreign_table.HEADER_LINES))


def _add_run(rows: Iterable[Row], path: Path) -> None:
    run = path.absolute().parent.resolve().name
    for row in rows:
        row.setdefault("run", run)


def _number_scans(rows: list[Row], scans: Iterator[int]) -> None:
    """Each log counts its sweeps from 0, and a table needs each number once."""
    numbers = {scan: next(scans) for scan in dict.fromkeys(r["scan"] for r in rows if "scan" in r)}
    for row in rows if numbers else ():
        if "scan" in row:
            row["scan"] = numbers[row["scan"]]
