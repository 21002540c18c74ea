import json
import pickle
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import sk2mpy
from sk2mpy import cli
from sk2mpy.estimators import lower
from sk2mpy.model_file import load_model
from sk2mpy.sample_file import read_samples
from support.estimators import ranging

ROWS, Y = ranging(80)
X = pd.DataFrame(ROWS, columns=["rtt ns", "rssi"])
RIDGE = Ridge().fit(X, Y)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(true_m=Y).iloc[:, ::-1].to_csv("X.csv")
    Path("ridge.pkl").write_bytes(pickle.dumps(RIDGE))


def run(model, *options):
    """The line of its error, or 0."""
    with pytest.raises(SystemExit) as stop:
        cli.main(["compile", model, "--samples", "X.csv", "-o", "out", *options])
    return stop.value.code


def test_it_writes_what_the_function_does(capsys):
    skops.io.dump(RIDGE, "ridge.skops")
    assert run("ridge.skops", "--arch", "rv32imc", "--name", "ranger") == 0
    built = sk2mpy.compile(RIDGE, X, arch="rv32imc")
    assert Path("out/ranger.mpy").read_bytes() == built.files("ranger")["ranger.mpy"]
    assert capsys.readouterr().out == f"{built}\nWrote {Path('out/ranger.mpy')}\n"


def test_ranges_and_clamp():
    options = ["--allow-pickle", "--target", "python", "--range", "rssi=-120:0", "--clamp"]
    assert run("ridge.pkl", *options) == 0
    built = sk2mpy.compile(RIDGE, X, "python", ranges={"rssi": (-120, 0)}, clamp=True)
    assert Path("out/model.py").read_bytes() == built.files()["model.py"]


def test_the_report_of_a_classifier_as_json(capsys):
    forest = RandomForestClassifier(2, random_state=0).fit(X, np.where(Y > 20, "far", "near"))
    skops.io.dump(forest, "forest.skops")
    assert run("forest.skops", "--json") == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["labels"], report["agreement"]) == (["far", "near"], 1)
    assert report["footprint"]["flash_bytes"] == Path(report["file"]).stat().st_size


XGB = xgboost.XGBRegressor(n_estimators=2, n_jobs=1)
LGBM = lightgbm.LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1)


