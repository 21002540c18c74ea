"""The integer form: what the chip computes, bit for bit.

A program proves, whenever it is made or loaded, that no input can overflow it.
"""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from .coding import EXACT, Coding
from .form import LEAF, Floats, Form, Ints, TreeShape

# MicroPython's small integers have 31 bits. Within them bytecode allocates nothing either.
LIMIT = 2**30 - 1
MAX_INPUTS = 64
MAX_TREE_NODES = 2**16

Word = Annotated[int, Field(ge=-LIMIT, le=LIMIT)]
Shift = Annotated[int, Field(ge=0, le=30)]
Bounds = list[tuple[int, int]]  # the least and the greatest that each value can be


class Rescale(Form):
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
            _require(0 <= (high - low) << up <= LIMIT)
            result.append((0, (high - low) << up >> down))
        return result


class IntDense(Form):
    """`(weights @ x + bias) >> shift`, with a row of weights for each output."""

    kind: Literal["dense"] = "dense"
    weights: list[list[Annotated[int, Field(ge=-32767, le=32767)]]]
    bias: list[Word]
    shift: list[Shift]
    relu: bool

    def run(self, rows: Ints) -> Ints:
        sums = (rows @ np.array(self.weights).T + self.bias) >> self.shift
        return np.asarray(np.maximum(sums, 0) if self.relu else sums)

    def prove(self, bounds: Bounds) -> Bounds:
        result = []
        for weights, bias, shift in zip(self.weights, self.bias, self.shift, strict=True):
            least = greatest = bias
            for weight, (low, high) in zip(weights, bounds, strict=True):
                least += min(weight * low, weight * high)
                greatest += max(weight * low, weight * high)
                _require(max(abs(weight * low), abs(weight * high), -least, greatest) <= LIMIT)
            if self.relu:
                least, greatest = max(least, 0), max(greatest, 0)
            result.append((least >> shift, greatest >> shift))
        return result


class IntTree(TreeShape):
    kind: Literal["tree"] = "tree"
    value: list[Word] = Field(max_length=MAX_TREE_NODES)

    def run(self, rows: Ints) -> Ints:
        value = np.array(self.value)
        return value[self.leaves(rows, value), None]

    def prove(self, bounds: Bounds) -> Bounds:
        if max(self.feature) >= len(bounds):
            raise ValueError("the tree reads an input that does not exist")
        leaves = [v for v, feature in zip(self.value, self.feature, strict=True) if feature == LEAF]
        return [(min(leaves), max(leaves))]


Stage = Annotated[Rescale | IntDense | IntTree, Field(discriminator="kind")]


class Input(Form):
    name: str
    coding: Coding


class Program(Form):
    inputs: list[Input] = Field(min_length=1, max_length=MAX_INPUTS)
    stages: list[Stage] = Field(min_length=1)
    output_step: float = Field(gt=0)  # what one unit of the integer answer is worth

    @model_validator(mode="after")
    def _proven(self) -> Self:
        [(least, greatest)] = self.bounds()[-1]
        _require(max(-least, greatest) <= EXACT)
        return self

    def bounds(self) -> list[Bounds]:
        """The bounds of each stage's outputs, for any 32-bit inputs."""
        bounds = [[(-(2**31), 2**31 - 1)] * len(self.inputs)]
        for stage in self.stages:
            bounds.append(stage.prove(bounds[-1]))
        return bounds[1:]

    def encode(self, rows: Floats) -> Ints:
        columns = zip(self.inputs, rows.T, strict=True)
        return np.column_stack([each.coding.encode(column) for each, column in columns])

    def predict_int(self, codes: Ints) -> Ints:
        """What the module's `predict_int` answers for each row."""
        for stage in self.stages:
            codes = stage.run(codes)
        return codes[:, 0]

    def predict(self, rows: Floats) -> Floats:
        """What the module's `predict` answers for each row."""
        answers = self.predict_int(self.encode(np.nan_to_num(rows))) * self.output_step
        return np.where(np.isnan(rows).any(axis=1), np.nan, answers)


def _require(fits: bool) -> None:
    if not fits:
        raise ValueError("a value could overflow")
