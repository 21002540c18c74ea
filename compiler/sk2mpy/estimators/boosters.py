"""What XGBoost and LightGBM share. Both are read from their saved forms, and never imported."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from ..errors import CompileError
from ..heads import Classes, Link
from ..nodes import Forest
from .labels import classes_of, several_labels
from .registry import Lowered


class Objective(NamedTuple):
    """What an objective makes of the trees' sums."""

    function: Literal["exp", "logistic", "softmax"] | None = None
    classifies: bool = False


def objective_named(name: str, known: dict[str, Objective], library: str) -> Objective:
    if name not in known:
        raise CompileError(
            f"The {library} objective {name} is not supported. These are: {', '.join(known)}."
        )
    return known[name]


def boosted(
    forest: Forest, objective: Objective, inputs: list[str], classifies: bool | None
) -> Lowered:
    """`classifies` is what its scikit-learn wrapper does. Without one the objective decides."""
    model = Lowered([forest], expects_nan=True, inputs=inputs)
    function, scores = objective.function, len(forest.bias)
    if not (objective.classifies if classifies is None else classifies):
        if function == "softmax":
            raise CompileError("A regressor with a multi-class objective is not supported.")
        return replace(model, link=Link(function=function) if function else None)
    if function == "exp" or not (function or objective.classifies):
        raise CompileError("A classifier with a regression objective is not supported.")
    if function == "logistic" and scores > 1:
        raise several_labels("booster")
    return replace(model, classes=Classes(labels=[*range(max(scores, 2))], probabilities=function))


def require_classes(wrapper: Any) -> None:
    if hasattr(wrapper, "predict_proba") and len(wrapper.classes_) < 2:
        raise CompileError(f"{type(wrapper).__name__} was fitted on only one class.")


def labelled(model: Lowered, wrapper: Any) -> Lowered:
    """A booster knows its classes only by number."""
    if not model.classes:
        return model
    return replace(model, classes=classes_of(wrapper, model.classes.probabilities))


@contextmanager
def reading(library: str) -> Iterator[None]:
    try:
        yield
    except CompileError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise CompileError(
            f"The {library} model is damaged, has no trees, or is of an unknown version."
        ) from None
