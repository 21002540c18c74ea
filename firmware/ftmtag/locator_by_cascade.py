"""The locator's method for a surveyed site: readings to distances to a position, in integers.

The inputs are those of the host's positioning/cascade.py.
"""

from array import array

from . import features as f
from . import installed
from .estimator import builtin_mm

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .estimator import Estimator
    from .locator import Fix

site_placing, site_ranging = installed("site_placing"), installed("site_ranging")


def passes_checks(site: "Any") -> bool:
    return all(tuple(_predict(site, array("i", codes))) == at_mm for codes, at_mm in site.CHECKS)


def reading(site: "Any", number: int, estimator: "Estimator") -> "Sequence[int | None] | None":
    """The range, the RSSI and 1 for heard. A bit of CHANNELS says whether the site has each."""
    values, channels = estimator.features.values, site.CHANNELS[number]
    if values[f.FRAME_COUNT] == 0:  # its line says that it failed
        return None
    has_edge = values[f.RTT_EDGE_PS] != f.MISSING
    range_mm = builtin_mm(values) if has_edge else 10 * values[f.DIST_EST_CM]
    found = (
        range_mm if channels & 1 and abs(range_mm) <= 2_500_000 else None,
        values[f.RSSI_CDBM] if channels & 2 and f.MISSING < values[f.RSSI_CDBM] < 0 else None,
        1,
    )
    return None if found == (None, None, 1) else found


def fix(site: "Any", readings: "dict[int, Any]") -> "Fix":
    codes, count, usual = array("i", site.UNHEARD), len(readings), site.USUAL_ANCHORS
    for i, source in enumerate(site.SOURCES):
        if source // 3 in readings and (value := readings[source // 3][source % 3]) is not None:
            codes[i] = value
    flag = "ambiguous" if count < min(3, usual) else None
    return _predict(site, codes), site.UNCERTAINTY_MM * max(usual, count) // count, flag, count


def _predict(site: "Any", codes: "array[int]") -> "array[int]":
    distances_mm = array("i", bytes(4 * site.DISTANCES))
    if site.DISTANCES > 1:
        site_ranging.predict_int(codes, distances_mm)
    else:
        distances_mm[0] = site_ranging.predict_int(codes)
    at_mm = array("i", bytes(4 * len(site.ORIGIN_MM)))
    site_placing.predict_int(distances_mm, at_mm)
    return at_mm
