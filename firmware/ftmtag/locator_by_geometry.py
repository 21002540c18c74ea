"""The locator's method for anchors in known places. It feeds the solver as `Geometry` does."""

from . import multilateration
from .estimator import TOO_CLOSE
from .intervals import outdoor_low_mm

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .estimator import Estimator
    from .locator import Fix


def passes_checks(site: "Any") -> bool:
    ranges, heights, expected = site.CHECK
    return all(abs(a - b) < 0.01 for a, b in zip(multilateration.solve(ranges, heights), expected))


def reading(site: "Any", number: int, estimator: "Estimator") -> "Sequence[float] | None":
    """The range and its standard deviation."""
    own_mm, low_mm, high_mm = estimator.own_est_mm, estimator.low_mm, estimator.high_mm
    if own_mm is None or low_mm is None or high_mm is None:
        return multilateration.TOO_CLOSE_M if estimator.flag == TOO_CLOSE else None
    low_mm = outdoor_low_mm(own_mm, low_mm, high_mm) or low_mm
    return own_mm / 1000, multilateration.sigma_m(low_mm / 1000, own_mm / 1000, high_mm / 1000)


def fix(site: "Any", readings: "dict[int, Any]") -> "Fix":
    heard = sorted([(m, site.PLACES_MM[3 * n : 3 * n + 3], s) for n, (m, s) in readings.items()])
    del heard[multilateration.MOST_RANGES :]
    # Floats are finest near 0, so the nearest anchor is put there.
    x0, y0, _ = heard[0][1]
    ranges = [((x - x0) / 1000, (y - y0) / 1000, z / 1000, m, s) for m, (x, y, z), s in heard]
    del heard
    x, y, z, radius_m, ambiguous = multilateration.solve(ranges, (0, site.SPAN_MM / 1000))
    flag = multilateration.AMBIGUOUS if ambiguous else None
    if site.GIVES_HEIGHT and len(ranges) < 4:
        flag = flag or multilateration.AMBIGUOUS_HEIGHT
    at_mm = (x0 + round(1000 * x), y0 + round(1000 * y), round(1000 * z))
    return at_mm[: 2 + (site.GIVES_HEIGHT and not flag)], round(1000 * radius_m), flag, len(ranges)
