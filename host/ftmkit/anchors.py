"""The anchors file, and other tables of positions."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from .data import layout
from .data.identity import anchor_key
from .data.sheet import Sheet
from .data.skips import Skips
from .data.table import simplified, write_table
from .data.text_files import texts_of
from .errors import UserError

# In metres: x and y, and z where heights are given.
Position = tuple[float, ...]

AXES = ("x_m", "y_m", "z_m")


def read_anchors(path: Path) -> dict[str, Position]:
    """Each anchor's position in metres, under its name as the file spells it.

    Args:
        path: A CSV file or workbook with `anchor`, `x_m` and `y_m`, and `z_m` for all or none.
    """
    anchors: dict[str, tuple[str, Position]] = {}
    for where, name, position in read_named_positions(path, "anchor"):
        if not name:
            raise UserError(f"{where}: the anchor has no name.")
        if anchor_key(name) in anchors:
            raise UserError(f"{where}: {name} is listed twice. Delete or rename one.")
        anchors[anchor_key(name)] = name, position
    return dict(anchors.values())


def write_anchors(anchors: Mapping[str, Position], path: Path) -> None:
    rows = [{"anchor": name, **dict(zip(AXES, at, strict=False))} for name, at in anchors.items()]
    write_table(rows, path)


def read_positions(path: Path) -> list[Position]:
    """The rows of a table with x_m, y_m and perhaps z_m."""
    return [position for _, _, position in read_named_positions(path, "x_m")]


def read_named_positions(path: Path, title: str) -> list[tuple[str, str, Position]]:
    """For each row: its file and line for messages, its text under `title`, and its position."""
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > 1_000_000:
        raise UserError(f"{path} is over the limit of 1 MB for a table of positions.")
    try:
        return [(f"{path}, line {n}", name, at) for n, name, at in _positions(path, title)]
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _positions(path: Path, title: str) -> Iterator[tuple[int, str, Position]]:
    needed, skips = dict.fromkeys([title, "x_m", "y_m"]).keys(), Skips()
    sheets = [
        Sheet(text + "\n", found)  # an editor may leave out the last line end
        for text in texts_of(path).values()
        if (found := layout.with_header(text, lambda row: needed <= {*map(simplified, row)}))
    ]
    if len(sheets) != 1:
        what = "several sheets" if sheets else "no header"
        raise UserError(f"it has {what} with the columns {', '.join(needed)} (z_m is optional).")
    [sheet] = sheets
    columns = [column._replace(name=simplified(column.name)) for column in sheet.columns()]
    heights = [c.name for c in columns if c.name.partition("_")[0] in ("z", "height")]
    if heights and "z_m" not in heights:
        raise UserError(f"name the column {heights[0]} z_m, and give it in metres.")
    columns = [column for column in columns if column.name in (title, *AXES)]
    rows = [(sheet.line_number, row) for row in sheet.rows(columns, skips)]
    rows += [(n, {}) for n in skips.first_lines.values() if n not in dict(rows)]
    if not rows:
        raise UserError("it has no line below its header.")
    axes = AXES if any("z_m" in row for _, row in rows) else AXES[:2]
    for number, row in rows:
        if empty := [axis for axis in axes if axis not in row]:
            raise UserError(f"line {number}: {empty[0]} is empty. Fill it in, or delete the line.")
        yield number, row.get(title, ""), tuple(float(row[axis]) for axis in axes)
