from typing import Any, Literal

import numpy as np

from ..errors import CompileError
from ..ir import Floats
from ..nodes import Neighbours
from .labels import classes_of
from .registry import Lowered, lowers
from .tables import unpacked

_METRICS: dict[str, Literal["euclidean", "manhattan"]] = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
}


@lowers("KNeighborsRegressor")
def _regressor(model: Any) -> Lowered:
    return Lowered([_neighbours(model, model._y.reshape(len(model._y), -1))])


@lowers("KNeighborsClassifier")
def _classifier(model: Any) -> Lowered:
    classes = classes_of(model, "shares")
    return Lowered([_neighbours(model, np.eye(len(classes.labels))[model._y])], classes=classes)


def _neighbours(model: Any, targets: Floats) -> Neighbours:
    name, metric = type(model).__name__, model.effective_metric_
    if metric not in _METRICS:
        raise CompileError(
            f"The {name} metric {getattr(metric, '__name__', metric)} is not supported: "
            "use euclidean or manhattan."
        )
    if callable(model.weights):
        raise CompileError(f"A {name} with a function for weights is not supported.")
    if model.n_neighbors > len(targets):
        raise CompileError(f"The {name} asks for more neighbours than it has rows.")
    return Neighbours(
        points=unpacked(model._fit_X).tolist(),
        targets=unpacked(targets).tolist(),
        k=model.n_neighbors,
        metric=_METRICS[metric],
        by_distance=model.weights == "distance",
    )
