"""Recording sessions to a table as they arrive."""

import csv
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import webencodings

from .. import readers
from ..data.table import COLUMNS, Row, cells_of, columns_of, write_table
from ..errors import UserError
from ..readers import measurement_table

log = logging.getLogger(__name__)


def recorded(sessions: Iterable[Row], path: Path) -> Iterator[Row]:
    """Pass `sessions` on, each once it is in the file. An existing table is added to."""
    recorder = Recorder(path)
    if earlier := recorder.rows():
        log.info("Adding to the table %s.", path)
    first_scan = next_number(earlier, "scan")
    for row in sessions:
        if isinstance(row.get("scan"), int):
            row = row | {"scan": row["scan"] + first_scan}
        recorder.append(row)
        yield row


def next_number(rows: Iterable[Row], column: str) -> int:
    return 1 + max((row[column] for row in rows if isinstance(row.get(column), int)), default=-1)


class Recorder:
    """A table that is whole after every change. A file of another kind is refused."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._columns: list[str] = []
        self._written: tuple[int, int] | None = None

    def rows(self) -> list[Row]:
        if not self._has_content():
            return []
        if readers.format_of(self.path) is not measurement_table:
            raise UserError(
                f"{self.path} exists and is not a measurement table. Record to another file."
            )
        try:
            return readers.read([self.path], output=self.path)
        except readers.NoSessions:
            return []

    def append(self, row: Row) -> None:
        # A spreadsheet may have saved the table since, in a layout of its own.
        if not row.keys() <= set(self._columns) or self._stamp() != self._written:
            self._rewrite(self.rows(), row)
        with self.path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file).writerow(cells_of(row, self._columns))
        self._written = self._stamp()

    def replace(self, is_old: Callable[[Row], bool], new: Iterable[Row] = ()) -> None:
        """Take some rows out and put others in, in one step."""
        self._rewrite([*(row for row in self.rows() if not is_old(row)), *new], {})

    def _rewrite(self, rows: list[Row], coming: Row) -> None:
        self._columns = columns_of([dict.fromkeys([*COLUMNS, *self._titles()]), *rows, coming])
        write_table(rows, self.path, self._columns)
        self._written = self._stamp()

    def _titles(self) -> list[str]:
        """Rows do not show a column of the user's that is still empty."""
        if not self._has_content():
            return []
        lines = webencodings.decode(self.path.read_bytes(), "utf-8")[0].splitlines()
        return [name for name in measurement_table.names_in(lines) if name]

    def _has_content(self) -> bool:
        return self.path.is_file() and self.path.stat().st_size > 0

    def _stamp(self) -> tuple[int, int] | None:
        if not self.path.is_file():
            return None
        status = self.path.stat()
        return status.st_mtime_ns, status.st_size
