"""The models that `compiling` measures, and the data of each."""

import warnings
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import paper_data
import paper_models
import public_data
from paper_data import Split
from public_data import Tasks

AMPLE_BUDGET = 400_000  # nothing is cut, and `python` can unroll a tree
_PAPER_BUDGET = 16_384
_NEIGHBOURS_ROWS = 500

# Small enough for a microcontroller, and chosen before any was measured.
_SMALL: dict[str, Any] = {"max_depth": 8, "random_state": 0}
_STEPS: dict[str, list[Any]] = {
    "tree": [DecisionTreeRegressor(**_SMALL)],
    "forest": [RandomForestRegressor(10, **_SMALL)],
    "tree-classifier": [DecisionTreeClassifier(**_SMALL)],
    "forest-classifier": [RandomForestClassifier(10, **_SMALL)],
    "mlp-classifier": [StandardScaler(), MLPClassifier((32,), max_iter=500, random_state=0)],
    "neighbours-classifier": [StandardScaler(), KNeighborsClassifier(5)],
}
_PAPER = {"cut-forest" if name == "Forest" else name.lower(): name for name in paper_models.MODELS}

MODELS = [*_STEPS | _PAPER]


class Case(NamedTuple):
    name: str
    pipeline: Pipeline  # an estimator, alone or behind a StandardScaler. Labels are 0, 1, ...
    data: Split
    budget: int = AMPLE_BUDGET
    cut: bool = False  # its budget drops trees or leaves, so no peer runs the same model


def paper_cases(data: Split, models: Collection[str] = MODELS) -> Iterator[Case]:
    """The paper's models, and a forest that is small enough for the peers."""
    for name, title in _PAPER.items():
        if name in models:
            pipeline, budget = paper_models.fitted(title, data)
            budget = AMPLE_BUDGET if name == "tree" else budget or _PAPER_BUDGET
            yield Case(name, pipeline, data, budget, cut=name == "cut-forest")
    if "forest" in models:
        yield Case("forest", _fitted([StandardScaler(), *_STEPS["forest"]], data), data)


def small_cases(tasks: Tasks, models: Collection[str] = MODELS) -> Iterator[Case]:
    """Two regressors and four classifiers."""
    for name, steps in _STEPS.items():
        if name in models:
            data = tasks.classification if is_classifier(steps[-1]) else tasks.regression
            yield Case(name, _fitted(steps, data), data)


SETS: dict[str, Callable[[Path, Collection[str]], Iterator[Case]]] = {
    "real": lambda folder, models: paper_cases(paper_data.real(folder), models),
    "simulated": lambda _, models: paper_cases(paper_data.simulated(), models),
    "fusic": lambda folder, models: small_cases(public_data.fusic(folder), models),
    "diabetes": lambda _, models: small_cases(public_data.diabetes(), models),
    "cancer": lambda _, models: small_cases(public_data.breast_cancer(), models),
}


def _fitted(steps: list[Any], data: Split) -> Pipeline:
    rows = slice(_NEIGHBOURS_ROWS if isinstance(steps[-1], KNeighborsClassifier) else None)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return make_pipeline(*clone(steps)).fit(data.train_x[rows], data.train_y[rows])
