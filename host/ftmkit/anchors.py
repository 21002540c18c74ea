"""The anchors file, and other tables of positions, as people and spreadsheets save them."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

import webencodings

from .data.table import COLUMNS, TOTAL, simplified, unquoted, write_table
from .errors import UserError

# In metres: x and y, and z where heights are given.
Position = tuple[float, ...]

AXES = ("x_m", "y_m", "z_m")

_MAX_FILE_BYTES = 1_000_000
_MAC = re.compile(r"\w\w([:-]\w\w){5}")
_HEIGHT = re.compile(r"(z|height)(_\w+)?")


def read_anchors(path: Path) -> dict[str, Position]:
    """Each anchor's position, under its name as the file spells it. All have a height, or none."""
    anchors: dict[str, tuple[str, Position]] = {}
    for where, cells, position in _positions(path, "anchor"):
        if not (name := cells["anchor"]):
            raise UserError(f"{where}: the anchor has no name.")
        if anchor_key(name) in anchors:
            raise UserError(f"{where}: {name} is listed twice. Delete or rename one.")
        anchors[anchor_key(name)] = name, position
    return dict(anchors.values())


def write_anchors(anchors: Mapping[str, Position], path: Path) -> None:
    rows = [{"anchor": name, **dict(zip(AXES, at, strict=False))} for name, at in anchors.items()]
    write_table(rows, path)


def is_anchors_file(path: Path) -> bool:
    """Whether it holds anchors and nothing else. A survey can have the same columns, and more."""
    try:
        _, records = _records(path, ("anchor", "x_m", "y_m"))
        read_anchors(path)
    except UserError:
        return False
    return all(cells.keys() <= {"anchor", *AXES} for cells in records.values())


def read_positions(path: Path) -> list[Position]:
    """The rows of a table with x_m, y_m and perhaps z_m."""
    return [position for _, _, position in _positions(path)]


def read_named_positions(path: Path, column: str) -> list[tuple[str, str, Position]]:
    """The words that find each row, its text in `column`, and its position."""
    return [(where, cells[column], at) for where, cells, at in _positions(path, column)]


def anchor_key(name: str) -> str:
    """What all spellings of one anchor share: any letter case, and a MAC with dashes or colons."""
    name = unicodedata.normalize("NFC", name).lower()
    return name.replace("-", ":") if _MAC.fullmatch(name) else name


def _positions(path: Path, *also: str) -> Iterator[tuple[str, dict[str, str], Position]]:
    delimiter, records = _records(path, (*also, "x_m", "y_m"))
    axes = AXES if any(cells.get("z_m") for cells in records.values()) else AXES[:2]
    numbers = [cells[axis] for cells in records.values() for axis in axes]
    pointed, with_comma = (next((n for n in numbers if mark in n), None) for mark in ".,")
    if with_comma and (pointed or delimiter == ","):
        raise UserError(
            f"{path}: in {with_comma!r} the comma may stand for decimals or for thousands. "
            "Write decimals with a point throughout, and no thousands separator."
        )
    for where, cells in records.items():
        yield where, cells, tuple(_metres(cells[axis], f"{where}: {axis}") for axis in axes)


def _metres(cell: str, what: str) -> float:
    if not cell:
        raise UserError(f"{what} is empty. Fill it in, or delete the line.")
    try:
        return float(COLUMNS["x_m"](cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")))
    except ValueError as error:
        raise UserError(f"{what} {cell[:40]!r} {error}. Give metres, with no unit.") from None


def _records(path: Path, needed: tuple[str, ...]) -> tuple[str, dict[str, dict[str, str]]]:
    """The delimiter, and the cells of each line below the header, under the words that find it."""
    lines = _lines(path)
    records = {}
    try:
        start, delimiter, names = _header(lines, needed, path)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        for record in reader:
            where = f"{path}, line {start + reader.line_num}"
            cells = [unquoted(cell.strip()) for cell in record]
            first = next(filter(None, cells), "")
            if not first or TOTAL.fullmatch(first) or [*map(simplified, record)] == names:
                continue
            if any(cells[len(names) :]):
                raise UserError(
                    f"{where}: there are {len(cells)} cells under {len(names)} columns. "
                    "Between commas, write decimals with a point."
                )
            records[where] = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
    except csv.Error as error:
        raise UserError(f'{path}: {error}. Look for a stray ".') from None
    if not records:
        raise UserError(f"{path} has no line below its header.")
    return delimiter, records


def _lines(path: Path) -> list[str]:
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of 1 MB for a table of positions.")
    text: str = webencodings.decode(path.read_bytes(), "utf-8")[0]
    if "\ufffd" in text or "\0" in text:
        raise UserError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".')
    return text.splitlines(keepends=True)


def _header(lines: list[str], needed: tuple[str, ...], path: Path) -> tuple[int, str, list[str]]:
    """The header's index, its delimiter and its names."""
    for index, line in enumerate(lines):
        for delimiter in ",;\t":
            [titles] = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
            names = [*map(simplified, titles)]
            if not set(needed) <= set(names):
                continue
            if twice := next((n for n in (*needed, "z_m") if names.count(n) > 1), None):
                raise UserError(f"{path} has two columns named {twice}. Rename one.")
            if "z_m" not in names and (height := next(filter(_HEIGHT.fullmatch, names), None)):
                raise UserError(f"{path}: name the column {height} z_m, and give it in metres.")
            return index, delimiter, names
    raise UserError(
        f"{path} has no header with the columns {', '.join(needed)} (and z_m for heights), "
        "between commas, semicolons or tabs."
    )
