"""From a file to text. Each sheet of a workbook becomes the text of a CSV."""

import csv
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import webencodings

from ..errors import NoSessions

MAX_FILE_BYTES = 500_000_000
HEAD_LINES = 200  # a header is looked for among so many
_STAMP = re.compile(r"(?m)^\d\d:\d\d:\d\d\.\d{3} -?> ")  # of Arduino's and PlatformIO's monitors
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^<>]*(?<!/)>')


def text_of(path: Path, limit_bytes: int = -1) -> str:
    with path.open("rb") as file:
        text: str = webencodings.decode(file.read(limit_bytes), "utf-8")[0]  # noise becomes U+FFFD
    return text.replace("\r\n", "\n").replace("\r", "\n")


def lines_of(text: str) -> Iterator[str]:
    return map(re.Match.group, re.finditer(".*\n|.+", text))


def head_of(text: str) -> list[str]:
    return [*islice(lines_of(text), HEAD_LINES)]


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def texts_of(path: Path) -> dict[Path, str]:
    """Of several sheets, each is named as if it were a file in a folder."""
    if not is_workbook(path):
        text = text_of(path)
        return {path: _STAMP.sub("", text) if _STAMP.search(text, 0, 10_000) else text}
    from python_calamine import CalamineError, load_workbook
    from python_calamine import SheetVisibleEnum as Shown

    texts = {}
    try:
        _require_proportion(path)
        with path.open("rb") as file, load_workbook(file) as book:
            for name in [s.name for s in book.sheets_metadata if s.visible == Shown.Visible]:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.height:
                    rows = sheet.iter_rows(preserve_errors=True)
                    writer = csv.writer(out := io.StringIO(), lineterminator="\n")
                    writer.writerows(map(_typed, row) for row in rows)
                    texts[path / name] = out.getvalue()
    except (CalamineError, ValueError, zlib.error) as error:
        raise NoSessions(f"it cannot be read as a workbook ({error}). Save it as CSV.") from None
    return texts if len(texts) > 1 else {path: "".join(texts.values())}


def _require_proportion(path: Path) -> None:
    """A sheet is unpacked to a full rectangle, however few of its cells are filled."""
    with suppress(BadZipFile), ZipFile(path) as packed:
        if sum(part.file_size for part in packed.infolist()) > MAX_FILE_BYTES:
            raise ValueError("unpacked, it is over the limit of 500 MB")
        for part in [part for part in packed.infolist() if part.file_size < 20_000_000]:
            cells = _FILLED_CELL.findall(packed.read(part)) or [(b"A", 0)]
            width = max(reduce(lambda n, c: 26 * n + c - 64, column, 0) for column in dict(cells))
            if width * int(cells[-1][1]) > 2 * 10**6 + part.file_size:
                raise ValueError("a stray cell lies far from the others")


def _typed(cell: Any) -> object:
    """A workbook holds every number as a float, also an anchor named 7."""
    is_whole = isinstance(cell, float) and cell.is_integer()
    return int(cell) if is_whole else getattr(cell, "value", cell)  # that of an error is #DIV/0!
