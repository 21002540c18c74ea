"""The anchors file, and other tables of positions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .data import layout
from .data.identity import anchor_key
from .data.sheet import Column, Sheet
from .data.skips import Skips
from .data.table import COLUMNS, simplified, write_table
from .data.text_files import texts_of
from .errors import UserError

# In metres: x and y, and z where heights are given.
Position = tuple[float, ...]

AXES = ("x_m", "y_m", "z_m")

DEGREES = dict.fromkeys(("longitude", "long", "lon", "lng"), "x_m")
DEGREES |= dict.fromkeys(("latitude", "lat"), "y_m")
_EQUATOR_M, _ECCENTRICITY_SQUARED = 6_378_137, 0.00669438  # of WGS 84
_LEAST_SPAN_M = 0.05


def read_anchors(path: Path) -> dict[str, Position]:
    """Each anchor's position in metres, under its name as the file spells it.

    Args:
        path: A CSV file or workbook with `anchor`, `x_m` and `y_m`, and `z_m` for all or none.
            With `latitude` and `longitude` in place of `x_m` and `y_m`, x is east of the first
            anchor, and y north.
    """
    anchors: dict[str, tuple[str, Position]] = {}
    for where, name, position in read_named_positions(path, "anchor"):
        if not name:
            raise UserError(f"{where}: the anchor has no name.")
        if anchor_key(name) in anchors:
            raise UserError(f"{where}: {name} is listed twice. Delete or rename one.")
        anchors[anchor_key(name)] = name, position
    x, y = [*zip(*(at for _, at in anchors.values()), strict=True)][:2]
    if 0 < max(max(x) - min(x), max(y) - min(y)) < _LEAST_SPAN_M and max(map(abs, x + y)) <= 180:
        raise UserError(
            f"{path}: the anchors lie within {_LEAST_SPAN_M * 100:g} cm of each other, so x_m and "
            "y_m seem to be degrees. Name the columns longitude and latitude, or give metres."
        )
    return dict(anchors.values())


def read_measured_anchors(path: Path) -> dict[str, Position]:
    """Without those that have an `uncertainty_m`, which a self-survey has only estimated."""
    anchors = read_anchors(path)
    try:
        cells = [cell for _, cell, _ in read_named_positions(path, "uncertainty_m")]
    except UserError:  # it has no such column
        return anchors
    return {
        n: at for (n, at), cell in zip(anchors.items(), cells, strict=True) if not cell.strip("0.,")
    }


def write_anchors(anchors: Mapping[str, Position], path: Path) -> None:
    write_table(anchor_rows(anchors), path)


def anchor_rows(anchors: Mapping[str, Sequence[float]]) -> list[dict[str, object]]:
    return [{"anchor": name, **dict(zip(AXES, at, strict=False))} for name, at in anchors.items()]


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
    degrees = DEGREES if title == "anchor" else {}

    def is_header(titles: list[str]) -> bool:
        return needed <= {degrees.get(name, name) for name in map(simplified, titles)}

    sheets = [
        Sheet(text + "\n", found)  # an editor may leave out the last line end
        for text in texts_of(path).values()
        if (found := layout.with_header(text, is_header))
    ]
    if len(sheets) != 1:
        what = "several sheets" if sheets else "no header"
        raise UserError(f"it has {what} with the columns {', '.join(needed)} (z_m is optional).")
    [sheet] = sheets
    columns = [column._replace(name=simplified(column.name)) for column in sheet.columns()]
    heights = [c.name for c in columns if c.name.partition("_")[0] in ("z", "height")]
    if heights and "z_m" not in heights:
        raise UserError(f"name the column {heights[0]} z_m, and give it in metres.")
    if in_degrees := not needed <= {column.name for column in columns}:
        columns = [
            Column(c.at, c.name, COLUMNS[axis], axis) if (axis := degrees.get(c.name)) else c
            for c in columns
            if c.name not in AXES[:2]
        ]
    names = {c.name: c.ours or c.name for c in columns if (c.ours or c.name) in (title, *AXES)}
    cells = sheet.rows([column for column in columns if column.name in names], skips)
    rows = [(sheet.line_number, {names.get(n, n): v for n, v in row.items()}) for row in cells]
    rows += [(n, {}) for n in skips.first_lines.values() if n not in dict(rows)]
    if not rows:
        raise UserError("it has no line below its header.")
    axes = AXES if any("z_m" in row for _, row in rows) else AXES[:2]
    for number, row in rows:
        if empty := [axis for axis in axes if axis not in row]:
            name = {"x_m": "longitude", "y_m": "latitude"}.get(empty[0]) if in_degrees else None
            raise UserError(
                f"line {number}: {name or empty[0]} is empty. Fill it in, or delete the line."
            )
        at = tuple(float(row[axis]) for axis in axes)
        if in_degrees:
            if abs(at[0]) > 180 or abs(at[1]) > 90:
                raise UserError(
                    f"line {number}: give decimal degrees, with the latitude from -90 to 90 and "
                    "the longitude from -180 to 180."
                )
            at = (*_east_and_north_m(at, (rows[0][1]["x_m"], rows[0][1]["y_m"])), *at[2:])
        yield number, row.get(title, ""), at


def _east_and_north_m(degrees: Position, origin: Position) -> Position:
    """On the plane that touches the earth at `origin`, which is good to 2 cm within 300 m."""
    latitude = math.radians(origin[1])
    squeeze = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
    east = math.radians(math.remainder(degrees[0] - origin[0], 360)) * math.cos(latitude)
    north = math.radians(degrees[1] - origin[1]) * (1 - _ECCENTRICITY_SQUARED) / squeeze
    return tuple(round(angle * _EQUATOR_M / math.sqrt(squeeze), 3) for angle in (east, north))
