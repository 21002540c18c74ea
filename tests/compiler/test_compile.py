import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import HuberRegressor, LinearRegression, PoissonRegressor, Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import sk2mpy
from sk2mpy.estimators import lower
from support import chip32, run_micropython

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

_random = np.random.default_rng(0)
Y = _random.uniform(1, 50, 1500)
_RTT = np.rint(Y * 6.67 + _random.exponential(15, len(Y)))
_RSSI = (-40 - 22 * np.log10(Y) + _random.normal(0, 4, len(Y))).round(1)
X = np.column_stack([_RTT, _RSSI]).astype(np.float32).astype(float)
EDGES = [[0, 0], [-0.0, 1e-40], [1e30, -1e30], [-1e300, 1e300], [np.inf, -np.inf], [np.nan, 1]]

REGRESSORS = {
    "linear": (lambda: HuberRegressor(), 0.003),
    "tree": (lambda: DecisionTreeRegressor(min_samples_leaf=4), 1e-5),
    "mlp": (lambda: MLPRegressor(max_iter=80, random_state=0), 0.02),
    "deep": (lambda: MLPRegressor(hidden_layer_sizes=(20, 10), max_iter=80, random_state=0), 0.03),
}


@pytest.fixture(scope="module", params=REGRESSORS)
def fitted(request):
    regressor, tolerance = REGRESSORS[request.param]
    return make_pipeline(StandardScaler(), regressor()).fit(X, Y), tolerance


def test_it_answers_as_scikit_learn_does(fitted):
    pipeline, tolerance = fitted
    assert lower(pipeline).predict(X) == pytest.approx(pipeline.predict(X), abs=1e-9)
    assert sk2mpy.compile(pipeline, X).predict(X) == pytest.approx(
        pipeline.predict(X), abs=tolerance
    )


RUN = """
import json, micropython, model
from array import array

rows, codes = json.load(open("cases.json"))
floats = [model.predict(*map(float, row)) / model.OUTPUT_STEP for row in rows]
integers, answer = [], 0
for row in codes:
    x = array("i", row)
    micropython.heap_lock()
    answer = model.predict_int(x)
    micropython.heap_unlock()
    integers.append(answer)
print(json.dumps([[round(v) if v == v else None for v in floats], integers]))
"""


@pytest.mark.parametrize("target", ["viper", "python"])
def test_micropython_equals_the_host_bit_for_bit(fitted, target, micropython, tmp_path):
    if target == "viper" and not micropython.arch:
        pytest.skip("this MicroPython has no native emitter")
    built = sk2mpy.compile(fitted[0], X, target, micropython.arch or "x64")
    built.write(tmp_path)
    rows = np.vstack([X[:200], EDGES])
    codes = built.program.encode(np.nan_to_num(rows))
    (tmp_path / "cases.json").write_text(json.dumps([rows.astype(str).tolist(), codes.tolist()]))
    floats, integers = json.loads(run_micropython(micropython, tmp_path, RUN))
    assert integers == built.program.predict_int(codes).tolist()
    np.testing.assert_array_equal(
        np.array(floats, dtype=float) * built.program.output_step, built.predict(rows)
    )


@pytest.mark.parametrize(("arch", "number"), [("xtensawin", 10), ("rv32imc", 11), ("x64", 2)])
def test_the_mpy_is_machine_code_for_the_architecture(fitted, arch, number, tmp_path):
    file = sk2mpy.compile(fitted[0], X, arch=arch).write(tmp_path, "tiny")
    assert (file.name, file.read_bytes()[:3]) == ("tiny.mpy", bytes([ord("M"), 6, number << 2 | 3]))


