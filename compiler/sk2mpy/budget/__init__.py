"""Finding the integer form that keeps to a budget in bytes, and to a tolerance."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ..deviation import Original
from ..errors import CompileError
from ..form import Floats
from ..graph import Forest, Graph, KernelSum, Tree
from ..program import Program
from ..quantise import Scope, quantise
from ..quantise.tree import quantise_trees
from ..routine import predictor
from ..targets import python, viper
from ..targets.module import Order
from .probes import Probes
from .prune import Pruned

# With ftmkit's firmware, this fits the 64 KB heap that an ESP32-S2 starts with.
DEFAULT_BUDGET = 16_384
MAX_BUDGET = 2**22

# Shares of the span of the original's answers.
_ROUNDED_MOST = 0.01  # the default tolerance, on every sample
_REDUCED_MEAN = 0.05  # that of a reduced model, on average
_CLOSE_P99 = 0.01  # a kernel model that is this close takes no more bytes
_EXACT_P99 = 0.002  # and one that is this close takes fewer

_FIRST_TRY_BYTES = 8192
_WORTHWHILE = 2  # how many times closer a slower or larger form must be


def native_bytes(program: Program) -> int:
    """The RAM of its viper module on any ESP32. So the architectures share one integer form."""
    modules = (viper.emit(program, Order("model", arch, {})) for arch in ("xtensawin", "rv32imc"))
    return max(module.footprint.ram_bytes for module in modules)


def source_bytes(program: Program) -> int:
    return python.emit(program, Order("model", "", {})).footprint.ram_bytes


class Reduction(Protocol):
    most: int  # items: points, centres or splits
    item_bytes: int  # at least
    fixed_bytes: int  # at least

    def __init__(self, graph: Graph, scope: Scope, probes: Probes) -> None: ...

    def program(self, count: int) -> Program: ...


@dataclass(frozen=True)
class Candidate:
    program: Program
    original: Original
    asked_step: float  # the output step that the caller chose, or 0
    measure: Callable[[Program], int]
    items: int | None = None  # what a reduction was asked for

    @property
    def reduced(self) -> bool:
        return self.items is not None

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
    def p99_share(self) -> float:
        return float(np.percentile(self.shares, 99, axis=0).max())

    @property
    def is_close(self) -> bool:
        return self.p99_share <= _CLOSE_P99

    def keeps(self, tolerance: float | None) -> bool:
        if tolerance is not None:
            return bool(self.misses.max() <= tolerance)
        if self.reduced:
            return bool(self.shares.mean(axis=0).max() <= _REDUCED_MEAN)
        return bool(self.shares.max() <= _ROUNDED_MOST)


class Search:
    def __init__(
        self,
        original: Original,
        scope: Scope,
        tolerance: float | None = None,
        measure: Callable[[Program], int] = native_bytes,
    ) -> None:
        if tolerance is not None and not tolerance >= 0:
            raise CompileError("The tolerance must be 0 or more.")
        self._original, self._scope, self._tolerance = original, scope, tolerance
        self._graph, self._node = original.graph, original.graph.nodes[-1]
        self._measure = measure
        self._reductions: dict[type[Reduction], Reduction] = {}

    def best(self, budget: int) -> Candidate:
        """The closest within the budget, or where none is within it, the smallest."""
        if not 0 < budget <= MAX_BUDGET:
            raise CompileError(f"The budget must be from 1 to {MAX_BUDGET:,} bytes.")
        if isinstance(self._node, KernelSum):
            return self._kernel(budget)
        if isinstance(self._node, Forest) and self._node.is_ensemble:
            could_fit = 2 * self._node.splits <= budget
            if not (could_fit and self._exact.ram_bytes <= budget):
                return self._largest(Pruned, budget)
        return self._exact

    def checked(self, budget: int) -> Candidate:
        """`best`, or a refusal that says what would do."""
        best = self.best(budget)
        if best.ram_bytes > budget:
            raise CompileError(self._too_large(best, budget))
        if not best.keeps(self._tolerance):
            raise CompileError(self._too_far(best, budget))
        return best

    @cached_property
    def _exact(self) -> Candidate:
        exact = self._candidate(quantise(self._graph, self._scope))
        if (
            self._graph.has_trees
            and self._tolerance is not None
            and not exact.keeps(self._tolerance)
        ):
            return self._candidate(quantise_trees(self._graph, self._scope, 24))
        return exact

    @cached_property
    def _probes(self) -> Probes:
        return Probes.of(self._graph, self._original.samples, self._scope)

    def _largest(self, kind: type[Reduction], limit: int) -> Candidate:
        if kind not in self._reductions:
            self._reductions[kind] = kind(self._graph, self._scope, self._probes)
        reduction = self._reductions[kind]
        count = max(
            1,
            min(
                reduction.most,
                max(limit - reduction.fixed_bytes, limit // 4) // reduction.item_bytes,
            ),
        )
        while True:
            candidate = self._candidate(reduction.program(count), count)
            if (excess := candidate.ram_bytes - limit) <= 0 or count == 1:
                return candidate
            table_bytes = sum(table.size for table in predictor(candidate.program).tables.values())
            count = max(1, count // 8, int(count * (0.99 - excess / max(table_bytes, 1))))

    def _kernel(self, budget: int) -> Candidate:
        """The first form that is close, in order of size and then of time on the chip."""
        from . import centres, grid  # scipy is slow to import

        kinds: list[type[Reduction]] = [grid.Gridded, centres.Centred]
        tried, limit = [], 0
        while limit < budget:
            limit = min(budget, 2 * limit or _FIRST_TRY_BYTES)
            for kind in kinds[len(self._graph.inputs) > grid.MAX_INPUTS :]:
                tried.append(each := self._largest(kind, limit))
                if each.is_close and self._passes(each, budget):
                    return self._halved(kind, each)
        within = [each for each in tried if each.ram_bytes <= budget]
        if not within:
            return min(tried, key=lambda each: each.ram_bytes)
        # A rough model is close in no form. A later one must then earn its bytes or its time.
        passing = [each for each in within if each.keeps(self._tolerance)] or within
        least = min(each.shares.mean() for each in passing)
        return next(each for each in passing if each.shares.mean() <= _WORTHWHILE * least)

    def _halved(self, kind: type[Reduction], candidate: Candidate) -> Candidate:
        """As often as it stays all but exact. A kernel sum's time falls with its size."""
        while candidate.items and (half := candidate.items // 2):
            smaller = self._candidate(self._reductions[kind].program(half), half)
            if smaller.p99_share > _EXACT_P99 or not smaller.keeps(self._tolerance):
                break
            candidate = smaller
        return candidate

    def _candidate(self, program: Program, items: int | None = None) -> Candidate:
        return Candidate(
            program, self._original, self._scope.output_step or 0, self._measure, items
        )

    def _passes(self, candidate: Candidate, budget: int) -> bool:
        return candidate.ram_bytes <= budget and candidate.keeps(self._tolerance)

    def _too_large(self, best: Candidate, budget: int) -> str:
        takes = f"takes {best.ram_bytes:,} bytes of RAM, and the budget is {budget:,}."
        if best.reduced:
            return f"Even at its smallest the model {takes} {self._larger_budget(best.ram_bytes)}"
        remedy = "fit a smaller one"
        if isinstance(self._node, Tree) and self._measure is native_bytes:
            [(least, greatest)] = best.program.bounds()[-1]
            if (leaves := leaves_within(budget, len(self._graph.inputs), greatest - least)) > 1:
                remedy = f"fit it with max_leaf_nodes={leaves}"
        return f"The model {takes} Give a budget of {best.ram_bytes}, or {remedy}."

    def _too_far(self, best: Candidate, budget: int) -> str:
        largest = _rounded_up(best.misses.max())
        allowed = "the default tolerance"
        if self._tolerance is not None:
            allowed = f"the tolerance of {self._tolerance:g}"
        if not best.reduced:
            return (
                f"In integers the model is up to {largest:g} off on the samples, beyond {allowed}. "
                "Make the ranges just hold the samples, take outliers out of those, "
                f"or give a tolerance of {largest:g}."
            )
        return (
            f"Within {budget:,} bytes the model is {best.misses.mean():.2g} off on average and "
            f"up to {largest:g}, beyond {allowed}. A tolerance of {largest:g} would do. "
            + self._larger_budget(budget)
        )

    def _larger_budget(self, budget: int) -> str:
        with suppress(CompileError):
            for larger in (2 * budget, 4 * budget, 8 * budget):
                if self._passes(self.best(larger), larger):
                    return f"A budget of {larger} would do."
        return f"A budget of {8 * budget} would not."


def leaves_within(budget: int, inputs: int, span_steps: float) -> int:
    """The leaves of a tree that is sure to fit, if its answers span so many output steps."""
    return (budget - 3400 - 100 * inputs) // (8 if span_steps < 2**16 - 1 else 10)


def _rounded_up(value: float) -> float:
    """To two digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{(math.floor(value / unit) + 1) * unit:.2g}")
