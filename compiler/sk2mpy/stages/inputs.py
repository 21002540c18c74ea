"""Stages that prepare values for a model."""

from itertools import chain
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from ..encoding import MISSING
from ..ir import Ints, Record, require
from .bounds import Bounds, Shift, Word, require_small


class IntColumns(Record):
    """The values that `source` names, with `fill` in place of MISSING."""

    kind: Literal["columns"] = "columns"
    source: list[NonNegativeInt] = Field(min_length=1)
    fill: list[Word]

    def run(self, rows: Ints) -> Ints:
        return np.where(rows[:, self.source] == MISSING, self.fill, rows[:, self.source])

    def prove(self, bounds: Bounds) -> Bounds:
        require(max(self.source) < len(bounds), "a column does not exist")
        pairs = zip(self.source, self.fill, strict=True)
        return [(min(bounds[i][0], fill), max(bounds[i][1], fill)) for i, fill in pairs]


class Rescale(Record):
    """`(x - low) << up >> down`, with `x` first held within `low` and `high`."""

    kind: Literal["rescale"] = "rescale"
    low: list[Word]
    high: list[Word]
    up: list[Shift]
    down: list[Shift]

    def run(self, rows: Ints) -> Ints:
        return np.asarray((np.clip(rows, self.low, self.high) - self.low) << self.up >> self.down)

    def prove(self, bounds: Bounds) -> Bounds:
        result = []
        for _, low, high, up, down in zip(
            bounds, self.low, self.high, self.up, self.down, strict=True
        ):
            require(low <= high, "a range is empty")
            require_small((high - low) << up)
            result.append((0, (high - low) << up >> down))
        return result


class IntProducts(Record):
    """The values less their `centre`, and after them `left * right >> shift` of earlier ones."""

    kind: Literal["products"] = "products"
    centre: list[Word]
    left: list[NonNegativeInt]
    right: list[NonNegativeInt]
    shift: list[Shift]

    def run(self, rows: Ints) -> Ints:
        terms = [*(rows - self.centre).T]
        for left, right, shift in zip(self.left, self.right, self.shift, strict=True):
            terms.append(terms[left] * terms[right] >> shift)
        return np.column_stack(terms)

    def prove(self, bounds: Bounds) -> Bounds:
        terms = [(low - c, high - c) for (low, high), c in zip(bounds, self.centre, strict=True)]
        require_small(*chain(*terms))
        for left, right, shift in zip(self.left, self.right, self.shift, strict=True):
            require(max(left, right) < len(terms), "a factor does not exist")
            ends = [a * b for a in terms[left] for b in terms[right]]
            require_small(*ends)
            terms.append((0 if left == right else min(ends) >> shift, max(ends) >> shift))
        return terms
