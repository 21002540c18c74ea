"""A Bayesian search over families, inputs and settings, by their errors on held-out sessions."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import optuna

from ..learning import Floats
from ..learning.search import new_study, suggested
from .examples import Examples
from .fit import Candidate, Fitted
from .splits import Mask

Advance = Callable[[float], object]  # it is told each share of the work that is done

SEARCHED_SESSIONS = 1000  # more from the same places would tell candidates apart no better
_HOPELESS = 1.25  # a trial ends once it is this many times worse than the best
_LEAST_SPLITS = 3


@dataclass(frozen=True)
class Trial:
    """The arrays hold the held-out sessions of each split in turn."""

    candidate: Candidate
    corrections_m: Floats
    wanted_m: Floats

    @property
    def errors_m(self) -> Floats:
        return np.asarray(np.abs(self.corrections_m - self.wanted_m))

    @property
    def error_m(self) -> float:
        return float(self.errors_m.mean())


class Search:
    """`trials` are the candidates that were tried on every split."""

    def __init__(self, examples: Examples, splits: list[Mask], budget: int) -> None:
        self.trials: dict[Candidate, Trial] = {}
        self.held_out = np.concatenate([np.flatnonzero(test) for test in splits])
        self._parts = [(examples[~test], examples[test]) for test in splits]
        self._budget = budget

    def error_m(self, candidate: Candidate, may_end: bool = False) -> float:
        """If it `may_end` early, a hopeless candidate's error is a guess and no trial is kept."""
        if candidate in self.trials:
            return self.trials[candidate].error_m
        best = min(self.trials.values(), key=lambda each: each.error_m) if may_end else None
        corrections_m, wanted_m = [], []
        for count, (train, test) in enumerate(self._parts, 1):
            corrections_m.append(Fitted(candidate, train, self._budget).corrections_m(test))
            wanted_m.append(test.true_m - candidate.base_m(test))
            trial = Trial(candidate, np.concatenate(corrections_m), np.concatenate(wanted_m))
            if best and _LEAST_SPLITS <= count < len(self._parts):
                best_m = best.errors_m[: len(trial.wanted_m)].mean()
                if trial.error_m > _HOPELESS * best_m > 0:
                    return float(best.error_m * trial.error_m / best_m)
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
        tunable = {each.family: each for each in starts if each.kind.settings}
        study = new_study(seed)
        for each in tunable.values():
            first = {f"{each.family}.{name}": value for name, value in each.all_settings.items()}
            study.enqueue_trial({"family": each.family, "inputs": sets.index(each.inputs)} | first)
        count = len(tunable) + more if tunable else 0
        for number in range(count):
            if time.monotonic() > deadline:
                advance(1 - number / count)
                return False
            asked = study.ask()
            candidate = _suggested(asked, tunable, sets)
            study.tell(asked, self.error_m(candidate, may_end=number >= len(tunable)))
            advance(1 / count)
        advance(float(not count))
        return True


def _suggested(
    asked: optuna.Trial, starts: dict[str, Candidate], sets: list[tuple[str, ...]]
) -> Candidate:
    start = starts[asked.suggest_categorical("family", list(starts))]
    inputs = sets[asked.suggest_categorical("inputs", range(len(sets)))]
    values = suggested(asked, known := start.kind.settings, f"{start.family}.")
    settings = [(name, value) for name, value in values.items() if value != known[name].first]
    return start._replace(inputs=inputs, settings=tuple(settings))
