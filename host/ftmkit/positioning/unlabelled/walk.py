"""The model's data: a sample of the scans of a walk."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...data.scans import Scan
from ...learning import Floats, Ints
from ..geometry import Geometry

FEWEST_PLACES = 6

_INDEPENDENT = 30  # scans that a walk among a few anchors is worth at most
# Differences in range: that make a scan worth keeping, and that no noise gives a tag at rest.
_NEAR_M, _APART_M = 0.7, 1.5
_LOOKED_AT = 2000  # scans
_LONGEST_M = 500


@dataclass(frozen=True)
class Walk:
    ranges_m: Floats  # a row for each scan and a column for each anchor. NaN is unheard
    scans: Ints  # the rows' numbers among the scans that were given
    places: int = 0  # that are well apart
    weight: float = 1  # of a scan. Their errors are not independent, as they share multipath
    pairs: Floats = field(default_factory=lambda: np.empty((0, 3)))  # two anchors and their range
    heights_m: Floats | None = None  # of the anchors
    tag_heights_m: tuple[float, float] = (0, 0)

    @classmethod
    def of(cls, scans: Sequence[Scan], macs: Sequence[str], most: int) -> Self:
        """Scans that differ, so that a tag at rest does not outvote its walk."""
        columns = {mac: column for column, mac in enumerate(macs)}
        numbers = np.random.default_rng(0).permutation(len(scans))[:_LOOKED_AT]
        ranges_m = np.full((len(numbers), len(macs)), np.nan)
        for row, number in zip(ranges_m, numbers.tolist(), strict=True):
            for reading in scans[number].readings:
                if reading.anchor in columns and abs(reading.range_m) < _LONGEST_M:
                    row[columns[reading.anchor]] = reading.range_m
        kept = _distinct(ranges_m, _NEAR_M, most)
        places = len(_distinct(ranges_m[kept], _APART_M, most))
        heard = np.isfinite(ranges_m[kept]).any(axis=0).sum()
        worth = min(2 * places, max(_INDEPENDENT, 3 * heard))
        return cls(ranges_m[kept], numbers[kept], places, min(1, worth / max(len(kept), 1)))

    @classmethod
    def among(cls, scans: Sequence[Scan], geometry: Geometry) -> Self:
        """Its columns follow `geometry.places`."""
        heard = {each.anchor for scan in scans[:: len(scans) // 200 + 1] for each in scan.readings}
        walk = cls.of(scans, [*geometry.places], min(max(64, 12 * len(heard)), 400))
        heights_m = np.array([*geometry.places.values()])[:, 2]
        return replace(walk, heights_m=heights_m, tag_heights_m=geometry.heights_m)

    def __len__(self) -> int:
        return len(self.ranges_m)

    @property
    def counts(self) -> Ints:
        """Of the scans in which each anchor is heard."""
        return np.asarray(np.isfinite(self.ranges_m).sum(axis=0))

    def distances_m(self, tags: NDArray[np.complexfloating], places: Floats) -> Floats:
        """From a position x + iy for each scan to each anchor."""
        rises_m = 0 if self.heights_m is None else self.heights_m - np.mean(self.tag_heights_m)
        return np.asarray(np.hypot(np.abs(tags[:, None] - places @ [1, 1j]), rises_m))

    def at(self, rows: Ints) -> Self:
        return replace(self, ranges_m=self.ranges_m[rows], scans=self.scans[rows])

    def without(self, anchor: int) -> Self:
        ranges_m = np.where(np.arange(self.ranges_m.shape[1]) == anchor, np.nan, self.ranges_m)
        return replace(self, ranges_m=ranges_m)

    def usable(self) -> Self:
        """Any position fits two ranges, so a scan needs three."""
        return self.at(np.flatnonzero(np.isfinite(self.ranges_m).sum(axis=1) >= 3))

    def nearest(self, anchor: int) -> Self:
        """The scans in which an anchor is best heard."""
        count = min(self.counts[anchor], _INDEPENDENT)
        return self.at(np.argsort(self.ranges_m[:, anchor])[:count])


def _distinct(ranges_m: Floats, apart_m: float, most: int) -> list[int]:
    """Scans with three ranges or more, each of which differs from the others in a third of them."""
    kept: list[int] = []
    left = np.flatnonzero(np.isfinite(ranges_m).sum(axis=1) >= 3)
    while len(left) and len(kept) < most:
        kept.append(left[0])
        differences_m = np.abs(ranges_m[left] - ranges_m[left[0]])
        near, far = (differences_m <= apart_m).sum(axis=1), (differences_m > apart_m).sum(axis=1)
        left = left[(near < 2) | (2 * far >= near)]
    return kept
