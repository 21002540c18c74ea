"""The unreduced float model as readable Python, written by m2cgen from our float form."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from m2cgen import ast
from m2cgen.interpreters import PythonInterpreter

from .. import footprint
from ..encoding import FloatOrder
from ..errors import CompileError
from ..float_model import FloatModel
from ..graph import Graph
from ..ir import LEAF
from ..nodes import Columns, Dense, Forest, KernelSum, Tree
from ..quantise.tree import last_codes_going_left
from .module import Module, Order, header, literal

MAX_NUMBERS = 100_000
MAX_DEPTH = 2000  # of a tree, whose functions call each other
# Of one function: MicroPython's jumps reach 16 KB, and its compiler recurses on a small stack.
_MOST_NODES, _MOST_LEVELS = 300, 20
_ADD, _SUB, _MUL = ast.BinNumOpType.ADD, ast.BinNumOpType.SUB, ast.BinNumOpType.MUL

_TEMPLATE = """\
{header}
#
# predict({arguments}) answers in the estimator's units, and with NaN if an input that it needs is.
# score(input) is m2cgen's function. {scalers}
import math
from array import array

INPUTS = {names}
META = {meta}


{score}

def predict({arguments}):
    x = array("f", ({arguments},))
    if {any_nan}:
        return {nan}
    return {answer}
