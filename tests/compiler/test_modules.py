import json
from array import array
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.linear_model import Ridge
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import sk2mpy
from sk2mpy.mpycross import cross_compile
from support import run_micropython
from support.estimators import KINDS, X, Y, compiled, fitted, ranging, single, smooth
from support.modules import assert_equals_the_host, edge_rows

HOSTILE_NAMES = ["a'\nraise SystemExit#{x}${name}", 'µ"""\r*/ #error ??/\\']


@pytest.mark.parametrize("target", ["viper", "python"])
@pytest.mark.parametrize("kind", KINDS)
def test_micropython_equals_the_host_bit_for_bit(kind, target, micropython, tmp_path):
    if target == "viper" and not micropython.arch:
        pytest.skip("this MicroPython has no native emitter")
    _, samples, program = compiled(kind)
    sk2mpy.Built(program, target, micropython.arch or "x64", spare_bytes=100_000).write(tmp_path)
    assert_equals_the_host(program, samples, tmp_path, partial(run_micropython, micropython))


@pytest.mark.parametrize("kind", ["tree", "routing tree", "class tree"])
def test_an_unrolled_tree_rounds_doubles_as_the_chip_would(kind):
    _, samples, program = compiled(kind)
    source, module = sk2mpy.Built(program, "python", spare_bytes=10**6).files()["model.py"], {}
    exec(source, module)
    rows = np.repeat(edge_rows(program, samples), 5, axis=0)
    with np.errstate(invalid="ignore"):
        rows = rows + np.spacing(rows) * np.resize([-0.51, -0.5, 0.49, 0.5, 0.51], (len(rows), 1))
    assert b"_EDGES" in source
    np.testing.assert_array_equal(
        [module["predict"](*r) for r in rows.tolist()], program.predict(rows)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_cpython_equals_the_host_too(kind):
    _, samples, program = compiled(kind)
    module, rows = sk2mpy.Built(program).module(), edge_rows(program, samples).astype(float)
    np.testing.assert_array_equal([module.predict(*row) for row in rows], program.predict(rows))


@pytest.mark.parametrize(("arch", "number"), [("xtensawin", 10), ("rv32imc", 11), ("armv7m", 5)])
def test_the_mpy_is_machine_code_for_the_architecture(arch, number, tmp_path):
    file = sk2mpy.Built(compiled("deep")[2], arch=arch).write(tmp_path, "tiny")
    assert (file.name, file.read_bytes()[:3]) == ("tiny.mpy", bytes([ord("M"), 6, number << 2 | 3]))


def test_an_array_of_the_wrong_length_is_refused():
    module = sk2mpy.Built(compiled("tanh")[2]).module()
    with pytest.raises(ValueError, match="takes 1 inputs and 2 outputs"):
        module.predict_int(array("i", [0]), array("i", [0]))


@pytest.mark.parametrize("target", ["viper", "python", "m2cgen"])
def test_column_names_stay_text(target, micropython, tmp_path):
    frame = pd.DataFrame(X, columns=HOSTILE_NAMES)
    sk2mpy.compile(Ridge().fit(frame, Y), frame, target, micropython.arch or "x64").write(tmp_path)
    script = "import json, model; print(json.dumps(model.INPUTS))"
    assert json.loads(run_micropython(micropython, tmp_path, script)) == HOSTILE_NAMES


@pytest.mark.parametrize(
    ("regressor", "data"),
    [
        (Ridge(), smooth(40, 2)),
        (DecisionTreeRegressor(min_samples_leaf=4), ranging(7000)),  # too long for one function
        (DecisionTreeRegressor(), (np.arange(150.0)[:, None], 1.5 ** np.arange(150))),  # too deep
        (ensemble.RandomForestRegressor(3, max_depth=4), smooth(3, 2)),
        (SVR(), ranging(1200)),  # too long for m2cgen's recursion
    ],
    ids=["linear", "long tree", "deep tree", "forest", "svr"],
)
@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
def test_m2cgens_python_answers_as_the_pipeline(regressor, data, scaler, micropython, tmp_path):
    pipeline = fitted(regressor, *data, scaler)
    built = sk2mpy.compile(pipeline, data[0], "m2cgen")
    rows = single((data[0][:60] + data[0][60:120]) / 2)  # so that some lie on thresholds
    (tmp_path / "model.mpy").write_bytes(
        cross_compile(built.files()["model.py"].decode(), "m", None)
    )
    script = f"import json, model; print(json.dumps([model.predict(*r) for r in {rows.tolist()}]))"
    answers = np.array(json.loads(run_micropython(micropython, tmp_path, script, heap="8M")))
    assert answers == pytest.approx(pipeline.predict(rows), abs=1e-9, rel=1e-9)
    odd = np.outer([np.nan, 1e9, -np.inf], np.ones(rows.shape[1]))
    np.testing.assert_allclose([built.module().predict(*row) for row in odd], built.predict(odd))


@pytest.mark.parametrize(("kind", "named"), [("hinges", "an MLP"), ("centres", "Matern")])
def test_m2cgen_names_what_it_does_not_cover(kind, named):
    with pytest.raises(sk2mpy.CompileError, match=named):
        sk2mpy.compile(*compiled(kind)[:2], "m2cgen")


def test_no_older_module_hides_the_new_one(tmp_path, monkeypatch):
    monkeypatch.delenv("MPY_DIR", raising=False)
    program = compiled("linear")[2]

    def after(target):
        sk2mpy.Built(program, target).write(tmp_path)
        return sorted(file.name for file in tmp_path.iterdir())

    assert after("python") == ["model.py"]
    assert after("viper") == ["model.mpy", "model.viper.py"]
    assert after("python") == ["model.py"]
    after("viper")
    assert after("c") == ["model.c", "model.h", "model_module"]
    (tmp_path / "model_module/model.mpy").write_text("as if by make")
    assert after("viper") == ["model.mpy", "model.viper.py"]


@pytest.mark.parametrize("name", ["my model", "for", "array", "../model"])
def test_a_name_that_could_not_be_imported_is_refused(name, tmp_path):
    with pytest.raises(sk2mpy.CompileError, match="cannot be the name"):
        sk2mpy.Built(compiled("linear")[2]).write(tmp_path, name)


@pytest.mark.parametrize(
    ("target", "file"),
    [
        ("viper", "model.py"),
        ("python", "model.py"),
        ("c", "model.h"),
        ("c", "model_module/Makefile"),
    ],
)
def test_no_file_of_the_user_is_lost(target, file, tmp_path):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("mine")
    with pytest.raises(sk2mpy.CompileError, match="in the way"):
        sk2mpy.Built(compiled("linear")[2], target).write(tmp_path)
    assert [each.read_text() for each in tmp_path.rglob("*") if each.is_file()] == ["mine"]
