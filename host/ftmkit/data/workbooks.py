"""Each visible sheet of a workbook, as the text of a CSV."""

import csv
import io
import re
import zlib
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

from ..errors import NoSessions

_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^<>]*(?<!/)>')


def sheets_in(path: Path) -> dict[str, str]:
    try:
        _require_proportion(path)
        with path.open("rb") as file, load_workbook(file) as book:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            return {n: _text(book.get_sheet_by_name(n, load_merged_cells=False)) for n in shown}
    except (CalamineError, ValueError, zlib.error) as error:
        raise NoSessions(f"it cannot be read as a workbook ({error}). Save it as CSV.") from None


def _require_proportion(path: Path) -> None:
    """Refuse a workbook that would fill the memory: a sheet is loaded as a dense rectangle."""
    with suppress(BadZipFile), ZipFile(path) as packed:
        if sum(part.file_size for part in packed.infolist()) > 500_000_000:
            raise ValueError("unpacked, it is over the limit of 500 MB")
        for part in [part for part in packed.infolist() if part.file_size < 20_000_000]:
            cells = _FILLED_CELL.findall(packed.read(part)) or [(b"A", 0)]
            width = max(reduce(lambda n, c: 26 * n + c - 64, column, 0) for column in dict(cells))
            if width * int(cells[-1][1]) > 2 * 10**6 + part.file_size:
                raise ValueError("a stray cell lies far from the others")


def _text(sheet: Any) -> str:
    """Every number is a float there, also an anchor named 7. An error's value is like #DIV/0!."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    for row in sheet.iter_rows(preserve_errors=True) if sheet.height else ():
        cells = (int(c) if isinstance(c, float) and c.is_integer() else c for c in row)
        writer.writerow(getattr(cell, "value", cell) for cell in cells)
    return text.getvalue()
