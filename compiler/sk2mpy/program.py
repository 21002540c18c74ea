"""The integer form: what the chip computes, bit for bit.

A program proves, whenever it is made or loaded, that no input can overflow it.
"""

from itertools import chain, pairwise
from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from .encoding import EXACT, Encoding, Fixed
from .ir import Floats, Ints, Record, flattened, require
from .stages import (
    Bounds,
    Centres,
    Curve,
    Grid,
    Hinges,
    IntDense,
    IntForest,
    IntTree,
    Rescale,
    Stage,
    require_small,
)

MAX_INPUTS = 64


class Input(Record):
    name: str
    coding: Encoding


class Program(Record):
    inputs: list[Input] = Field(min_length=1, max_length=MAX_INPUTS)
    stages: list[Stage] = Field(min_length=1)
    # What one unit of the integer answer is worth. Several outputs have a list.
    output_step: PositiveFloat | list[PositiveFloat]

    @model_validator(mode="after")
    def _proven(self) -> Self:
        require(len({each.coding.kind for each in self.inputs}) == 1, "the codings differ in kind")
        answers, first = self.bounds()[-1], self.stages[0]
        for i, each in enumerate(self.inputs):  # a module leaves the ranges to its first stage
            held = (first.low[i], first.high[i]) if isinstance(first, Rescale) else (-EXACT, EXACT)
            same = not isinstance(each.coding, Fixed) or (each.coding.low, each.coding.high) == held
            require(same, "an input's range is not that of the first stage")
        require(len(answers) == len(self.output_steps), "the outputs do not match their steps")
        require_small(*chain(*answers), limit=EXACT)
        return self

    def __hash__(self) -> int:
        """So that the code of a program is generated once. Equality decides the rest."""
        return hash((*self.names, len(self.stages)))

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.inputs]

    @property
    def output_steps(self) -> list[float]:
        return self.output_step if isinstance(self.output_step, list) else [self.output_step]

    @property
    def summary(self) -> str:
        """What it is, in a few words."""
        match self.stages[-1]:
            case Grid(points=points):
                return f"A grid of {' x '.join(map(str, points))} points"
            case Centres(centres=centres):
                return f"A kernel sum on {len(centres):,} centres"
            case IntTree(splits=splits):
                return f"A tree of {splits + 1:,} leaves"
            case IntForest(trees=groups):
                leaves = [tree.splits + 1 for tree in chain(*groups)]
                return f"A sum of {len(leaves):,} trees with {sum(leaves):,} leaves"
            case Hinges(bias=bias):
                return f"A network of {len(bias):,} hidden units"
        units = sum(
            len(stage.bias)
            for stage, after in pairwise(self.stages)
            if isinstance(stage, IntDense) and (stage.relu or isinstance(after, Curve))
        )
        return f"A network of {units:,} hidden units" if units else "A linear model"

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
        return flattened(self._run(codes))

    def run(self, rows: Floats) -> Floats:
        """What the module's `predict` answers for each row, with a column for each output."""
        answers = self._run(self.encode(np.nan_to_num(rows))) * self.output_steps
        return np.where(np.isnan(rows).any(axis=1, keepdims=True), np.nan, answers)

    def predict(self, rows: Floats) -> Floats:
        return flattened(self.run(rows))

    def _run(self, codes: Ints) -> Ints:
        codes = np.asarray(codes, dtype=np.int64)
        for stage in self.stages:
            codes = stage.run(codes)
        return codes
