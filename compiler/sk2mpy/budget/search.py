"""Finding the integer form that keeps to a budget in bytes, and to a tolerance."""

from functools import cached_property
from typing import Protocol

from ..deviation import CLOSE, Original
from ..form import Floats
from ..graph import Forest, Graph, KernelSum
from ..program import Program
from ..quantise import Scope, quantise
from ..quantise.tree import quantise_trees
from ..routine import predictor
from .candidate import Candidate, Measure, native_bytes
from .probes import Probes
from .prune import Pruned

# Shares of the span of the original's answers.
_REDUCED_MEAN = 0.05  # the default tolerance of a reduced model
_ALL_BUT_EXACT = 0.002

_FIRST_TRY_BYTES = 8192
_WORTHWHILE = 3  # how many times closer a slower or larger form must be


class Reduction(Protocol):
    most: int  # items: points, centres or splits
    item_bytes: int  # at least
    fixed_bytes: int  # at least

    def __init__(self, graph: Graph, scope: Scope, probes: Probes) -> None: ...

    def program(self, count: int) -> Program: ...


class Search:
    def __init__(
        self,
        original: Original,
        scope: Scope,
        tolerance: float | None = None,
        measure: Measure = native_bytes,
    ) -> None:
        self.graph, self.tolerance, self.measure = original.graph, tolerance, measure
        self._original, self._scope = original, scope
        self._reductions: dict[type[Reduction], Reduction] = {}
        self._found: dict[tuple[type[Reduction], int], Candidate] = {}

    def best(self, budget: int) -> Candidate:
        """The closest within the budget, or where none is within it, the smallest."""
        node = self.graph.nodes[-1]
        if isinstance(node, KernelSum):
            return self._kernel(budget)
        if isinstance(node, Forest) and node.is_ensemble:
            could_fit = 2 * node.splits <= budget
            if not (could_fit and self._exact.ram_bytes <= budget):
                return self._largest(Pruned, budget)
        return self._exact

    def passes(self, candidate: Candidate, budget: int) -> bool:
        return candidate.ram_bytes <= budget and self._keeps(candidate)

    def _keeps(self, candidate: Candidate) -> bool:
        if self.tolerance is not None:
            return bool(candidate.misses.max() <= self.tolerance)
        if candidate.items is None:
            return bool(candidate.shares.max() <= CLOSE)
        # The samples may be training rows, whose noise the original recalls and a reduction drops.
        return candidate.mean_share <= _REDUCED_MEAN or bool(
            self._on_new_rows(candidate).max() <= _REDUCED_MEAN
        )

    def _on_new_rows(self, candidate: Candidate) -> Floats:
        new = self._probes.blurred
        misses = abs(candidate.program.run(self._probes.rows[new]) - self._probes.answers[new])
        shares: Floats = misses.mean(axis=0) / self._original.spans.min(axis=0)
        return shares

    @cached_property
    def _exact(self) -> Candidate:
        exact = self._candidate(quantise(self.graph, self._scope))
        if self.graph.has_trees and not self._scope.output_step and not self._keeps(exact):
            return self._candidate(quantise_trees(self.graph, self._scope, leaf_bits=24))
        return exact

    @cached_property
    def _probes(self) -> Probes:
        return Probes.of(self.graph, self._original.samples, self._scope)

    def _kernel(self, budget: int) -> Candidate:
        """Forms are tried until one is close, in order of size and then of time on the chip."""
        from . import centres, grid  # scipy is slow to import

        kinds: list[type[Reduction]] = [grid.Gridded] * (len(self.graph.inputs) <= grid.MAX_INPUTS)
        kinds += [centres.Centred] + [centres.Narrowed] * centres.is_broad(self.graph)
        doublings = range(((budget - 1) // _FIRST_TRY_BYTES).bit_length() + 1)
        tried: list[tuple[type[Reduction], Candidate]] = []
        for kind, limit in (
            (k, min(budget, _FIRST_TRY_BYTES << n)) for n in doublings for k in kinds
        ):
            tried.append((kind, each := self._largest(kind, limit)))
            if each.p99_share <= CLOSE and self.passes(each, budget):
                break
        within = [(kind, each) for kind, each in tried if each.ram_bytes <= budget]
        if not within:
            return min((each for _, each in tried), key=lambda each: each.ram_bytes)
        passing = [(kind, each) for kind, each in within if self._keeps(each)] or within
        bar = _WORTHWHILE * min(each.mean_share for _, each in passing)
        return self._halved(*next(pair for pair in passing if pair[1].mean_share <= bar))

    def _largest(self, kind: type[Reduction], limit: int) -> Candidate:
        if kind not in self._reductions:
            self._reductions[kind] = kind(self.graph, self._scope, self._probes)
        reduction = self._reductions[kind]
        room = max(limit - reduction.fixed_bytes, limit // 4)
        count = max(1, min(reduction.most, room // reduction.item_bytes))
        while (excess := (found := self._reduced(kind, count)).ram_bytes - limit) > 0 and count > 1:
            table_bytes = sum(table.size for table in predictor(found.program).tables.values())
            count = max(1, count // 8, int(count * (0.99 - excess / max(table_bytes, 1))))
        return found

    def _halved(self, kind: type[Reduction], candidate: Candidate) -> Candidate:
        """As often as it stays all but exact. A kernel sum's time falls with its size."""
        while candidate.p99_share <= _ALL_BUT_EXACT and (half := (candidate.items or 0) // 2):
            smaller = self._reduced(kind, half)
            if smaller.p99_share > _ALL_BUT_EXACT or not self._keeps(smaller):
                break
            candidate = smaller
        return candidate

    def _reduced(self, kind: type[Reduction], count: int) -> Candidate:
        if (kind, count) not in self._found:
            self._found[kind, count] = self._candidate(self._reductions[kind].program(count), count)
        return self._found[kind, count]

    def _candidate(self, program: Program, items: int | None = None) -> Candidate:
        step = self._scope.output_step or 0
        return Candidate(program, self._original, step, self.measure, items)
