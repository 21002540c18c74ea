"""Positions with no survey: multilateration, on many scans at once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np

from ftmtag.locator import AMBIGUOUS, AMBIGUOUS_HEIGHT

from ..anchors import Position
from ..data.identity import by_mac, mac_of
from ..data.scans import Reading, Scan
from ..data.table import Session
from ..errors import UserError
from ..learning import Floats
from . import multilateration
from .fixes import Fix
from .readings import estimated

_MAX_SPAN_M = 100_000
_BATCH = 8192
_FEW = 12  # scans, below which floats are quicker than arrays


class Millimetres(NamedTuple):
    """The anchors as the tracker takes them, on the host and on a tag."""

    origin: tuple[int, ...]
    places: tuple[int, ...]
    span: int
    numbers: dict[str, int]


class Geometry:
    """Multilateration from the ranges to anchors whose positions are known.

    Args:
        anchors: Each anchor's x, y and perhaps z in metres, under its MAC or network name.
        height_m: The tag's z, if that is known and the anchors have heights.
        calibrates: Learn the ranges' offsets and scale from the scans, where that helps.
    """

    method = "multilateration"

    def __init__(
        self,
        anchors: Mapping[str, Position],
        height_m: float | None = None,
        calibrates: bool = True,
    ) -> None:
        self.anchors, self.calibrates = dict(anchors), calibrates
        self.macs = by_mac(anchors)
        self.places = {mac_of(name): (*at, 0.0)[:3] for name, at in anchors.items()}
        if len(self.places) < len(anchors):
            raise UserError("Two lines of the anchors file name the same anchor. Delete one.")
        if (span_m := np.ptp([*self.places.values()], axis=0).max()) > _MAX_SPAN_M:
            raise UserError(f"The anchors span {span_m:,.0f} m. Give metres, from one origin.")
        heights = [at[2] for at in anchors.values() if at[2:]]
        if height_m is not None and not (heights and abs(height_m) < 1e5):
            raise UserError(
                "`height_m` takes metres, and needs the anchors' heights in a column z_m."
            )
        low, high = min(heights, default=0), max(heights, default=0)
        self.gives_height = height_m is None and high - low >= multilateration.LEVEL_M
        if height_m is not None or not heights:  # `heights_m` are the bounds of the tag's z
            self.heights_m = height_m or 0.0, height_m or 0.0
        else:  # from the floor up; the mirror image above a ceiling full of anchors is left out
            floor_m = 0 if low >= 0 else low - (high - low) / 2
            self.heights_m = floor_m, max(high + (high - low) / 2, floor_m + 2)

    @property
    def plan(self) -> Floats:
        """The anchors' x and y."""
        return np.array([*self.places.values()], dtype=float)[:, :2]

    @cached_property
    def in_mm(self) -> Millimetres:
        low_m, high_m = self.heights_m
        places_m = [self.places[mac] for mac in self.macs]
        origin = tuple(round(1000 * m) for m in (*places_m[0][:2], low_m))
        places = tuple(round(1000 * m) - origin[i] for at in places_m for i, m in enumerate(at))
        numbers = {mac: number for number, mac in enumerate(self.macs)}
        return Millimetres(origin, places, round(1000 * (high_m - low_m)), numbers)

    def reading(self, row: Session) -> Reading | None:
        return estimated(row)

    def locate(self, scans: Sequence[Scan]) -> list[Fix]:
        ranges = [self._ranges(scan) for scan in scans]
        by_count = defaultdict(list)
        for index, each in enumerate(ranges):
            by_count[len(each)].append(index)
        fixes = [Fix()] * len(scans)
        for count, indices in by_count.items():
            for start in range(0, len(indices) if count else 0, _BATCH):
                batch = indices[start : start + _BATCH]
                solutions = self._solved([ranges[index] for index in batch])
                for index, found in zip(batch, solutions, strict=True):
                    fixes[index] = self._fix(found[:3], found[3], bool(found[4]), count)
        return fixes

    def _fix(self, at: Sequence[float], radius_m: float, ambiguous: bool, anchors: int) -> Fix:
        if ambiguous:
            return Fix(tuple(at[:2]), radius_m, AMBIGUOUS, anchors)
        if self.gives_height and anchors < 4:
            return Fix(tuple(at[:2]), radius_m, AMBIGUOUS_HEIGHT, anchors)
        return Fix(tuple(at[: 2 + self.gives_height]), radius_m, None, anchors)

    def _ranges(self, scan: Scan) -> list[tuple[float, ...]]:
        """One for each anchor, the shortest first."""
        heard = defaultdict(list)
        for reading in scan.readings:
            if reading.anchor in self.places:
                heard[reading.anchor].append((reading.range_m, reading.sigma_m))
        ranges = [
            (*self.places[anchor], *(map(median, zip(*each, strict=True)) if each[1:] else each[0]))
            for anchor, each in heard.items()
        ]
        return sorted(ranges, key=lambda each: (each[3], each))[: multilateration.MOST_RANGES]

    def _solved(self, scans: list[list[tuple[float, ...]]]) -> Sequence[Sequence[float]]:
        if len(scans) < _FEW:
            return [multilateration.solve(ranges, self.heights_m) for ranges in scans]
        ranges = np.ascontiguousarray(np.transpose(scans, (1, 2, 0)), dtype=float)
        found: list[list[float]] = np.transpose(
            multilateration.solve([*ranges], self.heights_m)
        ).tolist()
        return found
