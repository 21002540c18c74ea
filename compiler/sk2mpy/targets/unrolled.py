"""A single tree as `if` statements on the floats themselves, which is the fastest in bytecode."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from ..encoding import FloatOrder
from ..ir import LEAF, LEAST_FLOAT32, Floats, Ints
from ..program import Program
from ..stages import IntColumns, IntTree, Votes
from .module import arguments, function, no_answer

_LEAF_BYTES = 100  # of RAM, at least
_MOST_JUMPED = 800  # leaves, since bytecode jumps at most 16 KB


@dataclass(frozen=True)
class Unrolled:
    source: str  # which defines `predict`
    objects: list[int]  # the sizes of those that it makes when it is imported


def unrolled(program: Program, spare_bytes: int) -> Unrolled | None:
    """None for any other model, and for a tree that could not fit."""
    match program.stages[isinstance(program.stages[0], IntColumns) :]:
        case [IntTree() as tree] | [Votes(trees=[tree])] if (
            isinstance(program.inputs[0].coding, FloatOrder)
            and tree.splits * _LEAF_BYTES < spare_bytes
        ):
            return _Writer(program, tree).unrolled()
    return None


class _Writer:
    def __init__(self, program: Program, tree: IntTree) -> None:
        self._program, self._tree = program, tree
        value, split = np.array(tree.value), np.not_equal(tree.feature, LEAF)
        self._codes, self._answers = np.unique(value[split]), np.unique(value[~split])
        self._ends = [*range(1, len(value) + 1)]  # the node after each one's subtree
        splits = np.flatnonzero(split).tolist()
        for node in reversed(splits):
            self._ends[node] = self._ends[tree.right[node]]
        self._jumped = max((min(self._sizes(node)) for node in splits), default=0)

    def unrolled(self) -> Unrolled | None:
        if self._jumped > 2 * _MOST_JUMPED:
            return None
        program, last = self._program, self._program.stages[-1]
        leaves = f"[n * OUTPUT_STEP for n in {_packed(self._answers.astype('<i4'), 'i')}]"
        if isinstance(last, Votes):
            indices = np.argmax(last.shares, axis=1)[self._answers]
            leaves = f"[CLASSES[n] for n in {_packed(indices.astype('<H'), 'H')}]"
        lines = [*self._checks(), "edge = _EDGES", *self._branch(0)]
        source = (
            "# Not every port parses decimals exactly, so these are given as bytes.\n"
            f"_EDGES = {_packed(_edges(self._codes), 'd')}\n_LEAVES = {leaves}\n\n\n"
            + function(f"predict({arguments(program)})", lines, [], [])
        )
        counts = [len(self._codes), len(self._answers)]
        return Unrolled(source, [0] * sum(counts) + [4 * counts[0], 12 * counts[1]])

    def _checks(self) -> list[str]:
        """A comparison that holds shows that neither side is NaN."""
        needed = [f"x{i}" for i, each in enumerate(self._program.inputs) if not each.optional]
        pairs = zip_longest(needed[::2], needed[1::2])
        known = [f"({a} < {b} or {a} >= {b})" if b else f"{a} >= {a}" for a, b in pairs]
        refusal = [f"if not ({' and '.join(known)}):", f"    return {no_answer(self._program)}"]
        return refusal * bool(known)

    def _sizes(self, node: int) -> tuple[int, int]:
        right = self._tree.right[node]
        return right - node - 1, self._ends[node] - right

    def _branch(self, node: int) -> Iterator[str]:
        """Only the smaller side is nested, which keeps the jumps short and the depth low."""
        tree, first = self._tree, self._program.stages[0]
        while (column := tree.feature[node]) != LEAF:
            edge = self._codes.searchsorted(tree.value[node])
            source = first.source[column] if isinstance(first, IntColumns) else column
            nan_goes_left = isinstance(first, IntColumns) and first.fill[column] <= tree.value[node]
            test = f"x{source} {'>' if nan_goes_left else '<='} edge[{edge}]"
            on_left, on_right = self._sizes(node)
            nested, node = (node + 1, tree.right[node])[:: 1 if on_left <= on_right else -1]
            yield f"if {'not ' * ((on_left <= on_right) == nan_goes_left)}{test}:"
            yield from (f"    {line}" for line in self._branch(nested))
        yield f"return _LEAVES[{self._answers.searchsorted(tree.value[node])}]"


def _edges(codes: Ints) -> Floats:
    """For each code, the greatest double that is rounded to a float of no higher code.

    A port with single precision rounds that to the float itself.
    """
    last = np.where(codes == -1, -LEAST_FLOAT32, FloatOrder().decode(codes)).astype(np.float32)
    middle = (last.astype(float) + np.nextafter(last, np.float32(np.inf))) / 2
    edges = np.where(middle.astype(np.float32) == last, middle, np.nextafter(middle, -np.inf))
    return np.asarray(edges, dtype="<f8")


def _packed(items: Floats | Ints, kind: str) -> str:
    return f'unpack("<{len(items)}{kind}", {items.tobytes()!r})'
