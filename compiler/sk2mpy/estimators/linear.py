from typing import Any

import numpy as np
from sklearn import linear_model as lm
from sklearn.svm import LinearSVR

from ..nodes import Dense, Node
from .registry import lowers


@lowers(
    lm.ARDRegression,
    lm.BayesianRidge,
    lm.ElasticNet,
    lm.ElasticNetCV,
    lm.HuberRegressor,
    lm.Lars,
    lm.LarsCV,
    lm.Lasso,
    lm.LassoCV,
    lm.LassoLars,
    lm.LassoLarsCV,
    lm.LassoLarsIC,
    lm.LinearRegression,
    lm.MultiTaskElasticNet,
    lm.MultiTaskElasticNetCV,
    lm.MultiTaskLasso,
    lm.MultiTaskLassoCV,
    lm.OrthogonalMatchingPursuit,
    lm.OrthogonalMatchingPursuitCV,
    lm.QuantileRegressor,
    lm.Ridge,
    lm.RidgeCV,
    lm.SGDRegressor,
    lm.TheilSenRegressor,
    LinearSVR,
)
def _linear(model: Any) -> list[Node]:
    weights = np.atleast_2d(model.coef_)
    bias = np.broadcast_to(model.intercept_, len(weights))
    return [Dense(weights=weights.tolist(), bias=bias.tolist())]
