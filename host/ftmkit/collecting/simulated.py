"""The virtual board on a simulated site, where the tag stands wherever it is asked to."""

import time
from binascii import crc32
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import count, repeat

import numpy as np

from .. import walk
from ..data.table import Session
from ..errors import UserError
from ..monitor.sources import from_virtual_board
from ..simulation import RadioPath
from .campaign_table import SIMULATED
from .points import AtDistance, InRoom, Point

ANCHOR = "02:00:00:00:00:01"

_SESSION_S = 0.05
_FRAMES = 32
_ROOMS = {room.name: room for room in walk.ROOMS}


class SimulatedSite:
    def __init__(self, points: Sequence[Point]) -> None:
        if unknown := [p for p in points if isinstance(p, InRoom) and p.room not in _ROOMS]:
            raise UserError(
                f"The simulated flat has no room {unknown[0]}. Choose from: {', '.join(_ROOMS)}."
            )
        self._placements = count()
        self.place(points[0])

    def place(self, point: Point) -> None:
        self._now = next(self._placements), _sweeps(point)

    def sessions(self) -> Generator[Session, None, None]:
        with closing(from_virtual_board(self._rows(), None, session_s=_SESSION_S)) as rows:
            for row in rows:
                if row.pop("recording") == self._now[0]:  # the radio is fed a sweep ahead
                    yield row

    def _rows(self) -> Iterator[Session]:
        set_up: Session = {"chip": SIMULATED, "frames_requested": _FRAMES}
        started_at = time.monotonic()
        for scan in count():
            placement, sweeps = self._now
            for name, path in next(sweeps).items():
                when: Session = {"time_s": round(time.monotonic() - started_at, 3), "scan": scan}
                where: Session = {"anchor": name, "recording": placement}
                yield set_up | when | where | path.session(_FRAMES)


def _sweeps(point: Point) -> Iterator[dict[str, RadioPath]]:
    """Each sweep's paths. A point that names no anchors is in the flat of `ftmkit.walk`."""
    if isinstance(point, AtDistance) or point.truths_m:
        return repeat({name or ANCHOR: _path(name, m) for name, m in point.truths_m.items()})
    paths = walk.Paths(seed := crc32(str(point).encode()))
    if isinstance(point, InRoom):
        places = walk.stroll(_ROOMS[point.room], seed)
    else:
        places = repeat(point.position[:2])
    return ({name: paths.to(name, next(places)) for name in walk.ANCHORS} for _ in count())


def _path(anchor: str, true_m: float) -> RadioPath:
    """A place keeps its multipath from one visit to the next, but not its noise."""
    random = np.random.default_rng(bits := np.random.PCG64(crc32(f"{anchor} {true_m}".encode())))
    path = RadioPath(true_m, random, blocked=0)  # a tape measure needs a line of sight
    bits.advance(time.time_ns())
    return path
