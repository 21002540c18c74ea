"""The Python API, as a user of pandas and scikit-learn calls it."""

import inspect
import io
import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVR

import ftmkit
from ftmkit import readers
from ftmkit.anchors import write_anchors
from ftmkit.data.table import write_table
from ftmkit.learning import parallel
from ftmkit.monitor.sources import from_virtual_board
from ftmkit.ranging.predict import predict
from ftmkit.ranging.sessions import session_of
from ftmtag.features import NAMES, Features
from sk2mpy import stored
from support import ROOT
from support.air import anchor
from support.sites import ROOM, anywhere, scans_at, without

EDGE = ["rtt_edge_ps", "rssi_range"]
LINE = make_pipeline(StandardScaler(), Ridge())
ANSWERS = ["own_est_m", "own_low_m", "own_high_m", "own_filtered_m"]


@pytest.fixture(scope="module")
def file(survey, tmp_path_factory):
    write_table(survey, path := tmp_path_factory.mktemp("api") / "survey.csv")
    return path


@pytest.fixture
def table(file):
    return ftmkit.read(str(file))


@pytest.fixture(scope="module")
def model(file):
    return ftmkit.train(file, estimator=LINE, features=EDGE)


@pytest.mark.parametrize("index", [False, True])
def test_to_csv_gives_a_table_that_is_read_as_the_first(table, file, tmp_path, index):
    assert {"ok", "no_response"} == {*table["status"]}
    table.drop_duplicates().to_csv(tmp_path / "again.csv", index=index)
    again = readers.read(tmp_path / "again.csv")
    assert [{k: v for k, v in row.items() if k != "column_1"} for row in again] == readers.read(
        file
    )


def test_a_path_and_every_kind_of_dataframe_give_the_commands_estimates(table, survey, file):
    expected = pd.DataFrame(predict(survey))[ANSWERS]
    as_lists = table.assign(frame_rtt_ps=table["frame_rtt_ps"].map(list, na_action="ignore"))
    no_status = table.assign(status=table["status"].where(table["status"] != "ok"))
    kinds = file, [file], table, pd.read_csv(file), pd.DataFrame(survey), as_lists, no_status
    for data in (*kinds, table.convert_dtypes(), table.set_index("time_s")):
        assert ftmkit.predict(data)[ANSWERS].reset_index(drop=True).equals(expected)


def test_predict_keeps_the_index_and_the_users_columns_and_changes_no_input(table, model):
    mine = table.iloc[::-3].assign(code="007", weight=1.5, own_flag="stale")
    mine.index = ["same"] * len(mine)
    before, found = mine.copy(), model.predict(mine)
    assert mine.equals(before)
    assert found[mine.columns[:-1]].equals(before.iloc[:, :-1])
    assert "stale" not in {*found["own_flag"]}
    assert np.array_equal(found["own_est_m"], model.predict(table)["own_est_m"][::-3], True)


def test_the_files_of_one_table_keep_their_scans_and_times_apart(tmp_path):
    for name, at in ("a.csv", (2, 2)), ("b.csv", (9, 6)):
        rows = without(without(scans_at([at]), "x_m"), "y_m")
        write_table([row | {"time_s": 0.1 * n} for n, row in enumerate(rows)], tmp_path / name)
    table = ftmkit.read(tmp_path).sort_values("time_s")
    assert ftmkit.locate(table, ROOM)["est_x_m"].tolist() == pytest.approx([2, 9], abs=0.05)
    found = ftmkit.predict(table.assign(time_s=table["time_s"] + table["recording"]))
    assert found["own_filtered_m"].equals(found["own_est_m"])


def test_what_pandas_makes_of_a_table_is_still_read(table):
    notes = table.assign(**{"a\nnote": "x\ry\ufffd"}, time_s=pd.to_timedelta(table["time_s"], "s"))
    joined = pd.concat([notes, ftmkit.features(table)], axis=1)
    as_json = pd.read_json(io.StringIO(table.to_json()), precise_float=True)
    for data in (joined, as_json):
        assert ftmkit.predict(data)[ANSWERS].equals(ftmkit.predict(table)[ANSWERS])
    assert ftmkit.read(table.assign(note="x\ry"))["note"][0] == "x\ry"


