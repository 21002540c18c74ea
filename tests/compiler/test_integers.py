import numpy as np
import pytest
from sklearn import ensemble
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import sk2mpy
from sk2mpy.estimators import lower
from support.estimators import (
    KINDS,
    X,
    Y,
    compiled,
    fitted,
    mlp,
    random_pipeline,
    random_program,
    single,
    smooth,
)


def misses_in_spans(pipeline, x, program):
    exact = pipeline.predict(x).reshape(len(x), -1)
    return np.abs(program.run(x) - exact) / (np.ptp(exact, axis=0) + 1e-3 * np.abs(exact).max())


@pytest.mark.parametrize("kind", KINDS)
def test_it_answers_as_scikit_learn_does(kind):
    pipeline, x, program = compiled(kind)
    if program.classifier:
        assert (program.predict(x) == pipeline.predict(x)).all()
        assert program.has_probabilities == hasattr(pipeline, "predict_proba")
        if program.has_probabilities:
            assert program.predict_proba(x) == pytest.approx(pipeline.predict_proba(x), abs=0.006)
        return
    shares = {"grid": 0.005, "centres": 0.005, "deep": 0.002, "cubic": 0.002}
    assert np.percentile(misses_in_spans(pipeline, x, program), 99) < shares.get(
        kind.split()[0], 0.001
    )


def test_a_deep_network_is_closer_in_narrow_ranges():
    pipeline, x, _ = compiled("deep")
    clamping = sk2mpy.compile(pipeline, x, clamp=True).program
    assert np.percentile(misses_in_spans(pipeline, x, clamping), 99) < 0.001


@pytest.mark.parametrize("seed", range(28))
def test_random_pipelines_are_close(seed):
    pipeline, x, program = random_pipeline(seed)
    if not program.classifier:
        # Two neighbours may be all but equally near.
        assert np.percentile(misses_in_spans(pipeline, x, program), 90) < 0.002
        return
    assert (program.predict(x) == pipeline.predict(x)).mean() >= 0.975  # a tie in 40 rows
    assert np.abs(program.predict_proba(x) - pipeline.predict_proba(x)).mean() < 0.005


@pytest.mark.parametrize("seed", range(24))
def test_random_models_are_close(seed):
    assert misses_in_spans(*random_program(seed)).mean() < 0.005


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler(), RobustScaler(), None])
@pytest.mark.parametrize(
    "regressor",
    [
        DecisionTreeRegressor(min_samples_leaf=4),
        DecisionTreeRegressor(max_leaf_nodes=100),
        ensemble.ExtraTreesRegressor(2, max_depth=7),
        ensemble.HistGradientBoostingRegressor(max_iter=3, learning_rate=1),
    ],
    ids=str,
)
def test_no_row_falls_in_a_wrong_leaf_even_at_a_threshold(scaler, regressor):
    pipeline = Pipeline([("scale", scaler), ("trees", regressor)]).fit(X, Y)
    built = sk2mpy.compile(pipeline, X)
    [stage], coding = built.program.stages, built.program.inputs[0].coding
    rows = []
    # A row that reaches each split, moved to the floats on both sides of the threshold.
    for tree in getattr(stage, "trees", [[stage]])[0]:
        leaves = tree.leaves(built.program.encode(X), np.array(tree.value))
        for node in np.flatnonzero(np.array(tree.feature) >= 0):
            row = X[np.argmin(np.where(leaves > node, leaves, 2**30))]
            for value in coding.decode(tree.value[node] + np.arange(-1, 3)):
                rows.append(np.where(np.arange(2) == tree.feature[node], value, row))
    assert built.predict(rows) == pytest.approx(pipeline.predict(rows), abs=0.002)


@pytest.mark.parametrize("scaler", [StandardScaler(), None])
@pytest.mark.parametrize("target", ["viper", "m2cgen"])
@pytest.mark.parametrize(
    "regressor",
    [
        ensemble.HistGradientBoostingRegressor(max_iter=20),
        ensemble.RandomForestRegressor(3, max_depth=8),
    ],
    ids=str,
)
def test_an_ensemble_sends_decimal_readings_where_scikit_learn_does(regressor, target, scaler):
    x = np.random.default_rng(0).normal(20, 5, (2000, 2)).round(1)
    pipeline = Pipeline([("scale", scaler), ("trees", regressor)]).fit(
        x, 5 * np.sin(x[:, 0]) + x[:, 1]
    )
    module = sk2mpy.compile(pipeline, x, target).module()
    new = np.c_[x[:, 0], x[::-1, 1]]
    assert [module.predict(*row) for row in new] == pytest.approx(pipeline.predict(new), abs=0.003)