"""


class Part(ast.NumExpr):  # type: ignore[misc]
    """An expression that becomes a function of its own."""

    def __init__(self, body: Any) -> None:
        self.body = body


class _Writer(PythonInterpreter):  # type: ignore[misc]
    def __init__(self, name: str, parts: list[Any]) -> None:
        super().__init__(function_name=name)
        self._parts = parts

    def interpret_part(self, part: Part, **_: Any) -> str:
        self._parts.append(part.body)
        return f"part{len(self._parts) - 1}(input)"


def emit(model: FloatModel, order: Order) -> Module:
    graph, count = model.graph, len(model.names)
    outputs = _outputs(graph)
    parts = [ast.VectorVal(outputs) if outputs[1:] else outputs[0]]
    # Writing one function may add others to the list.
    functions = [
        _Writer(f"part{i}" if i else "score", parts).interpret(p) for i, p in enumerate(parts)
    ]
    call, scalers = "score(x)", "The scalers are folded into its thresholds."
    if not graph.has_trees:
        lines = "".join(f"        {_scaled(model, i)},\n" for i in range(count))
        call, scalers = f"score([\n{lines}    ])", "It takes the scaled inputs."
    source = _TEMPLATE.format(
        header=header("#", "m2cgen"),
        arguments=", ".join(f"x{i}" for i in range(count)),
        scalers=scalers,
        names=ascii(tuple(model.names)),
        meta=literal(order.meta),
        score="\n\n".join(each.removeprefix("import math\n") for each in functions),
        any_nan=" or ".join(f"x{i} != x{i}" for i in np.flatnonzero(graph.needed)) or "False",
        nan=f'(float("nan"),) * {len(outputs)}' if outputs[1:] else 'float("nan")',
        answer=f"tuple({call})" if outputs[1:] else call,
    )
    return Module({f"{order.name}.py": source.encode()}, footprint.of_source(source, []))


def _scaled(model: FloatModel, i: int) -> str:
    text = f"x[{i}]"
    if model.held is not None:
        low, high = model.held[i].tolist()
        text = f"max({low!r}, min({high!r}, {text}))"
    for scaler in model.graph.scalers:
        if (scaler.centre[i], scaler.scale[i]) != (0, 1):
            text = f"({text} - {scaler.centre[i]!r}) / {scaler.scale[i]!r}"
        if (scaler.gain[i], scaler.shift[i]) != (1, 0):
            text = f"{text} * {scaler.gain[i]!r} + {scaler.shift[i]!r}"
    return text


def _outputs(graph: Graph) -> list[Any]:
    match [] if graph.link or graph.classes else graph.nodes[len(graph.scalers) :]:
        case _ if isinstance(graph.nodes[0], Columns):
            pass
        case [Dense() as node]:
            inputs = [ast.FeatureRef(i) for i in range(len(graph.inputs))]
            return [_weighed(inputs, *row) for row in zip(node.weights, node.bias, strict=True)]
        case [Tree() as tree]:
            _require_small(len(tree.value))
            return [_tree(graph, tree)]
        case [Forest() as node]:
            _require_small(sum(len(tree.value) for trees in node.trees for tree in trees))
            sums = [_sum(Part(_tree(graph, tree)) for tree in trees) for trees in node.trees]
            rows = zip(sums, node.trees, node.bias, strict=True)
            return [_weighed([total], [node.share(trees)], bias) for total, trees, bias in rows]
        case [KernelSum(nu=None) as node]:
            _require_small(len(node.centres) * (len(node.length) + 1) * len(node.bias))
            terms = [_rbf(centre, node.length) for centre in node.centres]
            return [_weighed(terms, *row) for row in zip(node.weights, node.bias, strict=True)]
    raise CompileError(
        "m2cgen covers only linear, tree and RBF regressors behind scalers: no classifier, link "
        "or other step, no Matern kernel, and not an MLP. Take the target viper, python or c."
    )


def _require_small(numbers: int) -> None:
    if numbers > MAX_NUMBERS:
        raise CompileError(
            f"m2cgen would write out {numbers:,} numbers, and the limit is {MAX_NUMBERS:,}. "
            "Take the target viper, python or c."
        )


def _require_shallow(tree: Tree) -> None:
    if tree.depth > MAX_DEPTH:
        raise CompileError(
            f"m2cgen would write a tree {tree.depth:,} levels deep, and the limit is "
            f"{MAX_DEPTH:,}. Take the target viper, python or c."
        )


def _sum(parts: Iterable[Any]) -> Any:
    """In groups, since m2cgen recurses once for each term of a chain."""
    terms = list(parts)
    if len(terms) > 32:
        groups = (_sum(terms[i : i + 32]) for i in range(0, len(terms), 32))
        return _sum(map(Part, groups))
    return terms[0] if len(terms) == 1 else ast.BinNumExpr(_sum(terms[:-1]), terms[-1], _ADD)


def _weighed(terms: list[Any], weights: list[float], bias: float) -> Any:
    pairs = zip(terms, weights, strict=True)
    products = (ast.BinNumExpr(term, ast.NumVal(weight), _MUL) for term, weight in pairs if weight)
    return _sum([ast.NumVal(bias), *products])


def _rbf(centre: list[float], length: list[float]) -> Any:
    gaps = [ast.BinNumExpr(ast.FeatureRef(i), ast.NumVal(c), _SUB) for i, c in enumerate(centre)]
    squares = [ast.PowExpr(gap, ast.NumVal(2)) for gap in gaps]
    factors = [ast.NumVal(-0.5 / each**2) for each in length]
    return ast.ExpExpr(
        _sum(ast.BinNumExpr(*pair, _MUL) for pair in zip(squares, factors, strict=True))
    )


def _tree(graph: Graph, tree: Tree) -> Any:
    _require_shallow(tree)
    coding, feature = FloatOrder(), np.array(tree.feature)
    splits = np.flatnonzero(feature != LEAF)
    codes = last_codes_going_left(graph, coding, feature[splits], np.array(tree.value)[splits])
    sides = zip(coding.decode(codes).tolist(), coding.decode(codes + 1).tolist(), strict=True)
    edges = dict(zip(splits.tolist(), sides, strict=True))
    made: dict[int, tuple[Any, int, int]] = {}  # each branch, its nodes and its depth
    for node in reversed(range(len(feature))):
        if node not in edges:
            made[node] = ast.NumVal(tree.value[node]), 1, 1
            continue
        # Some ports parse a long decimal inexactly, so the shorter of the two edges is written.
        last_left, first_right = edges[node]
        edge, sign = min((last_left, "LTE"), (first_right, "LT"), key=lambda e: len(repr(e[0])))
        children = [made.pop(node + 1), made.pop(tree.right[node])]
        if tree.missing_left and tree.missing_left[node]:  # NaN fails every test
            sign, children = {"LTE": "GT", "LT": "GTE"}[sign], children[::-1]
        test = ast.CompExpr(
            ast.FeatureRef(tree.feature[node]), ast.NumVal(edge), ast.CompOpType[sign]
        )
        branches, sizes, depths = zip(*children, strict=True)
        made[node] = ast.IfExpr(test, *branches), 1 + sum(sizes), 1 + max(depths)
        if node and (made[node][1] > _MOST_NODES or made[node][2] > _MOST_LEVELS):
            made[node] = Part(made[node][0]), 1, 1
    return made[0][0]
