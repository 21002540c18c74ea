"""MultiOutputRegressor. Its regressors are copies of one, so their nodes join place by place."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from ..errors import CompileError
from ..nodes import Dense, Forest, KernelSum, Member, Neighbours, Node, Squash, Tree
from .registry import Lowered, lowered, lowers
from .tables import dense


@lowers("MultiOutputRegressor")
def _several(model: Any) -> Lowered:
    models = [lowered(each) for each in model.estimators_]
    _shared([*map(type, each.nodes)] for each in models)
    places = [*zip(*(each.nodes for each in models), strict=True)]
    common: list[Node] = []
    while len(places) > 1 and all(node == places[0][0] for node in places[0]):
        common.append(places.pop(0)[0])
    joined = [_joined(nodes, same_inputs=not place) for place, nodes in enumerate(places)]
    link = _shared(each.link for each in models)
    return Lowered(common + joined, link, expects_nan=any(each.expects_nan for each in models))


def _joined(nodes: tuple[Any, ...], same_inputs: bool) -> Node:
    from scipy.linalg import block_diag  # slow to import

    first = nodes[0]
    if isinstance(first, Squash):
        _shared(nodes)
        return first
    if isinstance(first, Dense):
        blocks = [node.weights for node in nodes]
        weights = np.vstack(blocks) if same_inputs else block_diag(*blocks)
        return dense(weights, _biases(nodes), _shared(node.relu for node in nodes))
    if not same_inputs:
        raise _unlike()
    if isinstance(first, Tree):
        trees = [[Member(**tree.model_dump(), weight=[1] * len(tree.value))] for tree in nodes]
        return Forest(trees=trees, bias=[0] * len(trees), averaged=False)
    if isinstance(first, Forest):
        averaged, single = _shared((node.averaged, node.single) for node in nodes)
        trees = [*chain(*(node.trees for node in nodes))]
        return Forest(trees=trees, bias=_biases(nodes), averaged=averaged, single=single)
    if isinstance(first, Neighbours):
        _shared(node.model_dump(exclude={"targets"}) for node in nodes)
        return first.model_copy(update={"targets": np.hstack([n.targets for n in nodes]).tolist()})
    if not isinstance(first, KernelSum):
        raise _unlike()
    nu, length = _shared((node.nu, node.length) for node in nodes)
    centres, index = np.unique(np.vstack([n.centres for n in nodes]), axis=0, return_inverse=True)
    rows = block_diag(*(node.weights for node in nodes))
    sums = [np.bincount(index.ravel(), row).tolist() for row in rows]
    return KernelSum(
        nu=nu, length=length, centres=centres.tolist(), weights=sums, bias=_biases(nodes)
    )


def _biases(nodes: tuple[Any, ...]) -> list[float]:
    return [*chain(*(node.bias for node in nodes))]


def _shared(values: Iterable[Any]) -> Any:
    first, *others = values
    if any(value != first for value in others):
        raise _unlike()
    return first


def _unlike() -> CompileError:
    return CompileError(
        "This MultiOutputRegressor is not supported, as its regressors differ in their steps, "
        "layers or kernels. Compile each of its estimators_ by itself."
    )