@pytest.mark.parametrize("scaler", [StandardScaler, None])
def test_an_input_that_is_constant_in_the_samples_is_not_frozen(scaler, caplog):
    x = np.c_[np.linspace(0, 1, 100), np.arange(100) > 97]
    pipeline = fitted(LinearRegression(), x, x @ [1, 10], scaler or (lambda: None))
    assert sk2mpy.compile(pipeline, x[:50]).predict([[0, 1]]) == pytest.approx([10], abs=0.01)
    assert "'x1' is the same in all samples" in caplog.text


def test_one_outlier_does_not_excuse_the_other_rows():
    x = single(np.random.default_rng(0).normal(size=(500, 4)))
    line = LinearRegression().fit(x, x.sum(axis=1))
    with pytest.raises(sk2mpy.CompileError, match="take outliers out"):
        sk2mpy.compile(line, np.vstack([x, [65_535, 0, 0, 0]]))
    y = np.append(x[1:, 0], 1e5)
    tree = DecisionTreeRegressor().fit(x, y)
    assert sk2mpy.compile(tree, x).predict(x) == pytest.approx(y, abs=0.01)


@pytest.mark.parametrize(("offset", "slope"), [(48.2, 1e-3), (-1e6, 30)])
def test_answers_with_a_large_offset(offset, slope):
    x = single(np.random.default_rng(0).normal(size=(500, 2)))
    built = sk2mpy.compile(LinearRegression().fit(x, offset + slope * x[:, 0]), x)
    assert built.program.summary == "A linear model"
    assert built.deviation < 2e-7 * abs(offset)


def test_a_split_at_zero_and_codes_that_are_small_integers():
    built = sk2mpy.compile(DecisionTreeRegressor().fit([[-1], [1]], [1, 2]), [[0]])
    rows = np.array([[-np.inf], [-1e-44], [0], [1e-44], [np.inf]])
    assert built.predict(rows).tolist() == [1, 1, 1, 2, 2]
    assert [built.module().predict(x) for [x] in rows] == [1, 1, 1, 2, 2]
    assert np.abs(built.program.encode(rows)).max() < 2**30


def test_a_tight_tolerance_widens_the_leaves():
    tree = DecisionTreeRegressor(max_depth=6).fit(X, Y)
    assert 1e-5 < sk2mpy.compile(tree, X).deviation < 1e-3
    assert sk2mpy.compile(tree, X, tolerance=1e-5).deviation < 1e-5


@pytest.mark.parametrize("count", [2, 64])
def test_a_deep_network_holds_at_the_corners_of_its_ranges(count):
    x, y = smooth(count)
    pipeline = fitted(mlp(*[24] * 8), x, y)
    built = sk2mpy.compile(pipeline, x, ranges=np.c_[x.min(0), x.max(0)], budget=40_000)
    corners = np.where(np.random.default_rng(1).random((500, count)) < 0.5, x.min(0), x.max(0))
    assert misses_in_spans(pipeline, corners, built.program).max() < 0.003


def test_the_deviation_is_measured():
    line = Ridge().fit(X, Y)
    built = sk2mpy.compile(line, X, ranges=[(-1e7, 1e7)] * 2, tolerance=1e3)
    misses = np.abs(built.predict(X) - line.predict(X))
    figures = built.deviations.mean, built.deviations.p99, built.deviation
    assert figures == pytest.approx([misses.mean(), np.percentile(misses, 99), misses.max()])
    assert built.deviation > 1


def test_inputs_are_held_within_their_ranges_on_request():
    line = LinearRegression().fit([[0], [10]], [0, 20])
    answers = sk2mpy.compile(line, [[0], [10]], clamp=True).predict(
        [[-99], [14], [np.inf], [np.nan]]
    )
    assert answers == pytest.approx([-10, 28, 30, np.nan], abs=0.01, nan_ok=True)
    wide = sk2mpy.compile(line, [[0]], ranges=[(0, 100)], whole_inputs=True, output_step=1)
    assert wide.program.predict_int(np.array([[99], [101]])).tolist() == [198, 200]


