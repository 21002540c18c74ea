"""The tables from classes to the functions that lower them.

A class is known by its package and its name, so that no library is imported for the tables' sake.
Only the exact class counts: a subclass may predict in another way.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from ..errors import CompileError
from ..heads import Classes, Link
from ..nodes import Node


@dataclass(frozen=True)
class Lowered:
    """The parts of a graph. `Columns` may still be anywhere before the model's own nodes."""

    nodes: list[Node]
    link: Link | None = None
    classes: Classes | None = None
    # Trees that can route NaN always say how, but it costs tables, so it is kept only on demand.
    expects_nan: bool = False
    inputs: list[str] | None = None  # of a model that has no `n_features_in_`


_Lowering = TypeVar("_Lowering")

_MODELS: dict[str, Callable[[Any], Lowered]] = {}
_STEPS: dict[str, Callable[[Any], list[Node]]] = {}

_MODEL_FAMILIES = (
    "linear models, trees, forests, boosting (XGBoost and LightGBM too), support vector machines, "
    "Gaussian process regression, MLPs and nearest neighbours"
)
_STEP_FAMILIES = (
    "scalers, SimpleImputer, feature selectors, PCA, PolynomialFeatures and ColumnTransformer"
)


def _registrar(table: dict[str, _Lowering]) -> Callable[..., Callable[[_Lowering], _Lowering]]:
    def of(*names: str, package: str = "sklearn") -> Callable[[_Lowering], _Lowering]:
        def register(lowering: _Lowering) -> _Lowering:
            table.update({f"{package}.{name}": lowering for name in names})
            return lowering

        return register

    return of


lowers = _registrar(_MODELS)  # what predicts
lowers_step = _registrar(_STEPS)  # what transforms


def kind_of(thing: Any) -> str:
    """Such as sklearn.Ridge."""
    return f"{type(thing).__module__.partition('.')[0]}.{type(thing).__name__}"


def lowered(model: Any) -> Lowered:
    if kind_of(model) in _STEPS.keys() - _MODELS.keys():
        raise CompileError(f"There is no regressor or classifier after {type(model).__name__}.")
    return _lowering(model, _MODELS, _MODEL_FAMILIES)(model)


def nodes_of(step: Any) -> list[Node]:
    return _lowering(step, _STEPS, _STEP_FAMILIES)(step)


def _lowering(thing: Any, table: dict[str, _Lowering], families: str) -> _Lowering:
    name = type(thing).__name__
    if kind_of(thing) not in table:
        raise CompileError(f"{name} is not supported. These are: {families}. See docs/sk2mpy.md.")
    if hasattr(thing, "fit"):
        from sklearn.exceptions import NotFittedError  # slow, and a saved booster needs none of it
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(thing)
        except NotFittedError:
            raise CompileError(f"{name} is not a fitted scikit-learn estimator.") from None
    return table[kind_of(thing)]
