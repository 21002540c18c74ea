"""The table from scikit-learn's classes to the functions that lower them."""

from collections.abc import Callable
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ..errors import CompileError
from ..nodes import Node

Lowering = Callable[[Any], list[Node]]

_LOWERINGS: dict[type, Lowering] = {}


def lowers(*classes: type) -> Callable[[Lowering], Lowering]:
    def register(lowering: Lowering) -> Lowering:
        _LOWERINGS.update(dict.fromkeys(classes, lowering))
        return lowering

    return register


def nodes_of(step: Any) -> list[Node]:
    # The exact class only: a subclass may predict in another way.
    if type(step) not in _LOWERINGS:
        known = ", ".join(sorted(cls.__name__ for cls in _LOWERINGS))
        raise CompileError(f"{type(step).__name__} is not supported. These are: {known}.")
    try:
        check_is_fitted(step)
    except NotFittedError:
        raise CompileError(
            f"{type(step).__name__} is not a fitted scikit-learn estimator."
        ) from None
    return _LOWERINGS[type(step)](step)
