"""From a file to its text, and to the lines of that."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import webencodings

HEAD_LINES = 200  # a header is looked for among so many
_STAMP = re.compile(r"(?m)^\d\d:\d\d:\d\d\.\d{3} -?> ")  # of Arduino's and PlatformIO's monitors


def text_of(path: Path, limit_bytes: int = -1) -> str:
    """UTF-8, unless a byte order mark says otherwise. Invalid bytes become U+FFFD."""
    with path.open("rb") as file:
        return normalized(webencodings.decode(file.read(limit_bytes), "utf-8")[0])


def normalized(text: str) -> str:
    """With Unix line ends, and no byte order mark."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def lines_of(text: str) -> Iterator[str]:
    return map(re.Match.group, re.finditer(".*\n|.+", text))


def head_of(text: str) -> list[str]:
    return [*islice(lines_of(text), HEAD_LINES)]


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def texts_of(path: Path) -> dict[Path, str]:
    """A file's text, or that of each sheet of a workbook, under the path WORKBOOK/SHEET."""
    if not is_workbook(path):
        text = text_of(path)
        return {path: _STAMP.sub("", text) if _STAMP.search(text, 0, 10_000) else text}
    from .workbooks import sheets_in

    texts = {path / name: text for name, text in sheets_in(path).items() if text}
    return texts if len(texts) > 1 else {path: "".join(texts.values())}
