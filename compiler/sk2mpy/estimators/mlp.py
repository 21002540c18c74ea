from typing import Any

from sklearn.neural_network import MLPRegressor

from ..errors import CompileError
from ..nodes import Dense, Node, Squash
from .registry import lowers


@lowers(MLPRegressor)
def _mlp(model: Any) -> list[Node]:
    if model.out_activation_ != "identity":
        raise CompileError(f"The MLP output {model.out_activation_} is not supported.")
    nodes: list[Node] = []
    weights, bias = model.coefs_[0].astype(float), model.intercepts_[0].astype(float)
    for next_weights, next_bias in zip(model.coefs_[1:], model.intercepts_[1:], strict=True):
        if model.activation == "identity":
            weights, bias = weights @ next_weights, bias @ next_weights + next_bias
            continue
        relu = model.activation == "relu"
        nodes.append(Dense(weights=weights.T.tolist(), bias=bias.tolist(), relu=relu))
        if not relu:
            nodes.append(Squash(function=model.activation))
        weights, bias = next_weights, next_bias
    return [*nodes, Dense(weights=weights.T.tolist(), bias=bias.tolist())]
