"""The stages of linear models and networks."""

from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ..ir import Ints, Record, require
from .bounds import Bounds, Shift, Weight, Word, between, require_small, sum_bounds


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
            least, greatest = sum_bounds(bias, weights, bounds)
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
            max(sum_bounds(bias, weights, bounds)[1], 0) >> self.shift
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
        return between(lines[each, at], lines[each, at + 1], part, self.bits)

    def prove(self, bounds: Bounds) -> Bounds:
        alike = len(self.lines) in (1, len(bounds)) and len({*map(len, self.lines)}) == 1
        require(alike, "the curve's tables do not match")
        require_small(
            self.top, *(b - a << self.bits for line in self.lines for a, b in pairwise(line))
        )
        return [(min(line), max(line)) for line in self.lines] * (len(bounds) // len(self.lines))
