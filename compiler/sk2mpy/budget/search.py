"""Finding the integer form that keeps to a budget in bytes, and to a tolerance."""

from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Protocol

from ..deviation import CLOSE, REDUCED_MEAN, Original
from ..errors import CompileError
from ..graph import Graph
from ..ir import Floats
from ..nodes import Dense, KernelSum, Neighbours, is_ensemble, members
from ..program import Program
from ..quantise import Scope, quantise
from ..quantise.network import quantise_network
from ..quantise.tree import quantise_trees
from .candidate import Candidate, Measure, native_bytes, table_bytes
from .limits import DEFAULT_BUDGET, MAX_BUDGET
from .probes import Probes
from .prune import Pruned

_ALL_BUT_EXACT = 0.002  # of the span of the original's answers
_FIRST_TRY_BYTES = 8000
_SOURCE_COST = 3  # how many times the RAM a table takes while its source is compiled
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
        as_source: bool = False,
    ) -> None:
        self.graph, self.tolerance, self.measure = original.graph, tolerance, measure
        self._original, self._scope = original, scope
        self._first_try_bytes = _FIRST_TRY_BYTES * (_SOURCE_COST if as_source else 1)
        self._reductions: dict[type[Reduction], Reduction] = {}
        self._found: dict[tuple[type[Reduction], int], Candidate] = {}

    def best(self, budget: int | None) -> Candidate:
        """The closest within the budget, or where none is within it, the smallest."""
        node = self.graph.nodes[-1]
        if budget is None and isinstance(node, KernelSum):
            # All its centres would be hundreds of times slower, and mostly recall noise.
            small = self._kernel(DEFAULT_BUDGET)
            if small.mean_share <= CLOSE and self._keeps(small):
                return small
        budget = budget or MAX_BUDGET
        if isinstance(node, KernelSum):
            return self._kernel(budget)
        if is_ensemble(node):
            could_fit = 2 * sum(tree.splits for tree in members(node)) <= budget
            if not (could_fit and self._exact.ram_bytes <= budget):
                return self._largest(Pruned, budget)
        return self._exact

    def fastest(self, budget: int | None) -> Candidate:
        """As `best`, but a kernel model of few inputs is a grid, however close a sum would be."""
        from . import grid

        if (
            isinstance(self.graph.nodes[-1], KernelSum)
            and len(self.graph.inputs) <= grid.MAX_INPUTS
        ):
            return self._halved(
                self._largest(grid.Gridded, min(budget or MAX_BUDGET, self._first_try_bytes))
            )
        return self.best(budget)

    def passes(self, candidate: Candidate, budget: int) -> bool:
        return candidate.ram_bytes <= budget and self._keeps(candidate)

    def _keeps(self, candidate: Candidate) -> bool:
        if self.tolerance is not None:
            return bool(candidate.misses.max() <= self.tolerance)
        # Where two neighbours are all but equally near, any rounding can take the other.
        if not (candidate.reduced or isinstance(self.graph.nodes[-1], Neighbours)):
            return bool(candidate.shares.max() <= CLOSE)
        # The samples may be training rows, whose noise the original recalls and a reduction drops.
        return candidate.mean_share <= REDUCED_MEAN or bool(
            self._on_new_rows(candidate).max() <= REDUCED_MEAN
        )

    def _on_new_rows(self, candidate: Candidate) -> Floats:
        new = self._probes.blurred
        misses = abs(candidate.program.run(self._probes.rows[new]) - self._probes.answers[new])
        shares: Floats = misses.mean(axis=0) / self._original.spans.min(axis=0)
        return shares

    @cached_property
    def _exact(self) -> Candidate:
        if self._scope.wide and isinstance(self.graph.nodes[-1], Dense):
            return self._balanced()
        exact = self._candidate(quantise(self.graph, self._scope))
        if self.graph.has_trees and not self._scope.output_step and not self._keeps(exact):
            return self._candidate(quantise_trees(self.graph, self._scope, leaf_bits=24))
        return exact

    def _balanced(self) -> Candidate:
        """In wide ranges the values need more of a sum's bits. The samples show how many."""
        best = self._candidate(quantise_network(self.graph, self._scope))
        with suppress(CompileError):
            for extra_bits in range(1, 6):
                other = self._candidate(quantise_network(self.graph, self._scope, extra_bits))
                best = min(best, other, key=lambda each: each.mean_share)
        return best

    @cached_property
    def _probes(self) -> Probes:
        return Probes.of(self.graph, self._original.samples, self._scope)

    def _kernel(self, budget: int) -> Candidate:
        """Forms are tried until one is close, in order of size and then of time on the chip."""
        from . import centres, grid  # scipy is slow to import

        sums: list[type[Reduction]] = [centres.Centred]
        sums += [centres.Narrowed] * centres.is_broad(self.graph)
        grids: list[type[Reduction]] = [grid.Gridded]
        groups = [grids, sums] if len(self.graph.inputs) <= grid.MAX_INPUTS else [sums]
        doublings = range(((budget - 1) // self._first_try_bytes).bit_length() + 1)
        tried = []
        for doubling, kinds in product(doublings, groups):
            limit = min(budget, self._first_try_bytes << doubling)
            forms = [self._largest(kind, limit) for kind in kinds]
            tried.append(min(forms, key=lambda each: (each.ram_bytes > budget, each.mean_share)))
            if tried[-1].p99_share <= CLOSE and self.passes(tried[-1], budget):
                break
        if not (within := [each for each in tried if each.ram_bytes <= budget]):
            return min(tried, key=lambda each: each.ram_bytes)
        passing = [each for each in within if self._keeps(each)] or within
        most = _WORTHWHILE * min(each.mean_share for each in passing)
        return self._halved(next(each for each in passing if each.mean_share <= most))

    def _largest(self, kind: type[Reduction], limit: int) -> Candidate:
        if kind not in self._reductions:
            self._reductions[kind] = kind(self.graph, self._scope, self._probes)
        reduction = self._reductions[kind]
        room = max(limit - reduction.fixed_bytes, limit // 4)
        count = max(1, min(reduction.most, room // reduction.item_bytes))
        while (excess := (found := self._reduced(kind, count)).ram_bytes - limit) > 0 and count > 1:
            kept = 0.99 - excess / max(table_bytes(found.program), 1)
            count = max(1, count // 8, int(count * kept))
        return found

    def _halved(self, candidate: Candidate) -> Candidate:
        """As often as it stays all but exact. A kernel sum's time falls with its size."""
        kind, count = next(key for key, found in self._found.items() if found is candidate)
        while candidate.p99_share <= _ALL_BUT_EXACT and (count := count // 2):
            smaller = self._reduced(kind, count)
            # The probes speak for the rows that a few samples do not show.
            share = max(smaller.p99_share, self._on_new_rows(smaller).max())
            if share > _ALL_BUT_EXACT or not self._keeps(smaller):
                break
            candidate = smaller
        return candidate

    def _reduced(self, kind: type[Reduction], count: int) -> Candidate:
        if (kind, count) not in self._found:
            self._found[kind, count] = self._candidate(self._reductions[kind].program(count), True)
        return self._found[kind, count]

    def _candidate(self, program: Program, reduced: bool = False) -> Candidate:
        step = self._scope.output_step or 0
        return Candidate(program, self._original, step, self.measure, reduced)