@pytest.mark.parametrize(
    "scaler", [StandardScaler(), MinMaxScaler(), RobustScaler(), "passthrough"]
)
@pytest.mark.parametrize("leaves", [None, 100])
def test_no_row_falls_in_a_wrong_leaf_even_at_a_threshold(scaler, leaves):
    tree = DecisionTreeRegressor(min_samples_leaf=4, max_leaf_nodes=leaves)
    pipeline = Pipeline([("scale", scaler), ("tree", tree)]).fit(X, Y)
    built = sk2mpy.compile(pipeline, X)
    [stage], coding = built.program.stages, built.program.inputs[0].coding
    rows, paths = [], tree.decision_path(pipeline[:-1].transform(X)).tocsc()
    # A row that reaches each split, moved to the floats on both sides of the threshold.
    for node in np.flatnonzero(tree.tree_.feature >= 0):
        feature, row = tree.tree_.feature[node], X[paths[:, node].indices[0]]
        limits = np.array(
            [v for f, v in zip(stage.feature, stage.value, strict=True) if f == feature]
        )
        for value in coding.decode(np.concatenate([limits, limits + 1])):
            rows.append(np.where(np.arange(2) == feature, value, row))
    assert built.predict(rows) == pytest.approx(pipeline.predict(rows), abs=1e-5)


def test_a_split_at_zero_and_codes_that_are_small_integers():
    built = sk2mpy.compile(DecisionTreeRegressor().fit([[-1], [1]], [1, 2]), [[0]])
    rows = np.array([[-np.inf], [-1e-44], [0], [1e-44], [np.inf]])
    assert built.predict(rows).tolist() == [1, 1, 1, 2, 2]
    assert [built.module().predict(x) for [x] in rows] == [1, 1, 1, 2, 2]
    assert np.abs(built.program.encode(rows)).max() < 2**30


@settings(max_examples=40)
@given(
    seed=st.integers(0, 1000),
    count=st.sampled_from([1, 2, 10, 64]),
    hidden=st.lists(st.integers(1, 30), max_size=2),
    exponents=st.tuples(st.integers(-6, 6), st.integers(-6, 6)),
)
def test_random_networks_are_close_and_never_overflow(seed, count, hidden, exponents):
    random = np.random.default_rng(seed)
    rows = (random.normal(size=(40, count)) + random.normal(0, 3, count)) * 10.0 ** exponents[0]
    network = MLPRegressor(hidden_layer_sizes=hidden, max_iter=3, random_state=seed)
    pipeline = make_pipeline(StandardScaler(), network if hidden else Ridge())
    pipeline.fit(rows, random.normal(size=40) * 10.0 ** exponents[1])
    built, exact = sk2mpy.compile(pipeline, rows), pipeline.predict(rows)
    assert built.predict(rows) == pytest.approx(exact, abs=0.02 * np.abs(exact).max())

    chip = chip32.load(built.files()["model.viper.py"])
    corners = random.choice([-(2**31), 2**31 - 1], (8, count)).astype(np.int32)
    assert [chip.predict_int(x) for x in corners] == [*built.program.predict_int(corners)]


def test_the_deviation_is_measured_and_held_to_the_tolerance():
    line = Ridge().fit(X, Y)
    built = sk2mpy.compile(line, X, ranges=[(-1e7, 1e7)] * 2, tolerance=1e3)
    assert built.deviation == pytest.approx(np.abs(built.predict(X) - line.predict(X)).max())
    assert built.deviation > 1
    tree = DecisionTreeRegressor().fit(X, Y)
    assert sk2mpy.compile(tree, X, ranges=[(0, 1)] * 2).deviation < 1e-5
    with pytest.raises(sk2mpy.CompileError, match="32-bit"):
        sk2mpy.compile(line, X.round(), ranges=[(0, 1e9)] * 2, whole_inputs=True)


def test_inputs_are_held_within_their_ranges():
    line = LinearRegression().fit([[0], [10]], [0, 20])
    assert sk2mpy.compile(line, [[0], [10]]).predict([[-99], [14], [99]]) == pytest.approx(
        [-10, 28, 30], abs=0.01
    )
    wide = sk2mpy.compile(line, [[0]], ranges=[(0, 100)], whole_inputs=True, output_step=1)
    assert wide.program.predict_int(np.array([[99], [101]])).tolist() == [198, 200]


