"""The locator's method for a surveyed site: readings to distances to a position, in integers.

The inputs are those of the host's positioning/cascade.py, and the test for an unfamiliar scan is
that of its references.py, which explains the constants.
"""

from array import array

from . import features as f
from . import installed
from .estimator import UNFAMILIAR, builtin_mm
from .locator import AMBIGUOUS, NO_ANCHORS
from .native import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .estimator import Estimator
    from .locator import Found

_STEPS_PER_SIGMA = const(4)
_MARGIN_MM_PER_CM = const(20)
_OUTLIER = const(16)
_HALVING = const(22)
_BEST_WEIGHT = const(1024)

site_placing, site_ranging = installed("site_placing"), installed("site_ranging")


class Method:
    tracker = None

    def __init__(self, site: "Any", motion: str, native: bool) -> None:
        if any(tuple(_predict(site, array("i", codes))) != at_mm for codes, at_mm in site.CHECKS):
            raise ValueError("fails its check vectors")
        self._site = site
        self._readings: dict[int, Any] = {}
        self.clear = self._readings.clear

    def add(self, number: int, estimator: "Estimator", now_ms: int) -> None:
        if reading := _reading(self._site, number, estimator):
            self._readings[number] = reading

    def locate(self, now_ms: int) -> str | None:
        if not self._readings:
            return NO_ANCHORS
        flag, self._found = _fix(self._site, self._readings)
        return flag

    def found(self, flag: str | None) -> "Found":
        return self._found


def _reading(site: "Any", number: int, estimator: "Estimator") -> "Sequence[int | None] | None":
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


def _fix(site: "Any", readings: "dict[int, Any]") -> "tuple[str | None, Found]":
    codes, count, usual = array("i", site.UNHEARD), len(readings), site.USUAL_ANCHORS
    for i, source in enumerate(site.SOURCES):
        if (value := _value(readings, source)) is not None:
            codes[i] = value
    flag = AMBIGUOUS if count < min(3, usual) else None
    radius_mm, margin_mm = site.UNCERTAINTY_MM * max(usual, count) // count, 0
    if hasattr(site, "REFERENCES"):  # a site file of version 1 has none
        is_unfamiliar, steps, beyond_cm = _scores(site.REFERENCES, readings, bool(flag))
        margin_mm = _MARGIN_MM_PER_CM * beyond_cm
        if is_unfamiliar:
            flag, radius_mm = UNFAMILIAR, radius_mm + radius_mm * steps // _STEPS_PER_SIGMA
    return flag, (_predict(site, codes), radius_mm + margin_mm, count, ())


def _value(readings: "dict[int, Any]", source: int) -> "Any":
    return readings[source // 3][source % 3] if source // 3 in readings else None


def _scores(references: "Any", readings: "dict[int, Any]", few: bool) -> "tuple[bool, int, int]":
    """Whether the scan is unfamiliar, and the `steps` and `beyond_cm` of the host's Scores."""
    sources, lows, steps, table, beyond_cm, tolerance_cm, most_novelty, most_beyond_cm = references
    rows, heard = len(beyond_cm), 0
    squares, sums = array("i", bytes(4 * rows)), array("i", bytes(4 * rows))
    for i, source in enumerate(sources):
        if (value := _value(readings, source)) is not None:
            code, start, heard = (value - lows[i]) // steps[i], i * rows, heard + 1
            for row in range(rows):
                apart = code - table[start + row]
                apart = -apart if apart < 0 else apart
                sums[row] += apart
                squares[row] += apart * apart if apart < _OUTLIER else _OUTLIER * _OUTLIER
    least, nearest, weights, total_cm = min(squares), -1, 0, 0
    for row in range(rows):
        weight = _BEST_WEIGHT >> min((squares[row] - least) // _HALVING, 30)
        weights, total_cm = weights + weight, total_cm + weight * beyond_cm[row]
        if not beyond_cm[row] and (nearest < 0 or squares[row] < squares[nearest]):
            nearest = row
    mean_cm = max(total_cm // weights - tolerance_cm, 0)
    is_novel = squares[nearest] // heard > most_novelty
    return is_novel or (mean_cm > most_beyond_cm and not few), sums[nearest] // heard, mean_cm


def _predict(site: "Any", codes: "array[int]") -> "array[int]":
    distances_mm = array("i", bytes(4 * site.DISTANCES))
    if site.DISTANCES > 1:
        site_ranging.predict_int(codes, distances_mm)
    else:
        distances_mm[0] = site_ranging.predict_int(codes)
    at_mm = array("i", bytes(4 * len(site.ORIGIN_MM)))
    site_placing.predict_int(distances_mm, at_mm)
    return at_mm
