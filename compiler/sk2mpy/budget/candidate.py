"""An integer form, with its size and its distance from the original."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..codegen import predictor
from ..deviation import Original
from ..ir import Floats
from ..program import Program
from ..targets import python, viper
from ..targets.module import Order

Measure = Callable[[Program], int]


def native_bytes(program: Program) -> int:
    """The RAM of its viper module on any ESP32. So the architectures share one integer form."""
    modules = (viper.emit(program, Order("model", arch, {})) for arch in ("xtensawin", "rv32imc"))
    return max(module.footprint.ram_bytes for module in modules)


def source_bytes(program: Program) -> int:
    return python.emit(program, Order("model", "", {})).footprint.ram_bytes


def table_bytes(program: Program) -> int:
    return sum(table.size for table in predictor(program).tables.values())


def leaves_within(budget: int, inputs: int, span_steps: float) -> int:
    """The leaves of a tree that is sure to fit, if its answers span so many output steps."""
    return (budget - 3400 - 100 * inputs) // (8 if span_steps < 2**16 - 1 else 10)


@dataclass(frozen=True)
class Candidate:
    program: Program
    original: Original
    asked_step: float  # the output step that the caller chose, or 0
    measure: Measure
    reduced: bool

    @cached_property
    def ram_bytes(self) -> int:
        return self.measure(self.program)

    @cached_property
    def misses(self) -> Floats:
        return self.original.misses(self.program)

    @property
    def shares(self) -> Floats:
        """The misses in spans, less what the caller's own step explains."""
        return np.asarray((self.misses - self.asked_step).clip(0) / self.original.spans)

    @property
    def mean_share(self) -> float:
        return float(self.shares.mean(axis=0).max())

    @property
    def p99_share(self) -> float:
        return float(np.percentile(self.shares, 99, axis=0).max())