def test_a_search_gets_the_places_as_groups_and_starts_no_workers(table, monkeypatch):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 2)
    search = GridSearchCV(LINE, {"ridge__alpha": [1]}, cv=GroupKFold(2), n_jobs=2)
    assert ftmkit.train(table[:48], search, EDGE).family == "custom"
    with pytest.raises(
        ftmkit.UserError, match="FunctionTransformer of the inputs is not supported"
    ):
        ftmkit.train(table[:48], make_pipeline(FunctionTransformer(lambda X: X), Ridge()), EDGE)


def test_an_estimator_with_a_lambda_comes_back_from_the_workers(table, monkeypatch):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 2)
    halved = TransformedTargetRegressor(LINE, func=lambda y: y / 2, inverse_func=lambda y: y * 2)
    assert ftmkit.train(table[:48], halved, EDGE).family == "custom"


def test_a_status_that_is_never_ok_is_warned_of(table, caplog):
    ftmkit.predict(table.assign(status="good"))
    assert "The first has 'good'" in caplog.text


def test_own_columns_of_a_file_are_numbers_only_where_nothing_is_lost(tmp_path):
    (tmp_path / "t.csv").write_text("dist_est_m,code,mine\n3,007,2.5\n4,12,\n")
    table = ftmkit.read(tmp_path / "t.csv")
    assert (table["code"].tolist(), table["mine"].sum()) == (["007", "12"], 2.5)


def test_a_wide_dataframe_gives_a_row_for_each_session():
    wide = pd.DataFrame({"dist_est_m_a": [3.0, 4], "dist_est_m_b": [5.0, 6]})
    assert ftmkit.predict(wide)["own_est_m"].tolist() == [3, 5, 4, 6]
    theirs = pd.DataFrame({"Range": [2500, 9999]})
    found = ftmkit.read(theirs, columns="dist_est_m=Range:mm", missing=9999, distance_m=2)
    assert (found["dist_est_m"][0], found["true_m"][0], found["status"][1]) == (
        2.5,
        2,
        "no_response",
    )


def test_features_are_the_firmwares_and_nan_for_a_failed_session(table, survey):
    found, failed = ftmkit.features(table[5:]), table["status"] != "ok"
    assert (tuple(found), found.index[0]) == (NAMES, 5)
    assert found.loc[5].tolist() == [*Features().update(session_of(survey[5]))]
    assert found.isna().all(axis=1).equals(failed[5:])


@pytest.mark.parametrize(
    "estimator",
    [
        LINE,
        pytest.param(make_pipeline(MinMaxScaler(), SVR()), marks=pytest.mark.slow),
        pytest.param(
            make_pipeline(StandardScaler(), PCA(), KNeighborsRegressor()), marks=pytest.mark.slow
        ),
        pytest.param(ExtraTreesRegressor(10), marks=pytest.mark.slow),
        pytest.param(make_pipeline(StandardScaler(), MLPRegressor()), marks=pytest.mark.slow),
    ],
)
def test_the_virtual_board_answers_as_predict_for_a_users_pipeline(estimator, file, tmp_path):
    ftmkit.train(file, estimator=estimator, features=EDGE).save(str(tmp_path / "m.json"))
    model = ftmkit.load_model(tmp_path / "m.json")
    on_board = pd.DataFrame(from_virtual_board(readers.read(file), model))
    assert on_board[ANSWERS].equals(model.predict(file)[ANSWERS])
    assert model.training.held_out_error_m < 0.7 * model.training.chip_error_m
    assert not hasattr(estimator, "n_features_in_")  # a copy was fitted


def test_a_users_pipeline_gets_the_guards_and_the_interval(model, table):
    assert 0.8 < model.training.coverage <= 1
    far = table[:1].assign(frame_rtt_ps=[[4_000_000] * 63], true_m=np.nan)
    found, built_in = model.predict(far), ftmkit.predict(far)
    assert (found["own_flag"][0], found["own_est_m"][0]) == ("unfamiliar", built_in["own_est_m"][0])
    assert model.predict(table.assign(anchor="elsewhere"))["own_flag"][0] == "new_site"


