import re

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import sk2mpy
from support.estimators import X, Y, fitted, gp, mlp, ranging, smooth

NEW_X, NEW_Y = ranging(1500, seed=1)


@pytest.mark.parametrize(
    ("regressor", "budget"),
    [
        (SVR(), 8192),
        (gp(Matern(0.7, nu=0.5)), 8192),
        (ensemble.RandomForestRegressor(10, random_state=0), 16_384),
        (ensemble.RandomForestRegressor(60, min_samples_leaf=4, random_state=0), 8000),
        (ensemble.HistGradientBoostingRegressor(max_iter=60), 8000),
    ],
    ids=str,
)
def test_a_reduced_model_fits_and_is_as_good_on_new_rows(regressor, budget):
    pipeline = fitted(regressor, X, Y)
    built = sk2mpy.compile(pipeline, X, budget=budget)
    assert built.footprint.ram_bytes <= budget
    error, original = (np.abs(each.predict(NEW_X) - NEW_Y).mean() for each in (built, pipeline))
    assert error < 1.02 * original


def test_a_broad_kernel_whose_weights_cancel():
    x, y = make_friedman1(800, 5, noise=0.01, random_state=0)
    kernel = 300**2 * RBF([1.5, 1.5, 14, 380, 750]) + WhiteKernel(1e-5)
    model = GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True).fit(x[:300], y[:300])
    misses = np.abs(sk2mpy.compile(model, x[:300]).predict(x[300:]) - model.predict(x[300:]))
    assert misses.mean() < 0.01 * np.ptp(y)


def test_a_few_samples_are_enough_for_a_kernel_model():
    pipeline = fitted(SVR(), X[:500], Y[:500])
    built = sk2mpy.compile(pipeline, X[:3], ranges=np.c_[X.min(0), X.max(0)], clamp=True)
    assert np.percentile(np.abs(built.predict(NEW_X) - pipeline.predict(NEW_X)), 99) < 0.2


def test_a_large_budget_holds_every_centre_of_a_large_model():
    x, y = smooth(12, rows=1300)
    pipeline = fitted(SVR(epsilon=0, gamma=0.4), x, y)
    built = sk2mpy.compile(pipeline, x, budget=60_000, tolerance=0.01)
    assert built.program.summary == f"A kernel sum on {len(pipeline[-1].support_):,} centres"


def test_a_reduction_that_changes_the_answers_is_announced(caplog):
    pipeline = fitted(ensemble.RandomForestRegressor(4, random_state=0), X[:400], Y[:400])
    assert sk2mpy.compile(pipeline, X[:400]).deviation < 0.002
    assert not caplog.text
    sk2mpy.compile(pipeline, X[:400], budget=4000)
    assert "leaves takes the place of the model, and is off by" in caplog.text


@pytest.mark.parametrize(
    ("regressor", "data", "options", "remedies"),
    [
        (DecisionTreeRegressor(), (X, Y), {"budget": 6000}, 2),
        (DecisionTreeRegressor(), (X, Y), {"budget": 14_000, "target": "python"}, 1),
        (DecisionTreeRegressor(max_depth=6), (X, Y), {"budget": 6000, "target": "m2cgen"}, 1),
        (mlp(60, 60), smooth(3), {"budget": 6000}, 1),
        (ensemble.ExtraTreesRegressor(4, random_state=0), smooth(3), {"budget": 1000}, 1),
        (ensemble.ExtraTreesRegressor(4), smooth(3), {"budget": 4000, "tolerance": 0.01}, 2),
        (SVR(), smooth(10), {"budget": 6500, "tolerance": 0.01}, 2),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_says_what_would_do_and_that_does(regressor, data, options, remedies):
    pipeline = fitted(regressor, *data)
    with pytest.raises(sk2mpy.CompileError) as refusal:
        sk2mpy.compile(pipeline, data[0], **options)
    text = str(refusal.value).replace("the tolerance of", "")
    advice = re.findall(r"(budget|tolerance|max_leaf_nodes)(?: of |=)(\d+(?:\.\d+)?)", text)
    assert len(advice) == remedies
    for name, value in advice:
        if name == "max_leaf_nodes":
            smaller = fitted(regressor.set_params(max_leaf_nodes=int(value)), *data)
            assert sk2mpy.compile(smaller, data[0], **options).footprint.ram_bytes > 5000
        else:
            changed = options | {name: int(float(value)) if name == "budget" else float(value)}
            built = sk2mpy.compile(pipeline, data[0], **changed)
            assert built.footprint.ram_bytes <= changed["budget"]
            assert built.deviation <= changed.get("tolerance", np.inf)


def test_no_forest_is_cut_unless_its_target_needs_that(caplog):
    forest = ensemble.RandomForestRegressor(30, max_depth=8, random_state=0).fit(X, Y)
    for options in [{"target": "c"}, {"arch": "x64"}, {"arch": "armv6m"}]:
        assert sk2mpy.compile(forest, X, **options).deviation < 0.002
    assert not caplog.text
    assert sk2mpy.compile(forest, X).footprint.ram_bytes <= sk2mpy.DEFAULT_BUDGET
    assert "The default budget is 16,384 bytes" in caplog.text
    assert sk2mpy.compile(forest, X, "c", budget=10_000).footprint.flash_bytes < 10_000


def test_a_cut_forest_of_classifiers_is_as_good_on_new_rows():
    labels, new = (np.digitize(y, [15, 30]) for y in (Y, NEW_Y))
    forest = ensemble.RandomForestClassifier(20, random_state=0).fit(X, labels)
    built = sk2mpy.compile(forest, X, budget=9000)
    assert built.footprint.ram_bytes <= 9000
    assert built.agreement == (built.predict(X) == forest.predict(X)).mean() < 1
    assert (built.predict(NEW_X) == new).mean() > forest.score(NEW_X, new) - 0.01
    with pytest.raises(sk2mpy.CompileError, match="other labels"):
        sk2mpy.compile(forest, X, budget=9000, tolerance=0.001)
