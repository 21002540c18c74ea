"""From a fitted estimator to the float form. Each family has a file here."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from ..errors import CompileError
from ..graph import Graph
from ..nodes import with_members
from . import kernel_machines, linear, mlp, multioutput, neighbours, steps, transformed_target, tree
from .agreement import own_labels, require_agreement
from .columns import hoisted
from .inputs import column_names, input_names
from .lgbm import read_lightgbm
from .registry import Lowered, lowered
from .tables import selection
from .xgb import read_xgboost

__all__ = [
    "column_names",
    "inputs_of",
    "kernel_machines",
    "linear",
    "lower",
    "mlp",
    "multioutput",
    "neighbours",
    "own_labels",
    "read_lightgbm",
    "read_xgboost",
    "require_agreement",
    "steps",
    "transformed_target",
    "tree",
]


def lower(estimator: Any, names: Sequence[str] | None = None, missing: bool = False) -> Graph:
    """The float form of `estimator`, or of what `read_xgboost` or `read_lightgbm` gave.

    Args:
        names: Of the inputs. The default is the estimator's column names, or x0, x1, ...
        missing: Trees that can route NaN do so, even if they show no sign of being fitted on it.
    """
    try:
        model = estimator if isinstance(estimator, Lowered) else lowered(estimator)
        own = input_names(estimator) or model.inputs
        if not own:
            raise CompileError(f"{type(estimator).__name__} does not know how many inputs it has.")
        return _graph(model, own if names is None else _renamed(estimator, own, names), missing)
    except ValidationError as error:
        reason = error.errors()[0]["msg"]
        raise CompileError(
            f"The estimator's numbers are unusable ({reason}): fit it again."
        ) from None
    except (AttributeError, LookupError) as error:
        raise CompileError(
            f"{type(estimator).__name__} is damaged, or was saved by another version of its "
            f"library ({type(error).__name__}: {error}): fit it again."
        ) from error


def inputs_of(estimator: Any) -> list[str]:
    """The names that its graph will have, without lowering it where it knows them."""
    if isinstance(estimator, Graph):
        return estimator.inputs
    return input_names(estimator) or lower(estimator).inputs


def _renamed(estimator: Any, own: list[str], names: Sequence[str]) -> list[str]:
    if len(names) != len(own):
        raise CompileError(
            f"The estimator has {len(own)} inputs, but there are {len(names)} names."
        )
    columns = column_names(estimator) or []
    for given, first in zip(names, own, strict=True):
        if given != first and given in columns:
            raise CompileError(f"`names` cannot reorder: {given!r} stands for {first!r}.")
    return list(names)


def _graph(model: Lowered, inputs: list[str], missing: bool) -> Graph:
    columns, nodes = hoisted(model.nodes, len(inputs))
    if columns != selection(range(len(inputs))):
        nodes = [columns, *nodes]
    graph = Graph(inputs=inputs, nodes=nodes, link=model.link, classes=model.classes)
    if (missing or model.expects_nan) and graph.routes_nan and None in columns.fill:
        return graph
    return graph.with_last(with_members(nodes[-1], lambda _: {"missing_left": []}))
