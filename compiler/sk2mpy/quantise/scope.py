"""What a program takes and gives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from pydantic import ValidationError

from ..encoding import Encoding
from ..errors import CompileError
from ..ir import Floats
from ..program import Input, Program
from ..stages import Stage


@dataclass(frozen=True)
class Scope:
    names: list[str]
    ranges: Floats  # a (low, high) row for each input
    whole_inputs: bool = False  # whether an input's code is the input itself
    output_step: float | None = None  # the worth of one unit; by default, a power of two
    one_step: bool = (
        False  # the outputs are scores for a link or a classifier, and share their step
    )
    wide: bool = False  # usual inputs take up only a small part of the ranges

    def __post_init__(self) -> None:
        if self.output_step is not None and not 0 < self.output_step < np.inf:
            raise CompileError("output_step must be above 0.")

    def steps(self, finest: Sequence[float]) -> list[float]:
        """Those of the outputs, given the finest that each could have."""
        return [self.output_step or (max(finest) if self.one_step else each) for each in finest]

    def program(
        self, codings: Sequence[Encoding], stages: Sequence[Stage], steps: Sequence[float]
    ) -> Program:
        inputs = [Input(name=n, coding=c) for n, c in zip(self.names, codings, strict=True)]
        output_step = steps[0] if len(steps) == 1 else list(steps)
        return Program(inputs=inputs, stages=list(stages), output_step=output_step)


@contextmanager
def proving() -> Iterator[None]:
    """Turn a failed proof into a message."""
    try:
        yield
    except ValidationError as error:
        raise CompileError(
            f"The model does not fit 32-bit integers ({error.errors()[0]['msg']}). "
            "Scale its inputs, narrow the ranges, or take a coarser output_step."
        ) from None
