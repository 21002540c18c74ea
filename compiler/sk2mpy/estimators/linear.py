"""Linear models, with a link or classes or neither."""

from typing import Any

from ..heads import Classes, Link
from .labels import classes_of
from .registry import Lowered, kind_of, lowers
from .tables import dense


@lowers(
    "ARDRegression",
    "BayesianRidge",
    "ElasticNet",
    "ElasticNetCV",
    "HuberRegressor",
    "Lars",
    "LarsCV",
    "Lasso",
    "LassoCV",
    "LassoLars",
    "LassoLarsCV",
    "LassoLarsIC",
    "LinearRegression",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "OrthogonalMatchingPursuit",
    "OrthogonalMatchingPursuitCV",
    "PassiveAggressiveRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "SGDRegressor",
    "TheilSenRegressor",
    "LinearSVR",
)
def _regressor(model: Any) -> Lowered:
    return _linear(model)


def _linear(model: Any, link: Link | None = None, classes: Classes | None = None) -> Lowered:
    return Lowered([dense(model.coef_, model.intercept_)], link, classes)


@lowers("GammaRegressor", "PoissonRegressor", "TweedieRegressor")
def _generalised(model: Any) -> Lowered:
    is_log = kind_of(model._base_loss.link) == "sklearn.LogLink"
    return _linear(model, Link(function="exp") if is_log else None)


@lowers(
    "LinearSVC", "PassiveAggressiveClassifier", "Perceptron", "RidgeClassifier", "RidgeClassifierCV"
)
def _margins(model: Any) -> Lowered:
    return _linear(model, classes=classes_of(model))


@lowers("SGDClassifier")
def _sgd(model: Any) -> Lowered:
    probabilities = {"log_loss": "logistic", "modified_huber": "huber"}.get(model.loss)
    return _linear(model, classes=classes_of(model, probabilities))


@lowers("LinearDiscriminantAnalysis", "LogisticRegression", "LogisticRegressionCV")
def _log_odds(model: Any) -> Lowered:
    scheme = getattr(model, "multi_class", None)  # before scikit-learn 1.8
    if len(model.classes_) == 2 and scheme == "multinomial":  # the softmax of (-score, score)
        return _linear(model, classes=classes_of(model, "platt", platt=[(2, 0)]))
    apart = len(model.classes_) == 2 or scheme == "ovr" or model.solver == "liblinear"
    return _linear(model, classes=classes_of(model, "logistic" if apart else "softmax"))
