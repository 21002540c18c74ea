"""The two forms of a kernel model."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from ..ir import Floats, Ints, Record, batches, require
from .bounds import Bounds, Shift, Weight, Word, between, require_small, sum_bounds


class Grid(Record):
    """Linear interpolation between points, which lie every `2**bits` along each input.

    `values` has the points of each output, the last input's index changing fastest.
    """

    kind: Literal["grid"] = "grid"
    bits: ClassVar[int] = 10
    points: list[Annotated[int, Field(ge=2)]] = Field(max_length=3)
    values: list[list[Word]] = Field(min_length=1)

    def run(self, rows: Ints) -> Ints:
        values = np.reshape(np.transpose(self.values), (*self.points, -1))
        at, part = np.divmod(rows.T, 1 << self.bits)

        def along(inputs: int, later: tuple[Ints, ...]) -> Ints:
            if not inputs:
                return np.asarray(values[later])
            low, high = (along(inputs - 1, (at[inputs - 1] + step, *later)) for step in (0, 1))
            return between(low, high, part[inputs - 1, :, None], self.bits)

        return along(len(self.points), ())

    def prove(self, bounds: Bounds) -> Bounds:
        for (low, high), points in zip(bounds, self.points, strict=True):
            require(low >= 0 and high >> self.bits < points - 1, "an input could leave the grid")
        for values in self.values:
            require(len(values) == math.prod(self.points), "the grid's tables do not match")
            require_small(max(values) - min(values) << self.bits)
        return [(min(values), max(values)) for values in self.values]


class Centres(Record):
    """For each output, `(bias + sum(weight * profile(square) >> shift)) >> down` over the centres.

    `square` is the squared distance from `x * gain >> 15` to the centre. `profile` is a broken
    line: 32 even pieces up to `2**(bits + 5)`, then 16 to each doubling, and 0 beyond its end.
    """

    kind: Literal["centres"] = "centres"
    gain: list[Annotated[int, Field(ge=0, le=32768)]]
    centres: list[list[Word]] = Field(min_length=1)
    profile: list[Annotated[int, Field(ge=0, le=32767)]] = Field(min_length=33)
    bits: Shift
    weights: list[list[Weight]] = Field(min_length=1)
    bias: list[Word]
    shift: list[Shift]
    down: list[Shift]

    @property
    def doublings(self) -> int:
        return (len(self.profile) - 33) // 16

    @property
    def piece_bits(self) -> int:
        """Those of the last pieces' length."""
        return self.bits + self.doublings

    def run(self, rows: Ints) -> Ints:
        weights, shift = np.array(self.weights), np.array(self.shift)[:, None]
        sums = [
            (self.nearness(rows[batch])[:, None] * weights >> shift).sum(axis=2)
            for batch in batches(len(rows), weights.size)
        ]
        return np.asarray(np.vstack(sums) + self.bias >> self.down)

    def nearness(self, rows: Ints) -> Ints:
        """The profile's value for each row and centre."""
        # Doubles hold these integers exactly, and multiply quicker.
        places: Floats = (rows * self.gain >> 15).astype(float)
        centres = np.array(self.centres, dtype=float)
        squares = (places**2).sum(1)[:, None] - 2 * places @ centres.T + (centres**2).sum(1)
        doubling = np.clip(np.frexp(squares)[1] - self.bits - 5, 0, self.doublings)
        piece, part = np.divmod(squares.astype(np.int64) << 12 >> self.bits + doubling, 4096)
        at, profile = 16 * doubling + np.minimum(piece, 31), np.array(self.profile)
        return np.asarray(between(profile[at], profile[at + 1], part, 12) * (piece < 32))

    def prove(self, bounds: Bounds) -> Bounds:
        complete = len(self.profile) % 16 == 1 and 12 <= self.piece_bits <= 24
        require(complete, "the profile's table does not match")
        farthest = 0
        for (low, high), gain, *centres in zip(bounds, self.gain, *self.centres, strict=True):
            require_small(low * gain, high * gain)
            farthest += (
                max(max(centres) - (low * gain >> 15), (high * gain >> 15) - min(centres)) ** 2
            )
        require_small(farthest)
        result = []
        nearest = max(self.profile)
        outputs = zip(self.weights, self.bias, self.shift, self.down, strict=True)
        for weights, bias, shift, down in outputs:
            require(len(weights) == len(self.centres), "the centres' tables do not match")
            terms = [weight * nearest >> shift for weight in weights]
            least, greatest = sum_bounds(bias, terms, [(0, 1)] * len(terms))
            result.append((least >> down, greatest >> down))
        return result