@pytest.mark.parametrize("regressor", [Ridge(), DecisionTreeRegressor(), SVR(), mlp(3)], ids=str)
@pytest.mark.parametrize("value", [0, -7.5])
def test_constant_inputs_and_outputs(regressor, value):
    rows = [[0, 5], [0, 5], [0, 5]]
    built = sk2mpy.compile(fitted(regressor, rows, [value] * 3), rows, tolerance=1e-3)
    assert built.module().predict(0, 5) == pytest.approx(value, abs=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_both_forms_are_saved_and_loaded(kind):
    pipeline, _, program = compiled(kind)
    assert sk2mpy.Graph.model_validate_json(lower(pipeline).model_dump_json()) == lower(pipeline)
    assert sk2mpy.Program.model_validate_json(program.model_dump_json()) == program


def scaled(key, factor):
    return lambda stage: stage.update({key: (np.array(stage[key]) * factor).tolist()})


@pytest.mark.parametrize(
    ("kind", "place", "spoil", "fault"),
    [
        ("linear", 0, lambda stage: stage.update(up=[9, 9]), "overflow"),
        ("linear", 1, lambda stage: stage.update(weights=[[32767] * 2], bias=[2**29]), "overflow"),
        ("hinges", 1, lambda stage: stage.update(shift=0), "overflow"),
        ("tanh", 2, scaled("lines", 2**14), "overflow"),
        ("grid", 1, scaled("lines", 2), "leave the grid"),
        ("grid", 2, scaled("values", 64), "overflow"),
        ("grid", 2, lambda stage: stage["values"][0].pop(), "do not match"),
        ("centres", 1, scaled("centres", 4), "overflow"),
        ("centres", 1, lambda stage: stage.update(shift=[0]), "overflow"),
        ("centres", 1, lambda stage: stage["profile"].pop(), "does not match"),
        ("boosting", 0, lambda stage: stage.update(bias=[2**30 - 1]), "overflow"),
        ("shares", 0, lambda stage: stage["shares"].pop(), "no shares"),
        ("neighbours", 1, lambda stage: stage.update(classes=2), "class does not exist"),
        ("neighbours", 1, lambda stage: stage.update(k=91), "do not match"),
        ("cubic", 1, lambda stage: stage.update(shift=[0] * 16), "overflow"),
        ("routing", 0, scaled("source", 9), "does not exist"),
        ("tree", 0, lambda stage: stage["right"].__setitem__(0, 0), "outside the tree"),
        ("tree", 0, lambda stage: stage["feature"].__setitem__(0, 2), "does not exist"),
    ],
)
def test_a_stored_form_that_could_overflow_or_stray_is_refused(kind, place, spoil, fault):
    data = compiled(kind)[2].model_dump()
    spoil(data["stages"][place])
    with pytest.raises(ValueError, match=fault):
        sk2mpy.Program.model_validate(data)


@pytest.mark.parametrize(
    ("samples", "options", "named"),
    [
        (X[:, :1], {}, "2-D array with 2 col"),
        ([["1", "a"]], {}, "must be numbers"),
        ([[1, np.nan]], {}, "no NaN"),
        (X, {"target": "rust"}, "no target"),
        (X, {"arch": "z80"}, "no architecture"),
        (X, {"budget": 0}, "budget must be"),
        (X, {"tolerance": -1}, "tolerance must be"),
        (X, {"output_step": 1e-12}, "output_step"),
        (X, {"whole_inputs": True}, "drop the fractions"),
        (single(X.round()), {"whole_inputs": True, "ranges": [(-1e9, 1e9)] * 2}, "32-bit"),
        (X, {"ranges": [(-1e7, 1e7)] * 2}, "off on the samples"),
        (X, {"ranges": [(0, 1)] * 2}, "1,500 samples lie outside the ranges"),
        (X, {"ranges": [(0, 1)] * 2, "target": "m2cgen", "clamp": True}, "outside the ranges"),
        (X, {"ranges": [(0, 1), 2]}, "ranges must be numbers"),
        (X + 0.1, {"tolerance": 1e-12, "target": "m2cgen"}, "Give a tolerance"),
    ],
)
def test_bad_options_are_refused(samples, options, named):
    with pytest.raises(sk2mpy.CompileError, match=named):
        sk2mpy.compile(Ridge().fit(X, Y), samples, **options)


def test_65_inputs_are_too_many():
    x, y = smooth(65)
    with pytest.raises(sk2mpy.CompileError, match="limit is 64"):
        sk2mpy.compile(Ridge().fit(x, y), x)
