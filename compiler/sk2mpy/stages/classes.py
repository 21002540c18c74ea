"""Stages that make a class or probabilities of a classifier's scores."""

import math
from itertools import chain
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ..ir import Ints, Record, require
from .bounds import Bounds, Word, require_small

SHARE_BITS = 15  # a probability of 1 is 2**SHARE_BITS


class ArgMax(Record):
    """The index of the greatest value, and of equal ones the first."""

    kind: Literal["argmax"] = "argmax"

    def run(self, rows: Ints) -> Ints:
        return np.asarray(rows.argmax(axis=1, keepdims=True))

    def prove(self, bounds: Bounds) -> Bounds:
        require_small(*chain(*bounds))
        return [(0, len(bounds) - 1)]


class SubtractMax(Record):
    """Each value less the greatest of them, or less `ceiling` if that is lower."""

    kind: Literal["subtract_max"] = "subtract_max"
    ceiling: Word

    def run(self, rows: Ints) -> Ints:
        return np.asarray(rows - np.minimum(rows.max(axis=1, keepdims=True), self.ceiling))

    def prove(self, bounds: Bounds) -> Bounds:
        least, greatest = min(chain(*bounds)), max(chain(*bounds))
        ends = least - min(greatest, self.ceiling), max(greatest - self.ceiling, 0)
        require_small(least, greatest, *ends)
        return [ends] * len(bounds)


class Normalise(Record):
    """Each value's share of their sum. All are first halved until the sum has SHARE_BITS bits."""

    kind: Literal["normalise"] = "normalise"

    def run(self, rows: Ints) -> Ints:
        total = rows.sum(axis=1, keepdims=True)
        excess = np.maximum(np.frexp(total)[1] - SHARE_BITS, 0)
        return np.asarray((rows >> excess << SHARE_BITS) // np.maximum(total >> excess, 1))

    def prove(self, bounds: Bounds) -> Bounds:
        require(min(chain(*bounds)) >= 0, "a share could be negative")
        require_small(sum(high for _, high in bounds))
        return [(0, 1 << SHARE_BITS)] * len(bounds)


class Coupling(Record):
    """From the probability of each pair's first class to numbers in proportion to each class's.

    With Q as in Wu, Lin and Weng's second method, Gauss-Seidel sweeps solve (Q + 1) p = 1.
    """

    kind: Literal["coupling"] = "coupling"
    BITS: ClassVar[int] = 14
    SWEEPS: ClassVar[int] = 20
    classes: int = Field(ge=2, le=32)

    @property
    def pair(self) -> Ints:
        """For each two classes, the index of their pair."""
        pair = np.zeros((self.classes, self.classes), dtype=np.int64)
        pair[np.triu_indices(self.classes, 1)] = range(math.comb(self.classes, 2))
        return np.asarray(pair + pair.T)

    def run(self, rows: Ints) -> Ints:
        one, order = 1 << self.BITS, np.arange(self.classes)
        losses = np.where(order > order[:, None], one - rows[:, self.pair], rows[:, self.pair])
        others = order != order[:, None]
        diagonal = one + (others * losses**2 >> self.BITS).sum(axis=2)
        rest = others * (one - (losses * (one - losses) >> self.BITS))
        shares = np.zeros_like(diagonal)
        for t in [*order] * self.SWEEPS:
            left = one**2 - (rest[:, t] * shares).sum(axis=1)
            shares[:, t] = np.maximum(left, 0) // diagonal[:, t]
        return np.asarray(shares)

    def prove(self, bounds: Bounds) -> Bounds:
        require(len(bounds) == math.comb(self.classes, 2), "the pairs do not match the classes")
        within = min(chain(*bounds)) >= 0 and max(chain(*bounds)) <= 1 << self.BITS
        require(within, "a pair's probability could leave its range")
        return [(0, 1 << self.BITS)] * self.classes
