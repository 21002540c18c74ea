"""The model families, simplest first. Each learns a correction in metres."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.linear_model import HuberRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor


class Family(NamedTuple):
    regressor: Callable[[int], Any]  # of the leaves that one tree has room for
    max_rows: int  # beyond this an even sample is fitted, which keeps training quick
    in_auto: bool = False


FAMILIES = {
    "linear": Family(lambda _: HuberRegressor(max_iter=500), 20_000, in_auto=True),
    # The paper's settings. A single tree is never pruned, so it is grown to fit.
    "tree": Family(
        lambda leaves: DecisionTreeRegressor(
            min_samples_leaf=4, max_leaf_nodes=leaves, random_state=0
        ),
        20_000,
        in_auto=True,
    ),
    "svr": Family(lambda _: SVR(C=5), 3_000),
    # The paper's exponential kernel. The likelihood would fit it to the near copies at each place,
    # so its length and its noise are fixed.
    "gp": Family(
        lambda _: GaussianProcessRegressor(
            Matern(length_scale=3, nu=0.5) + WhiteKernel(1), optimizer=None, normalize_y=True
        ),
        1_500,
    ),
    # The paper's shape. The penalty keeps 400 weights from memorising a few dozen places.
    "mlp": Family(
        lambda _: MLPRegressor(
            hidden_layer_sizes=(100,), solver="lbfgs", alpha=1.0, max_iter=100, random_state=0
        ),
        2_000,
        in_auto=True,
    ),
    "forest": Family(
        lambda _: RandomForestRegressor(10, min_samples_leaf=4, max_leaf_nodes=128, random_state=0),
        20_000,
    ),
    "boost": Family(
        lambda _: HistGradientBoostingRegressor(
            "absolute_error", max_iter=100, max_depth=3, min_samples_leaf=8, early_stopping=False
        ),
        20_000,
    ),
}
