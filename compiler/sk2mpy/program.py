"""The integer form: what the chip computes, bit for bit.

A program proves, whenever it is made or loaded, that no input can overflow it.
"""

from itertools import chain, pairwise
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from .encoding import EXACT, MISSING, Encoding, Fixed
from .heads import Label, labelled
from .ir import OPTIONAL, Floats, Ints, Record, flattened, require
from .stages import (
    SHARE_BITS,
    Bounds,
    Centres,
    Curve,
    Grid,
    Hinges,
    IntColumns,
    IntDense,
    IntNeighbours,
    IntProducts,
    Rescale,
    Stage,
    proved,
    require_small,
    through,
    trees_of,
)

MAX_INPUTS = 64


class Input(Record):
    name: str
    coding: Encoding
    optional: Annotated[bool, OPTIONAL] = False  # NaN has the code MISSING, and gets an answer
    checked: Annotated[bool, OPTIONAL] = False  # past its range, `predict` has no answer

    def encode(self, values: Floats) -> Ints:
        codes = self.coding.encode(np.nan_to_num(values))
        return np.where(np.isnan(values), MISSING, codes) if self.optional else codes

    def accepts(self, values: Floats) -> NDArray[np.bool_]:
        held = (
            self.coding.holds(values) if self.checked and isinstance(self.coding, Fixed) else True
        )
        return np.where(np.isnan(values), self.optional, held)


class Classifier(Record):
    """The stages from the scores to the index of a label, and to the probabilities, if any."""

    labels: list[Label]
    choice: list[Stage] = Field(min_length=1)
    probabilities: list[Stage]


class Program(Record):
    inputs: list[Input] = Field(min_length=1)
    stages: list[Stage] = Field(min_length=1)
    # What one unit of the integer answer, or of a score, is worth. Several outputs have a list.
    output_step: PositiveFloat | list[PositiveFloat]
    # If it is not 0, an integer answer of this size is past the range, and `predict` gives NaN.
    ceiling: Annotated[NonNegativeInt, OPTIONAL] = 0
    # An integer answer n then stands for n * abs(n) steps, so that small answers keep their digits.
    rooted: Annotated[bool, OPTIONAL] = False
    classifier: Annotated[Classifier | None, OPTIONAL] = None

    @model_validator(mode="after")
    def _proven(self) -> Self:
        require(len({each.coding.kind for each in self.inputs}) == 1, "the codings differ in kind")
        answers = self.bounds()[-1]
        self._require_held_inputs()
        require(len(answers) == len(self.output_steps), "the outputs do not match their steps")
        require_small(self.ceiling, *chain(*answers), limit=EXACT)
        if head := self.classifier:
            [(first, last)] = proved(head.choice, answers)[-1]
            require(first >= 0 and last < len(head.labels), "a class has no label")
            shares = proved(head.probabilities, answers)[-1]
            fit = not head.probabilities or len(shares) == len(head.labels)
            require(fit, "the probabilities do not match the labels")
        return self

    def _require_held_inputs(self) -> None:
        """A module leaves it to the first stages to hold each code within its range."""
        sources, (first, *rest) = [*range(len(self.inputs))], self.stages
        if isinstance(first, IntColumns) and rest:
            sources, first = first.source, rest[0]
        for i, each in enumerate(self.inputs[source] for source in sources):
            held = (first.low[i], first.high[i]) if isinstance(first, Rescale) else (-EXACT, EXACT)
            same = not isinstance(each.coding, Fixed) or (each.coding.low, each.coding.high) == held
            require(same, "an input's range is not that of the first stage")
            require(not each.checked or max(map(abs, held)) < EXACT, "a range is too wide to check")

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
    def answers(self) -> int:
        """How many `predict` gives."""
        return 1 if self.classifier else len(self.output_steps)

    @property
    def is_proportional(self) -> bool:
        """Whether `predict` gives just the integer answer times its step."""
        return not (self.ceiling or self.rooted)

    @property
    def has_probabilities(self) -> bool:
        return bool(self.classifier and self.classifier.probabilities)

    @property
    def summary(self) -> str:
        """What it is, in a few words."""
        classes = f" for {len(self.classifier.labels)} classes" if self.classifier else ""
        return self._form + classes

    @property
    def _form(self) -> str:
        for stage in self.stages:
            match stage, [tree.splits + 1 for tree in trees_of(stage)]:
                case Grid(points=points), _:
                    return f"A grid of {' x '.join(map(str, points))} points"
                case Centres(centres=centres), _:
                    return f"A kernel sum on {len(centres):,} centres"
                case IntNeighbours(k=k, points=known), _:
                    return f"The {k} nearest of {len(known):,} points"
                case Hinges(bias=bias), _:
                    return f"A network of {len(bias):,} hidden units"
                case _, [leaves]:
                    return f"A tree of {leaves:,} leaves"
                case _, [_, *_] as sizes:
                    return f"A sum of {len(sizes):,} trees with {sum(sizes):,} leaves"
        units = sum(
            len(stage.bias)
            for stage, after in pairwise(self.stages)
            if isinstance(stage, IntDense) and (stage.relu or isinstance(after, Curve))
        )
        if units:
            return f"A network of {units:,} hidden units"
        is_polynomial = any(isinstance(stage, IntProducts) for stage in self.stages)
        return "A polynomial" if is_polynomial else "A linear model"

    def bounds(self) -> list[Bounds]:
        """The bounds of each stage's outputs, for any 32-bit inputs."""
        return proved(self.stages, [(-(2**31), 2**31 - 1)] * len(self.inputs))[1:]

    def encode(self, rows: Floats) -> Ints:
        columns = zip(self.inputs, rows.T, strict=True)
        return np.column_stack([each.encode(column) for each, column in columns])

    def accepts(self, rows: Floats) -> NDArray[np.bool_]:
        """For each row, whether the module answers."""
        columns = zip(self.inputs, rows.T, strict=True)
        return np.asarray(np.all([each.accepts(column) for each, column in columns], axis=0))

    def predict_int(self, codes: Ints) -> Ints:
        """What the module's `predict_int` answers for each row."""
        stages = self.stages + (self.classifier.choice if self.classifier else [])
        return flattened(through(stages, np.asarray(codes, dtype=np.int64)))

    def run(self, rows: Floats) -> Floats:
        """A regressor's answers or a classifier's scores, with a column for each."""
        answers = through(self.stages, self.encode(rows))
        known = self.accepts(rows)[:, None] & (np.abs(answers) < (self.ceiling or np.inf))
        steps = answers * np.abs(answers) if self.rooted else answers
        return np.where(known, steps * self.output_steps, np.nan)

    def predict(self, rows: Floats) -> NDArray[Any]:
        """What the module's `predict` answers for each row."""
        if not self.classifier:
            return flattened(self.run(rows))
        labels = labelled(self.classifier.labels, self.predict_int(self.encode(rows)))
        known = self.accepts(rows)
        return labels if known.all() else np.where(known, labels.astype(object), None)  # type: ignore[call-overload]

    def predict_proba(self, rows: Floats) -> Floats:
        assert self.classifier
        shares = through(self.stages + self.classifier.probabilities, self.encode(rows))
        return np.where(self.accepts(rows)[:, None], shares / 2**SHARE_BITS, np.nan)
