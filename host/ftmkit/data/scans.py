"""Scans: the sessions of one tag in one sweep over its anchors."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import groupby
from math import dist, inf, nan
from typing import Any, NamedTuple

from .identity import anchor_key
from .table import FILE, OF_TAG, SYNTHETIC, Cells, Session

_KEY = ("run", "tag", "scan", "recording", SYNTHETIC, FILE)
_LABELS = ("scan", "time_s", "run", "tag", "x_m", "y_m", "z_m", "room", SYNTHETIC, *OF_TAG)
_LONGEST_SCAN_S = 120
_WIDEST_SCAN_M = 10
_STANDING_M = 0.25  # in data with no times, the tag stands still for a scan


class Reading(NamedTuple):
    """What positioning takes from one session. What it lacks is NaN."""

    anchor: str  # as `mac_of` spells it
    time_s: float
    range_m: float
    sigma_m: float
    rssi_dbm: float


@dataclass(slots=True)
class Scan:
    """A scan as it is assembled. Tables, live tags and the virtual board all go by `takes`."""

    labels: dict[str, Any] = field(default_factory=dict)  # its id, time, run, tag and true place
    readings: list[Reading] = field(default_factory=list)
    anchors: set[str] = field(default_factory=set)  # of its sessions, the failed ones too
    key: tuple[Hashable, ...] = ()  # what its sessions share. The last is their file

    def takes(self, row: Session) -> bool:
        """Whether `row` continues this scan.

        It needs the same run, tag, file, recording and `scan`, and a time and place nearby. Without
        a `scan`, a scan ends where an anchor comes again.
        """
        if not self.anchors:
            return True
        is_same = _key(row) == self.key and not _apart(self.labels, row)
        return is_same and ("scan" in row or not self.has_anchor_of(row))

    def has_anchor_of(self, row: Session) -> bool:
        return anchor_key(row.get("anchor", "")) in self.anchors

    def add(self, row: Cells, reading: Reading | None = None) -> None:
        """The latest row gives the time and the truth, as a position is known only then."""
        labels = {name: row[name] for name in _LABELS if name in row}
        if self.labels:
            is_latest = row.get("time_s", inf) >= self.labels.get("time_s", -inf)
            labels = self.labels | labels if is_latest else labels | self.labels
        self.labels = labels
        self.key = self.key or _key(row)
        self.anchors.add(anchor_key(row.get("anchor", "")))
        if reading:
            self.readings.append(reading)


def scans_of(
    rows: Iterable[Session], reader: Callable[[Session], Reading | None], singly: bool = False
) -> list[Scan]:
    """A table's scans, in the order of their first rows, which may lie apart.

    With `singly`, a row that has no `scan` is a scan by itself. An anchor's own sessions form none.
    """
    scans: list[Scan] = []
    latest: dict[Hashable, Scan] = {}
    for key, group in groupby((row for row in rows if "from_anchor" not in row), _key):
        block, scan = [*group], latest.get(key)
        if scan and "scan" in block[0] and any(map(scan.has_anchor_of, block)):
            scan = None  # the id is used again
        for row in block:
            if (singly and "scan" not in row) or not (scan and scan.takes(row)):
                scans.append(scan := Scan({}, [], set(), key))
                latest[key] = scan
            scan.add(row, reader(row))
    return scans


def _key(row: Cells) -> tuple[Hashable, ...]:
    return tuple(map(row.get, _KEY))


def _apart(a: Cells, b: Cells) -> bool:
    timed = "time_s" in a and "time_s" in b
    if timed and abs(a["time_s"] - b["time_s"]) > _LONGEST_SCAN_S:
        return True
    moved_m = dist((a.get("x_m", nan), a.get("y_m", nan)), (b.get("x_m", nan), b.get("y_m", nan)))
    return moved_m > (_WIDEST_SCAN_M if timed else _STANDING_M)
