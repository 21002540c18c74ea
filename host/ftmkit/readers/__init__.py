"""From tables, logs and folders to rows of the measurement table.

A format is one file here, listed in FORMATS.
"""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Protocol

import webencodings

from ..errors import UserError
from ..table import MAX_DISTANCE_M, Row
from . import firmware_log, frame_log, measurement_table
from .repeats import Repeats
from .skips import Skips
from .truth import add_truth, add_truth_in_name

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
    caller will write. It is left out of folders, and refused if it is one of `paths` and holds
    more than its sessions.
    """
    if true_m is not None and not 0 <= true_m <= MAX_DISTANCE_M:
        raise UserError(f"--distance must be from 0 to {MAX_DISTANCE_M} metres.")
    rows: list[Row] = []
    scans, repeats, placed = count(), Repeats(), 0
    for path, named in _files(paths, output):
        try:
            kind, found = _read_file(path, rewritten=_same(path, output))
        except NoSessions as error:
            if named:
                raise
            log.warning("Left out %s", str(error).partition(". ")[0] + ".")
            continue
        is_table = kind is measurement_table
        if not is_table:
            _place_log(found, path, scans)
        if true_m is not None:
            placed += add_truth(found, true_m, anchor)
        elif not is_table:
            placed += add_truth_in_name(found, path, anchor)
        rows += repeats.new_among(found, path, is_table)
    if not rows:
        raise UserError(f"There are no sessions in {', '.join(map(str, paths))}. {_FORMATS_READ}")
    if not placed and true_m is not None:
        log.warning("--distance changes nothing: those sessions have a true distance already.")
    elif not placed and anchor:
        log.warning("--anchor changes nothing: it says whose distance a log's name gives.")
    return [row | {"run": run} for row in rows] if run else rows


def format_of(path: Path) -> Format | None:
    return _format_of(_text(path))


_FORMATS_READ = f"ftmkit reads: {'; '.join(kind.DESCRIPTION for kind in FORMATS)}."


def _format_of(text: str) -> Format | None:
    return next((kind for line in _lines(text) for kind in FORMATS if kind.recognises(line)), None)


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    text: str = webencodings.decode(path.read_bytes(), "utf-8")[0]  # line noise becomes U+FFFD
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(".*\n|.+", text))


def _same(path: Path, output: Path | None) -> bool:
    return output is not None and output.exists() and path.samefile(output)


def _files(paths: Sequence[Path], output: Path | None) -> Iterator[tuple[Path, bool]]:
    """Each file once, and whether the user named it or only its folder."""
    seen = set()
    for given in paths:
        if not given.exists():
            raise UserError(f"{given} does not exist.")
        if not given.is_dir() and not given.is_file():
            raise UserError(f"{given} is not a file. Save the data first; for a port, use monitor.")
        for path in _files_in(given) if given.is_dir() else [given]:
            if path.resolve() not in seen and (path == given or not _same(path, output)):
                seen.add(path.resolve())
                yield path, path == given


def _files_in(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [p for p in paths if not any(part[0] == "." for part in p.relative_to(folder).parts)]


def _read_file(path: Path, rewritten: bool) -> tuple[Format, list[Row]]:
    if not (text := _text(path)):
        raise NoSessions(f"{path}: the file is empty.")
    if (kind := _format_of(text)) is None:
        raise NoSessions(f"{path}: no sessions found. {_FORMATS_READ}")
    skips = Skips()
    try:
        rows = list(kind.read(_lines(text), skips))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    if str(skips):
        log.warning("%s: %s.", path, skips)
    if rewritten and (skips.counts or skips.title):
        lost = "its skipped lines" if skips.counts else "the lines above its header"
        raise UserError(f"Writing to {path} would lose {lost}. Delete them, or write elsewhere.")
    if not rows:
        raise NoSessions(f"{path}: no sessions found. It is {kind.DESCRIPTION}, but holds none.")
    return kind, rows


def _place_log(rows: list[Row], path: Path, scans: Iterator[int]) -> None:
    """Add what a log leaves unsaid: its run, and scan numbers of its own."""
    numbers = {scan: next(scans) for scan in dict.fromkeys(r["scan"] for r in rows if "scan" in r)}
    run = path.absolute().parent.resolve().name
    for row in rows:
        row["run"] = run
        if "scan" in row:
            row["scan"] = numbers[row["scan"]]
