"""Range residuals, which show what the robust fit would otherwise hide."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from ..data.scans import Scan
from ..errors import log
from ..text import some
from .fixes import Fix
from .geometry import Geometry

_OFFSET_M = 2


def misfit_m(scans: Sequence[Scan], geometry: Geometry) -> float:
    """By how much a range typically misses its scan's position."""
    pairs = _residuals(zip(scans, geometry.locate(scans), strict=True), geometry).values()
    return median([abs(residual_m) for each in pairs for residual_m, _ in each] or [0])


def warn_of_residuals(found: Iterable[tuple[Scan, Fix]], geometry: Geometry) -> None:
    residuals_m, biased = [], []
    for anchor, each in _residuals(found, geometry).items():
        residual_m, distance_m = map(median, zip(*each, strict=True))
        residuals_m.append(residual_m)
        if residual_m < -2 - distance_m / 10:  # a wall can make it long
            biased.append(f"{geometry.macs[anchor]} ({residual_m:+.1f} m)")
    if residuals_m and (min(residuals_m) > _OFFSET_M or max(residuals_m) < -_OFFSET_M):
        log.warning(
            "All ranges miss the positions, by about %+.1f m. Check the anchors file and its "
            "unit, or remove the offset with `ftmkit calibrate`.",
            median(residuals_m),
        )
    elif biased:
        log.warning(
            "The ranges to %s fall short of the positions. Check the anchors file.",
            some(biased),
        )


def _residuals(
    found: Iterable[tuple[Scan, Fix]], geometry: Geometry
) -> dict[str, list[tuple[float, float]]]:
    """For each anchor, its residuals with their distances."""
    pairs = defaultdict(list)
    for scan, fix in found:
        for reading in scan.readings if fix.anchors >= 3 else ():
            if place := geometry.places.get(reading.anchor):
                distance_m = math.dist(fix.position, place[: len(fix.position)])
                pairs[reading.anchor].append((reading.range_m - distance_m, distance_m))
    return pairs
