"""Drawn rooms: the share of a position's uncertainty that lies within each outline."""

from collections.abc import Sequence

import numpy as np

from ..learning import Floats, Ints
from ..rooms import AWAY, Room
from .fixes import RADIUS_PER_SIGMA, UNFAMILIAR, Fix

_SAMPLES = 64
_LEAST_SIGMA_M = 0.05
_AWAY_ODDS = 0.1  # a position just beyond an outer wall is more often an error than an outing
_BELOW_FLOOR_M = 0.2  # a height so little below a floor is still on it


def _gaussian_spiral(count: int) -> Floats:
    """Points that fill a standard normal distribution evenly, in the manner of a sunflower."""
    radii = np.sqrt(-2 * np.log((np.arange(count) + 0.5) / count))
    angles = np.pi * (3 - 5**0.5) * np.arange(count)
    return np.asarray(radii * [np.cos(angles), np.sin(angles)])


_OFFSETS = _gaussian_spiral(_SAMPLES)


class DrawnRooms:
    """`height_m` is the tag's z, for positions that have none."""

    def __init__(self, rooms: Sequence[Room], height_m: float | None = None) -> None:
        self._names, self._height_m = [room.name for room in rooms], height_m
        self._floors_m = np.array([room.floor_m or 0 for room in rooms])
        outlines = [np.array(room.corners_m, float) for room in rooms]
        self._starts = np.vstack(outlines).T
        self._ends = np.vstack([np.roll(each, -1, axis=0) for each in outlines]).T
        self._first_walls: Ints = np.cumsum([0, *map(len, outlines[:-1])])
        # Where outlines overlap, the smaller has the place: a desk may be drawn within an office.
        self._by_size = np.argsort(
            [np.ptp(each, axis=0).prod() for each in outlines], kind="stable"
        )

    def chances(self, fix: Fix) -> dict[str, float]:
        """The chance of each room and of AWAY. Empty where there is no position."""
        if not fix.position:
            return {}
        sigma_m = max(fix.uncertainty_m / RADIUS_PER_SIGMA, _LEAST_SIGMA_M)
        inside = self._inside(np.reshape(fix.position[:2], (2, 1)) + sigma_m * _OFFSETS)
        weights = dict.fromkeys([*self._names, AWAY], 0.0)
        for floor_m in self._storeys(fix):
            here = self._by_size[self._floors_m[self._by_size] == floor_m]
            table = np.column_stack([inside[:, here], np.ones(_SAMPLES, bool)])
            *counts, outside = np.bincount(table.argmax(axis=1), minlength=len(here) + 1).tolist()
            for room, count in zip(here, counts, strict=True):
                weights[self._names[room]] += count
            weights[AWAY] += outside * (1 if fix.flag == UNFAMILIAR else _AWAY_ODDS)
        total = sum(weights.values())
        return {name: weight / total for name, weight in weights.items()}

    def _storeys(self, fix: Fix) -> list[float]:
        """The floor that the tag is on, or all if its height is not known."""
        floors_m = sorted({*self._floors_m.tolist()})
        if (z_m := next(iter(fix.position[2:]), self._height_m)) is None:
            return floors_m
        return [each for each in floors_m if each <= z_m + _BELOW_FLOOR_M][-1:] or floors_m[:1]

    def _inside(self, points: Floats) -> Floats:
        """Point by room. A ray from a point within an outline crosses an odd number of walls."""
        (x, y), (x0, y0), (x1, y1) = points[:, :, None], self._starts, self._ends
        is_left = ((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0) > 0) == (y1 > y0)
        crosses = ((y0 > y) != (y1 > y)) & is_left
        return np.asarray(np.logical_xor.reduceat(crosses, self._first_walls, axis=1))
