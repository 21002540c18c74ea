"""What an estimator knows of its inputs."""

from typing import Any

from .lgbm import is_unnamed
from .wrappers import steps_of


def column_names(estimator: Any) -> list[str] | None:
    """Those of the data frame that it was fitted on."""
    names = [*map(str, getattr(_first_step(estimator), "feature_names_in_", []))]
    return None if is_unnamed(names) else names


def input_names(estimator: Any) -> list[str]:
    """Its column names, or x0, x1, ... A Booster gives none."""
    count = getattr(_first_step(estimator), "n_features_in_", 0)
    return column_names(estimator) or [f"x{i}" for i in range(count)]


def _first_step(estimator: Any) -> Any:
    """A Pipeline that starts with "passthrough" does not know its inputs."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    steps = steps_of(estimator) if hasattr(estimator, "steps") else []
    return _first_step(steps[0]) if steps else estimator
