"""The places of a campaign, and what is known of a session at each."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from ..anchors import AXES, Position
from ..data.identity import anchor_in, anchor_key, by_mac
from ..data.table import MAX_DISTANCE_M, Session
from ..errors import UserError
from ..readers.units import metres_in
from ..rooms import checked_name


def key_of(row: Session) -> str:
    return anchor_key(row.get("anchor", ""))


@dataclass(frozen=True)
class AtDistance:
    true_m: float
    anchor: str = ""  # empty until it is chosen, and for a firmware that names none
    alone: bool = False  # whether it was taken for being the only one in range

    def __str__(self) -> str:
        return f"{self.true_m:.10g} m"

    @property
    def truths_m(self) -> dict[str, float]:
        return {self.anchor: self.true_m}

    @property
    def columns(self) -> Session:
        return {"true_m": self.true_m}

    @property
    def instruction(self) -> str:
        return f"Put the tag {self} from {self.anchor or 'the anchor'}"

    def labelled(self, row: Session) -> Session | None:
        """None for another anchor's session, of which nothing is known."""
        ours = anchor_of(self, row) is not None
        if self.alone and "anchor" in row and not ours:
            raise UserError(
                f"{row['anchor']} is in range too, and a distance belongs to one anchor. Run again "
                f"with `anchor`. The sessions so far are with {self.anchor or 'no named anchor'}."
            )
        return row | self.columns if ours else None

    def owns(self, row: Session) -> bool:
        ours = anchor_of(self, row) is not None
        return ours and row.get("true_m") == self.true_m and "x_m" not in row


@dataclass(frozen=True)
class AtPosition:
    position: Position
    anchors: Mapping[str, Position] = field(compare=False)  # none, if the user gave no file
    room: str = ""

    def __str__(self) -> str:
        return f"({', '.join(f'{value:.10g}' for value in self.position)}) m"

    @property
    def truths_m(self) -> dict[str, float]:
        return {name: round(math.dist(self.position, at), 4) for name, at in self.anchors.items()}

    @property
    def columns(self) -> Session:
        room = {"room": self.room} if self.room else {}
        return cast(Session, dict(zip(AXES, self.position, strict=False)) | room)

    @property
    def instruction(self) -> str:
        return f"Put the tag at {self}"

    def labelled(self, row: Session) -> Session:
        """An anchor that the file lacks gets no true distance."""
        row = row | self.columns
        row.pop("true_m", None)
        anchor = anchor_of(self, row) if self.anchors else None
        return {**row, "true_m": self.truths_m[anchor]} if anchor else row

    def owns(self, row: Session) -> bool:
        return tuple(row.get(axis) for axis in AXES if axis in row) == self.position


@dataclass(frozen=True)
class InRoom:
    room: str

    def __str__(self) -> str:
        return self.room

    @property
    def truths_m(self) -> dict[str, float]:
        return {}

    @property
    def columns(self) -> Session:
        return {"room": self.room}

    @property
    def instruction(self) -> str:
        return f"Take the tag to the room {self}"

    def labelled(self, row: Session) -> Session:
        row = row | self.columns
        row.pop("true_m", None)
        return row

    def owns(self, row: Session) -> bool:
        return row.get("room") == self.room and not row.keys() & {"x_m", "true_m"}


Point = AtDistance | AtPosition | InRoom


def anchor_of(point: Point, row: Session) -> str | None:
    """Which of the point's anchors a session is with. A point that names none takes them all."""
    if not point.truths_m:
        return key_of(row)
    return anchor_in(row, by_mac(point.truths_m))


def at_distances(distances_m: Sequence[float], anchor: str = "") -> list[Point]:
    for true_m in distances_m:
        if not 0 < true_m <= MAX_DISTANCE_M:
            raise UserError(f"A distance is above 0 and up to {MAX_DISTANCE_M} m, not {true_m:g}.")
    return _once_each([AtDistance(float(true_m), anchor) for true_m in distances_m])


def at_positions(
    positions: Sequence[Position], anchors: Mapping[str, Position], room: str | None = None
) -> list[Point]:
    """With no `anchors`, the sessions get no true distance."""
    axes = min(max(len(next(iter(anchors.values() or positions))), 2), 3)
    room = "" if room is None else checked_name(room, "In `room`")
    points: list[Point] = [AtPosition(position, anchors, room) for position in positions]
    for position, point in zip(positions, points, strict=True):
        if len(position) != axes and not anchors:
            raise UserError(
                f"The point {point} needs {', '.join(AXES[:axes])}. Give heights for all points "
                "or for none, and decimals with a point."
            )
        if len(position) != axes:
            raise UserError(
                f"The point {point} needs {', '.join(AXES[:axes])}, as the anchors have. "
                "Give heights for both or for neither, and decimals with a point."
            )
        if max(point.truths_m.values(), default=0) > MAX_DISTANCE_M:
            raise UserError(f"{point} is over {MAX_DISTANCE_M} m from an anchor. Give metres.")
    return _once_each(points)


def in_rooms(names: Sequence[str]) -> list[Point]:
    return _once_each([InRoom(checked_name(name, "In `room`")) for name in names])


def distances_in(text: str) -> list[float]:
    """The metres in `1,2,5` or `2.5`. Where a comma could be a decimal one, it is an error."""
    numbers = _numbers(text, "`distance_m`")
    if re.search(r"\d,\d", text) and not re.search("[.;]", text):
        in_order = sorted(set(numbers)) in (numbers, numbers[::-1])
        if len(numbers) < 3 or not in_order or re.search(r"\s|,0", text.strip()):
            raise UserError(
                f"In `distance_m` {text}, a comma may be a decimal mark or part two distances. "
                "Write 2.5 for a decimal, and 2.0,5 or `distance_m` 2 `distance_m` 5 for a list."
            )
    return numbers


def position_in(text: str) -> Position:
    """The metres in `3,4.5`. A decimal comma would make one number too many for the anchors."""
    return tuple(_numbers(text, "`at`"))


def _numbers(text: str, option: str) -> list[float]:
    """Between semicolons, a comma is a decimal mark."""
    words = text.replace(",", ".").split(";") if ";" in text else re.split(r",|\s(?![a-z])", text)
    try:
        numbers = [metres_in(w) for w in words if w.strip()]
    except ValueError:
        numbers = []
    if not numbers or not all(map(math.isfinite, numbers)):
        raise UserError(f"{option} takes metres or a unit, such as 2.5,4 or 5ft, not {text!r}.")
    return numbers


def _once_each(points: list[Point]) -> list[Point]:
    seen = set()
    for point in points:
        if point in seen:
            raise UserError(f"{point} is listed twice. To measure it again, use another `run`.")
        seen.add(point)
    return points
