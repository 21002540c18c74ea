"""The rooms file: each room's outline on the floor plan."""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from pathlib import Path
from typing import NamedTuple
from unicodedata import category

from .anchors import Position, read_named_positions
from .data.table import write_table
from .errors import UserError

AWAY = "away"  # the `est_room` of a tag that is in no room
MAX_NAME = 100  # characters
MAX_CORNERS = 200

Corner = tuple[float, float]


class Room(NamedTuple):
    name: str
    corners_m: tuple[tuple[float, float], ...]
    floor_m: float | None = None  # the height of its floor, where there are storeys


def read_rooms(path: Path) -> list[Room]:
    """The rooms in the file's order. A room on several storeys has an outline on each.

    Args:
        path: A CSV file or workbook with `room`, `x_m` and `y_m`, and `z_m` for all or none. A row
            is a corner, in order round the room. Two rows are a rectangle's opposite corners.
    """
    found: dict[tuple[str, float | None], tuple[str, list[Corner]]] = {}
    for where, name, (x_m, y_m, *z_m) in read_named_positions(path, "room"):
        key = checked_name(name, where), next(iter(z_m), None)
        found.setdefault(key, (where, []))[1].append((x_m, y_m))
    return [
        Room(name, _outline(corners, f"{where}: {name}"), floor_m)
        for (name, floor_m), (where, corners) in found.items()
    ]


def write_rooms(rooms: Iterable[Room], path: Path) -> None:
    rows = [
        {"room": name, "x_m": x_m, "y_m": y_m} | ({} if floor_m is None else {"z_m": floor_m})
        for name, corners_m, floor_m in rooms
        for x_m, y_m in corners_m
    ]
    write_table(rows, path)


def checked_name(name: str, where: str) -> str:
    """A room's name without the spaces round it. `where` starts the message about a bad one."""
    if not (name := " ".join(name.split())):
        raise UserError(f"{where}: the room has no name.")
    if len(name) > MAX_NAME or any(category(each) in ("Cc", "Cs") for each in name):
        raise UserError(
            f"{where}: a room's name has up to {MAX_NAME} characters, and no control codes."
        )
    return name


def rectangle(a: Corner, b: Corner) -> tuple[Corner, ...]:
    """The outline that has these opposite corners."""
    return a, (b[0], a[1]), b, (a[0], b[1])


def cross(one: Sequence[Position], other: Sequence[Position]) -> bool:
    """Whether two segments, each given by its ends, cross. To touch is not to cross."""
    return _parts(one, other) and _parts(other, one)


def _outline(listed: Sequence[Corner], what: str) -> tuple[Corner, ...]:
    corners = tuple(a for a, b in pairwise([*listed, listed[0]]) if a != b)  # without repeats
    if len(corners) == 2:
        corners = rectangle(*corners)
    if len(corners) > MAX_CORNERS:
        raise UserError(f"{what} has {len(corners)} corners, of at most {MAX_CORNERS}.")
    walls = [*pairwise([*corners, *corners[:1]])]
    if any(cross(*pair) for pair in combinations(walls, 2)):
        raise UserError(f"{what} has walls that cross. List its corners in order round the room.")
    if abs(sum(_turn(corners[0], a, b) for a, b in walls)) < 1e-6:
        raise UserError(
            f"{what} has no area. Give a row for each corner, or for two opposite corners of a "
            "rectangle, all with the same name and z_m."
        )
    return corners


def _parts(wall: Sequence[Position], ends: Sequence[Position]) -> bool:
    """Whether the line along `wall` passes between the two `ends`."""
    return math.prod(_turn(wall[0], wall[1], end) for end in ends) < 0


def _turn(a: Position, b: Position, c: Position) -> float:
    """Twice the triangle's area, negative if its corners go clockwise."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
