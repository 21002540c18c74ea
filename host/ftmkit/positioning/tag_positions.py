"""The positions that a tag would give, from the host. It stands in for the virtual board."""

from collections.abc import Hashable

from ..data.messages import PositionRow
from ..data.scans import Scan
from ..data.table import Session
from .fixes import Fix, row_of
from .geometry import Geometry
from .locate import Locator
from .readings import as_named
from .track import WALKING, RangeTrack


class TagPositions:
    def __init__(self, locator: Locator, track: bool = True, motion: str = WALKING) -> None:
        self._locator, self._tracks, self._motion = locator, track, motion
        self._sweep = Scan()
        self._track: dict[Hashable, RangeTrack] = {}  # of the latest run and tag

    def add(self, row: Session, ends_sweep: bool) -> PositionRow | None:
        """One after each session of a track, and otherwise one for each sweep."""
        locator, row = self._locator, as_named(row, self._locator.macs)
        if self._tracks and "time_s" in row and isinstance(locator, Geometry):
            walk, scan = (row.get("run"), row.get("tag"), row.get("recording")), Scan()
            self._track = {walk: self._track.get(walk) or RangeTrack(locator, self._motion)}
            scan.add(row, locator.reading(row))
            return row_of(Scan(), self._track[walk].add(scan))
        reading = locator.reading(row)
        self._sweep.add({"time_s": 0}, reading and reading._replace(time_s=0))
        if not ends_sweep:
            return None
        sweep, self._sweep = self._sweep, Scan()
        if isinstance(locator, Geometry):
            fix = RangeTrack(locator, self._motion).add(sweep)
        else:
            [fix] = locator.locate([sweep])
        return row_of(Scan(), Fix(fix.position, fix.uncertainty_m, fix.flag, fix.anchors))
