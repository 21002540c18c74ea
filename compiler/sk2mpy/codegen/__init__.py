"""A program as functions in no particular language: its kernels, joined and specialised."""

import ast
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..encoding import FloatOrder
from ..program import Program
from ..stages import Stage, proved, trees_of
from .calls import Call, Scratch, Variable, coding_call, stage_call
from .specialise import Given, Statements, copied, names_in, nodes_in, number, specialised
from .tables import Table
from .trees import walk_call

ANSWER = "out_0"  # where a function with one output leaves it
# Those of a single-precision float, where a whole `word` is an integer.
WORD_FIELDS = {
    "exponent": "word >> 23 & 255",
    "fraction": "word & 0x7FFFFF",
    "sign": "word < 0",
    "rank": f"(word & 0x7FFFFFFF) - {FloatOrder.floor_bits}",
}
SCORES = "scores"  # the buffer in which `predictor` leaves them for `probabilities`


@dataclass(frozen=True)
class Function:
    """Statements on `tables` and `buffers`, and on the arrays that its caller gives."""

    body: list[ast.stmt]
    tables: dict[str, Table]
    buffers: dict[str, int]

    def spelt(self, load: Callable[[str, str], str]) -> list[ast.stmt]:
        """The body, with each read of an array replaced by `load(array, index)`."""
        return _transformed(_Reads(load), copied(self.body))

    def hottest(self, count: int) -> list[str]:
        """The variables that are used most. A use counts more in a loop, and as an index."""
        variables = {name.id for name in names_in(self.body, ast.Store)}
        uses: Counter[str] = Counter()

        def visit(node: ast.AST, weight: int) -> None:
            if isinstance(node, ast.Name) and node.id in variables:
                uses[node.id] += weight
            if isinstance(node, ast.Subscript):
                visit(node.slice, 2 * weight)
            for child in ast.iter_child_nodes(node):
                visit(child, weight * (8 if isinstance(node, ast.For | ast.While) else 1))

        visit(ast.Module(self.body, []), 1)
        return [name for name, _ in uses.most_common(count)]


@lru_cache(4)
def encoder(program: Program) -> Function:
    """From `words` to `codes`."""
    return _joined([(coding_call(program), {"words": "words", "codes": "codes"})], {})


@lru_cache(4)
def predictor(program: Program, levels: int = 0) -> Function:
    """From `x` to ANSWER, or with several outputs to `out`. A classifier's is a class's index.

    So many `levels` of each tree become branches.
    """
    head = program.classifier
    stages = program.stages + (head.choice if head else [])
    names = ["x", *(f"v{i}" for i in range(1, len(stages))), "out"]
    if head and head.probabilities:
        names[len(program.stages)] = SCORES
    sizes = [len(program.inputs), *map(len, program.bounds())]
    sizes += map(len, proved(stages[len(program.stages) :], program.bounds()[-1])[1:])
    return _chained(stages, names, sizes, 1, levels)


@lru_cache(4)
def probabilities(program: Program) -> Function | None:
    """From SCORES to `shares`."""
    head = program.classifier
    if not (head and head.probabilities):
        return None
    first, stages = 1 + len(program.stages + head.choice), head.probabilities
    names = [SCORES, *(f"v{first + i}" for i in range(len(stages) - 1)), "shares"]
    return _chained(stages, names, [*map(len, proved(stages, program.bounds()[-1]))], first)


def _chained(
    stages: list[Stage], names: list[str], sizes: list[int], first: int, levels: int = 0
) -> Function:
    """`names` and `sizes` are those of the arrays before, between and after the stages."""
    calls = [
        (
            walk_call(stage, sizes[i], levels) if trees_of(stage) else stage_call(stage, sizes[i]),
            {"x": names[i], "out": names[i + 1]},
        )
        for i, stage in enumerate(stages)
    ]
    given = {"x", "shares"} | ({"out"} if sizes[-1] > 1 else set())
    buffers = {name: size for name, size in zip(names, sizes, strict=True) if name not in given}
    return _joined(calls, buffers, first)


def _joined(
    calls: list[tuple[Call, dict[str, str]]], buffers: dict[str, int], first: int = 0
) -> Function:
    body: list[ast.stmt] = []
    tables: dict[str, Table] = {}
    for place, ((kernel, arguments), arrays) in enumerate(calls, first):
        given: Given = {**arrays}
        for parameter, value in arguments.items():
            given[parameter] = name = f"{parameter}{place}"
            if isinstance(value, int | Statements):
                given[parameter] = int(value) if isinstance(value, int) else value
            elif isinstance(value, Scratch):
                buffers[name] = value.size
            elif not isinstance(value, Variable):
                tables[name] = Table(np.ravel(value).astype(np.int64))
        body += specialised(kernel, given, tables)

    items: Any = [node for node in nodes_in(body) if isinstance(node, ast.Subscript)]
    indexed = {item.value.id for item in items if number(item.slice) is None} | {SCORES}
    tables = {name: table for name, table in tables.items() if name in indexed}
    lookups = {name: pair for name, table in tables.items() if (pair := table.as_lookup())}
    for name, (indices, distinct) in lookups.items():
        tables |= {name: indices, f"{name}_values": distinct}
    body = _transformed(_Storage(set(buffers) - indexed, set(lookups)), body)
    while unread := {n.id for n in names_in(body, ast.Store)} - _read(body):
        body = _transformed(_Without(unread), body)
    return Function(body, tables, {name: size for name, size in buffers.items() if name in indexed})


def _read(body: list[ast.stmt]) -> set[str]:
    counters = [node.target for node in nodes_in(body) if isinstance(node, ast.For)]
    return {ANSWER, *map(ast.unparse, counters), *(name.id for name in names_in(body, ast.Load))}


def _transformed(transformer: ast.NodeTransformer, body: list[ast.stmt]) -> list[ast.stmt]:
    module: ast.Module = transformer.visit(ast.Module(body, []))
    return module.body


class _Storage(ast.NodeTransformer):
    """A buffer with only constant indices becomes variables, and some tables become look-ups."""

    def __init__(self, variables: set[str], lookups: set[str]) -> None:
        self._variables, self._lookups = variables, lookups

    def visit_Subscript(self, node: Any) -> Any:
        self.generic_visit(node)
        if node.value.id in self._variables:
            return ast.Name(f"{node.value.id}_{node.slice.value}", node.ctx)
        if node.value.id in self._lookups:
            return ast.Subscript(ast.Name(f"{node.value.id}_values"), node, ast.Load())
        return node


class _Without(ast.NodeTransformer):
    """Takes out what sets a variable that nothing reads, which C compilers warn of."""

    def __init__(self, unread: set[str]) -> None:
        self._unread = unread

    def generic_visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Assign | ast.AugAssign):
            return (
                None if {name.id for name in names_in([node], ast.Store)} & self._unread else node
            )
        super().generic_visit(node)
        if isinstance(node, ast.If | ast.While | ast.For):
            node.body = node.body or [ast.Pass()]
        return node


class _Reads(ast.NodeTransformer):
    def __init__(self, load: Callable[[str, str], str]) -> None:
        self._load = load

    def visit_AugAssign(self, node: Any) -> Any:
        if isinstance(node.target, ast.Subscript):
            read = ast.Subscript(node.target.value, copied(node.target.slice), ast.Load())
            node = ast.Assign([node.target], ast.BinOp(read, node.op, node.value), lineno=0)
        return self.generic_visit(node)

    def visit_Subscript(self, node: Any) -> Any:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Store) or not isinstance(node.value, ast.Name):
            return node
        return ast.parse(self._load(node.value.id, ast.unparse(node.slice)), mode="eval").body
