"""The float form of classifiers, links, steps and missing values, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import decomposition, ensemble, svm, tree
from sklearn import feature_selection as fs
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV as Calibrated
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline

from sk2mpy import CompileError, Graph
from sk2mpy.estimators import lower, require_agreement
from sk2mpy.nodes import members

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::FutureWarning"
)

random = np.random.default_rng(0)
X = random.normal(size=(160, 4)) * [1, 2, 0.5, 1] + [0, 1, 2, -1]
Y = np.exp(np.sin(X @ [1, 0.3, -1, 0.2]) + random.normal(0, 0.2, len(X)))
TWO = np.column_stack([Y, np.exp(X[:, 0])])
GAPS = np.where(random.random(X.shape) < [0.2, 0.1, 0, 0], np.nan, X)
FRAME = pd.DataFrame(X, columns=[*"abcd"])
Histogram = ensemble.HistGradientBoostingRegressor


def classes(count):
    return Y.argsort().argsort() * count // len(Y)


def fit(estimator, x=X, y=Y):
    estimator = clone(estimator)
    seeds = {name: 0 for name in estimator.get_params() if name.endswith("random_state")}
    return estimator.set_params(**seeds).fit(x[:100], y[:100])


def checked(estimator, x=X, within=1e-6, **options):
    graph, rows = lower(estimator, **options), np.asarray(x)
    assert Graph.model_validate_json(graph.model_dump_json()) == graph
    require_agreement(estimator, graph, rows)
    if not graph.classes:
        assert np.allclose(graph.predict(rows), estimator.predict(x), rtol=0, atol=within)
        return graph
    assert graph.predict(rows).tolist() == estimator.predict(x).tolist()
    assert bool(graph.classes.probabilities) == hasattr(estimator, "predict_proba")
    if graph.classes.probabilities:
        assert np.abs(graph.predict_proba(rows) - estimator.predict_proba(x)).max() < within
    return graph


SCORING = [
    lm.LogisticRegression(),
    lm.LogisticRegressionCV(Cs=2, cv=2),
    lm.RidgeClassifier(),
    lm.RidgeClassifierCV(),
    *(lm.SGDClassifier(loss, alpha=0.01) for loss in ("hinge", "log_loss", "modified_huber")),
    lm.Perceptron(),
    lm.PassiveAggressiveClassifier(),
    svm.LinearSVC(),
    LDA(),
    ensemble.GradientBoostingClassifier(n_estimators=3),
    ensemble.HistGradientBoostingClassifier(max_iter=3),
    svm.SVC(),
    svm.SVC(kernel="linear"),
    svm.NuSVC(),
    MLPClassifier((5,), solver="lbfgs", max_iter=10),
    Calibrated(svm.LinearSVC(), cv=2, ensemble=False),
    GridSearchCV(make_pipeline(pre.StandardScaler(), svm.SVC()), {"svc__C": [1, 9]}, cv=2),
    fs.RFE(lm.LogisticRegression()),
]
VOTING = [
    tree.DecisionTreeClassifier(max_depth=4, class_weight="balanced"),
    tree.ExtraTreeClassifier(),
    ensemble.RandomForestClassifier(4),
    ensemble.ExtraTreesClassifier(3, min_samples_leaf=3),
    KNeighborsClassifier(4),
    KNeighborsClassifier(weights="distance", p=1),
]


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("classifier", SCORING + VOTING, ids=lambda each: type(each).__name__)
def test_classifiers(classifier, count):
    graph = checked(fit(classifier, y=classes(count)))
    assert (graph.outputs == 1) == (count == 2 and any(classifier is each for each in SCORING))
    assert not any(each.missing_left for each in members(graph.nodes[-1]))


@pytest.mark.parametrize("count", [2, 4])
def test_platt_scaling_is_as_close_as_libsvm_solves_it(count):
    checked(fit(svm.SVC(probability=True), y=classes(count)), within=0.006)


def test_binary_classifiers_with_sigmoids_of_their_own():
    y = classes(2)
    boosting = fit(ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=3), y=y)
    checked(boosting)
    checked(fit(Calibrated(FrozenEstimator(boosting), cv=2), y=y))
    checked(fit(Calibrated(svm.SVC(), cv=2, ensemble=False), y=y))


@pytest.mark.parametrize("labels", [[False, True], [-1, 7], [1.0, 2.0], ["1", "walk"]])
def test_labels_keep_their_type(labels):
    graph = checked(fit(lm.LogisticRegression(), y=np.array(labels)[classes(2)]))
    assert repr(graph.classes.labels) == repr(labels)


def test_other_labels_become_text():
    days = np.array(["2020-01-01", "2020-01-02"], dtype="datetime64[D]")
    model = fit(tree.DecisionTreeClassifier(), y=days[classes(2)])
    require_agreement(model, graph := lower(model), X)
    assert graph.classes.labels == ["2020-01-01", "2020-01-02"]


def through(func, inverse, regressor=None):
    return TransformedTargetRegressor(
        regressor or lm.Ridge(), func=func, inverse_func=inverse, check_inverse=False
    )


def scaled(regressor, transformer=None):
    return TransformedTargetRegressor(regressor, transformer=transformer or pre.MinMaxScaler())


def columns(*transformers, **options):
    named = [(f"t{i}", *each) for i, each in enumerate(transformers)]
    return ColumnTransformer(named, **options)


LOG = pre.FunctionTransformer(np.log, np.exp)
ONE_OUTPUT = [
    lm.PoissonRegressor(),
    lm.GammaRegressor(),
    lm.TweedieRegressor(power=0),
    lm.TweedieRegressor(power=1.5),
    Histogram("poisson", max_iter=3),
    Histogram("gamma", max_iter=3),
    through(np.log, np.exp),
    through(np.log1p, np.expm1, svm.SVR()),
    through(np.log2, np.exp2, tree.DecisionTreeRegressor()),
    through(np.sqrt, np.square),
    through(lambda y: np.log(y + 3), lambda s: np.exp(s) - 3),
    through(lambda y: y / 1000, lambda s: s * 1000),
    TransformedTargetRegressor(),
    scaled(lm.PoissonRegressor()),
    scaled(tree.DecisionTreeRegressor()),
    scaled(lm.Ridge(), make_pipeline(pre.MaxAbsScaler(), LOG, pre.StandardScaler())),
]
if "loss" in MLPRegressor().get_params():
    ONE_OUTPUT.append(MLPRegressor(loss="poisson", hidden_layer_sizes=3, max_iter=3))
SEVERAL = [
    KNeighborsRegressor(),
    KNeighborsRegressor(3, weights="distance", metric="cityblock"),
    through(np.log10, lambda s: 10**s),
    *map(scaled, [lm.Ridge(), ensemble.RandomForestRegressor(2), KNeighborsRegressor()]),
    MultiOutputRegressor(lm.PoissonRegressor()),
    MultiOutputRegressor(make_pipeline(decomposition.PCA(2), KNeighborsRegressor())),
]


@pytest.mark.parametrize(
    ("regressor", "y"),
    [(each, Y) for each in ONE_OUTPUT] + [(each, TWO) for each in SEVERAL],
    ids=lambda each: type(each).__name__,
)
def test_regressors(regressor, y):
    checked(fit(regressor, y=y))


@pytest.mark.parametrize(
    "steps",
    [
        [decomposition.PCA(3, whiten=True), fs.SelectKBest(k=2)],
        [decomposition.IncrementalPCA(2), SimpleImputer()],
        [decomposition.TruncatedSVD(2)],
        [LDA(n_components=1)],
        [LDA(solver="eigen")],
        [
            pre.MaxAbsScaler(),
            pre.PolynomialFeatures(3),
            pre.StandardScaler(),
            fs.RFE(LDA(), step=9),
        ],
        [pre.MinMaxScaler(), fs.VarianceThreshold(0.035), fs.SelectPercentile(percentile=70)],
        [fs.SelectFromModel(LDA())],
        [columns((pre.StandardScaler(), ["c", "a"]), ("drop", ["b"]), remainder="passthrough")],
        [columns(("passthrough", slice(1, 3)), (LDA(), []), remainder=pre.RobustScaler())],
        [columns((pre.MinMaxScaler(), make_column_selector("[ad]")))],
        [
            pre.StandardScaler(),
            columns(
                (make_pipeline(pre.MinMaxScaler(), decomposition.PCA(2)), [0, 1, -1]),
                (pre.PolynomialFeatures(), [True, False, True, False]),
                (make_pipeline(columns(("passthrough", [1])), pre.MaxAbsScaler()), [2, 3]),
                transformer_weights={"t0": 3, "t2": -0.5},
            ),
        ],
    ],
)
def test_steps(steps):
    graph = checked(fit(make_pipeline(*steps, lm.Ridge()), FRAME, classes(3)), FRAME)
    assert graph.inputs == [*"abcd"]


def test_scalers_side_by_side_give_the_same_bits():
    step = columns(
        (make_pipeline(SimpleImputer(), pre.StandardScaler(), pre.MinMaxScaler()), [3, 0]),
        (pre.RobustScaler(), [2]),
        remainder="passthrough",
    )
    model = fit(make_pipeline(step, Histogram(max_iter=3)), GAPS)
    graph = checked(model, GAPS, missing=True)
    np.testing.assert_array_equal(graph.scaled(graph.columns.run(GAPS)), model[0].transform(GAPS))


def test_an_estimator_is_asked_with_its_own_column_names():
    model = fit(make_pipeline(columns(("passthrough", ["b"])), lm.Ridge()), FRAME)
    assert checked(model, FRAME, names=[*"wxyz"]).needed.tolist() == [False, True, False, False]


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize(
    "steps",
    [
        [SimpleImputer()],
        [SimpleImputer(strategy="constant", fill_value=3, keep_empty_features=True)],
        [
            pre.MinMaxScaler(),
            SimpleImputer(strategy="median"),
            fs.SelectKBest(fs.f_regression, k=2),
        ],
        [
            columns((SimpleImputer(), [0]), remainder="passthrough"),
            SimpleImputer(strategy="median"),
        ],
    ],
)
def test_imputers(steps):
    x = GAPS.copy()
    x[:100, 2] = 1 if isinstance(steps[0], pre.MinMaxScaler) else np.nan
    assert not checked(fit(make_pipeline(*steps, lm.Ridge()), x), x).needed.any()


def test_an_imputer_that_was_fitted_on_integers():
    checked(fit(make_pipeline(SimpleImputer(), lm.Ridge()), (X * 3).astype(int)), GAPS)


@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeRegressor(),
        tree.ExtraTreeClassifier(),
        ensemble.RandomForestClassifier(3),
        ensemble.ExtraTreesRegressor(3),
        Histogram(max_iter=5, min_samples_leaf=4),
        ensemble.HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=4),
    ],
    ids=lambda each: type(each).__name__,
)
def test_trees_route_nan_if_they_saw_it_or_are_asked_to(model):
    assert checked(fit(model, GAPS, classes(3)), GAPS).routes_nan
    complete = fit(model, X, classes(3))
    assert lower(complete).needed.all()
    assert checked(complete, GAPS, missing=True).routes_nan


def test_trees_that_nan_cannot_reach_have_no_routes():
    for model, x in [
        (ensemble.GradientBoostingRegressor(n_estimators=2), X),
        (make_pipeline(SimpleImputer(), Histogram(max_iter=2)), GAPS),
    ]:
        graph = lower(fitted := fit(model, x), missing=True)
        require_agreement(fitted, graph, GAPS)
        assert not graph.routes_nan


def test_equally_near_neighbours_are_a_warning(caplog):
    model = fit(KNeighborsRegressor(), X.round())
    require_agreement(model, lower(model), X.round())
    assert "equally near neighbours" in caplog.text


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_a_classifier_that_answers_otherwise_is_found_out(method):
    model = fit(lm.LogisticRegression(), y=classes(2))
    honest = getattr(model, method)
    setattr(model, method, lambda rows: 1 - honest(rows))
    with pytest.raises(CompileError, match="does not answer as"):
        require_agreement(model, lower(model), X)


BOTH = np.column_stack([classes(2), X[:, 0] > 0])


@pytest.mark.parametrize(
    ("estimator", "y", "named"),
    [
        (lm.RidgeClassifier(), BOTH, "multi-output RidgeClassifier"),
        (MLPClassifier(2, max_iter=1), BOTH, "multi-output MLPClassifier"),
        (ensemble.RandomForestClassifier(2), BOTH, "multi-output RandomForestClassifier"),
        (KNeighborsClassifier(), BOTH, "multi-output KNeighborsClassifier"),
        (MultiOutputClassifier(LDA()), BOTH, "MultiOutputClassifier"),
        (svm.SVC(kernel="poly"), classes(2), "SVC kernel poly"),
        (svm.SVC(break_ties=True), classes(3), "break_ties"),
        (Calibrated(LDA(), cv=2), classes(2), "ensemble=False"),
        (Calibrated(svm.SVC(), cv=2, ensemble=False), classes(3), "more than two classes"),
        (KNeighborsRegressor(p=3), Y, "metric minkowski"),
        (KNeighborsRegressor(metric_params={"w": [1, 2, 3, 4]}), Y, "metric minkowski"),
        (KNeighborsRegressor(weights=np.exp), Y, "function for weights"),
        (through(np.cbrt, lambda s: s**3), Y, "inverse_func <lambda>"),
        (through(np.log, lambda s: np.exp(s).clip(0, 1e4)), Y, "inverse_func <lambda>"),
        (through(np.log1p, np.expm1, lm.PoissonRegressor()), Y, "has a link itself"),
        (scaled(lm.Ridge(), pre.PowerTransformer()), Y, "with PowerTransformer"),
        (make_pipeline(SimpleImputer(missing_values=0), lm.Ridge()), Y, "missing_values=0"),
        (make_pipeline(pre.FunctionTransformer(np.abs), lm.Ridge()), Y, "FunctionTransformer"),
        (make_pipeline(columns((pre.Normalizer(), [0])), lm.Ridge()), Y, "Normalizer is not"),
        (
            MultiOutputRegressor(make_pipeline(fs.SelectKBest(fs.f_regression, k=1), lm.Ridge())),
            X,
            "differ",
        ),
    ],
)
def test_refusals(estimator, y, named):
    with pytest.raises(CompileError, match=named):
        lower(fit(estimator, y=y))
