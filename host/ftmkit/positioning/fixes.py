"""A position, and its row in POSITIONS.csv."""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Final, NamedTuple, cast

from ftmtag.locator import COVARIANCE, NO_ANCHORS, VELOCITY

from ..anchors import Position
from ..data.messages import PositionRow
from ..data.scans import Scan
from ..data.table import Cells, is_synthetic

UNFAMILIAR = "unfamiliar"
RADIUS_PER_SIGMA = 2.15  # of the circle that holds 90% of a round Gaussian
ESTIMATES: Final = ("est_x_m", "est_y_m", "est_z_m")
_ALWAYS = ("scan", "time_s", "est_x_m", "est_y_m", "uncertainty_m", "flag", "anchors")
_ORDER = tuple(PositionRow.__annotations__)


class Fix(NamedTuple):
    position: Position = ()  # x and y, and z where it is known
    uncertainty_m: float = math.nan  # the radius of the 90% region, on the floor plan
    flag: str | None = NO_ANCHORS
    anchors: int = 0  # that it is computed from
    distances_m: Mapping[str, float] = MappingProxyType({})
    room_chances: Mapping[str, float] = MappingProxyType({})  # from a site that learned rooms
    velocity_m_s: Sequence[float] = ()  # of a track, along x and y
    covariance_m2: Sequence[
        float
    ] = ()  # of a track: the variances of x and y, and their covariance

    def widened_to(self, radius_m: float) -> "Fix":
        """A covariance grows alike in all directions."""
        if radius_m <= self.uncertainty_m or not self.covariance_m2:
            return self._replace(uncertainty_m=max(radius_m, self.uncertainty_m))
        more = (radius_m**2 - self.uncertainty_m**2) / RADIUS_PER_SIGMA**2
        xx, yy, xy = self.covariance_m2
        return self._replace(uncertainty_m=radius_m, covariance_m2=(xx + more, yy + more, xy))


def row_of(scan: Scan, fix: Fix) -> PositionRow:
    """`error_m` is measured on the floor plan, whatever the heights, and for real scans only."""
    row = scan.labels | {"anchors": fix.anchors} | ({"flag": fix.flag} if fix.flag else {})
    if fix.position:
        lengths_m = dict(zip(ESTIMATES, fix.position, strict=False))
        lengths_m["uncertainty_m"] = fix.uncertainty_m
        if "x_m" in row and "y_m" in row and not is_synthetic(row):
            lengths_m["error_m"] = math.dist(
                fix.position[:2], (scan.labels["x_m"], scan.labels["y_m"])
            )
        lengths_m.update(zip(VELOCITY, fix.velocity_m_s, strict=False))
        row.update(zip(COVARIANCE, [round(m2, 4) + 0.0 for m2 in fix.covariance_m2], strict=False))
        lengths_m |= {f"dist_{anchor}_m": each for anchor, each in fix.distances_m.items()}
        row |= {name: round(each, 3) + 0.0 for name, each in lengths_m.items()}
    return cast(PositionRow, row)  # with a column for each of a cascade's distances


def columns_of(positions: Sequence[Cells]) -> list[str]:
    """The header of POSITIONS.csv. A cascade's distances come last."""
    used = dict.fromkeys(_ALWAYS) | {name: None for row in positions for name in row}
    return [name for name in _ORDER if name in used] + [n for n in used if n not in _ORDER]
