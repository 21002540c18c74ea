"""One tag's positions, scan after scan."""

import math
from operator import attrgetter

from ftmtag import multilateration

from ..data.scans import Scan
from .fixes import Fix
from .geometry import Geometry
from .tracker import GAP_S, Tracker

# The filter ignores correlated errors, so its spread is widened: see docs/measurements.md.
_RADIUS_PER_SPREAD = 2.0
_LEAST_VARIANCE = 0.1
_PERSISTENT_SHARE = 0.9
_LONG_PAUSE_S = 8


class RangeTrack:
    def __init__(self, geometry: Geometry) -> None:
        self._geometry, self._tracker = geometry, Tracker(geometry.heights_m)
        self._heard_s: dict[str, float] = {}

    def add(self, scan: Scan) -> Fix:
        """A scan with no range leaves the tag where it was, until the last is `GAP_S` old."""
        places, now_s = self._geometry.places, scan.labels["time_s"]
        first_s = min([now_s, *(each.time_s for each in scan.readings)])
        waking = is_long_pause(first_s - max(self._heard_s.values(), default=-math.inf))
        for anchor, time_s, range_m, sigma_m, _ in sorted(scan.readings, key=attrgetter("time_s")):
            if anchor in places:
                self._heard_s[anchor] = time_s if time_s == time_s else now_s
                self._tracker.add_range(self._heard_s[anchor], places[anchor], range_m, sigma_m)
        if waking and len(scan.readings) >= 3:  # a few hundred particles search a hall poorly
            [fix] = self._geometry.locate([scan])
            if fix.flag in (None, multilateration.AMBIGUOUS_HEIGHT):
                self._tracker.start_at(fix.position, fix.uncertainty_m)
        self._heard_s = {a: t for a, t in self._heard_s.items() if -GAP_S < t - now_s < 1}
        if not (heard := [places[anchor] for anchor in self._heard_s]):
            return Fix()
        (x, y, z), variance = self._tracker.estimate()
        age_s = max(0, now_s - max(self._heard_s.values()))
        radius_m = _radius_m(variance) + age_s  # at a walk of 1 m/s
        if ambiguous := multilateration.in_line(heard):  # the filter may have kept one side only
            x0, y0, across_x, across_y, *_ = multilateration.axes(
                heard, [1 / len(heard)] * len(heard)
            )
            off_m = (x - x0) * across_x + (y - y0) * across_y
            x, y, radius_m = x - off_m * across_x, y - off_m * across_y, radius_m + abs(off_m)
        return self._geometry.fix((x, y, z), radius_m, ambiguous, len(heard))


class FixTrack:
    """For a site, whose fixes need a whole scan each."""

    def __init__(self) -> None:
        self._tracker = Tracker((0, 0))

    def add(self, scan: Scan, fix: Fix) -> Fix:
        if not fix.position:
            return fix
        self._tracker.add_fix(scan.labels["time_s"], fix.position, fix.uncertainty_m)
        (x, y, _), variance = self._tracker.estimate()
        # A site's errors persist while the tag is near one place, so they do not average out.
        radius_m = max(_radius_m(variance), _PERSISTENT_SHARE * fix.uncertainty_m)
        return fix._replace(position=(x, y, *fix.position[2:]), uncertainty_m=radius_m)


def is_long_pause(pause_s: float) -> bool:
    """Whether the position before this pause says little of the next."""
    return not -1 < pause_s < _LONG_PAUSE_S


def _radius_m(variance: float) -> float:
    return _RADIUS_PER_SPREAD * math.sqrt(variance + _LEAST_VARIANCE)
