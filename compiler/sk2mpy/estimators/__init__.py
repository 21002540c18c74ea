"""From a fitted scikit-learn regressor to the float form. Each family has a file here."""

from collections.abc import Sequence
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ..errors import CompileError
from ..graph import Affine, Graph
from . import linear, mlp, scalers, tree
from .registry import nodes_of

__all__ = ["linear", "lower", "mlp", "scalers", "tree"]


def lower(estimator: Any, names: Sequence[str] | None = None) -> Graph:
    """The float form of `estimator`. Inputs are named as in its data frame, or x0, x1, ..."""
    steps = _steps(estimator)
    for step in steps:
        try:
            check_is_fitted(step)
        except (NotFittedError, TypeError):
            raise CompileError(
                f"{type(step).__name__} is not a fitted scikit-learn estimator."
            ) from None
    nodes = [node for step in steps for node in nodes_of(step)]
    if not nodes or isinstance(nodes[-1], Affine):
        raise CompileError("There is no regressor after the scalers.")
    count = steps[0].n_features_in_
    if names is None:
        names = getattr(steps[0], "feature_names_in_", [f"x{i}" for i in range(count)])
    if len(names) != count:
        raise CompileError(f"The estimator has {count} inputs, but there are {len(names)} names.")
    return Graph(inputs=list(names), nodes=nodes)


def _steps(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    parts = [part for _, part in estimator.steps if part not in (None, "passthrough")]
    return [step for part in parts for step in _steps(part)]
