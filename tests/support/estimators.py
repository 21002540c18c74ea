"""Data and fitted estimators for the compiler's tests."""

import warnings
from functools import cache

import numpy as np
from lightgbm import LGBMRegressor
from sklearn import ensemble
from sklearn import linear_model as lm
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import HuberRegressor, Ridge
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

import sk2mpy


def single(values):
    return np.asarray(values).astype(np.float32).astype(float)


def ranging(rows, seed=0):
    """Whole nanoseconds and tenths of a dB, which land on thresholds, and the distance."""
    random = np.random.default_rng(seed)
    true_m = random.uniform(1, 50, rows)
    rtt_ns = np.rint(true_m * 6.67 + random.exponential(15, rows))
    rssi_dbm = (-40 - 22 * np.log10(true_m) + random.normal(0, 4, rows)).round(1)
    return single(np.column_stack([rtt_ns, rssi_dbm])), true_m


def smooth(count, outputs=1, rows=200, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, count))
    y = np.sin(x @ random.normal(size=(count, outputs)) / count**0.5) * 3.0 ** np.arange(outputs)
    return single(x * random.uniform(0.1, 30, count) + 5), y if outputs > 1 else y[:, 0]


X, Y = ranging(1500)


def mlp(*hidden, activation="relu"):
    return MLPRegressor(
        hidden_layer_sizes=hidden,
        activation=activation,
        solver="lbfgs",
        max_iter=15,
        random_state=0,
    )


def gp(kernel):
    return GaussianProcessRegressor(kernel + WhiteKernel(0.2), optimizer=None, normalize_y=True)


# Between them they use every stage, every way to store a table, and one and several outputs.
KINDS = {
    "linear": (HuberRegressor(), (X, Y)),
    "linear of 64": (Ridge(), smooth(64, 3)),
    "tree": (DecisionTreeRegressor(min_samples_leaf=2, random_state=0), (X, Y)),
    "forest": (ensemble.ExtraTreesRegressor(3, max_depth=6, random_state=0), smooth(10, 2)),
    "boosting": (ensemble.HistGradientBoostingRegressor(max_iter=30), (X, Y)),
    "hinges": (mlp(100), (X, Y)),
    "deep": (mlp(*[10] * 5), smooth(6)),
    "tanh": (mlp(12, 5, activation="tanh"), smooth(1, 2)),
    "grid": (SVR(C=10), (X[:400], Y[:400])),
    "grid of 3": (gp(RBF(3)), smooth(3, 2)),
    "centres": (gp(Matern(3, nu=0.5)), smooth(10, rows=80)),
    "centres for 2": (MultiOutputRegressor(SVR(gamma=0.1)), smooth(4, 2, rows=80)),
}


def classes(count, labels, rows=200, seed=0):
    x, y = smooth(count, len(labels), rows, seed)
    noise = np.random.default_rng(seed).normal(0, 0.2, y.shape)
    return x, np.array(labels)[(y / y.std(axis=0) + noise).argmax(axis=1)]


def with_gaps(x, y):
    """Whether the first input is missing tells of the answer."""
    missing = np.random.default_rng(0).random(x.shape) < 0.1
    missing[:, 0] &= y > np.median(y)
    return np.where(missing, np.nan, x), y


def positive(x, y):
    return x, np.exp(y)


TWO, THREE, FIVE = [False, True], ["walk", "run's", "sit µ"], [-7, 0, 3, 40, 2**31]
_COLUMNS = ColumnTransformer(
    [
        ("filled", make_pipeline(SimpleImputer(), MaxAbsScaler()), [4, 0]),
        ("products", PolynomialFeatures(include_bias=False), [1, 2]),
    ]
)
_NET = MLPClassifier(hidden_layer_sizes=(12,), solver="lbfgs", max_iter=25, random_state=0)
_RISING = single(np.random.default_rng(0).random((100, 2)))
# The same for classifiers, links, missing values and the steps before a model.
KINDS |= {
    "logistic": (lm.LogisticRegression(), classes(3, TWO)),
    "softmax": (lm.LogisticRegression(), classes(6, FIVE)),
    "one against the rest": (lm.SGDClassifier("log_loss", random_state=0), classes(4, THREE)),
    "huber": (lm.SGDClassifier("modified_huber", random_state=0), classes(4, THREE)),
    "class tree": (DecisionTreeClassifier(max_depth=6, random_state=0), classes(5, THREE)),
    "votes": (ensemble.RandomForestClassifier(6, random_state=0), classes(3, [1.0, 2.0])),
    "shares": (ensemble.RandomForestClassifier(5, max_depth=4, random_state=0), classes(4, FIVE)),
    "class boosting": (ensemble.HistGradientBoostingClassifier(max_iter=8), classes(3, THREE)),
    "class network": (_NET, classes(4, THREE)),
    "pairs": (SVC(probability=True, random_state=0), classes(4, THREE, rows=90)),
    "margin": (SVC(), classes(2, TWO, rows=90)),
    "neighbours": (KNeighborsClassifier(), classes(7, THREE, rows=90)),
    "weighted neighbours": (KNeighborsRegressor(weights="distance"), smooth(2, 2, rows=90)),
    "manhattan": (KNeighborsRegressor(3, p=1), smooth(3, rows=90)),
    "poisson": (lm.PoissonRegressor(alpha=0), positive(*smooth(3))),
    "decades": (
        TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1),
        (_RISING, 10 ** (_RISING * [6, 1])),
    ),
    "routing tree": (DecisionTreeRegressor(max_depth=7, random_state=0), with_gaps(*smooth(3))),
    "routing": (ensemble.HistGradientBoostingRegressor(max_iter=8), with_gaps(*smooth(3))),
    "cubic": (make_pipeline(PolynomialFeatures(3), Ridge()), smooth(3)),
    "projected": (make_pipeline(PCA(3), KNeighborsClassifier(3)), classes(8, TWO, rows=90)),
    "columns": (make_pipeline(_COLUMNS, Ridge()), smooth(6)),
}


