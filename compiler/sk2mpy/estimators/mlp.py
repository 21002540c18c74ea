from typing import Any

from sklearn.neural_network import MLPRegressor

from ..errors import CompileError
from ..graph import Dense, Node
from .registry import lowers


@lowers(MLPRegressor)
def _mlp(model: Any) -> list[Node]:
    if model.activation != "relu":
        raise CompileError(f"The MLP activation {model.activation} is not supported: use relu.")
    if model.out_activation_ != "identity":
        raise CompileError(f"The MLP output {model.out_activation_} is not supported.")
    layers = list(zip(model.coefs_, model.intercepts_, strict=True))
    return [
        Dense(weights=weights.T.tolist(), bias=bias.tolist(), relu=depth < len(layers))
        for depth, (weights, bias) in enumerate(layers, 1)
    ]
