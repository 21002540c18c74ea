"""Model selection: search, prefer the simple, and guard the model that is chosen."""

import math
import time
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

from ftmtag import features
from sk2mpy import DEFAULT_BUDGET, MAX_BUDGET, instructions

from ..errors import UserError
from ..learning import Advance, Floats
from ..learning.folds import grouped_folds
from ..learning.metrics import is_significant
from . import splits
from .builtin import BUILTIN, builtin_inputs
from .custom import CUSTOM, seeded_copy
from .examples import Examples
from .families import FAMILIES
from .fit import Candidate, Fitted
from .guards import bounds_of, held_out_interval
from .model import Model
from .outliers import outliers
from .search import SEARCHED_SESSIONS, Search, Trial
from .transfer import anchors_of, transfer_of

AUTO = "auto"
WORTHWHILE = 0.05  # the least gain for which a model replaces a simpler one

# What the firmware leaves of 50,000 instructions and 6,050 bytes, on Xtensa.
MAX_INSTRUCTIONS = 4_800
MAX_CODE_BYTES = 1_490

_RUN_FOLDS = 3


@dataclass(frozen=True)
class Plan:
    """What a search covers."""

    family: str = AUTO
    budget: int = DEFAULT_BUDGET  # bytes of a board's RAM
    trials: int = 10  # beyond the first one of each family
    seed: int = 0
    seconds: float = math.inf  # for one search
    estimator: Any = None  # the user's own, for the family CUSTOM

    def __post_init__(self) -> None:
        if self.family not in (AUTO, *FAMILIES) and self.estimator is None:
            choices = ", ".join([AUTO, *FAMILIES])
            raise UserError(f"There is no model {self.family!r}. Choose from: {choices}.")
        if not 1 <= self.budget <= MAX_BUDGET:
            raise UserError(f"The budget must be from 1 to {MAX_BUDGET:,} bytes.")
        if self.trials < 0 or not (isinstance(self.seed, Integral) and 0 <= self.seed <= 2**31):
            raise UserError("`trials` must be 0 or more, and `seed` from 0 to 2**31.")

    @property
    def families(self) -> list[str]:
        return list(FAMILIES) if self.family == AUTO else [self.family]

    def with_estimator(self, estimator: Any) -> "Plan":
        return replace(self, family=CUSTOM, estimator=seeded_copy(estimator, self.seed))


class Sized(NamedTuple):
    model: Model
    ram_bytes: int

    @classmethod
    def of(cls, model: Model) -> "Sized":
        return cls(model, model.built().footprint.ram_bytes)


def suits_a_board(model: Model) -> bool:
    """Whether it leaves a complete estimate within its time and its executable RAM."""
    quick = instructions(model.integer_form) <= MAX_INSTRUCTIONS
    return quick and model.built(floats=False).footprint.code_bytes <= MAX_CODE_BYTES


def none_fits(budget: int, least: float) -> UserError:
    return UserError(f"No model fits {budget:,} bytes. Give `budget` {least} or more.")