@pytest.mark.parametrize(
    "model",
    [
        XGB,
        LGBM,
        HistGradientBoostingRegressor(max_iter=2),
        make_pipeline(SimpleImputer(), SelectKBest(f_regression, k=1), KNeighborsRegressor()),
        GridSearchCV(Ridge(), {"alpha": [1]}, cv=2, scoring="r2"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_what_supported_models_hold_needs_no_trust(model):
    skops.io.dump(model.fit(X, Y), "model.skops")
    assert lower(load_model(Path("model.skops"))) == lower(model)


def test_other_types_need_trust():
    model = Ridge().fit(X, Y)
    model.note = Fraction
    skops.io.dump(model, "model.skops")
    assert run("model.skops").endswith("add --trust fractions.Fraction")
    assert run("model.skops", "--trust", "fractions.Fraction") == 0


def test_boosters_files_are_known_by_content_and_need_no_library(monkeypatch):
    for form in ("json", "ubj"):
        XGB.fit(X, Y).save_model(f"model.{form}")
        assert load_model(Path(f"model.{form}").replace(form)) == lower(XGB)
    LGBM.fit(X, Y).booster_.save_model("text")
    for library in ("xgboost", "lightgbm"):
        monkeypatch.setitem(sys.modules, library, None)
    assert run("json") == run("text") == 0
    assert "pip install xgboost" in run("ubj")


@pytest.mark.parametrize("compress", [0, 3, "gzip", "bz2", "xz", "lzma"])
def test_a_pickle_is_loaded_only_on_request(compress, monkeypatch):
    joblib.dump(RIDGE, "model.skops", compress=compress)
    assert lower(load_model(Path("model.skops"), allow_pickle=True)) == lower(RIDGE)
    monkeypatch.setattr(joblib, "load", lambda *_: pytest.fail("it was loaded"))
    assert "--allow-pickle" in run("model.skops")


def without_weights():
    model = Ridge().fit(X, Y)
    del model.coef_
    return pickle.dumps(model)


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (b"", [], "no model that sk2mpy reads"),
        (b'{"a": 1}', [], "no model that sk2mpy reads"),
        (b'{"learner": {', [], "damaged"),
        (b"tree\nversion=v4\n", [], "damaged"),
        (b"PK\3\4", [], "cannot be loaded"),
        (pickle.dumps(RIDGE)[:99], [], "cannot be loaded"),
        (pickle.dumps({"model": RIDGE}), [], "dict is not supported"),
        (pickle.dumps(Ridge()), [], "not a fitted"),
        (without_weights(), [], "another version"),
        (None, ["--samples", "none.csv"], "none.csv: No such file"),
        (None, ["--target", "rust"], "no target 'rust'"),
        (None, ["--name", "a-b"], "name of a module"),
        (None, ["--range", "rssi=1"], "NAME=LOW:HIGH"),
        (None, ["-o", "X.csv"], "X.csv"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_input_gives_one_line(content, options, said):
    if content is not None:
        Path("ridge.pkl").write_bytes(content)
    line = run("ridge.pkl", "--allow-pickle", *options)
    assert said in line
    assert "\n" not in line


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "sk2mpy", "compile", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--samples" in done.stdout
    assert not {"sklearn", "pandas", "xgboost", "lightgbm", "ftmkit"} & set(done.stderr.split())


NAMED, UNNAMED = ["a", "b"], ["x0", "x1"]


def read(text, inputs, columns=None):
    Path("X.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_samples(Path("X.csv"), inputs, columns)


@pytest.mark.parametrize(
    ("text", "inputs", "columns"),
    [
        ("1.5,2\n3,\n", NAMED, None),
        ("\ufeffB,y,a\r\n2,9,1.5\r\n\r\nNaN,9,3\r\n,,\r\n", NAMED, None),
        ("a\tb\n1.5\t2\n3\tNA\n".encode("utf-16"), NAMED, None),
        ("1,5;2,0\n3,0;\n", UNNAMED, None),
        ("\n# a, b\n1.5, 2\n3, nan", NAMED, None),
        ("1.5e0 2\n3 nan\n", UNNAMED, None),
        (",0,1\n0,1.5,2\n1,3,\n", NAMED, None),
        (",p,q,kind\n0,1.5,2,walk\n1,3,,run\n", UNNAMED, None),
        ("1.5,2,walk\n3,,run\n", UNNAMED, None),
        ("7,1.5,2,9\n8,3,,9\n", UNNAMED, "2-3"),
        ("q,y,p\n2,9,1.5\n,9,3\n", NAMED, "p, 1"),
    ],
)
def test_samples_as_people_save_them(text, inputs, columns):
    np.testing.assert_array_equal(read(text, inputs, columns), [[1.5, 2], [3, np.nan]])


def test_one_column_and_flags():
    assert read("rtt ns\n10\n20.25\n", ["x0"]).tolist() == [[10], [20.25]]
    assert read("a,b\nTrue,1\nFALSE,2\n", NAMED).tolist() == [[1, 1], [0, 2]]


@pytest.mark.parametrize(
    ("text", "inputs", "columns", "said"),
    [
        ("", NAMED, None, "empty"),
        ("a,b\n", NAMED, None, "no rows"),
        (b"PK\3\4\0\0", NAMED, None, "not text"),
        (
            "p,q,y\n1,2,3\n",
            UNNAMED,
            None,
            r"2 inputs, but .* 3 columns \('p', 'q', 'y'\).*--columns",
        ),
        ("a,c\n1,2\n", NAMED, None, "no column 'b'"),
        ("a,b,b\n1,2,3\n", NAMED, None, "several columns 'b'"),
        ("a,b\n1,2\n\n3,?\n", NAMED, None, r"'\?' in line 4, column 2"),
        ("a;b\n1,5;1.234\n", NAMED, None, "thousands"),
        ("Title\na,b\n1,2\n", NAMED, None, "one table"),
        ("p\nq\n", UNNAMED, None, "no number"),
        ("p,q,r\ns,t,u\n", UNNAMED, None, "has 0 columns"),
        ("1,2\n", NAMED, "0,1", "columns 1 to 2"),
        ("1,2\n", NAMED, "1", "--columns gives 1"),
    ],
)
def test_samples_that_cannot_be_read(text, inputs, columns, said):
    with pytest.raises(sk2mpy.CompileError, match=said):
        read(text, inputs, columns)
