"""The float form of XGBoost and LightGBM, against the libraries."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sk2mpy
from sk2mpy import CompileError
from sk2mpy.estimators import lower, read_lightgbm, read_xgboost, require_agreement

random = np.random.default_rng(0)
X = random.normal(size=(200, 3)).round(1)  # so that rows lie on thresholds
Y = 1 / (1 + np.exp(-X @ [1, -2, 0.5] + random.normal(0, 1, len(X))))
X[random.random(len(X)) < 0.2, 0] = np.nan
ROWS = np.where(random.random(X.shape) < 0.1, np.nan, X)  # also where training had no NaN
TWO, THREE = (Y > 0.7).astype(int), np.digitize(Y, [0.2, 0.5])


def xgb(kind="Regressor", **options):
    return getattr(xgboost, f"XGB{kind}")(**{"n_estimators": 4, "n_jobs": 1} | options)


def lgbm(kind="Regressor", **options):
    defaults = {"n_estimators": 4, "n_jobs": 1, "verbose": -1, "min_child_samples": 5}
    return getattr(lightgbm, f"LGBM{kind}")(**defaults | options)


def booster_of(model):
    return model.booster_ if hasattr(model, "booster_") else model.get_booster()


def saved(model, folder):
    """The graph of the file that it saves."""
    file = folder / "model.json"
    getattr(model, "booster_", model).save_model(file)
    return lower((read_lightgbm if hasattr(model, "booster_") else read_xgboost)(file.read_text()))


def assert_same(graph, model):
    assert graph.predict(ROWS) == pytest.approx(model.predict(ROWS), abs=2e-6)
    if graph.classes and graph.classes.probabilities:
        assert np.abs(graph.predict_proba(ROWS) - model.predict_proba(ROWS)).max() < 2e-6


XGB_OBJECTIVES = (
    "squarederror squaredlogerror pseudohubererror absoluteerror gamma tweedie logistic"
)
LGBM_OBJECTIVES = "l2 l1 huber fair quantile mape poisson gamma tweedie cross_entropy"
MODELS = [
    *((xgb(objective=f"reg:{name}"), Y) for name in XGB_OBJECTIVES.split()),
    (xgb(objective="count:poisson"), Y),
    (xgb(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]), Y),
    (xgb(objective="binary:logistic", base_score=0.2), TWO),
    (xgb(), np.column_stack([Y, THREE])),
    (xgb(tree_method="exact", gamma=0.1), Y),  # pruning leaves unused nodes
    (xgb(booster="dart", rate_drop=0.5), Y),
    (xgb(gamma=1e9), Y),
    (xgb("RFRegressor"), Y),
    (xgb("RFClassifier"), THREE),
    (xgb("Classifier"), TWO),
    (xgb("Classifier"), THREE),
    (xgb("Classifier", objective="multi:softmax"), THREE),
    *((lgbm(objective=name), Y) for name in LGBM_OBJECTIVES.split()),
    (lgbm(boosting_type="dart", drop_rate=0.5, skip_drop=0), Y),
    (lgbm(min_child_samples=999), Y),
    (lgbm(use_missing=False), Y),
    (lgbm("Classifier", boosting_type="rf", subsample=0.6, subsample_freq=1), THREE),
    (lgbm("Classifier", sigmoid=0.6), TWO),
    (lgbm("Classifier"), THREE),
    (lgbm("Classifier", objective="multiclassova"), THREE),
]

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


@pytest.mark.parametrize(("model", "y"), MODELS, ids=lambda each: type(each).__name__)
def test_a_wrapper_its_booster_and_its_file(model, y, tmp_path):
    graph = lower(model.fit(X, y))
    assert graph.inputs == ["x0", "x1", "x2"]
    assert_same(graph, model)
    assert saved(model, tmp_path) == graph
    for each in (model, booster_of(model)):
        require_agreement(each, lower(each), ROWS)


@pytest.mark.parametrize("booster", [xgb, lgbm])
def test_splits_beside_zero_compile(booster):
    x = np.random.default_rng(0).integers(-2, 3, (200, 2)).astype(float)
    model = booster().fit(x, np.sign(x) @ [1, 3])
    rows = np.vstack([x, x * 1e-12, [[np.nan, -0.0]]])
    assert sk2mpy.compile(model, x).predict(rows) == pytest.approx(model.predict(rows), abs=1e-3)


@pytest.mark.parametrize("booster", [xgb, lgbm])
def test_one_class_is_named(booster):
    with pytest.raises(CompileError, match="only one class"):
        lower(booster("Classifier").fit(X, 0 * TWO))


def test_a_pruned_classifier_is_judged_by_its_labels():
    model = xgb("Classifier", n_estimators=30, min_child_weight=0).fit(X, THREE)
    with pytest.raises(CompileError, match=r"of the labels. Give a budget above 10,000") as refusal:
        sk2mpy.compile(model, X, budget=10_000)
    advised = float(str(refusal.value).split()[-1].rstrip("."))
    assert sk2mpy.compile(model, X, budget=10_000, tolerance=advised).agreement >= 1 - advised
    assert sk2mpy.compile(model, X, budget=15_000).agreement >= 0.95


def test_early_stopping(tmp_path):
    held = [(X[100:], THREE[100:])]
    first = xgb("Classifier", n_estimators=50, early_stopping_rounds=3, num_parallel_tree=2)
    first.fit(X[:100], THREE[:100], eval_set=held, verbose=False)
    second = lgbm("Classifier", n_estimators=50, early_stopping_rounds=3, learning_rate=0.5)
    second.fit(X[:100], THREE[:100], eval_set=held)
    for model in (first, second):
        assert_same(lower(model), model)
        assert_same(saved(model, tmp_path), model)
        require_agreement(booster_of(model), lower(booster_of(model)), ROWS)
    assert lower(first) != lower(first.get_booster())


@pytest.mark.parametrize("make", [xgb, lgbm])
def test_names_and_pipelines(make, tmp_path):
    frame = pd.DataFrame(X, columns=["rtt", "rssi", "spread"])
    model = make().fit(frame, Y)
    for each in (model, booster_of(model)):
        require_agreement(each, graph := lower(each), ROWS)
        assert graph.inputs == saved(model, tmp_path).inputs == [*frame]
    pipeline = make_pipeline(StandardScaler(), make("Classifier")).fit(X, THREE)
    assert_same(lower(pipeline), pipeline)


def test_lightgbm_keeps_its_labels():
    model = lgbm("Classifier").fit(X, np.array(["c", "a", "b"])[THREE])
    assert (lower(model).predict(ROWS) == model.predict(ROWS)).all()


KINDS = pd.DataFrame({"kind": pd.Categorical(THREE * 2, ordered=True)})


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (lambda: xgb(), "not a fitted"),
        (lambda: xgb(missing=0).fit(X, Y), "missing=0"),
        (lambda: xgb(booster="gblinear").fit(X, Y), "gblinear"),
        (lambda: xgb(objective="rank:pairwise").fit(X, TWO), "rank:pairwise"),
        (lambda: xgb(enable_categorical=True).fit(KINDS, Y), "categorical"),
        (lambda: xgb(multi_strategy="multi_output_tree").fit(X, X[:, 1:]), "multi_output_tree"),
        (lambda: xgb("Classifier").fit(X, X[:, 1:] > 0), "multi-label"),
        (lambda: xgb("Classifier", objective="binary:hinge").fit(X, TWO), "binary:hinge"),
        (lambda: lgbm(), "not a fitted"),
        (lambda: lgbm().fit(THREE[:, None], Y, categorical_feature=[0]), "categorical"),
        (lambda: lgbm().fit(KINDS, Y), "categorical"),
        (lambda: lgbm(linear_tree=True).fit(X, Y), "linear_tree"),
        (lambda: lgbm(zero_as_missing=True).fit(X, Y), "zero_as_missing"),
        (lambda: lgbm(reg_sqrt=True).fit(X, Y), "reg_sqrt"),
        (lambda: lgbm(objective=lambda y, p: (p - y, p * 0 + 1)).fit(X, Y), "objective custom"),
        (lambda: lgbm("Ranker").fit(X, TWO, group=[200]).booster_, "lambdarank"),
        (lambda: lgbm("Classifier", objective="l2").fit(X, TWO), "regression objective"),
    ],
)
def test_refusals(model, named):
    with pytest.raises(CompileError, match=named):
        lower(model())


def test_damaged_files_are_refused():
    looped = json.loads(xgb().fit(X, Y).get_booster().save_raw("json"))
    looped["learner"]["gradient_booster"]["model"]["trees"][0]["left_children"][1] = 0
    text = lgbm().fit(X, Y).booster_.model_to_string()
    for read, damaged in [
        (read_xgboost, json.dumps(looped)),
        (read_xgboost, "{}"),
        (read_lightgbm, text[: text.index("Tree=3")]),
        (read_lightgbm, text.replace("threshold=", "threshold=1 ")),
    ]:
        with pytest.raises(CompileError, match="damaged"):
            read(damaged)
