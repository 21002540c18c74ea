"""Trees, forests and boosting."""

from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.dummy import DummyRegressor
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from ..errors import CompileError
from ..ir import LEAF, Floats, Ints
from ..nodes import Forest, Member, Node, Tree
from .registry import lowers


@lowers(DecisionTreeRegressor, ExtraTreeRegressor)
def _tree(model: Any) -> list[Node]:
    if model.n_outputs_ > 1:
        return [_average([model])]
    member = _member_of(model)
    return [Tree(feature=member.feature, right=member.right, value=member.value)]


@lowers(ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor)
def _forest(model: Any) -> list[Node]:
    return [_average(model.estimators_)]


@lowers(ensemble.GradientBoostingRegressor)
def _boosting(model: Any) -> list[Node]:
    if type(model.init_) not in (str, DummyRegressor):
        raise CompileError(f"Boosting with init={type(model.init_).__name__} is not supported.")
    start = 0 if model.init_ == "zero" else model.init_.constant_.item()
    trees = [_member_of(tree, factor=model.learning_rate) for tree in model.estimators_[:, 0]]
    return [Forest(trees=[trees], bias=[start], averaged=False)]


@lowers(ensemble.HistGradientBoostingRegressor)
def _histogram_boosting(model: Any) -> list[Node]:
    if model.loss in ("poisson", "gamma"):
        raise CompileError(f"Boosting with the loss {model.loss} is not supported.")
    if model.is_categorical_ is not None:
        raise CompileError("Boosting with categorical features is not supported.")
    trees = []
    for [predictor] in model._predictors:
        nodes = predictor.nodes
        feature = np.where(nodes["is_leaf"], LEAF, nodes["feature_idx"])
        value = np.where(nodes["is_leaf"], nodes["value"], nodes["num_threshold"])
        trees.append(_member(feature, nodes["left"], nodes["right"], value, nodes["count"]))
    bias = [model._baseline_prediction.item()]
    return [Forest(trees=[trees], bias=bias, averaged=False, single=False)]


def _average(models: list[Any]) -> Forest:
    outputs = range(models[0].n_outputs_)
    trees = [[_member_of(model, output) for model in models] for output in outputs]
    return Forest(trees=trees, bias=[0] * len(trees), averaged=True)


def _member_of(model: Any, output: int = 0, factor: float = 1) -> Member:
    tree = model.tree_
    leaf = tree.children_left < 0
    feature = np.where(leaf, LEAF, tree.feature)
    value = np.where(leaf, factor * tree.value[:, output, 0], tree.threshold)
    weight = tree.weighted_n_node_samples
    return _member(feature, tree.children_left, tree.children_right, value, weight)


def _member(feature: Ints, left: Ints, right: Ints, value: Floats, weight: Floats) -> Member:
    children = np.column_stack([right, left]).tolist()
    is_split = (feature != LEAF).tolist()
    visited, waiting = [], [0]
    while waiting:  # a tree grown best first is not stored in pre-order
        visited.append(node := waiting.pop())
        if is_split[node]:
            waiting += children[node]
    order = np.array(visited)
    return Member(
        feature=feature[order].tolist(),
        right=np.where(feature != LEAF, np.argsort(order)[right], 0)[order].tolist(),
        # A tree fitted on NaN has splits at infinity, which send every number left.
        value=np.nan_to_num(value[order]).tolist(),
        weight=weight[order].tolist(),
    )