class Learner:
    """Its constructor runs the search, on `examples` alone.

    With `choice_only`, `auto` prunes what is no better than a line, which it would not choose.
    """

    def __init__(
        self,
        examples: Examples,
        plan: Plan,
        advance: Advance = lambda _: None,
        choice_only: bool = False,
    ) -> None:
        deadline = time.monotonic() + plan.seconds
        self._examples = examples = examples[~outliers(examples)]
        self._plan = plan
        self.too_large: tuple[str, int] | None = None  # the first choice and its bytes, if it is
        some = examples.at_most(SEARCHED_SESSIONS)
        # A lone place cannot be held out. That is all that a nested split may leave.
        folds = splits.folds_of(some, "distance", plan.seed) or grouped_folds(
            some.row, plan.seed, 2
        )
        self._distances = slice(sum(test.sum() for test in folds))
        folds += [
            test
            for test in grouped_folds(some.run, plan.seed, _RUN_FOLDS)
            if splits.count_places(some[~test]) >= 2 * splits.MIN_PLACES and plan.family != CUSTOM
        ]
        search = Search(some, folds, plan.budget)
        self._true_m = some.true_m[search.held_out]
        self._place = splits.places(some.true_m)[search.held_out]

        sets = examples.feature_sets
        if plan.family == AUTO and not examples.rssi_only:
            for frames in dict.fromkeys(map(features.need_frames, sets)):
                search.error_m(Candidate(BUILTIN, builtin_inputs(frames)))
        inputs = min(sets, key=lambda each: search.error_m(Candidate("linear", each)))
        starts = [Candidate(family, inputs, estimator=plan.estimator) for family in plan.families]
        search.rival = search.best() if choice_only and plan.family == AUTO else None
        self.finished = search.explore(starts, sets, plan.trials, plan.seed, deadline, advance)
        wanted = (BUILTIN, *plan.families)
        self._trials = [each for each in search.trials.values() if each.candidate.family in wanted]

    def best_errors_m(self) -> dict[Candidate, float]:
        """Of each family's best, at unseen distances. The search has seen those sessions."""
        return {each.candidate: self._distance_error_m(each) for each in _finalists(self._trials)}

    def model(self, family: str | None = None) -> Model:
        return self.sized(family or self._plan.family).model

    def sized(self, family: str) -> Sized:
        """The best model of `family` that fits the board."""
        budget, least = self._plan.budget, math.inf
        trials = [each for each in self._trials if family in (AUTO, each.candidate.family)]
        while trials:
            trial, *others = _finalists(trials)
            for other in others:
                trial = other if self._beats(other, trial) else trial
            model, needed = found = Sized.of(self._guarded(trial, fastest=family == AUTO))
            if needed <= budget and (family != AUTO or suits_a_board(model)):
                return found
            if needed > budget and least == math.inf:
                self.too_large = model.family, needed
            least = min(least, needed)
            trials = [each for each in trials if each is not trial]
        raise none_fits(budget, least)

    def _beats(self, trial: Trial, simpler: Trial) -> bool:
        if self._distance_error_m(trial) >= (1 - WORTHWHILE) * self._distance_error_m(simpler):
            return False
        if not trial.candidate.hyperparameters:  # nothing was tuned, and a line cannot overfit
            return True
        # Over unseen distances and unseen runs. The best of many trials is lucky by about one
        # standard error, so it takes two.
        return is_significant(simpler.errors_m - trial.errors_m, self._place)

    def _distance_error_m(self, trial: Trial) -> float:
        return float(trial.errors_m[self._distances].mean())

    def _guarded(self, trial: Trial, fastest: bool) -> Model:
        candidate, examples, part = trial.candidate, self._examples, self._distances
        own_m = self._true_m - trial.residuals_m + trial.corrections_m

        def estimates_m(train: Examples, test: Examples) -> Floats:
            corrections_m = Fitted(candidate, train, self._plan.budget).corrections_m(test)
            return candidate.base_m(test) + corrections_m

        unguarded = Fitted(candidate, examples, self._plan.budget).model(fastest)
        return unguarded.changed(
            anchors=anchors_of(examples),
            transfer=transfer_of(examples.at_most(SEARCHED_SESSIONS), estimates_m),
            bounds=[] if candidate.family == BUILTIN else bounds_of(examples, candidate.inputs),
            interval=held_out_interval(own_m[part].clip(0), self._true_m[part]),
        )


def _finalists(trials: list[Trial]) -> list[Trial]:
    """The untrained estimates, and then each family's best, simplest first."""
    finalists = [each for each in trials if each.candidate.family == BUILTIN]
    for family in (*FAMILIES, CUSTOM):
        if members := [each for each in trials if each.candidate.family == family]:
            finalists.append(min(members, key=lambda each: each.error_m))
    return finalists
