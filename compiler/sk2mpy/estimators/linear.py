from typing import Any

import numpy as np
from sklearn import linear_model as lm

from ..graph import Dense, Node
from .registry import lowers


@lowers(
    lm.BayesianRidge,
    lm.ElasticNet,
    lm.ElasticNetCV,
    lm.HuberRegressor,
    lm.Lasso,
    lm.LassoCV,
    lm.LinearRegression,
    lm.QuantileRegressor,
    lm.Ridge,
    lm.RidgeCV,
    lm.SGDRegressor,
    lm.TheilSenRegressor,
)
def _linear(model: Any) -> list[Node]:
    weights = np.atleast_2d(model.coef_)
    bias = np.broadcast_to(model.intercept_, len(weights))
    return [Dense(weights=weights.tolist(), bias=bias.tolist())]
