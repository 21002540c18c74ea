"""Recording sessions to a table as they arrive."""

import csv
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from .. import readers
from ..errors import UserError
from ..readers import measurement_table
from ..table import COLUMNS, Row, cells_of, columns_of, write_table

log = logging.getLogger(__name__)


def recorded(sessions: Iterable[Row], path: Path) -> Iterator[Row]:
    """Pass `sessions` on, each once it is in the file. An existing table is added to."""
    earlier = _earlier_rows(path)
    first_scan = 1 + max((r["scan"] for r in earlier if isinstance(r.get("scan"), int)), default=-1)
    columns: list[str] = []
    for row in sessions:
        if isinstance(row.get("scan"), int):
            row = row | {"scan": row["scan"] + first_scan}
        if not row.keys() <= set(columns):  # the first row, or one with a column of the user's own
            earlier = readers.read([path]) if columns else earlier
            columns = columns_of([dict.fromkeys(COLUMNS), *earlier, row])
            write_table(earlier, path, columns)
        with path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file).writerow(cells_of(row, columns))
        yield row


def _earlier_rows(path: Path) -> list[Row]:
    if not path.is_file() or not path.stat().st_size:
        return []
    if readers.format_of(path) is not measurement_table:
        raise UserError(f"{path} exists and is not a measurement table. Record to another file.")
    try:
        rows = readers.read([path], output=path)
    except readers.NoSessions:
        return []
    log.info("Adding to the table %s.", path)
    return rows
