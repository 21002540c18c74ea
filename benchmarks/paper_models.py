"""The paper's four models and two ensembles, each with the budget that it is to fit."""

import warnings
from collections.abc import Callable
from typing import Any

from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from paper_data import Split


def _gp(data: Split) -> Any:
    """The paper gives no noise level, so this takes what a straight line leaves unexplained."""
    line = LinearRegression().fit(data.train_x, data.train_y)
    noise = WhiteKernel((data.train_y - line.predict(data.train_x)).var())
    return GaussianProcessRegressor(4.6873**2 * Matern(0.7051, nu=0.5) + noise, optimizer=None)


MODELS: dict[str, tuple[Callable[[Split], Any], int | None]] = {
    "Tree": (lambda _: DecisionTreeRegressor(min_samples_leaf=4, random_state=0), None),
    "MLP": (lambda _: MLPRegressor(hidden_layer_sizes=(100,), random_state=0), None),
    "SVR": (lambda _: SVR(), None),
    "GP": (_gp, None),
    "Forest": (lambda _: RandomForestRegressor(10, random_state=0), 32_000),
    "Boosting": (lambda _: GradientBoostingRegressor(n_estimators=100, random_state=0), None),
}


def fitted(name: str, data: Split) -> tuple[Pipeline, int | None]:
    """With its budget, where that is not the default."""
    regressor, budget = MODELS[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        pipeline = make_pipeline(StandardScaler(), regressor(data)).fit(data.train_x, data.train_y)
    return pipeline, budget