def test_a_forest_too_large_to_store_in_floats_still_loads(file, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "MAX_VALUES", 1000)
    model = ftmkit.train(file, ExtraTreesRegressor(2), EDGE, budget=5500)
    model.save(tmp_path / "m.json")
    assert (ftmkit.load_model(tmp_path / "m.json").name, model.float_form) == (model.name, None)
    assert ftmkit.train(file, ExtraTreesRegressor(2), EDGE, budget=5500) == model  # it is seeded
    with pytest.raises(ftmkit.UserError, match="another target"):
        model.built("m2cgen")


def test_evaluate_scores_a_pipeline_as_train_does_and_a_column_as_it_is(table, model):
    table["guess"] = table["true_m"] + 0.01
    found = ftmkit.evaluate(table, {"mine": LINE}, EDGE, estimates="guess", family="linear")
    assert [*found.index] == ["chip", "raw_rtt", "builtin", "guess", "linear", "mine"]
    assert found.loc["mine", "mean_m"] == pytest.approx(model.training.held_out_error_m)
    assert found.loc["guess", "mean_m"] == pytest.approx(0.01)
    assert "guess has 0.01 m, but ftmkit cannot tell" in found.attrs["verdict"]


def test_the_regressor_under_our_folds_has_the_error_that_train_gives(table, model):
    regressor, folds = ftmkit.RangeRegressor(LINE, EDGE, same_site=True), ftmkit.folds(table)
    scoring = "neg_mean_absolute_error"
    scores = cross_val_score(regressor, table, table["true_m"], cv=folds, scoring=scoring)
    mean_m = np.average(-scores, weights=[len(test) for _, test in folds])
    assert mean_m == pytest.approx(model.training.held_out_error_m)


@pytest.mark.slow
def test_the_regressor_works_in_pipelines_searches_and_splitters(table):
    regressor, y = ftmkit.RangeRegressor(LINE, EDGE, same_site=True), table["true_m"]
    pipeline = make_pipeline(FunctionTransformer(lambda X: X.drop(columns="true_m")), regressor)
    own_m = cross_val_predict(pipeline, table, y, groups=y, cv=GroupKFold(2))
    assert np.isnan(own_m).tolist() == (table["status"] != "ok").tolist()
    grid = {"estimator__ridge__alpha": [1e9, 1]}
    search = GridSearchCV(regressor, grid, cv=GroupKFold(2)).fit(table, y, groups=y)
    assert search.best_params_ == {"estimator__ridge__alpha": 1}
    best = search.best_estimator_
    assert pickle.loads(pickle.dumps(best)).model_ == clone(best).fit(table).model_


def test_calibrate_adapts_a_model_or_its_file(model, tmp_path):
    long = pd.DataFrame({"true_m": [3, 6, 12] * 8}).eval("dist_est_m = 2 * true_m")
    own_m = ftmkit.calibrate(long).predict(long)["own_est_m"]
    assert own_m.to_numpy() == pytest.approx(long["true_m"], abs=0.3)
    ftmkit.calibrate(long).save(tmp_path / "m.json")
    assert ftmkit.predict(long, tmp_path / "m.json")["own_est_m"].equals(own_m)


def test_locate_takes_anchors_as_a_file_a_dataframe_or_a_dict(tmp_path):
    write_anchors(ROOM, tmp_path / "a.csv")
    table, anchors = pd.DataFrame(scans_at([(3, 3), (8, 5)])), pd.read_csv(tmp_path / "a.csv")
    for each in (str(tmp_path / "a.csv"), anchors, anchors.set_index("anchor"), ROOM):
        found = ftmkit.locate(table, anchors=each)[["est_x_m", "est_y_m"]]
        assert found.to_numpy() == pytest.approx(np.array([(3, 3), (8, 5)]), abs=0.05)


def test_a_site_is_fitted_saved_and_used(tmp_path):
    survey, walk = (pd.DataFrame(scans_at(at)) for at in (anywhere(60), [(5, 4)]))
    site = ftmkit.fit_site(survey, ROOM, method="neighbours", synthetic="off")
    site.save(tmp_path / "s.json")
    found = ftmkit.locate(walk, site=site)
    assert found.equals(ftmkit.locate(walk, site=tmp_path / "s.json"))
    assert found["error_m"][0] < 1.5


