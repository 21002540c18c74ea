"""Recording sessions to a table as they arrive."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .. import readers
from ..data import kinds, layout
from ..data.outputs import claim
from ..data.table import COLUMNS, Session, append_row, columns_of, is_header, name_of, write_table
from ..data.text_files import text_of
from ..errors import NoSessions, UserError, log


def recorded(sessions: Iterable[Session], path: Path) -> Iterator[Session]:
    """Pass `sessions` on, each once it is in the file. An existing table is added to."""
    with claim(path, "recording", [path]):
        recorder = Recorder(path)
        if earlier := recorder.rows():
            log.info("Adding to the table %s.", path)
        first_scan = next_number(earlier, "scan")
        for row in sessions:
            if isinstance(row.get("scan"), int):
                row = row | {"scan": row["scan"] + first_scan}
            recorder.append(row)
            yield row


def next_number(rows: Iterable[Session], column: str) -> int:
    return 1 + max((row[column] for row in rows if isinstance(row.get(column), int)), default=-1)


class Recorder:
    """A table that is whole after every change. The caller has claimed it."""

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

    def _adopt(self, coming: Session) -> None:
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
