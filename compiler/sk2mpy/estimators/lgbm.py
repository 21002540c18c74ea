"""LightGBM, from its text model."""

import re
from typing import Any

import numpy as np

from ..errors import CompileError
from ..ir import LEAF, LEAST_FLOAT32, Floats
from ..nodes import Forest, Member
from .boosters import Objective, boosted, labelled, objective_named, reading, require_classes
from .registry import Lowered, lowers
from .tables import member

_OBJECTIVES = {
    "regression": Objective(),
    "regression_l1": Objective(),
    "huber": Objective(),
    "fair": Objective(),
    "quantile": Objective(),
    "mape": Objective(),
    "poisson": Objective("exp"),
    "gamma": Objective("exp"),
    "tweedie": Objective("exp"),
    "cross_entropy": Objective("logistic"),
    "binary": Objective("logistic", classifies=True),
    "multiclass": Objective("softmax", classifies=True),
    "multiclassova": Objective(classifies=True),  # labels only: its probabilities have no sum of 1
}
# The bits of a split's decision_type.
_CATEGORICAL, _MISSING_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


@lowers("Booster", package="lightgbm")
def _booster(booster: Any) -> Lowered:
    return read_lightgbm(booster.model_to_string())  # up to the best round, as it predicts


@lowers("LGBMRegressor", "LGBMClassifier", package="lightgbm")
def _wrapper(model: Any) -> Lowered:
    require_classes(model)
    text = model.booster_.model_to_string()
    return labelled(read_lightgbm(text, hasattr(model, "predict_proba")), model)


def is_unnamed(names: list[str]) -> bool:
    """LightGBM makes up names for the columns of an array."""
    return names == [f"Column_{i}" for i in range(len(names))]


def read_lightgbm(text: str, classifies: bool | None = None) -> Lowered:
    with reading("LightGBM"):
        body, tail = re.split(r"(?m)^end of trees", text)
        header, *blocks = map(_fields, re.split(r"(?m)^Tree=", body))
        name, *options = header.get("objective", "custom").split()
        objective = objective_named(name, _OBJECTIVES, "LightGBM")
        if "sqrt" in options:
            raise CompileError("LightGBM with reg_sqrt is not supported.")
        if "pandas_categorical:[[" in tail:
            raise CompileError("LightGBM with categorical features is not supported.")
        factor = float(dict(option.split(":") for option in options).get("sigmoid", 1))
        trees, scores = (
            [_member_of(b, factor) for b in blocks],
            int(header["num_tree_per_iteration"]),
        )
        forest = Forest(
            trees=[trees[score::scores] for score in range(scores)],
            bias=[0] * scores,
            averaged="average_output" in header,
            single=False,
        )
        inputs = header["feature_names"].split(" ")
        inputs = [f"x{i}" for i in range(len(inputs))] if is_unnamed(inputs) else inputs
        return boosted(forest, objective, inputs, classifies)


def _fields(block: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in block.splitlines())}


def _member_of(tree: dict[str, str], factor: float) -> Member:
    def numbers(name: str) -> Floats:
        return np.array(tree[name].split(), dtype=float)

    kind, threshold, leaves = (
        numbers("decision_type").astype(int),
        numbers("threshold"),
        numbers("leaf_value"),
    )
    for fault, found in {
        "categorical splits": (kind & _CATEGORICAL).any(),
        "zero_as_missing": (kind & _ZERO_IS_MISSING).any(),
        "linear_tree": tree.get("is_linear", "0") != "0",
    }.items():
        if found:
            raise CompileError(f"LightGBM with {fault} is not supported.")

    def then_leaves(of_splits: Any, of_leaves: Any) -> Any:
        return np.append(of_splits, np.broadcast_to(of_leaves, len(leaves)))

    # Leaves are numbered apart from splits, from -1 downwards.
    children = np.array([numbers("left_child"), numbers("right_child")], dtype=int)
    left, right = np.where(children < 0, len(kind) + ~children, children)
    # A feature that had no NaN in training takes it for 0.
    missing_left = np.where(kind & _NAN_IS_MISSING, kind & _MISSING_LEFT, threshold >= 0)
    # It splits beside zero at 1e-35 or its negative, which are too small for an input's code.
    beside_zero = np.where(threshold < 0, -LEAST_FLOAT32, 0)
    threshold = np.where(np.abs(threshold) < 2e-35, beside_zero, threshold)
    return member(
        then_leaves(numbers("split_feature").astype(int), LEAF),
        then_leaves(left, 0),
        then_leaves(right, 0),
        then_leaves(threshold, factor * leaves),
        then_leaves(numbers("internal_count"), numbers("leaf_count") if len(kind) else 1),
        then_leaves(missing_left, 0),
    )