def test_saving_loses_no_table_and_no_earlier_model(model, file, tmp_path):
    with pytest.raises(ftmkit.UserError, match="is a table"):
        model.save(file)
    for transfer in range(4):
        model.changed(transfer=transfer).save(tmp_path / "m.json")
    kept = (json.loads(path.read_text()) for path in tmp_path.glob(".ftmkit-backups/m.*"))
    assert sorted(each.get("transfer", 0) for each in kept) == [0, 1, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: ftmkit.read("absent.csv"), "does not exist"),
        (lambda t: ftmkit.predict(np.ones((3, 2))), "must be a DataFrame"),
        (lambda t: ftmkit.predict(t[:0]), "is empty"),
        (lambda t: ftmkit.predict(t.assign(rssi_dbm="loud")), "row 0: rssi_dbm 'loud' is not a"),
        (lambda t: ftmkit.predict(t, window_s=-1), "window"),
        (lambda t: ftmkit.train(t.drop(columns="true_m")), "needs true distances"),
        (lambda t: ftmkit.train(t, SVR), "no scikit-learn regressor"),
        (lambda t: ftmkit.train(t, LogisticRegression()), "no scikit-learn regressor"),
        (lambda t: ftmkit.train(t, KernelRidge()), "KernelRidge is not supported"),
        (lambda t: ftmkit.train(t, LINE, ["moon"]), "no feature 'moon'"),
        (lambda t: ftmkit.train(t, LINE, family="tree"), "only one of"),
        (lambda t: ftmkit.train(t, LINE, budget=500), r"`budget` \d+ or more"),
        (lambda t: ftmkit.evaluate(t, [LINE]), "names and estimators"),
        (lambda t: ftmkit.evaluate(t, {"svr": SVR()}), "another name"),
        (lambda t: ftmkit.evaluate(t, {"krr": KernelRidge()}), "krr: .* compiled"),
        (lambda t: ftmkit.evaluate(t, estimates="absent"), "column 'absent'"),
        (lambda t: ftmkit.evaluate(t, estimates="anchor"), "must hold metres"),
        (lambda t: ftmkit.RangeRegressor().fit(np.ones((3, 2)), [1, 2, 3]), "must be a DataFrame"),
        (lambda t: ftmkit.predict(t, Ridge()), "and no Ridge"),
        (lambda t: ftmkit.read(t.groupby("anchor").agg({"true_m": ["mean"]})), "several levels"),
        (lambda t: ftmkit.read(pd.concat([t, t[["true_m"]] + 1], axis=1)), "which differ"),
        (lambda t: ftmkit.train(t, GridSearchCV(LINE, {}, cv=ftmkit.folds(t))), "no list"),
        (lambda t: ftmkit.train(t, Ridge(alpha=-1)), "fails on .* 'alpha'"),
        (lambda t: ftmkit.locate(t, [(0, 0)]), "a DataFrame or a dict"),
        (lambda t: ftmkit.locate(t), "either `site`"),
        (lambda t: ftmkit.locate(t, {"a": (0,)}), "`anchors`: .* y_m"),
    ],
)
def test_a_mistake_is_named(table, call, message):
    with pytest.raises(ftmkit.UserError, match=message):
        call(table)


@pytest.mark.parametrize("name", [n for n in ftmkit.__all__ if n.islower() and n[0] != "_"])
def test_the_docstring_explains_each_argument(name):
    function = getattr(ftmkit, name)
    for parameter in inspect.signature(function).parameters:
        assert re.search(f" {parameter}: |`{parameter}`", function.__doc__)


@pytest.mark.slow
def test_the_example_goes_from_real_logs_to_a_tag(dataset, air, new_board, cli, tmp_path):
    air.access_points, port = [anchor(1, 12)], new_board().port
    cli("flash", "--port", port, "--role", "initiator")
    script = [ROOT / "examples/own_model.py", dataset("esp32s3-bike"), "--port", port]
    said = subprocess.check_output([sys.executable, *script], cwd=tmp_path, text=True)
    model = ftmkit.load_model(tmp_path / "model.json")
    assert f"The tag runs {model.anywhere().name}." in said
    cli("monitor", "--port", port, "--count", 3, "-o", "tag.csv")
    on_tag = ftmkit.read(tmp_path / "tag.csv")
    assert on_tag["own_est_m"].equals(model.predict(on_tag, same_site=True)["own_est_m"])
