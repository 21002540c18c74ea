"""The model families, simplest first, each with the hyperparameters that a search may try."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.linear_model import HuberRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from ..learning.search import Hyperparameter


class Family(NamedTuple):
    regressor: Callable[..., Any]  # of the leaves that fit the budget, and the hyperparameters
    space: dict[str, Hyperparameter]
    max_rows: int  # beyond this a random sample is fitted, which keeps training quick


def _linear(leaves: int) -> Any:
    return HuberRegressor(max_iter=500)


def _tree(leaves: int, leaf_rows: int) -> Any:
    # A single tree is never pruned, so it is grown to fit.
    return DecisionTreeRegressor(min_samples_leaf=leaf_rows, max_leaf_nodes=leaves, random_state=0)


def _svr(leaves: int, c: float, gamma: float) -> Any:
    return SVR(C=c, gamma=gamma)


def _gp(leaves: int, length: float, noise: float) -> Any:
    # The likelihood would fit the kernel to the near copies at each place, so it is not asked.
    kernel = Matern(length_scale=length, nu=0.5) + WhiteKernel(noise)
    return GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True)


def _mlp(leaves: int, penalty: float, units: int = 100) -> Any:
    shape = {"hidden_layer_sizes": (units,), "alpha": penalty}
    return MLPRegressor(**shape, solver="lbfgs", max_iter=100, random_state=0)


def _forest(leaves: int, leaf_rows: int) -> Any:
    shape = {"min_samples_leaf": leaf_rows, "max_leaf_nodes": 128, "max_depth": 10}
    return RandomForestRegressor(8, **shape, random_state=0)


def _boost(leaves: int, rate: float, leaf_rows: int) -> Any:
    shape = {"max_iter": 18, "max_depth": 3, "min_samples_leaf": leaf_rows}
    return HistGradientBoostingRegressor(
        "absolute_error", learning_rate=rate, **shape, early_stopping=False
    )


# The counts of units and trees leave a whole estimate within its time on the chip.
FAMILIES = {
    "linear": Family(_linear, {}, 20_000),
    "tree": Family(_tree, {"leaf_rows": Hyperparameter(2, 4, 100)}, 20_000),
    "svr": Family(
        _svr, {"c": Hyperparameter(0.3, 5.0, 30), "gamma": Hyperparameter(0.02, 0.3, 2)}, 3_000
    ),
    "gp": Family(
        _gp, {"length": Hyperparameter(1, 3.0, 30), "noise": Hyperparameter(0.01, 1.0, 3)}, 1_500
    ),
    "mlp": Family(
        _mlp, {"units": Hyperparameter(4, 32, 40), "penalty": Hyperparameter(0.1, 1.0, 100)}, 2_000
    ),
    "forest": Family(_forest, {"leaf_rows": Hyperparameter(2, 4, 50)}, 20_000),
    "boost": Family(
        _boost,
        {"rate": Hyperparameter(0.05, 0.25, 0.6), "leaf_rows": Hyperparameter(4, 8, 50)},
        20_000,
    ),
}

# These predict the distance directly. Each starts from what the paper's own search found.
PAPER_FAMILIES = {
    "tree": Family(_tree, {"leaf_rows": Hyperparameter(1, 4, 100)}, 20_000),
    "svr": Family(
        _svr, {"c": Hyperparameter(1, 10.0, 300), "gamma": Hyperparameter(0.03, 1.0, 10)}, 7_000
    ),
    "gp": Family(
        _gp,
        {"length": Hyperparameter(0.1, 0.7051, 30), "noise": Hyperparameter(1e-3, 0.1, 1)},
        3_000,
    ),
    "mlp": Family(_mlp, {"penalty": Hyperparameter(1e-4, 1e-2, 10)}, 7_000),
}
