"""Each method with each of its settings and each source of synthetic scans, on held-out places."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from . import maps, neighbours
from .cascade_training import fit_cascade
from .folds import FOLDS, folds_of
from .map_training import fit_maps
from .method import Guesses, joined
from .site import Method
from .survey import Floats, Survey
from .synthesis import filled
from .trend import with_all_anchors

NEITHER = "neither"  # the source of a method that learns from real scans alone

_SETTINGS: dict[Method, Sequence[Any]] = {
    "neighbours": neighbours.COUNTS,
    "map": maps.POWERS,
    "cascade": (None,),
}


class Trial(NamedTuple):
    method: Method
    source: str  # of synthetic scans
    setting: Any
    guesses: Guesses  # for the held-out scans


def held_out(
    survey: Survey,
    methods: Sequence[Method],
    generators: Sequence[str],
    seed: int,
    advance: Callable[[float], None],
) -> tuple[Survey, dict[Method, dict[str, Trial]]]:
    """The real scans that were tested, and for each method and source its best setting."""
    fillable = [name for name in methods if name != "map"]  # a map interpolates by itself
    sources = {NEITHER: methods} | {source: fillable for source in generators if fillable}
    tests, found = [], []
    for taught, tested in folds_of(survey, seed):
        taught, trials = with_all_anchors(taught), []
        for source, names in sources.items():
            lesson = with_source(taught, source, seed)
            trials += [t for name in names for t in _trials(name, source, lesson, tested, seed)]
        tests.append(tested)
        found.append(trials)
        advance(1 / (FOLDS + 1))
    tested = reduce(Survey.joined, tests)
    best: dict[Method, dict[str, Trial]] = {name: {} for name in methods}
    for same in zip(*found, strict=True):
        trial = same[0]._replace(guesses=joined([each.guesses for each in same]))
        rival = best[trial.method].get(trial.source, trial)
        best[trial.method][trial.source] = min(
            rival, trial, key=lambda t: error_m(t.guesses, tested)
        )
    return tested, best


def with_source(survey: Survey, source: str, seed: int) -> Survey:
    return survey if source == NEITHER else filled(survey, source, seed)


def fitted(method: Method, survey: Survey, seed: int, setting: Any) -> Any:
    if method == "cascade":
        return fit_cascade(survey, seed)
    return (fit_maps if method == "map" else neighbours.Neighbours.fit)(survey, setting)


def errors_m(guesses: Guesses, tested: Survey) -> Floats:
    return np.asarray(np.linalg.norm((guesses.positions - tested.positions)[:, :2], axis=1))


def error_m(guesses: Guesses, tested: Survey) -> float:
    return float(errors_m(guesses, tested).mean())


def _trials(method: Method, source: str, taught: Survey, tested: Survey, seed: int) -> list[Trial]:
    settings, values = _SETTINGS[method], tested.values
    if method == "map":  # which is slow to make, and does not depend on its setting
        found = fit_maps(taught).guess_with(values, settings)
    else:
        found = [fitted(method, taught, seed, s).guess(values, taught.channels) for s in settings]
    return [Trial(method, source, *pair) for pair in zip(settings, found, strict=True)]
