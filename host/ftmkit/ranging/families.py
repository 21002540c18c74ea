"""The model families, simplest first. Each learns a correction in metres."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.linear_model import HuberRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeRegressor


class Family(NamedTuple):
    regressor: Callable[[], Any]
    max_rows: int  # beyond this an even sample is fitted, which keeps training quick


FAMILIES = {
    "linear": Family(lambda: HuberRegressor(max_iter=500), 20_000),
    # The paper's settings, with a limit on leaves that keeps the tables to 21 KB.
    "tree": Family(
        lambda: DecisionTreeRegressor(min_samples_leaf=4, max_leaf_nodes=1500, random_state=0),
        20_000,
    ),
    # The paper's shape. The penalty keeps 400 weights from memorising a few dozen places.
    "mlp": Family(
        lambda: MLPRegressor(
            hidden_layer_sizes=(100,), solver="lbfgs", alpha=1.0, max_iter=100, random_state=0
        ),
        2_000,
    ),
}
