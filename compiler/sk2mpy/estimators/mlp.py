from typing import Any

from ..heads import Link
from ..nodes import Node, Squash
from .labels import classes_of
from .registry import Lowered, lowers
from .tables import dense


@lowers("MLPRegressor")
def _regressor(model: Any) -> Lowered:
    return Lowered(_layers(model), Link(function="exp") if model.out_activation_ == "exp" else None)


@lowers("MLPClassifier")
def _classifier(model: Any) -> Lowered:
    return Lowered(_layers(model), classes=classes_of(model, model.out_activation_))


def _layers(model: Any) -> list[Node]:
    nodes: list[Node] = []
    weights, bias = model.coefs_[0].astype(float), model.intercepts_[0].astype(float)
    for next_weights, next_bias in zip(model.coefs_[1:], model.intercepts_[1:], strict=True):
        if model.activation == "identity":
            weights, bias = weights @ next_weights, bias @ next_weights + next_bias
            continue
        relu = model.activation == "relu"
        nodes.append(dense(weights.T, bias, relu))
        if not relu:
            nodes.append(Squash(function=model.activation))
        weights, bias = next_weights, next_bias
    return [*nodes, dense(weights.T, bias)]
