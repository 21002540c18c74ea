"""From tables, logs and folders to rows of the measurement table.

A format is one file here, listed in FORMATS.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Protocol, TextIO

from ..errors import UserError
from ..table import MAX_DISTANCE_M, Row
from . import firmware_log, frame_log, measurement_table
from .skips import Skips
from .truth import add_truth, distance_in_name

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 500_000_000


class Format(Protocol):
    DESCRIPTION: str

    def recognises(self, line: str) -> bool:
        """Whether this line shows that a file is of this format."""

    def read(self, lines: Iterable[str], skips: Skips) -> Iterator[Row]: ...


FORMATS: tuple[Format, ...] = (firmware_log, frame_log, measurement_table)


class NoSessions(UserError):
    """A file holds nothing to read. In a folder, that is no reason to stop."""


def read(
    paths: Sequence[Path],
    *,
    true_m: float | None = None,
    anchor: str | None = None,
    run: str | None = None,
    output: Path | None = None,
) -> list[Row]:
    """The sessions of every file, in order. Damaged lines are skipped and logged as warnings.

    `true_m` is the distance to `anchor`, for rows that have none. `output` is the file that the
    caller will write: it is left out of folders, and refused if it is one of the logs.
    """
    if true_m is not None and not 0 <= true_m <= MAX_DISTANCE_M:
        raise UserError(f"--distance must be from 0 to {MAX_DISTANCE_M} metres.")
    rows: list[Row] = []
    scans = count()
    for path, named in _files(paths, output):
        try:
            kind, found = _read_file(path)
        except NoSessions as error:
            if named:
                raise
            log.warning("Left out %s", str(error).partition(". ")[0] + ".")
            continue
        if kind is not measurement_table:
            _place_log(found, path, scans, anchor, from_name=true_m is None)
        if true_m is not None:
            add_truth(found, true_m, anchor)
        rows += ({**row, "run": run} for row in found) if run else found
    if not rows:
        raise UserError(f"There are no sessions in {', '.join(map(str, paths))}. {_FORMATS_READ}")
    return rows


def format_of(path: Path) -> Format | None:
    with _open(path) as lines:
        return next((kind for line in lines for kind in FORMATS if kind.recognises(line)), None)


_FORMATS_READ = f"ftmkit reads, as UTF-8 text: {'; '.join(kind.DESCRIPTION for kind in FORMATS)}."


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")  # a log may hold line noise


def _files(paths: Sequence[Path], output: Path | None) -> Iterator[tuple[Path, bool]]:
    """Each file once, and whether the user named it or only its folder."""
    seen = set()
    for given in paths:
        if not given.exists():
            raise UserError(f"{given} does not exist.")
        if not given.is_dir() and not given.is_file():
            raise UserError(f"{given} is not a file. Save the data first; for a port, use monitor.")
        for path in _files_in(given) if given.is_dir() else [given]:
            if output and output.exists() and path.samefile(output):
                if format_of(path) not in (measurement_table, None):
                    raise UserError(f"{path} is one of the logs. Give the output another name.")
                if path != given:
                    continue
            if path.resolve() not in seen:
                seen.add(path.resolve())
                yield path, path == given


def _files_in(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [p for p in paths if not any(part[0] == "." for part in p.relative_to(folder).parts)]


def _read_file(path: Path) -> tuple[Format, list[Row]]:
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    if size == 0:
        raise NoSessions(f"{path}: the file is empty.")
    if (kind := format_of(path)) is None:
        raise NoSessions(f"{path}: no sessions found. {_FORMATS_READ}")
    skips = Skips()
    try:
        with _open(path) as lines:
            rows = list(kind.read(lines, skips))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    if str(skips):
        log.warning("%s: %s.", path, skips)
    if not rows:
        raise NoSessions(f"{path}: no sessions found. It is {kind.DESCRIPTION}, but holds none.")
    return kind, rows


def _place_log(
    rows: list[Row], path: Path, scans: Iterator[int], anchor: str | None, from_name: bool
) -> None:
    """Add what a log leaves unsaid: its run, its distance, and scan numbers of its own."""
    numbers = {scan: next(scans) for scan in dict.fromkeys(r["scan"] for r in rows if "scan" in r)}
    for row in rows:
        row["run"] = path.absolute().parent.resolve().name
        if "scan" in row:
            row["scan"] = numbers[row["scan"]]
    if from_name and (true_m := distance_in_name(path)) is not None:
        try:
            add_truth(rows, true_m, anchor)
        except UserError as error:
            log.warning("%s: no true distance is taken: %s", path, error)
