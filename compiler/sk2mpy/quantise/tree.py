"""Trees in integers, with their scalers folded into the thresholds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..encoding import EXACT, Encoding, Fixed, FloatOrder
from ..errors import CompileError
from ..graph import Graph
from ..ir import LEAF, Floats, Ints, as_float32
from ..nodes import Forest, Tree
from ..program import Program
from ..stages import IntForest, IntTree
from .fixed import Exit, rounded, step_for
from .scope import Scope, proving


@proving()
def quantise_trees(graph: Graph, scope: Scope, leaf_bits: int = 16) -> Program:
    coding = Fixed(shift=0, low=-EXACT, high=EXACT) if scope.whole_inputs else FloatOrder()
    codings, node = [coding] * len(scope.names), graph.nodes[-1]
    if isinstance(node, Tree):
        step = scope.output_step or step_for(_leaves(node), leaf_bits)
        return scope.program(codings, _in_integers(graph, coding, [node], 1 / step), [step])

    assert isinstance(node, Forest)
    trees, exits = [], []
    for members, bias in zip(node.trees, node.bias, strict=True):
        share = node.share(members)
        leaves = [_leaves(member) * share for member in members]
        largest = sum(np.abs(each).max() for each in leaves) + abs(bias)
        finest = step_for(np.concatenate(leaves), leaf_bits)
        way_out = Exit.of(largest, 1 / min(finest, scope.output_step or finest), scope.output_step)
        exits.append(way_out)
        trees.append(_in_integers(graph, coding, members, share * 2.0**way_out.down / way_out.step))
    starts = [each.start(bias) for each, bias in zip(exits, node.bias, strict=True)]
    forest = IntForest(trees=trees, bias=starts, shift=[each.down for each in exits])
    return scope.program(codings, [forest], [each.step for each in exits])


def _leaves(tree: Tree) -> Floats:
    return np.asarray(np.array(tree.value)[np.equal(tree.feature, LEAF)])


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
        ends = np.array([[-1e30], [-1e-45], [1e-45], [1e30]])
        if (goes_left(ends) != goes_left(coding.decode(coding.encode(ends)))).any():
            raise CompileError("The tree splits below 1e-19 or above 1e19 in size: change units.")
    left = np.full(len(feature), coding.low - 1)
    right = np.full(len(feature), coding.high + 1)
    while (unsettled := right - left > 1).any():
        middle = np.clip((left + right) // 2, coding.low, coding.high)
        is_left = goes_left(coding.decode(middle))
        left = np.where(unsettled & is_left, middle, left)
        right = np.where(unsettled & ~is_left, middle, right)
    return left
