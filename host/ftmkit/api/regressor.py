"""The range model as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from sk2mpy import DEFAULT_BUDGET

from ..errors import UserError
from ..learning import Floats
from ..ranging.selection import Plan
from .training import Features, train


class RangeRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`ftmkit.train` for scikit-learn's pipelines, searches and splitters.

    X is a measurement table, as a DataFrame, and y the true distance in metres. The arguments are
    those of `ftmkit.train`, and `same_site` is that of `ftmkit.predict`. Split by place, as
    `ftmkit.folds` does: a split by row leaks near copies into training.

    Attributes:
        model_: The `RangeModel` that `fit` has made, to save or flash.
    """

    def __init__(
        self,
        estimator: Any = None,
        features: Features = "auto",
        family: str = "auto",
        budget: int = DEFAULT_BUDGET,
        trials: int = Plan.trials,
        seed: int = 0,
        same_site: bool = False,
    ) -> None:
        self.estimator, self.features, self.family = estimator, features, family
        self.budget, self.trials, self.seed, self.same_site = budget, trials, seed, same_site

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        """Train on the table `X`. With no `y`, its column `true_m` is the truth."""
        table = _table(X) if y is None else _table(X).assign(true_m=np.ravel(y))
        options = self.get_params(deep=False)
        del options["same_site"]
        self.model_ = train(table, **options)
        return self

    def predict(self, X: pd.DataFrame) -> Floats:
        """`own_est_m` for each row of the table `X`, and NaN where a session gives none."""
        check_is_fitted(self)
        found = self.model_.predict(_table(X), window_s=0, same_site=self.same_site)
        return np.asarray(found["own_est_m"], dtype=float)

    def score(
        self, X: pd.DataFrame, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """R² of `predict(X)` against `y` or `true_m`, over the sessions that give an estimate."""
        own_m, true_m = self.predict(X), np.ravel(X["true_m"] if y is None else y).astype(float)
        known = ~np.isnan(own_m + true_m)
        weights = None if sample_weight is None else np.ravel(sample_weight)[known]
        return float(r2_score(true_m[known], own_m[known], sample_weight=weights))


def _table(X: object) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        raise UserError(
            "X must be a DataFrame with the measurement table's columns. In a pipeline, call "
            'set_output(transform="pandas").'
        )
    return X
