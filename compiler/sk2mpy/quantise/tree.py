"""Trees in integers, with their scalers folded into the thresholds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..encoding import EXACT, Encoding, Fixed, FloatOrder
from ..errors import CompileError
from ..graph import Graph
from ..ir import LEAF, LEAST_FLOAT32, Floats, Ints, as_float32
from ..nodes import ClassForest, Forest, Tree
from ..program import Program
from ..stages import IntForest, IntTree, Votes
from .fixed import Exit, rounded, step_for
from .scope import Scope, proving

_ROUND_NUMBER = 65_520  # 1 to 10 divide it, and it has 16 bits


@proving()
def quantise_trees(graph: Graph, scope: Scope, leaf_bits: int = 16) -> Program:
    coding = Fixed(shift=0, low=-EXACT, high=EXACT) if scope.whole_inputs else FloatOrder()
    codings, node = [coding] * len(scope.names), graph.nodes[-1]
    if isinstance(node, Tree):
        step = scope.output_step or step_for(node.leaf_values, leaf_bits)
        return scope.program(codings, _in_integers(graph, coding, [node], 1 / step), [step])
    if isinstance(node, ClassForest):
        shares = _shares(node)
        votes = Votes(trees=_in_integers(graph, coding, node.trees, 1), shares=shares.tolist())
        step = 1 / (sum(votes.shares[0]) * len(node.trees))
        return scope.program(codings, [votes], [step] * shares.shape[1])

    assert isinstance(node, Forest)
    leaves = [[tree.leaf_values * node.share(trees) for tree in trees] for trees in node.trees]
    largest = np.abs(node.bias) + [sum(np.abs(each).max() for each in group) for group in leaves]
    finest = np.array([step_for(np.concatenate(group), leaf_bits) for group in leaves])
    exits = Exit.each(largest, 1 / finest.clip(None, scope.output_step or np.inf), scope)
    groups = [
        _in_integers(graph, coding, trees, node.share(trees) * 2.0**way_out.down / way_out.step)
        for trees, way_out in zip(node.trees, exits, strict=True)
    ]
    starts = [each.start(bias) for each, bias in zip(exits, node.bias, strict=True)]
    forest = IntForest(trees=groups, bias=starts, shift=[each.down for each in exits])
    return scope.program(codings, [forest], [each.step for each in exits])


def _shares(forest: ClassForest) -> Ints:
    """Rounding keeps the likeliest class of each leaf, and the ties between simple fractions."""
    exact = np.array(forest.shares)
    total = 1 if np.isin(exact, (0, 1)).all() else _ROUND_NUMBER
    while total * len(forest.trees) > EXACT:
        total //= 2
    shares = (exact / exact.sum(axis=1, keepdims=True) * total + 1e-6).astype(np.int64)
    shares[np.arange(len(shares)), exact.argmax(axis=1)] += total - shares.sum(axis=1)
    return np.asarray(shares)


def _in_integers(
    graph: Graph, coding: Encoding, trees: Sequence[Tree], scale: float
) -> list[IntTree]:
    feature = np.concatenate([tree.feature for tree in trees])
    value = np.concatenate([tree.value for tree in trees])
    split = feature != LEAF
    codes = rounded(np.where(split, 0, value) * scale)
    codes[split] = last_codes_going_left(graph, coding, feature[split], value[split])
    parts = np.split(codes, np.cumsum([len(tree.value) for tree in trees[:-1]], dtype=int))
    return [
        IntTree(feature=tree.feature, right=tree.right, value=part.tolist())
        for tree, part in zip(trees, parts, strict=True)
    ]


def last_codes_going_left(graph: Graph, coding: Encoding, feature: Ints, threshold: Floats) -> Ints:
    """Found by bisection through the scalers' own arithmetic: inverting them would round."""

    def goes_left(values: Floats) -> NDArray[np.bool_]:
        for scaler in graph.scalers:
            values = scaler.run(values, feature)
        single = getattr(graph.nodes[-1], "single", True)
        return (as_float32(values) if single else values) <= threshold

    if isinstance(coding, FloatOrder):
        ends = np.array([[-1e30], [-LEAST_FLOAT32], [LEAST_FLOAT32], [1e30]])
        if (goes_left(ends) != goes_left(coding.decode(coding.encode(ends)))).any():
            raise CompileError("The tree splits below 1e-19 or above 1e19 in size: change units.")
    left = np.full(len(feature), coding.low - 1)
    right = np.full(len(feature), coding.high + 1)
    while (unsettled := right - left > 1).any():
        middle = np.clip((left + right) // 2, coding.low, coding.high)
        is_left = goes_left(coding.decode(middle))
        left = np.where(unsettled & is_left, middle, left)
        right = np.where(unsettled & ~is_left, middle, right)
    # A split at infinity sets apart the missing values, which are given the highest code.
    return np.where(threshold > 1e300, coding.high - 1, left)
