"""Support vector regression (ε-SVR) from the direct path at each sub-array to x and to y."""

import warnings
from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial.distance import cdist

from ..data.records import Record
from ..learning.search import Hyperparameter, new_study, suggested
from .angles import Sightings
from .capture import Floats
from .places import folds_of

Inputs = tuple[str, ...]  # keys of `INPUTS`
Values = Mapping[str, float]  # of the hyperparameters

# The columns of a sighting's `direct`.
INPUTS = {"amplitude": [2], "angle": [0, 1], "delay": [3]}

_MAX_VECTORS = 10_000  # one for each capture of the survey
_TRIALS = 16
_SPACE = {
    "c": Hyperparameter(1, 10.0, 100),
    "gamma": Hyperparameter(0.02, 0.5, 10),
    "epsilon": Hyperparameter(1e-3, 5e-3, 0.1),
}
_WEIGHT = Hyperparameter(0.02, 0.2, 2)  # of a further input, against the first
_SEARCHED = 600  # captures
_STEPS = 200_000  # of the solver, which can otherwise take minutes on uninformative inputs


class Svr(Record):
    method: Literal["svr"] = "svr"
    settings: dict[str, float]  # the hyperparameters
    factors: list[float]  # for each value of `direct`, and 0 where it is not used
    # The used values, times their factors.
    vectors: list[list[float]] = Field(min_length=1, max_length=_MAX_VECTORS)
    weights: list[tuple[float, float]]
    middle_m: tuple[float, float]

    @model_validator(mode="after")
    def _fits(self) -> Self:
        widths = {*map(len, self.vectors)}
        if widths != {np.count_nonzero(self.factors)} or len(self.weights) != len(self.vectors):
            raise ValueError("the vectors do not fit the rest")
        return self

    def locate(self, sightings: Sightings) -> Floats:
        kernel = _kernel(_scaled(sightings, np.array(self.factors)), np.array(self.vectors))
        return np.asarray(kernel @ self.weights + self.middle_m)


def fit_svr(sightings: Sightings, places_m: Floats, inputs: Inputs, values: Values) -> Svr:
    factors = _factors(sightings, inputs, values)
    vectors = _scaled(sightings, factors).round(6)
    weights, middle_m = _solved(_kernel(vectors, vectors), places_m, values)
    return Svr(
        settings=dict(values),
        factors=factors.tolist(),
        vectors=vectors.tolist(),
        weights=weights.tolist(),
        middle_m=middle_m.tolist(),
    )


def tune(sightings: Sightings, places_m: Floats, inputs: Inputs, seed: int) -> dict[str, float]:
    """The hyperparameters with the least mean error in cross-validation."""
    some = np.random.default_rng(seed).permutation(len(places_m))[:_SEARCHED]
    folds = [fold[some] for fold in folds_of(places_m, seed)]
    sightings, places_m = [sightings[i] for i in some], places_m[some, :2]
    leading = "angle" if "angle" in inputs else inputs[0]
    known = _SPACE | {name: _WEIGHT for name in inputs if name != leading}
    study = new_study(seed)
    study.enqueue_trial({name: each.first for name, each in known.items()})
    for _ in range(_TRIALS):
        values = suggested(asked := study.ask(), known)
        vectors = _scaled(sightings, _factors(sightings, inputs, values))
        kernel, found_m = _kernel(vectors, vectors), np.zeros_like(places_m)
        for test in folds:
            weights, middle_m = _solved(kernel[~test][:, ~test], places_m[~test], values)
            found_m[test] = kernel[test][:, ~test] @ weights + middle_m
        study.tell(asked, float(np.linalg.norm(found_m - places_m, axis=1).mean()))
    return study.best_params


def _factors(sightings: Sightings, inputs: Inputs, values: Values) -> Floats:
    """The values of one kind share a scale, so that one that hardly varies adds no noise."""
    variances = np.var([each.direct for each in sightings], axis=0)
    factors = np.zeros_like(variances)
    for name in inputs:
        total = max(variances[:, INPUTS[name]].sum(), 1e-12)
        factors[:, INPUTS[name]] = values.get(name, 1) * np.sqrt(values["gamma"] / total)
    return np.asarray(factors * (variances > 0)).ravel()


def _scaled(sightings: Sightings, factors: Floats) -> Floats:
    return np.asarray([each.direct.ravel() for each in sightings] * factors)[:, factors != 0]


def _kernel(vectors: Floats, others: Floats) -> Floats:
    return np.asarray(np.exp(-cdist(vectors, others, "sqeuclidean")))


def _solved(kernel: Floats, places_m: Floats, values: Values) -> tuple[Floats, Floats]:
    from sklearn.exceptions import ConvergenceWarning  # which a stored site can do without
    from sklearn.svm import SVR

    size_m = np.sqrt(places_m[:, :2].var(axis=0).sum())
    weights, middle_m = np.zeros((len(kernel), 2)), np.zeros(2)
    svr = SVR(kernel="precomputed", C=values["c"], epsilon=values["epsilon"], max_iter=_STEPS)
    for axis in range(2):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svr.fit(kernel, places_m[:, axis] / size_m)
        weights[svr.support_, axis], middle_m[axis] = svr.dual_coef_[0], svr.intercept_[0]
    return weights * size_m, middle_m * size_m
