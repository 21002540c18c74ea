"""Model selection by cross-validation: methods, hyperparameters, blends and synthetic scans."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ..learning import Advance
from ..learning.folds import FOLDS
from .cascade_training import fit_cascade
from .map_training import fit_maps
from .maps import POWERS
from .method import Estimates, joined
from .neighbours import COUNTS, Neighbours
from .site import Method, blended
from .survey import BLOCKS, Survey
from .synthesis import NEITHER, filled
from .trend import with_all_anchors

_GRIDS: dict[Method, Sequence[Any]] = {"neighbours": COUNTS, "map": POWERS, "cascade": [None]}


class Trial(NamedTuple):
    source: str  # of synthetic scans
    hyperparameter: Any
    estimates: Estimates  # for the held-out scans


class Blend(NamedTuple):
    trials: dict[Method, Trial]
    shares: dict[Method, float]
    estimates: Estimates


def cross_validate(
    survey: Survey, methods: Sequence[Method], sources: Sequence[str], seed: int, advance: Advance
) -> tuple[Survey, dict[Method, dict[str, Trial]]]:
    """The real scans that were held out, and the best trial of each method with each source."""
    fillable = [name for name in methods if name != "map"]  # a map interpolates by itself
    by_source = {NEITHER: methods} | {source: fillable for source in sources if fillable}
    tests, folds = [], defaultdict(list)
    for train, test in survey.folds(seed):
        train = with_all_anchors(train)
        for source, names in by_source.items():
            augmented = filled(train, source, seed)
            for name in names:
                folds[name, source].append(_predictions(name, augmented, test, seed))
        tests.append(test)
        advance(1 / (FOLDS + 1))
    test = reduce(Survey.joined, tests)
    best: dict[Method, dict[str, Trial]] = {name: {} for name in methods}
    for (name, source), found in folds.items():
        by_value = zip(_GRIDS[name], *found, strict=True)
        trials = [Trial(source, value, joined(parts)) for value, *parts in by_value]
        best[name][source] = min(trials, key=lambda trial: trial.estimates.mean_error_m(test))
    return test, best


def fit_method(method: Method, survey: Survey, seed: int, hyperparameter: Any) -> Any:
    if method == "cascade":
        return fit_cascade(survey, seed)
    return (fit_maps if method == "map" else Neighbours.fit)(survey, hyperparameter)


def best_blends(found: Mapping[Method, Mapping[str, Trial]], test: Survey) -> dict[str, Blend]:
    """One for each source of synthetic scans, which only the methods that it improves take."""

    def best_blend(source: str) -> Blend:
        trials = {}
        for name, by_source in found.items():
            plain, other = by_source[NEITHER], by_source.get(source, by_source[NEITHER])
            trials[name] = other if improves(other.estimates, plain.estimates, test) else plain
        estimates = {name: trial.estimates for name, trial in trials.items()}
        blends = [Blend(trials, shares, blended(estimates, shares)) for shares in _shares([*found])]
        return min(blends, key=lambda blend: blend.estimates.mean_error_m(test))

    return {source: best_blend(source) for source in max(found.values(), key=len)}


def choose(blends: Mapping[str, Blend], test: Survey) -> Blend:
    """The blend must improve too: beside a map, a better cascade often adds nothing."""
    best = min(blends.values(), key=lambda blend: blend.estimates.mean_error_m(test))
    return best if improves(best.estimates, blends[NEITHER].estimates, test) else blends[NEITHER]


def improves(new: Estimates, old: Estimates, test: Survey) -> bool:
    """The one-standard-error rule, with each place counted once."""
    blocks = test.places(most=BLOCKS)
    gains_m = np.bincount(blocks, old.errors_m(test) - new.errors_m(test)) / np.bincount(blocks)
    return bool(gains_m.mean() > gains_m.std(ddof=1) / len(gains_m) ** 0.5)


def _predictions(method: Method, train: Survey, test: Survey, seed: int) -> list[Estimates]:
    """With each value of the method's hyperparameter."""
    if method == "map":  # which is slow to fit, and needs its hyperparameter only to predict
        return fit_maps(train).predict_with(test.values, POWERS)
    models = [fit_method(method, train, seed, value) for value in _GRIDS[method]]
    return [model.predict(test.values, train.channels) for model in models]


def _shares(methods: list[Method]) -> list[dict[Method, float]]:
    """Each method alone, and averaged with others: their errors differ, and partly cancel."""
    alone = [{name: 1.0} for name in methods]
    pairs = [{a: s, b: 1 - s} for a, b in combinations(methods, 2) for s in (0.25, 0.5, 0.75)]
    trios = [dict.fromkeys(methods, 0.25) | {name: 0.5} for name in methods if methods[2:]]
    return alone + pairs + trios
