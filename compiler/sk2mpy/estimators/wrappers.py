"""Estimators that hold another."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import CompileError
from ..nodes import Node
from .labels import classes_of, several_labels
from .registry import Lowered, lowered, lowers, lowers_step, nodes_of
from .scores import rescaled


def steps_of(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def _behind(steps: list[Any], last: Any) -> Lowered:
    model = lowered(last)
    return replace(model, nodes=[node for step in steps for node in nodes_of(step)] + model.nodes)


@lowers("Pipeline")
def _pipeline(pipeline: Any) -> Lowered:
    if not (steps := steps_of(pipeline)):
        raise CompileError("There is no regressor or classifier in the Pipeline.")
    return _behind(steps[:-1], steps[-1])


@lowers_step("Pipeline")
def _inner_pipeline(pipeline: Any) -> list[Node]:
    return [node for step in steps_of(pipeline) for node in nodes_of(step)]


@lowers("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
def _search(search: Any) -> Lowered:
    if not search.refit:
        raise CompileError(f"{type(search).__name__} has no model, as refit is False.")
    return lowered(search.best_estimator_)


@lowers("RANSACRegressor")
def _ransac(model: Any) -> Lowered:
    return lowered(model.estimator_)


@lowers("FrozenEstimator")
def _frozen(model: Any) -> Lowered:
    return lowered(model.estimator)


@lowers("RFE", "RFECV")
def _elimination(model: Any) -> Lowered:
    return _behind([model], model.estimator_)


@lowers("CalibratedClassifierCV")
def _calibrated(model: Any) -> Lowered:
    """Its label is that of the highest probability, so the sigmoids' terms go into the scores."""
    first, *others = model.calibrated_classifiers_
    if others or model.method != "sigmoid":
        raise CompileError(
            'CalibratedClassifierCV is supported only with method="sigmoid" and ensemble=False.'
        )
    inner = lowered(first.estimator)
    if (
        not hasattr(first.estimator, "decision_function")
        or not inner.classes
        or inner.classes.pairwise
    ):
        raise CompileError(
            "CalibratedClassifierCV is not supported around an SVC of more than two classes, or a "
            "classifier without decision_function."
        )
    gain, offset = -np.transpose([(each.a_, each.b_) for each in first.calibrators])
    return replace(rescaled(inner, gain, offset), classes=classes_of(model, "logistic"))


@lowers("MultiOutputClassifier", "ClassifierChain")
def _several_labels(model: Any) -> Lowered:
    raise several_labels(f"classifier ({type(model).__name__})")
