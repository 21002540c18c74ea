"""Ranges that do not fit their positions. A fit sets them aside, and so would hide the cause."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import median

from ..data.scans import Scan
from ..errors import log
from ..text import some
from .fixes import Fix
from .geometry import Geometry

_OFFSET_M = 2


def warn_of_misfits(found: Iterable[tuple[Scan, Fix]], geometry: Geometry) -> None:
    pairs = defaultdict(list)
    for scan, fix in found:
        for reading in scan.readings if fix.anchors >= 3 else ():
            if place := geometry.places.get(reading.anchor):
                distance_m = math.dist(fix.position, place[: len(fix.position)])
                pairs[geometry.macs[reading.anchor]].append(
                    (reading.range_m - distance_m, distance_m)
                )
    misses_m, odd = [], []
    for anchor, each in pairs.items():
        miss_m, distance_m = map(median, zip(*each, strict=True))
        misses_m.append(miss_m)
        if not -2 - distance_m / 10 < miss_m < 4 + distance_m / 2:
            odd.append(f"{anchor} ({miss_m:+.1f} m)")
    if misses_m and (min(misses_m) > _OFFSET_M or max(misses_m) < -_OFFSET_M):
        log.warning(
            "All ranges miss the positions, by about %+.1f m. Check the anchors file and its "
            "unit, or remove the offset with `ftmkit calibrate`.",
            median(misses_m),
        )
    elif odd:
        log.warning(
            "The ranges to %s miss the positions. Check the anchors file, or look for walls.",
            some(odd),
        )
