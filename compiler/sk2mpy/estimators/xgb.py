"""XGBoost, from its JSON."""

import json
from typing import Any

import numpy as np

from ..errors import CompileError
from ..ir import LEAF
from ..nodes import Forest, Member
from .boosters import Objective, boosted, labelled, objective_named, reading, require_classes
from .registry import Lowered, lowers
from .tables import member

_OBJECTIVES = {
    "reg:squarederror": Objective(),
    "reg:squaredlogerror": Objective(),
    "reg:pseudohubererror": Objective(),
    "reg:absoluteerror": Objective(),
    "reg:quantileerror": Objective(),
    "count:poisson": Objective("exp"),
    "reg:gamma": Objective("exp"),
    "reg:tweedie": Objective("exp"),
    "reg:logistic": Objective("logistic"),
    "binary:logistic": Objective("logistic", classifies=True),
    "multi:softprob": Objective("softmax", classifies=True),
    "multi:softmax": Objective("softmax", classifies=True),
}


@lowers("Booster", package="xgboost")
def _booster(booster: Any) -> Lowered:
    with reading("XGBoost"):
        return _model(json.loads(booster.save_raw("json"))["learner"], role=None)


@lowers("XGBRegressor", "XGBClassifier", "XGBRFRegressor", "XGBRFClassifier", package="xgboost")
def _wrapper(model: Any) -> Lowered:
    if model.missing is not None and not np.isnan(model.missing):
        raise CompileError(f"XGBoost with missing={model.missing} is not supported: use NaN.")
    require_classes(model)
    role = "classifier" if hasattr(model, "predict_proba") else "regressor"
    with reading("XGBoost"):
        learner = json.loads(model.get_booster().save_raw("json"))["learner"]
        return labelled(_model(learner, role), model)


def read_xgboost(text: str | bytes) -> Lowered:
    """A file answers as what saved it: a Booster, or a scikit-learn wrapper, which says so."""
    with reading("XGBoost"):
        learner = json.loads(text)["learner"]
        wrapper = json.loads(learner.get("attributes", {}).get("scikit_learn", "{}"))
        return _model(learner, wrapper.get("_estimator_type"))


def _model(learner: dict[str, Any], role: str | None) -> Lowered:
    objective = objective_named(learner["objective"]["name"], _OBJECTIVES, "XGBoost")
    booster, sizes = learner["gradient_booster"], learner["learner_model_param"]
    if booster["name"] not in ("gbtree", "dart"):
        raise CompileError(f"The XGBoost booster {booster['name']} is not supported.")
    if "c" in learner.get("feature_types", []):
        raise CompileError("XGBoost with categorical features is not supported.")
    saved = booster.get("gbtree", booster)["model"]
    count, scores = (
        len(saved["trees"]),
        max(int(sizes["num_class"]), int(sizes.get("num_target", 1))),
    )
    # After early stopping a wrapper predicts with the best round, and a Booster with the last.
    if role and (best := learner.get("attributes", {}).get("best_iteration")):
        count = (int(best) + 1) * scores * int(saved["gbtree_model_param"]["num_parallel_tree"])
    factors = booster.get("weight_drop", [1] * count)
    trees: list[list[Member]] = [[] for _ in range(scores)]
    for tree, score, factor in zip(
        saved["trees"][:count], saved["tree_info"], factors, strict=False
    ):
        trees[score].append(_member_of(tree, factor))

    base = np.array(sizes["base_score"].strip("[]").split(","), dtype=np.float32).astype(float)
    with np.errstate(all="raise"):
        if objective.function in ("exp", "logistic"):  # it is saved as an answer, not as a score
            base = np.log(base if objective.function == "exp" else base / (1 - base))
    forest = Forest(trees=trees, bias=np.broadcast_to(base, scores).tolist(), averaged=False)
    inputs = learner.get("feature_names") or [f"x{i}" for i in range(int(sizes["num_feature"]))]
    return boosted(forest, objective, inputs, role == "classifier" if role else None)


def _member_of(tree: dict[str, Any], factor: float) -> Member:
    if any(tree.get("split_type", [])):
        raise CompileError("XGBoost with categorical splits is not supported.")
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        raise CompileError('XGBoost with multi_strategy="multi_output_tree" is not supported.')
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    numbers = np.array(tree["split_conditions"], dtype=np.float32)
    # It goes left below the threshold, which is to say at the float before it at most.
    before = np.nextafter(numbers, np.float32(-np.inf))
    value = np.where(left < 0, factor * numbers.astype(float), before)
    feature = np.where(left < 0, LEAF, tree["split_indices"])
    weight, missing_left = np.array(tree["sum_hessian"]), np.array(tree["default_left"])
    return member(feature, left, right, value, weight, missing_left)
