"""The virtual board on a simulated site, where the tag stands wherever it is asked to."""

import time
from binascii import crc32
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import count

import numpy as np

from ..data.table import Session
from ..monitor.sources import from_virtual_board
from ..simulation import RadioPath
from .campaign_table import SIMULATED
from .points import Point

ANCHOR = "02:00:00:00:00:01"

_SESSION_S = 0.05
_FRAMES = 32


class SimulatedSite:
    def __init__(self, first: Point) -> None:
        self._placements = count()
        self.place(first)

    def place(self, point: Point) -> None:
        paths = {name or ANCHOR: _path(name, true_m) for name, true_m in point.truths_m.items()}
        self._now = next(self._placements), paths

    def sessions(self) -> Generator[Session, None, None]:
        with closing(from_virtual_board(self._rows(), None, session_s=_SESSION_S)) as rows:
            for row in rows:
                if row.pop("recording") == self._now[0]:  # the radio is fed a sweep ahead
                    yield row

    def _rows(self) -> Iterator[Session]:
        set_up: Session = {"chip": SIMULATED, "frames_requested": _FRAMES}
        started_at = time.monotonic()
        for scan in count():
            placement, paths = self._now
            for name, path in paths.items():
                when: Session = {"time_s": round(time.monotonic() - started_at, 3), "scan": scan}
                where: Session = {"anchor": name, "recording": placement}
                yield set_up | when | where | path.session(_FRAMES)


def _path(anchor: str, true_m: float) -> RadioPath:
    """A place keeps its multipath from one visit to the next, but not its noise."""
    random = np.random.default_rng(bits := np.random.PCG64(crc32(f"{anchor} {true_m}".encode())))
    path = RadioPath(true_m, random, blocked=0)  # a tape measure needs a line of sight
    bits.advance(time.time_ns())
    return path
