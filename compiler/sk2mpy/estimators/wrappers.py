"""Estimators that hold others."""

from itertools import chain
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from sklearn.linear_model import RANSACRegressor
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline

from ..errors import CompileError
from ..nodes import Affine, Dense, Forest, KernelSum, Member, Node, Squash, Tree
from .registry import lowers, nodes_of


def steps_of(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


@lowers(Pipeline)
def _pipeline(pipeline: Any) -> list[Node]:
    return [node for step in steps_of(pipeline) for node in nodes_of(step)]


@lowers(GridSearchCV, RandomizedSearchCV)
def _search(search: Any) -> list[Node]:
    if not search.refit:
        raise CompileError(f"{type(search).__name__} has no model, as refit is False.")
    return nodes_of(search.best_estimator_)


@lowers(RANSACRegressor)
def _ransac(model: Any) -> list[Node]:
    return nodes_of(model.estimator_)


@lowers(MultiOutputRegressor)
def _several(model: Any) -> list[Node]:
    """Its regressors are copies of one, so their nodes can be joined place by place."""
    chains = [nodes_of(each) for each in model.estimators_]
    if len({tuple(map(type, nodes)) for nodes in chains}) > 1:
        raise _unlike()
    joined: list[Node] = []
    for nodes in zip(*chains, strict=True):
        joined.append(_joined(nodes, same_inputs=all(isinstance(n, Affine) for n in joined)))
    return joined


def _joined(nodes: tuple[Any, ...], same_inputs: bool) -> Node:
    first = nodes[0]
    if isinstance(first, Affine | Squash):
        _shared(nodes)
        return first
    if isinstance(first, Tree):
        trees = [[Member(**tree.model_dump(), weight=[1] * len(tree.value))] for tree in nodes]
        return Forest(trees=trees, bias=[0] * len(trees), averaged=False)
    bias = [*chain(*(node.bias for node in nodes))]
    if isinstance(first, Forest):
        averaged, single = _shared(tuple((node.averaged, node.single) for node in nodes))
        trees = [*chain(*(node.trees for node in nodes))]
        return Forest(trees=trees, bias=bias, averaged=averaged, single=single)
    blocks = [node.weights for node in nodes]
    if isinstance(first, Dense):
        weights = np.vstack(blocks) if same_inputs else block_diag(*blocks)
        return Dense(
            weights=weights.tolist(), bias=bias, relu=_shared(tuple(n.relu for n in nodes))
        )
    nu, length = _shared(tuple((node.nu, node.length) for node in nodes))
    centres, index = np.unique(np.vstack([n.centres for n in nodes]), axis=0, return_inverse=True)
    sums = [np.bincount(index.ravel(), row).tolist() for row in block_diag(*blocks)]
    return KernelSum(nu=nu, length=length, centres=centres.tolist(), weights=sums, bias=bias)


def _shared(values: tuple[Any, ...]) -> Any:
    if any(value != values[0] for value in values):
        raise _unlike()
    return values[0]


def _unlike() -> CompileError:
    return CompileError(
        "This MultiOutputRegressor is not supported, as its regressors differ in their scalers, "
        "layers or kernels. Compile each of its estimators_ by itself."
    )
