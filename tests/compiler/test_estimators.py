import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn import ensemble
from sklearn import linear_model as lm
from sklearn.datasets import load_diabetes
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import RadiusNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, RobustScaler, StandardScaler
from sklearn.svm import SVR, LinearSVR, NuSVR
from sklearn.tree import DecisionTreeRegressor

import sk2mpy
from sk2mpy.estimators import lower
from support.estimators import X, Y, fitted, gp, mlp, single, smooth

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

Boosting, Histogram = ensemble.GradientBoostingRegressor, ensemble.HistGradientBoostingRegressor
ONE_OUTPUT = [
    lm.LassoLarsIC(),
    lm.RANSACRegressor(random_state=0),
    GridSearchCV(lm.Ridge(), {"alpha": [1, 2]}, cv=2),
    LinearSVR(),
    SVR(kernel="linear"),
    SVR(epsilon=99),
    NuSVR(gamma=0.3),
    Boosting(n_estimators=5, loss="huber"),
    Boosting(n_estimators=5, init="zero"),
    Histogram(max_iter=5, loss="quantile", quantile=0.3),
    GaussianProcessRegressor(alpha=0.1),
    gp((Matern([1, 2, 3, 4], nu=2.5) + 0.5) * 3 + 2),
    gp(Matern(2, nu=0.8) * (WhiteKernel() + 2)),
]
SEVERAL = [
    lm.MultiTaskLasso(0.01),
    DecisionTreeRegressor(),
    ensemble.RandomForestRegressor(3),
    ensemble.ExtraTreesRegressor(3),
    gp(4.6873**2 * Matern(0.7051, nu=0.5)),
    gp(Matern(nu=1.5)),
    *(mlp(6, 5, activation=each) for each in ("relu", "tanh", "logistic", "identity")),
    *map(MultiOutputRegressor, [lm.HuberRegressor(), DecisionTreeRegressor(), SVR(), mlp(4, 3)]),
    MultiOutputRegressor(make_pipeline(RobustScaler(), Histogram(max_iter=3))),
]


@pytest.mark.parametrize(
    ("regressor", "outputs"), [(r, 1) for r in ONE_OUTPUT] + [(r, 2) for r in SEVERAL], ids=str
)
def test_the_float_form_answers_as_scikit_learn_does(regressor, outputs):
    x, y = smooth(4, outputs)
    pipeline = fitted(regressor, x[:120], y[:120], MinMaxScaler)
    assert lower(pipeline).predict(x) == pytest.approx(pipeline.predict(x), abs=1e-6)


def test_an_svr_that_was_fitted_on_sparse_rows():
    x, y = smooth(3)
    svr = SVR().fit(csr_matrix(x), y)
    assert lower(svr).predict(x) == pytest.approx(svr.predict(x))


@pytest.mark.parametrize(
    ("regressor", "p99_share"),
    [
        (lm.LinearRegression(), 0.001),
        (DecisionTreeRegressor(min_samples_leaf=4), 0.0001),
        (ensemble.RandomForestRegressor(10, min_samples_leaf=4, random_state=0), 0.0001),
        (Boosting(), 0.0001),
        (SVR(C=100), 0.005),
        (gp(Matern(5, nu=0.5)), 0.01),
        (mlp(50), 0.001),
        (mlp(20, 20, activation="logistic"), 0.002),
    ],
    ids=str,
)
def test_it_holds_on_unseen_rows_of_the_diabetes_data(regressor, p99_share):
    x, y = load_diabetes(return_X_y=True)
    x = single(x)
    pipeline = fitted(regressor, x[:330], y[:330])
    misses = np.abs(sk2mpy.compile(pipeline, x[:330]).predict(x[330:]) - pipeline.predict(x[330:]))
    assert np.percentile(misses, 99) < p99_share * np.ptp(y)


def test_column_names_decide_the_order():
    frame = pd.DataFrame(X, columns=["rtt", "rssi"])
    pipeline = Pipeline([("none", "passthrough"), ("ridge", lm.Ridge())]).fit(frame, Y)
    built = sk2mpy.compile(pipeline, frame[["rssi", "rtt"]])
    assert built.module().INPUTS == ("rtt", "rssi")
    assert (built.predict(frame[["rssi", "rtt"]]) == built.predict(X)).all()
    with pytest.raises(sk2mpy.CompileError, match="lacks the column 'rtt'"):
        built.predict(frame[["rssi", "rtt"]].rename(columns={"rtt": "RTT"}))


def tampered():
    line = lm.Ridge().fit(X, Y)
    line.predict = lambda rows: 2 * lm.Ridge.predict(line, rows)
    return line


x, y = X[:40], Y[:40]


@pytest.mark.parametrize(
    ("estimator", "named"),
    [
        (lambda: RadiusNeighborsRegressor().fit(x, y), "RadiusNeighborsRegressor"),
        (lambda: make_pipeline(Normalizer(), lm.Ridge()).fit(x, y), "Normalizer"),
        (lambda: make_pipeline(MinMaxScaler(clip=True), lm.Ridge()).fit(x, y), "clip=True"),
        (lambda: SVR(kernel="poly").fit(x, y), "kernel poly"),
        (lambda: gp(kernels.RationalQuadratic()).fit(x, y), "RationalQuadratic"),
        (lambda: gp(ConstantKernel()).fit(x, y), "needs RBF or Matern"),
        (lambda: gp(RBF() ** 2).fit(x, y), "Exponentiation"),
        (lambda: gp(RBF() + Matern()).fit(x, y), "one RBF or Matern"),
        (lambda: Boosting(n_estimators=2, init=lm.Ridge()).fit(x, y), "init=Ridge"),
        (lambda: Histogram(categorical_features=[0], max_iter=2).fit(x, y), "categorical"),
        (
            lambda: MultiOutputRegressor(GaussianProcessRegressor(RBF(9), alpha=9)).fit(x, x),
            "differ",
        ),
        (lambda: DecisionTreeRegressor().fit(x * 1e20, y), "change units"),
        (lambda: lm.Ridge(), "Ridge is not a fitted"),
        (lambda: GaussianProcessRegressor(), "not a fitted"),
        (lambda: make_pipeline(StandardScaler(), SVR()), "not a fitted"),
        (lambda: "model.pkl", "str is not supported"),
        (lambda: StandardScaler().fit(x), "no regressor"),
        (tampered, "does not answer as its fitted attributes say"),
    ],
)
def test_what_cannot_be_compiled_is_refused_by_name(estimator, named):
    with pytest.raises(sk2mpy.CompileError, match=named):
        sk2mpy.compile(estimator(), x)


@pytest.mark.parametrize("regressor", [lm.Ridge(), DecisionTreeRegressor()])
def test_inputs_that_single_precision_cannot_tell_apart_are_refused(regressor):
    times = 1.7e9 + np.arange(100.0)[:, None]
    with pytest.raises(sk2mpy.CompileError, match="single precision"):
        sk2mpy.compile(fitted(regressor, times, np.arange(100)), times)
