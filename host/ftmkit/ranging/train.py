"""Choosing a model by its error on distances that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from sk2mpy import CompileError
from sk2mpy.budget import DEFAULT_BUDGET, require_budget

from ..errors import UserError
from ..table import Row
from .examples import Examples, examples_of
from .families import FAMILIES
from .fit import BUILTIN, Candidate, fit
from .model import MM, Model, Training

FOLDS = 5
MIN_PLACES = 3
_PLACE_M = 0.25  # distances that round to the same multiple of this are one place
_MAX_PLACES = 40
_WORTHWHILE = 0.05  # what a more complex candidate must gain over a simpler one


@dataclass(frozen=True)
class Result:
    model: Model
    folds: int
    builtin_error_m: float | None  # None, as the chip's, for a model on RSSI alone
    errors_m: dict[Candidate, float]  # each candidate's own held-out error


def train(
    rows: Sequence[Row], family: str = "auto", features: str = "auto", budget: int | None = None
) -> Result:
    """Fit the best candidate of `family` that takes at most `budget` bytes of a board's RAM."""
    if family != "auto" and family not in FAMILIES:
        raise UserError(f"There is no model {family!r}. Choose from: auto, {', '.join(FAMILIES)}.")
    budget = DEFAULT_BUDGET if budget is None else budget
    try:
        require_budget(budget)
    except CompileError as error:
        raise UserError(str(error)) from None
    examples = examples_of(rows, features)
    folds = _places(examples.true_m) % FOLDS
    families = (
        [name for name in FAMILIES if FAMILIES[name].in_auto] if family == "auto" else [family]
    )
    candidates = [Candidate(name, inputs) for name in families for inputs in examples.feature_sets]
    if family == "auto" and not examples.rssi_only:
        candidates.insert(0, Candidate(BUILTIN, examples.feature_sets[0]))

    # Matrices this small are quicker on one thread, and give the same result on any core count.
    with threadpool_limits(1):
        try:
            errors_m = {each: _errors_m(each, examples, folds, budget) for each in candidates}
            least = inf
            while errors_m:
                result = _chosen(errors_m, examples, folds, budget)
                if (needed := result.model.built().footprint.ram_bytes) <= budget:
                    return result
                del errors_m[Candidate(result.model.family, tuple(result.model.inputs))]
                least = min(least, needed)
        except CompileError as error:
            raise UserError(f"{error} Are some true distances or readings far off?") from None
    raise UserError(f"No model fits {budget:,} bytes. Give --budget {least} or more.")


def _chosen(
    errors_of: dict[Candidate, NDArray[np.float64]],
    examples: Examples,
    folds: NDArray[np.int64],
    budget: int,
) -> Result:
    candidates, errors_m = list(errors_of), np.array([*errors_of.values()])
    own_errors_m = errors_m[:, folds, np.arange(len(folds))]
    everything = np.ones(len(folds), dtype=bool)
    winner = fit(candidates[_choose(own_errors_m)], examples, everything, budget)
    # Each fold is scored by the candidate that won without it, so the figure includes the choice.
    nested_m = [
        own_errors_m[_choose(errors_m[:, fold, folds != fold]), folds == fold]
        for fold in np.unique(folds)
    ]

    def error_of(estimates_m: NDArray[Any]) -> float | None:
        return None if examples.rssi_only else float(np.abs(examples.true_m - estimates_m).mean())

    training = Training(
        sessions=len(folds),
        distances=len(np.unique(examples.true_m)),
        held_out_error_m=np.concatenate(nested_m).mean(),
        chip_error_m=error_of(examples.inputs(["dist_est_cm"])[:, 0] / 100),
    )
    return Result(
        model=winner.model(training),
        folds=len(nested_m),
        builtin_error_m=error_of(examples.frames_mm * MM),
        errors_m=dict(zip(candidates, own_errors_m.mean(axis=1).tolist(), strict=True)),
    )


def _places(true_m: NDArray[np.float64]) -> NDArray[np.int64]:
    """A number for each session's place. The many distances of a walk are joined into bands."""
    _, place = np.unique(np.rint(true_m / _PLACE_M), return_inverse=True)
    count = int(place.max()) + 1
    if count < MIN_PLACES:
        raise UserError(
            f"Training needs at least {MIN_PLACES} different distances, to be tested on one that "
            f"it has not seen, and the data have {count}. Measure at more; ten or so work well."
        )
    return np.asarray(place * min(count, _MAX_PLACES) // count)


def _errors_m(
    candidate: Candidate, examples: Examples, folds: NDArray[np.int64], budget: int
) -> NDArray[np.float64]:
    """At [k, i], the error on session i of a fit that saw neither fold k nor the fold of i."""
    numbers = np.unique(folds).tolist()
    errors_m = np.empty((len(numbers), len(folds)))
    for a, b in combinations_with_replacement(numbers, 2):
        fitted = fit(candidate, examples, (folds != a) & (folds != b), budget)
        for unseen, tested in {(a, b), (b, a)}:
            errors_m[unseen, folds == tested] = fitted.errors_m(examples, folds == tested)
    return errors_m


def _choose(errors_m: NDArray[np.float64]) -> int:
    """The first, and so the simplest, candidate that is about as good as the best."""
    means_m = errors_m.mean(axis=1)
    return int(np.argmax(means_m <= means_m.min() * (1 + _WORTHWHILE)))
