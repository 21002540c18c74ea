"""scikit-learn's trees, forests and boosting."""

from typing import Any

import numpy as np

from ..errors import CompileError
from ..heads import Classes, Link
from ..ir import LEAF, Floats, Ints
from ..nodes import ClassForest, Forest, Member, Node, Tree
from .labels import classes_of
from .registry import Lowered, kind_of, lowers
from .tables import member


@lowers(
    "DecisionTreeRegressor", "ExtraTreeRegressor", "RandomForestRegressor", "ExtraTreesRegressor"
)
def _regressor(model: Any) -> Lowered:
    models, routes = getattr(model, "estimators_", [model]), _takes_nan(model)
    outputs = range(model.n_outputs_)
    trees = [[_member_of(each, routes, output) for each in models] for output in outputs]
    node: Node = Forest(trees=trees, bias=[0] * len(trees), averaged=True)
    if models == [model] and len(trees) == 1:
        node = Tree(**trees[0][0].model_dump(exclude={"weight"}))
    return Lowered([node], expects_nan=any(map(_was_fitted_on_nan, models)))


@lowers(
    "DecisionTreeClassifier",
    "ExtraTreeClassifier",
    "RandomForestClassifier",
    "ExtraTreesClassifier",
)
def _classifier(model: Any) -> Lowered:
    classes = classes_of(model, "shares")
    models, routes = getattr(model, "estimators_", [model]), _takes_nan(model)
    trees = [_member_of(each, routes) for each in models]
    node = ClassForest.of(trees, [each.tree_.value[:, 0] for each in models])
    return Lowered([node], classes=classes, expects_nan=any(map(_was_fitted_on_nan, models)))


@lowers("GradientBoostingRegressor", "GradientBoostingClassifier")
def _boosting(model: Any) -> Lowered:
    if kind_of(model.init_) not in (
        "builtins.str",
        "sklearn.DummyRegressor",
        "sklearn.DummyClassifier",
    ):
        raise CompileError(f"Boosting with init={type(model.init_).__name__} is not supported.")
    [bias] = model._raw_predict_init(np.zeros((1, model.n_features_in_), dtype=np.float32))
    trees = [
        [_member_of(each, routes=False, factor=model.learning_rate) for each in group]
        for group in model.estimators_.T
    ]
    forest = Forest(trees=trees, bias=bias.tolist(), averaged=False)
    return Lowered([forest], classes=_boosted_classes(model))


@lowers("HistGradientBoostingRegressor", "HistGradientBoostingClassifier")
def _histogram_boosting(model: Any) -> Lowered:
    if model.is_categorical_ is not None:
        raise CompileError("Boosting with categorical features is not supported.")
    trees: list[list[Member]] = [[] for _ in model._predictors[0]]
    expects_nan = False
    for predictors in model._predictors:
        for group, predictor in zip(trees, predictors, strict=True):
            nodes = predictor.nodes
            feature = np.where(nodes["is_leaf"], LEAF, nodes["feature_idx"])
            value = np.where(nodes["is_leaf"], nodes["value"], nodes["num_threshold"])
            fields = ("left", "right", "count", "missing_go_to_left")
            left, right, count, missing_left = (nodes[name] for name in fields)
            group.append(member(feature, left, right, value, count, missing_left))
            expects_nan |= _shows_nan(left, right, value, count, missing_left)
    bias = model._baseline_prediction.ravel().tolist()
    forest = Forest(trees=trees, bias=bias, averaged=False, single=False)
    link = Link(function="exp") if kind_of(model._loss.link) == "sklearn.LogLink" else None
    return Lowered([forest], link, _boosted_classes(model), expects_nan)


def _boosted_classes(model: Any) -> Classes | None:
    if not hasattr(model, "classes_"):
        return None
    if model.loss == "exponential":  # its score is half the log odds
        return classes_of(model, "platt", platt=[(2, 0)])
    return classes_of(model, "softmax" if model.n_trees_per_iteration_ > 1 else "logistic")


def _member_of(model: Any, routes: bool, output: int = 0, factor: float = 1) -> Member:
    tree = model.tree_
    leaf = tree.children_left < 0
    feature = np.where(leaf, LEAF, tree.feature)
    value = np.where(leaf, factor * tree.value[:, output, 0], tree.threshold)
    weight, missing_left = tree.weighted_n_node_samples, tree.missing_go_to_left if routes else None
    return member(feature, tree.children_left, tree.children_right, value, weight, missing_left)


def _takes_nan(model: Any) -> bool:
    return bool(model.__sklearn_tags__().input_tags.allow_nan)


def _was_fitted_on_nan(model: Any) -> bool:
    tree = model.tree_
    left, right = tree.children_left, tree.children_right
    return _shows_nan(left, right, tree.threshold, tree.n_node_samples, tree.missing_go_to_left)


def _shows_nan(left: Ints, right: Ints, threshold: Floats, count: Ints, missing_left: Ints) -> bool:
    """Where it saw no NaN, scikit-learn sends it the way that more training rows went."""
    split = left > 0
    by_count = count[left[split]] > count[right[split]]
    return bool(np.isinf(threshold[split]).any() or (missing_left[split] != by_count).any())