@pytest.mark.parametrize("regressor", [Ridge(), DecisionTreeRegressor()])
def test_constant_inputs_and_outputs(regressor):
    rows = [[0, 5], [0, 5], [0, 5]]
    for value in (0, -7.5):
        pipeline = make_pipeline(StandardScaler(), regressor).fit(rows, [value] * 3)
        assert sk2mpy.compile(pipeline, rows).module().predict(0, 5) == pytest.approx(value)


def test_column_names_stay_text_and_decide_the_order():
    names = ["a'\nraise SystemExit#{x}", 'µ"""\r']
    frame = pd.DataFrame(X, columns=names)
    built = sk2mpy.compile(Ridge().fit(frame, Y), frame, "python")
    assert tuple(names) == built.module().INPUTS
    assert (built.predict(frame[names[::-1]]) == built.predict(X)).all()


def test_both_forms_are_saved_and_loaded(fitted):
    graph, program = lower(fitted[0]), sk2mpy.compile(fitted[0], X).program
    assert sk2mpy.Graph.model_validate_json(graph.model_dump_json()) == graph
    assert sk2mpy.Program.model_validate_json(program.model_dump_json()) == program


def test_a_stored_form_that_could_overflow_or_loop_is_refused():
    line = sk2mpy.compile(Ridge().fit(X, Y), X).program.model_dump()
    line["stages"][1]["weights"] = [[32767, 32767]]
    line["stages"][1]["bias"] = [2**29]
    with pytest.raises(ValueError, match="overflow"):
        sk2mpy.Program.model_validate(line)
    tree = sk2mpy.compile(DecisionTreeRegressor(max_depth=2).fit(X, Y), X).program.model_dump()
    tree["stages"][0]["right"][0] = 0
    with pytest.raises(ValueError, match="outside the tree"):
        sk2mpy.Program.model_validate(tree)


@pytest.mark.parametrize(
    ("estimator", "options", "named"),
    [
        (lambda: PoissonRegressor().fit(X / 100, Y), {}, "PoissonRegressor"),
        (lambda: make_pipeline(PolynomialFeatures(), Ridge()).fit(X, Y), {}, "PolynomialFeatures"),
        (lambda: MLPRegressor(activation="tanh", max_iter=1).fit(X, Y), {}, "tanh"),
        (lambda: DecisionTreeRegressor().fit(X * 1e20, Y), {}, "change units"),
        (lambda: Ridge(), {}, "not a fitted"),
        (lambda: StandardScaler().fit(X), {}, "no regressor"),
        (lambda: Ridge().fit(X, X), {}, "Several outputs"),
        (lambda: Ridge().fit(X[:, :1], Y), {}, "2-D array with 1 col"),
        (lambda: Ridge().fit(X, Y), {"target": "rust"}, "no target"),
        (lambda: Ridge().fit(X, Y), {"arch": "z80"}, "no architecture"),
        (lambda: Ridge().fit(X, Y), {"output_step": 1e-12}, "output_step"),
        (lambda: Ridge().fit(X, Y), {"whole_inputs": True}, "drop the fractions"),
        (lambda: Ridge().fit(X, Y), {"ranges": [(-1e7, 1e7)] * 2}, "off on the samples"),
        (lambda: Ridge().fit(X, Y), {"ranges": [(0, 1)] * 2}, "off on the samples"),
    ],
)
def test_what_cannot_be_compiled_is_refused_by_name(estimator, options, named):
    with pytest.raises(sk2mpy.CompileError, match=named):
        sk2mpy.compile(estimator(), X, **options)


def test_no_older_module_hides_the_new_one_and_no_file_of_the_user_is_lost(tmp_path):
    line = Ridge().fit(X, Y)
    sk2mpy.compile(line, X, "python").write(tmp_path)
    sk2mpy.compile(line, X, "viper").write(tmp_path)
    assert not (tmp_path / "model.py").exists()
    sk2mpy.compile(line, X, "python").write(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["model.py"]
    (tmp_path / "model.py").write_text("mine")
    with pytest.raises(sk2mpy.CompileError, match="in the way"):
        sk2mpy.compile(line, X, "python").write(tmp_path)
    assert (tmp_path / "model.py").read_text() == "mine"
