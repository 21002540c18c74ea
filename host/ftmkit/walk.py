"""A simulated tag that walks through a flat. PLAN is its floor plan."""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count, cycle, pairwise
from pathlib import Path

import numpy as np

from .anchors import Position
from .data.table import Session
from .rooms import AWAY, Room, cross, rectangle
from .simulation import SESSION_S, RadioPath

TAG = "walker"
ANCHORS: dict[str, Position] = {
    "sofa": (0.3, 0.3),
    "kitchen": (0.3, 7.7),
    "hall": (6.7, 4.9),
    "balcony": (6.7, 0.3),
    "study": (11.7, 0.3),
    "bedroom": (11.7, 7.7),
}
ROOMS = (
    Room("living", rectangle((0, 0), (7, 5))),
    Room("kitchen", rectangle((0, 5), (4.5, 8))),
    Room("bath", rectangle((4.5, 5), (7, 8))),
    Room("study", rectangle((7, 0), (12, 3.5))),
    Room("bedroom", rectangle((7, 3.5), (12, 8))),
)
PLAN = Path(__file__).parent / "simulation" / "flat.svg"
PLAN_EXTENT_M = (-0.5, -0.5, 12.5, 8.5)
# The inner walls, between their doors.
WALLS = (
    ((0, 5), (2.4, 5)),
    ((4.5, 5), (4.5, 8)),
    ((3.9, 5), (5.2, 5)),
    ((6.1, 5), (7, 5)),
    ((7, 0), (7, 2.2)),
    ((7, 3.1), (7, 3.8)),
    ((7, 4.7), (7, 8)),
    ((7, 3.5), (12, 3.5)),
)
# x, y, and the seconds that the tag stays there.
_ROUTE = (
    (4.4, 2.4, 2),
    (3.2, 3.8, 0),
    (3.1, 5.6, 0),
    (2.6, 6.6, 0),
    (1.3, 6.6, 4),
    (3.0, 5.8, 0),
    (3.4, 4.3, 0),
    (7.8, 4.25, 0),
    (8.6, 5.2, 0),
    (8.6, 6.9, 3),
    (8.2, 4.3, 0),
    (6.2, 4.2, 0),
    (6.0, 2.7, 0),
    (8.4, 2.6, 0),
    (10.2, 1.7, 5),
    (7.8, 2.6, 0),
    (6.2, 2.6, 0),
    (5.2, 1.2, 0),
    (3.4, 1.3, 0),
)
_SPEED = 0.6  # m/s
_FROM_WALLS_M = 0.5  # that a person keeps
_STRETCH_M = (1, 3)  # for which a path keeps its multipath
_BLOCKED, _BLOCKED_A_WALL = 0.05, 0.15  # the chance of no line of sight (NLOS)
_FRAMES = 64


class Paths:
    """The radio paths to `ANCHORS` from one board, which may move."""

    def __init__(self, seed: int, indoors: bool = False) -> None:
        self._random, self._indoors = np.random.default_rng(seed), indoors
        self._paths: dict[str, RadioPath] = {}
        self._lasts_until_m = dict.fromkeys(ANCHORS, 0.0)
        self._walked_m = 0.0
        self._at: Position = ()

    def to(self, name: str, at: Position) -> RadioPath:
        self._walked_m, self._at = self._walked_m + math.dist(at, self._at or at), at
        true_m = round(math.dist(at, ANCHORS[name]), 3)
        if self._walked_m >= self._lasts_until_m[name]:
            blocked = _BLOCKED + _BLOCKED_A_WALL * walls_between(at, ANCHORS[name])
            self._paths[name] = RadioPath(true_m, self._random, blocked, self._indoors)
            self._lasts_until_m[name] = self._walked_m + self._random.uniform(*_STRETCH_M)
        self._paths[name].true_m = true_m
        return self._paths[name]


def place_at(time_s: float) -> Position:
    return _lap()[int(time_s / SESSION_S) % len(_lap())]


def room_at(at: Position) -> str:
    for name, ((left, bottom), _, (right, top), _), _ in ROOMS:
        if left <= at[0] <= right and bottom <= at[1] <= top:
            return name
    return AWAY


def spot_in(room: Room, random: np.random.Generator) -> Position:
    low, _, high, _ = np.array(room.corners_m)
    return tuple(random.uniform(low + _FROM_WALLS_M, high - _FROM_WALLS_M).round(3).tolist())


def stroll(room: Room, seed: int = 0) -> Iterator[Position]:
    """The places of a tag that is carried about in one room, without end."""
    random = np.random.default_rng(seed)
    for start, end in pairwise(spot_in(room, random) for _ in count()):
        yield from steps(start, end)


def steps(start: Position, end: Position) -> list[Position]:
    """The place at each session on a straight walk."""
    sessions = round(math.dist(start, end) / _SPEED / SESSION_S)
    return [*map(tuple, np.linspace(start, end, sessions, endpoint=False).round(3).tolist())]


def walk(seed: int = 0, start_s: float = 0) -> Iterator[Session]:
    """Sessions with each of `ANCHORS` in turn, one every `SESSION_S`, without end."""
    return sessions_at((place_at(start_s + step * SESSION_S) for step in count()), seed)


def sessions_at(places: Iterable[Position], seed: int = 0) -> Iterator[Session]:
    """The same for another way through the flat: a session at each of `places`."""
    paths = Paths(seed)
    for step, (name, at) in enumerate(zip(cycle(ANCHORS), places)):
        path = paths.to(name, at)
        when: Session = {
            "run": "simulated",
            "time_s": step * SESSION_S,
            "scan": step // len(ANCHORS),
        }
        where: Session = {"anchor": name, "tag": TAG, "x_m": at[0], "y_m": at[1]}
        where |= {"room": room_at(at), "true_m": path.true_m}
        yield when | where | {"frames_requested": _FRAMES} | path.session(_FRAMES)


def walls_between(a: Position, b: Position) -> int:
    return sum(cross((a, b), wall) for wall in WALLS)


@cache
def _lap() -> list[Position]:
    places: list[Position] = []
    for (*start, stay_s), (*end, _) in pairwise([*_ROUTE, _ROUTE[0]]):
        places += [tuple(start)] * round(stay_s / SESSION_S)
        places += steps(tuple(start), tuple(end))
    return places