def fitted(regressor, x, y, scaler=StandardScaler):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", FutureWarning)  # SVC's probability is deprecated
        return make_pipeline(scaler(), regressor).fit(x, y)


@cache
def compiled(kind):
    """The pipeline, its samples and its integer form."""
    regressor, (x, y) = KINDS[kind]
    pipeline = fitted(regressor, x, y)
    return pipeline, x, sk2mpy.compile(pipeline, x).program


def random_program(seed):
    """Any family on any count of inputs and outputs, in units of any size."""
    random = np.random.default_rng(seed)
    count, outputs = random.choice([1, 2, 3, 4, 5, 17, 64]), random.choice([1, 1, 2, 5])
    x, y = smooth(count, outputs, rows=int(random.choice([5, 40, 120])), seed=seed)
    whole = bool(random.random() < 0.3)
    x = single((x * 10).round() if whole else x * 10.0 ** random.integers(-6, 7))
    x[:, random.random(count) < 0.1] = 7  # a constant input
    hidden = random.integers(1, 20, random.integers(1, 4)).tolist()
    regressor = [
        Ridge(),
        DecisionTreeRegressor(random_state=0),
        ensemble.RandomForestRegressor(4, random_state=0),
        MultiOutputRegressor(ensemble.GradientBoostingRegressor(n_estimators=6)),
        mlp(hidden[0]),
        mlp(*hidden, activation=str(random.choice(["relu", "tanh", "logistic"]))),
        MultiOutputRegressor(SVR(epsilon=0)),
        gp(Matern(count**0.5, nu=random.choice([0.5, 1.5, 2.5, np.inf]))),
    ][seed % 8]
    # A network learns nothing of answers in odd units.
    y = (y + random.normal(0, 3)) * 10.0 ** (random.integers(-4, 5) * (seed % 8 not in (4, 5)))
    y = y.reshape(len(y), -1) if isinstance(regressor, MultiOutputRegressor) else y
    scaler = [StandardScaler, MinMaxScaler, RobustScaler][random.integers(3)]
    pipeline = fitted(regressor, x, y, scaler)
    return pipeline, x, sk2mpy.compile(pipeline, x, whole_inputs=whole, budget=40_000).program


def random_pipeline(seed):
    """Any step before any classifier, or before a regressor with a link or neighbours."""
    random = np.random.default_rng(seed)
    count, rows = int(random.choice([1, 2, 3, 6, 13, 30])), int(random.choice([40, 120]))
    labels = [TWO, THREE, FIVE, [2.0, 5.0, 9.0]][random.integers(4)]
    neighbours = dict(
        n_neighbors=random.integers(1, 8),
        weights=str(random.choice(["uniform", "distance"])),
        p=random.integers(1, 3),
    )
    depth = [None, 2, 5][random.integers(3)]
    model = [
        lm.LogisticRegression(),
        LinearDiscriminantAnalysis(),
        DecisionTreeClassifier(max_depth=depth, random_state=0),
        ensemble.ExtraTreesClassifier(5, max_depth=depth, random_state=0),
        ensemble.GradientBoostingClassifier(n_estimators=5, random_state=0),
        SVC(kernel=str(random.choice(["rbf", "linear"])), probability=True, random_state=0),
        clone(_NET).set_params(activation=str(random.choice(["relu", "tanh"]))),
        KNeighborsClassifier(**neighbours),
        KNeighborsRegressor(**neighbours),
        lm.GammaRegressor(alpha=0.01),
        TransformedTargetRegressor(Ridge(), func=np.sqrt, inverse_func=np.square),
        TransformedTargetRegressor(
            ensemble.RandomForestRegressor(4, random_state=0), func=np.log1p, inverse_func=np.expm1
        ),
        XGBClassifier(n_estimators=4, n_jobs=1),
        LGBMRegressor(
            objective="poisson", n_estimators=5, min_child_samples=3, n_jobs=1, verbose=-1
        ),
    ][seed % 14]
    x, y = positive(*smooth(count, rows=rows, seed=seed))
    if is_classifier(model):
        x, y = classes(count, [0, 1, 2] if seed % 14 == 12 else labels, rows, seed)
    x = single(x * 10.0 ** random.integers(-4, 5))
    step = [
        "passthrough",
        SimpleImputer(strategy="median"),
        PCA((count + 1) // 2),
        PolynomialFeatures(2 if count < 10 else 1),
        SelectKBest(f_regression if is_regressor(model) else f_classif, k=(count + 1) // 2),
    ][random.integers(5)]
    if isinstance(step, SimpleImputer) or (step == "passthrough" and seed % 14 in (2, 3, 12, 13)):
        x[random.random(x.shape) < 0.1] = np.nan
    scaler = [StandardScaler, MaxAbsScaler, RobustScaler][random.integers(3)]
    pipeline = fitted(make_pipeline(step, model), x, y, scaler)
    return pipeline, x, sk2mpy.compile(pipeline, x, budget=60_000).program
