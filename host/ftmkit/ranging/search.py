"""A Bayesian search over families, inputs and hyperparameters, by cross-validated error."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import optuna

from ..learning import Advance, Floats, Mask
from ..learning.search import new_study, suggested
from .examples import Examples
from .fit import Candidate, Fitted

SEARCHED_SESSIONS = 1000  # more from the same places would tell candidates apart no better
_HOPELESS = 1.25  # a trial is pruned once it is this many times worse than the best
_LEAST_FOLDS = 3


@dataclass(frozen=True)
class Trial:
    """The arrays hold the held-out sessions of each fold in turn."""

    candidate: Candidate
    corrections_m: Floats
    residuals_m: Floats

    @property
    def errors_m(self) -> Floats:
        return np.asarray(np.abs(self.corrections_m - self.residuals_m))

    @property
    def error_m(self) -> float:
        return float(self.errors_m.mean())


class Search:
    """`trials` are the candidates that were tried on every fold."""

    def __init__(self, examples: Examples, folds: list[Mask], budget: int) -> None:
        self.trials: dict[Candidate, Trial] = {}
        self.rival: Trial | None = None  # a trial is pruned once it is no better than this one
        self.held_out = np.concatenate([np.flatnonzero(test) for test in folds])
        self._parts = [(examples[~test], examples[test]) for test in folds]
        self._budget = budget

    def best(self) -> Trial:
        return min(self.trials.values(), key=lambda each: each.error_m)

    def error_m(self, candidate: Candidate, prune: bool = False) -> float:
        """A pruned candidate's error is extrapolated, and no trial is kept."""
        if candidate in self.trials:
            return self.trials[candidate].error_m
        limits = [(self.best(), _HOPELESS)] if prune else []
        limits += [(self.rival, 1)] if self.rival else []
        corrections_m, residuals_m = [], []
        for count, (train, test) in enumerate(self._parts, 1):
            corrections_m.append(Fitted(candidate, train, self._budget).corrections_m(test))
            residuals_m.append(test.true_m - candidate.base_m(test))
            trial = Trial(candidate, np.concatenate(corrections_m), np.concatenate(residuals_m))
            for other, factor in limits if _LEAST_FOLDS <= count < len(self._parts) else ():
                other_m = other.errors_m[: len(trial.residuals_m)].mean()
                if trial.error_m > factor * other_m > 0:
                    return float(other.error_m * trial.error_m / other_m)
        self.trials[candidate] = trial
        return trial.error_m

    def explore(
        self,
        starts: Sequence[Candidate],
        sets: list[tuple[str, ...]],
        more: int,
        seed: int,
        deadline: float,
        advance: Advance,
    ) -> bool:
        """Try the `starts`, then `more` of their families on any of the `sets` of inputs.

        False if time runs out first. The first of the starts is tried in any case.
        """
        self.error_m(starts[0])
        tunable = {each.family: each for each in starts if each.hyperparameters}
        study = new_study(seed)
        for each in tunable.values():
            first = {f"{each.family}.{name}": value for name, value in each.hyperparameters.items()}
            study.enqueue_trial({"family": each.family, "inputs": sets.index(each.inputs)} | first)
        count = len(tunable) + more if tunable else 0
        for number in range(count):
            if time.monotonic() > deadline:
                advance(1 - number / count)
                return False
            asked = study.ask()
            candidate = _suggested(asked, tunable, sets)
            study.tell(asked, self.error_m(candidate, prune=number >= len(tunable)))
            advance(1 / count)
        advance(float(not count))
        return True


def _suggested(
    asked: optuna.Trial, starts: dict[str, Candidate], sets: list[tuple[str, ...]]
) -> Candidate:
    start = starts[asked.suggest_categorical("family", list(starts))]
    inputs = sets[asked.suggest_categorical("inputs", range(len(sets)))]
    values = suggested(asked, space := start.kind.space, f"{start.family}.")
    tuned = [(name, value) for name, value in values.items() if value != space[name].first]
    return start._replace(inputs=inputs, tuned=tuple(tuned))
