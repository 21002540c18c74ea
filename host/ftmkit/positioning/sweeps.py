"""Whole sweeps over the anchors, from the single sessions that a tracker takes."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from ..data.scans import Scan

_LONGEST_S = 10


class Sweeps:
    """Those of one tag."""

    def __init__(self) -> None:
        self._open = Scan()

    def add(self, scan: Scan) -> Scan | None:
        """The sweep that `scan` begins, which later ones extend. None if it extends one."""
        if len(scan.readings) != 1 or "time_s" not in scan.labels:
            return scan if scan.readings else None
        sweep, [reading] = self._open, scan.readings
        age_s = scan.labels["time_s"] - sweep.labels.get("time_s", math.inf)
        is_over = (
            reading.anchor in sweep.anchors
            or scan.labels.get("scan") != sweep.labels.get("scan")
            or not 0 <= age_s < _LONGEST_S
        )
        if is_over:
            sweep = self._open = Scan(scan.labels)
        sweep.readings.append(reading)
        sweep.anchors.add(reading.anchor)
        return sweep if is_over else None


def sweeps_of(scans: Iterable[Scan]) -> Iterator[Scan]:
    joined: dict[Hashable, Sweeps] = defaultdict(Sweeps)
    for scan in scans:
        if sweep := joined[scan.labels.get("run"), scan.labels.get("tag")].add(scan):
            yield sweep
