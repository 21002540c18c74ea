"""What a module answers far from its samples, and for missing values."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sk2mpy
from support.estimators import THREE, X, Y, classes, fitted, mlp, single, smooth, with_gaps

CELSIUS = np.linspace(15, 25, 20)[:, None]
LINE = LinearRegression().fit(CELSIUS, 32 + 1.8 * CELSIUS[:, 0])


@pytest.mark.parametrize("target", ["viper", "m2cgen"])
def test_a_line_fitted_indoors_holds_in_a_desert(target):
    predict = sk2mpy.compile(LINE, CELSIUS, target).module().predict
    assert [predict(c) for c in (40, -85, 125)] == pytest.approx([104, -121, 257], abs=0.05)


def test_past_its_range_a_module_has_no_answer_unless_it_is_to_clamp():
    rows = [[1000], [-1000], [np.inf]]
    assert np.isnan(sk2mpy.compile(LINE, CELSIUS).predict(rows)).all()
    clamped = sk2mpy.compile(LINE, CELSIUS, clamp=True).predict(rows)
    assert clamped == pytest.approx([86, 50, 86], abs=0.01)
    wide = sk2mpy.compile(LINE, CELSIUS, ranges={"x0": (-273, 1000)}).predict(rows)
    assert wide == pytest.approx([1832, np.nan, np.nan], abs=0.1, nan_ok=True)
    assert np.isnan(sk2mpy.compile(fitted(SVR(), X[:99], Y[:99]), X[:99]).predict([[9999, -70]]))
    with pytest.raises(sk2mpy.CompileError, match="no input 'celsius'"):
        sk2mpy.compile(LINE, CELSIUS, ranges={"celsius": (0, 1)})
    with pytest.raises(sk2mpy.CompileError, match="must be a pair"):
        sk2mpy.compile(LINE, CELSIUS, ranges={"x0": 5})


@pytest.mark.parametrize("regressor", [Ridge(), mlp(20), mlp(12, 8)], ids=str)
@pytest.mark.parametrize("count", [1, 5, 30])
def test_linear_models_and_networks_are_right_for_ten_spans(regressor, count):
    x, y = smooth(count)
    pipeline = fitted(regressor, x, y)
    spans = np.random.default_rng(0).choice([-10, -3, 0.5, 4, 11], (300, count))
    far = single(x.min(axis=0) + np.ptp(x, axis=0) * spans)
    exact = pipeline.predict(far)
    assert sk2mpy.compile(pipeline, x).predict(far) == pytest.approx(
        exact, abs=0.002 * np.ptp(exact)
    )


def test_a_link_has_no_answer_where_that_is_too_large():
    x = np.linspace(0, 1, 50)[:, None]
    counts = PoissonRegressor(alpha=0, tol=1e-9).fit(x, np.exp(3 * x[:, 0]))
    predict = sk2mpy.compile(counts, x).module().predict
    answers = [predict(value) for value in (-9, 0, 1.8, 3)]
    assert answers == pytest.approx([0, 1, np.exp(5.4), np.nan], rel=1e-3, abs=2e-3, nan_ok=True)


def logarithmic(y):
    x = np.linspace(0, 1, len(y))[:, None]
    model = TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp)
    return sk2mpy.compile(model.fit(x, y), x).predict(x)


@pytest.mark.parametrize(("low", "high"), [(1, 300), (1e-9, 1e-2), ([1, 1e6], [3, 3e6])])
def test_a_log_link_keeps_the_digits_of_small_answers(low, high, caplog):
    assert logarithmic(y := np.geomspace(low, high, 200)) == pytest.approx(y, rel=0.005, abs=0)
    assert not caplog.text


def test_a_log_link_over_too_many_decades_warns(caplog):
    logarithmic(np.geomspace(1, 1e14, 200))
    assert "of its answers are over 5% off" in caplog.text


def test_names_rename_a_frames_columns_and_never_reorder_them():
    frame = pd.DataFrame(X, columns=["rtt", "rssi"])
    model = Ridge().fit(frame, Y)
    built = sk2mpy.compile(model, frame[["rssi", "rtt"]], names=["p", "q"])
    assert built.predict(X) == pytest.approx(model.predict(frame), abs=0.05)
    with pytest.raises(sk2mpy.CompileError, match="'rssi' stands for 'rtt'"):
        sk2mpy.compile(model, frame, names=["rssi", "rtt"])


def test_a_nullable_frame_has_missing_values():
    frame = pd.DataFrame(with_gaps(X, Y)[0]).convert_dtypes()
    model = make_pipeline(SimpleImputer(), Ridge()).fit(frame, Y)
    assert sk2mpy.compile(model, frame).predict(frame) == pytest.approx(
        model.predict(frame), abs=0.05
    )


@pytest.mark.parametrize("model", [LogisticRegression(), KNeighborsClassifier()], ids=str)
def test_a_classifier_without_an_answer_gives_none(model):
    x, labels = classes(2, THREE)
    built = sk2mpy.compile(fitted(model, x, labels), x)
    rows, module = [x[0], [np.nan, 0], [1e9, 0]], built.module()
    assert [module.predict(*row) for row in rows] == [*built.predict(rows)]
    assert [*built.predict(rows)] == [
        model.predict(fitted(model, x, labels)[0].transform(x[:1]))[0],
        None,
        None,
    ]
    assert np.isnan([module.predict_proba(*rows[1]), built.predict_proba(rows)[2]]).all()


@pytest.mark.parametrize("complete_samples", [False, True])
@pytest.mark.parametrize(
    ("model", "target"),
    [
        (DecisionTreeRegressor(max_depth=7, random_state=0), "viper"),
        (DecisionTreeRegressor(max_depth=7, random_state=0), "m2cgen"),
        (DecisionTreeClassifier(random_state=0), "viper"),
        (ensemble.RandomForestRegressor(4, max_depth=6, random_state=0), "viper"),
        (ensemble.HistGradientBoostingRegressor(max_iter=10), "viper"),
        (make_pipeline(SimpleImputer(), DecisionTreeRegressor(max_depth=6)), "viper"),
    ],
    ids=str,
)
def test_trees_fitted_on_missing_values_route_nan(model, target, complete_samples):
    x, y = with_gaps(*smooth(4, rows=600))
    y = y > 0 if isinstance(model, DecisionTreeClassifier) else y
    pipeline, new = fitted(model, x[:400], y[:400]), np.vstack([x[400:], [np.nan] * 4])
    samples = x[~np.isnan(x).any(axis=1)] if complete_samples else x[:400]
    module = sk2mpy.compile(pipeline, samples, target).module()
    assert [module.predict(*row) for row in new] == pytest.approx(
        [*pipeline.predict(new)], abs=1e-3
    )


def test_a_tree_that_saw_no_missing_value_has_no_answer_for_one():
    x = np.c_[X, np.zeros(len(X))]  # it never tests the last
    built = sk2mpy.compile(DecisionTreeRegressor(max_depth=4).fit(x, Y), x)
    assert np.isnan(built.predict(np.where(np.eye(3), np.nan, x[:3]))).all()


def test_an_input_that_is_not_used_may_be_anything():
    frame = pd.DataFrame(np.c_[X, Y], columns=["rtt", "rssi", "time"])
    chosen = ColumnTransformer(
        [("kept", "passthrough", ["rtt"]), ("filled", SimpleImputer(), ["rssi"])]
    )
    pipeline = make_pipeline(chosen, Ridge()).fit(frame, Y)
    predict = sk2mpy.compile(pipeline, frame).module().predict
    exact = pipeline.predict(pd.DataFrame([[99, np.nan, 0]], columns=frame.columns))[0]
    assert [predict(99, np.nan, time) for time in (0, 1e30, np.nan)] == pytest.approx(
        [exact] * 3, abs=0.02
    )
    assert np.isnan(predict(np.nan, -60, 0))
