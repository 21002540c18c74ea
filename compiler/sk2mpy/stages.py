"""The stages of the integer form.

`run` is the host's reference, written apart from the kernels that it checks. `prove` takes the
bounds of a stage's inputs to those of its outputs, and raises if a value could overflow or an
index could leave its table.
"""

import math
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from .ir import LEAF, Floats, Ints, Record, TreeShape, batches, require

# MicroPython's small integers have 31 bits. Within them bytecode allocates nothing either.
LIMIT = 2**30 - 1

Word = Annotated[int, Field(ge=-LIMIT, le=LIMIT)]
Weight = Annotated[int, Field(ge=-32767, le=32767)]
Shift = Annotated[int, Field(ge=0, le=30)]
Bounds = list[tuple[int, int]]  # the least and the greatest that each value can be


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


class IntDense(Record):
    """`(weights @ x + bias) >> shift`, with a row of weights for each output."""

    kind: Literal["dense"] = "dense"
    weights: list[list[Weight]] = Field(min_length=1)
    bias: list[Word]
    shift: list[Shift]
    relu: bool

    def run(self, rows: Ints) -> Ints:
        sums = (rows @ np.array(self.weights).T + self.bias) >> self.shift
        return np.asarray(np.maximum(sums, 0) if self.relu else sums)

    def prove(self, bounds: Bounds) -> Bounds:
        result = []
        for weights, bias, shift in zip(self.weights, self.bias, self.shift, strict=True):
            least, greatest = _sum_bounds(bias, weights, bounds)
            if self.relu:
                least, greatest = max(least, 0), max(greatest, 0)
            result.append((least >> shift, greatest >> shift))
        return result


class Hinges(Record):
    """A ReLU layer and its one output in a single pass, the output's weights folded into the rows.

    Each row gives `max(weights @ x + bias, 0) >> shift`. The first `falling` of them are taken
    from `start` and the others added to it, and the total is shifted `down`.
    """

    kind: Literal["hinges"] = "hinges"
    weights: list[list[Weight]] = Field(min_length=1)
    bias: list[Word]
    falling: int = Field(ge=0)
    shift: Shift
    start: Word
    down: Shift

    def run(self, rows: Ints) -> Ints:
        hinges = np.maximum(rows @ np.array(self.weights).T + self.bias, 0) >> self.shift
        hinges[:, : self.falling] *= -1
        return np.asarray(hinges.sum(axis=1, keepdims=True) + self.start >> self.down)

    def prove(self, bounds: Bounds) -> Bounds:
        require(self.falling <= len(self.bias), "the hinges' tables do not match")
        tops = [
            max(_sum_bounds(bias, weights, bounds)[1], 0) >> self.shift
            for weights, bias in zip(self.weights, self.bias, strict=True)
        ]
        fall, rise = sum(tops[: self.falling]), sum(tops[self.falling :])
        require_small(fall, rise, self.start - fall, self.start + rise)
        return [(self.start - fall >> self.down, self.start + rise >> self.down)]


class Curve(Record):
    """Each value through a broken line that has a point every `2**bits`, and is level beyond them.

    There is one line for all values, or one for each.
    """

    kind: Literal["curve"] = "curve"
    lines: list[Annotated[list[Word], Field(min_length=2)]]
    bits: Shift

    @property
    def top(self) -> int:
        return (len(self.lines[0]) - 1 << self.bits) - 1

    def run(self, rows: Ints) -> Ints:
        lines = np.broadcast_to(self.lines, (rows.shape[1], len(self.lines[0])))
        at, part = np.divmod(np.clip(rows, 0, self.top), 1 << self.bits)
        each = np.arange(len(lines))
        return _between(lines[each, at], lines[each, at + 1], part, self.bits)

    def prove(self, bounds: Bounds) -> Bounds:
        alike = len(self.lines) in (1, len(bounds)) and len({*map(len, self.lines)}) == 1
        require(alike, "the curve's tables do not match")
        require_small(
            self.top, *(b - a << self.bits for line in self.lines for a, b in pairwise(line))
        )
        return [(min(line), max(line)) for line in self.lines] * (len(bounds) // len(self.lines))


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
            return _between(low, high, part[inputs - 1, :, None], self.bits)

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
        return np.asarray(_between(profile[at], profile[at + 1], part, 12) * (piece < 32))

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
            least, greatest = _sum_bounds(bias, terms, [(0, 1)] * len(terms))
            result.append((least >> down, greatest >> down))
        return result


class IntTree(TreeShape):
    kind: Literal["tree"] = "tree"
    value: list[Word]

    def run(self, rows: Ints) -> Ints:
        value = np.array(self.value)
        return value[self.leaves(rows, value), None]

    def prove(self, bounds: Bounds) -> Bounds:
        require(max(self.feature) < len(bounds), "the tree reads an input that does not exist")
        leaves = [v for v, feature in zip(self.value, self.feature, strict=True) if feature == LEAF]
        return [(min(leaves), max(leaves))]


class IntForest(Record):
    """For each output, `(bias + the sum of its trees) >> shift`."""

    kind: Literal["forest"] = "forest"
    trees: list[Annotated[list[IntTree], Field(min_length=1)]] = Field(min_length=1)
    bias: list[Word]
    shift: list[Shift]

    def run(self, rows: Ints) -> Ints:
        sums = np.column_stack([sum(tree.run(rows) for tree in trees) for trees in self.trees])
        return np.asarray(sums + self.bias >> self.shift)

    def prove(self, bounds: Bounds) -> Bounds:
        result = []
        for trees, bias, shift in zip(self.trees, self.bias, self.shift, strict=True):
            answers = [*chain(*(tree.prove(bounds) for tree in trees))]
            least, greatest = _sum_bounds(bias, [1] * len(trees), answers)
            result.append((least >> shift, greatest >> shift))
        return result


Stage = Annotated[
    Rescale | IntDense | Hinges | Curve | Grid | Centres | IntTree | IntForest,
    Field(discriminator="kind"),
]


def require_small(*values: int, limit: int = LIMIT) -> None:
    require(max(map(abs, values)) <= limit, "a value could overflow")


def _sum_bounds(start: int, weights: Sequence[int], bounds: Bounds) -> tuple[int, int]:
    """Those of `start + weights @ x`, added in order. No product or partial sum may overflow."""
    least = greatest = start
    for weight, (low, high) in zip(weights, bounds, strict=True):
        least += min(weight * low, weight * high)
        greatest += max(weight * low, weight * high)
        require_small(weight * low, weight * high, least, greatest)
    return least, greatest


def _between(low: Ints, high: Ints, part: Ints, bits: int) -> Ints:
    return np.asarray(low + ((high - low) * part >> bits))
