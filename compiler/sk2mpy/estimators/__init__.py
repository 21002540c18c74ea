"""From a fitted scikit-learn regressor to the float form. Each family has a file here."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import ValidationError

from ..deviation import CLOSE, Original
from ..errors import CompileError
from ..graph import Graph
from ..ir import Floats, as_float32
from ..nodes import Affine
from . import kernel_machines, linear, mlp, scalers, tree, wrappers
from .registry import nodes_of

__all__ = [
    "kernel_machines",
    "linear",
    "lower",
    "mlp",
    "require_agreement",
    "scalers",
    "tree",
    "wrappers",
]

_COMPARED = 300  # rows


def lower(estimator: Any, names: Sequence[str] | None = None) -> Graph:
    """The float form of `estimator`. Inputs are named as in its data frame, or x0, x1, ..."""
    try:
        nodes = nodes_of(estimator)
    except ValidationError as error:
        reason = error.errors()[0]["msg"]
        raise CompileError(
            f"The estimator's numbers are unusable ({reason}): fit it again."
        ) from None
    if not nodes or isinstance(nodes[-1], Affine):
        raise CompileError("There is no regressor after the scalers.")
    first = _first_step(estimator)
    count = first.n_features_in_
    if names is None:
        names = getattr(first, "feature_names_in_", [f"x{i}" for i in range(count)])
    if len(names) != count:
        raise CompileError(f"The estimator has {count} inputs, but there are {len(names)} names.")
    return Graph(inputs=list(names), nodes=nodes)


def require_agreement(estimator: Any, graph: Graph, original: Original) -> None:
    """`graph` is read from attributes, so it is held against the estimator's own answers."""
    some = slice(None, None, len(original.samples) // _COMPARED + 1)
    rows = original.samples[some]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that an array has no column names
        answers = np.reshape(estimator.predict(rows), (len(rows), -1))

    def share_off(others: Floats) -> float:
        return float((np.abs(others - answers) / original.spans[some]).mean(axis=0).max())

    if not share_off(graph.run(rows)) <= CLOSE / 10:
        raise CompileError(
            f"{type(estimator).__name__} does not answer as its fitted attributes say. It has an "
            "option that is not supported, or is too ill-conditioned: for a GP, raise alpha."
        )
    if not share_off(original.graph.run(as_float32(rows))) <= CLOSE:
        raise CompileError(
            "The model needs its inputs in more than single precision, which is what a chip has. "
            "Subtract their large offsets, and fit it again."
        )


def _first_step(estimator: Any) -> Any:
    """A Pipeline that starts with "passthrough" does not know its inputs."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    steps = wrappers.steps_of(estimator) if hasattr(estimator, "steps") else []
    return _first_step(steps[0]) if steps else estimator
