"""Recording sessions or positions to a table as they arrive."""

import csv
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from .. import readers
from ..data import kinds, layout
from ..data.messages import PositionRow
from ..data.outputs import append, claim, replacing
from ..data.table import (
    COLUMNS,
    OF_TAG,
    SYNTHETIC,
    Cells,
    Session,
    append_row,
    columns_of,
    is_header,
    name_of,
    number_in,
    write_table,
)
from ..data.text_files import text_of
from ..errors import NoSessions, UserError, log
from .loop import Sink


@contextmanager
def recording_sessions(path: Path) -> Iterator[Sink]:
    """An existing table is added to. Its scans are counted on, for the sinks that follow too."""
    with claim(path, "recording", [path]):
        recorder = Recorder(path)
        if earlier := recorder.rows():
            log.info("Adding to the table %s.", path)
        first_scan = next_number(earlier, "scan")

        def add(row: Session) -> None:
            if isinstance(scan := row.get("scan"), int):
                row["scan"] = scan + first_scan
            recorder.append(row)

        yield Sink(add_session=add)


@contextmanager
def recording_positions(path: Path) -> Iterator[Sink]:
    """An earlier recording is added to, since it could not be made again."""
    known = [name for name in PositionRow.__annotations__ if name not in OF_TAG]
    known += [SYNTHETIC, "recorded_at"]
    columns = known

    def add(row: PositionRow) -> None:
        nonlocal columns
        if columns != known and (row.keys() & known) - {*columns}:
            _widen(path, columns := known)
        then = datetime.now().astimezone() - timedelta(seconds=min(number_in(row, "delay_s"), 1e8))
        append_row({**row, "recorded_at": then.isoformat(timespec="seconds")}, path, columns)

    with claim(path, "recording", [path]):
        if not (path.is_file() and path.stat().st_size):
            write_table([], path, columns)
        else:
            columns = text_of(path, 1000).partition("\n")[0].split(",")
            if not {"est_x_m", "recorded_at"} <= {*columns} <= {*known}:
                raise UserError(f"{path} is no recording of `locate live`. Name another file.")
            with path.open("rb") as old:
                old.seek(-1, os.SEEK_END)
                append(path, "\r\n" * (old.read() != b"\n"))
        yield Sink(add_position=add)


def _widen(path: Path, columns: list[str]) -> None:
    """Give the recording of an earlier version the columns that it lacks."""
    with (
        replacing(path) as new,
        path.open(encoding="utf-8-sig", errors="replace", newline="") as old,
    ):
        writer = csv.DictWriter(new, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(csv.DictReader(old))


def next_number(rows: Iterable[Cells], column: str) -> int:
    return 1 + max((row[column] for row in rows if isinstance(row.get(column), int)), default=-1)


class Recorder:
    """A table that is complete after every change. The caller has claimed it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._columns: list[str] = []
        self._written: tuple[int, int] | None = None

    def rows(self) -> list[Session]:
        if not self._stamp():
            return []
        if kinds.kind_of(self.path) != "table":
            raise UserError(f"{self.path} is not a measurement table. Record to another file.")
        try:
            return readers.read([self.path])
        except NoSessions:
            return []

    def append(self, row: Session) -> None:
        self._adopt(row)
        append_row(row, self.path, self._columns)
        self._written = self._stamp()

    def replace(self, is_old: Callable[[Session], bool], new: list[Session]) -> None:
        """Take some rows out and put others in, in one step."""
        self._adopt({name: None for row in new for name in row})
        kept = [row for row in self.rows() if not is_old(row)]
        write_table([*kept, *new], self.path, self._columns, backup=False)
        self._written = self._stamp()

    def _adopt(self, coming: Cells) -> None:
        """A spreadsheet may have saved the table in a layout of its own, or a kill cut its end."""
        if not coming.keys() <= set(self._columns) or self._stamp() != self._written:
            rows = self.rows()
            found = self._stamp() and layout.with_header(text_of(self.path), is_header)
            titles = filter(None, map(name_of, found.titles if found else ()))  # empty columns too
            self._columns = columns_of([dict.fromkeys([*COLUMNS, *titles]), *rows, coming])
            write_table(rows, self.path, self._columns)

    def _stamp(self) -> tuple[int, int] | None:
        status = self.path.stat() if self.path.is_file() else None
        return (status.st_mtime_ns, status.st_size) if status and status.st_size else None
