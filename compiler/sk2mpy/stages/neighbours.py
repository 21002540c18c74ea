"""The stage of nearest neighbours."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from ..ir import Ints, Record, batches, nearest_of, require
from .bounds import Bounds, Shift, Word, require_small


class IntNeighbours(Record):
    """`bias`, plus the `targets` of the `k` points that are nearest to the place.

    The place is `(x * gain >> down) - origin`.

    A classifier has a count of `classes` and no bias, and a point's target is the class that it
    votes for. Where k points do not lie within `reach`, all gaps are quartered until they do.
    With `by_distance` the result is a mean, weighted by the inverse of the distances.
    """

    kind: Literal["neighbours"] = "neighbours"
    WEIGHT_BITS: ClassVar[int] = 13
    gain: list[Annotated[int, Field(ge=0, le=4096)]]
    down: list[Shift]
    origin: list[Word]
    points: list[list[Word]]
    targets: list[list[Annotated[int, Field(ge=0, le=65535)]]] = Field(min_length=1)
    bias: list[Word]
    classes: int = Field(ge=0, le=512)
    k: int = Field(ge=1, le=256)
    squared: bool  # or else the distance is the sum of the gaps
    by_distance: bool

    @staticmethod
    def reach(squared: bool) -> int:
        """Four squares of the first are a small integer, and so is the second with its weight."""
        return 16_383 if squared else 65_535

    def run(self, rows: Ints) -> Ints:
        points, targets = np.array(self.points), np.array(self.targets)
        if self.classes:
            targets = (targets == np.arange(self.classes)).astype(np.int64)
        sums = []
        for batch in batches(len(rows), points.size // 8 + 1):
            places = (rows[batch] * self.gain >> self.down) - self.origin
            gaps = points - places[:, None]
            nearest, distances = self._nearest(gaps)
            weights = self._weights(distances) if self.by_distance else np.ones_like(nearest)
            sums.append((targets[nearest] * weights[..., None]).sum(axis=1))
        total = np.vstack(sums)
        return total if self.classes else (total >> self.WEIGHT_BITS * self.by_distance) + self.bias

    def _nearest(self, gaps: Ints) -> tuple[Ints, Ints]:
        power = 1 + self.squared
        distances = (np.abs(gaps) ** power).sum(axis=2)
        nearest = nearest_of(distances, self.k)
        distances = np.take_along_axis(distances, nearest, axis=1)
        if (far := distances[:, -1] >= self.reach(self.squared) ** power).any():
            nearest[far], distances[far] = self._nearest(gaps[far] >> 2)
        return nearest, distances

    def _weights(self, distances: Ints) -> Ints:
        """They add up to 2**WEIGHT_BITS, and the nearest point has what rounding leaves."""
        if self.squared:  # first made as large as can be, for the roots' sake
            spare = (30 - np.frexp(distances[:, -1:])[1]) // 2 * 2
            distances = np.sqrt(distances << spare).astype(np.int64)
        ratios = (distances[:, :1] << 14) // np.maximum(distances, 1)
        ratios[distances == 0] = 1 << 14
        weights = (ratios << self.WEIGHT_BITS) // ratios.sum(axis=1, keepdims=True)
        weights[:, 0] += (1 << self.WEIGHT_BITS) - weights.sum(axis=1)
        return np.asarray(weights)

    def prove(self, bounds: Bounds) -> Bounds:
        columns = zip(bounds, self.gain, self.down, self.origin, *self.points, strict=True)
        for (low, high), gain, down, *places in columns:
            require_small(low * gain, high * gain)
            require_small(low * gain >> down, high * gain >> down, *places, limit=2**24)
        outputs = 1 if self.classes else len(self.bias)
        shaped = np.shape(self.targets) == (len(self.points), outputs)
        require(shaped and self.k <= len(self.points), "the neighbours' tables do not match")
        if self.classes:
            require(max(self.targets)[0] < self.classes, "a point's class does not exist")
            return [(0, 1 << self.WEIGHT_BITS if self.by_distance else self.k)] * self.classes
        tops = np.max(self.targets, axis=0) * (1 if self.by_distance else self.k) + self.bias
        require_small(*tops.tolist())
        return [*zip(self.bias, tops.tolist(), strict=True)]
