"""From examples to a model: search, prefer the simple, and guard what is chosen."""

import math
import time
from dataclasses import dataclass

import numpy as np

from ftmtag import features
from sk2mpy import DEFAULT_BUDGET, MAX_BUDGET, instructions

from ..errors import UserError
from ..learning import Floats
from . import splits
from .builtin import BUILTIN, builtin_inputs
from .examples import Examples
from .families import FAMILIES
from .fit import Candidate, Fitted
from .guards import bounds_of, held_out_interval
from .model import Model
from .outliers import outliers
from .search import SEARCHED_SESSIONS, Advance, Search, Trial
from .transfer import anchors_of, transfer_of

AUTO = "auto"
# What the firmware leaves of 50,000 instructions and 6,050 bytes, on Xtensa.
MAX_INSTRUCTIONS = 4_800
MAX_CODE_BYTES = 1_490

_RUN_FOLDS = 3
_WORTHWHILE = 0.05
_STANDARD_ERRORS = 2  # the best of many trials is lucky by about one


def checked_budget(budget: int) -> int:
    if not 1 <= budget <= MAX_BUDGET:
        raise UserError(f"The budget must be from 1 to {MAX_BUDGET:,} bytes.")
    return budget


def suits_a_board(model: Model) -> bool:
    """Whether it leaves a whole estimate within its time and its executable RAM."""
    quick = instructions(model.integer_form) <= MAX_INSTRUCTIONS
    return quick and model.built(floats=False).footprint.code_bytes <= MAX_CODE_BYTES


def none_fits(budget: int, least: float) -> UserError:
    return UserError(f"No model fits {budget:,} bytes. Give `budget` {least} or more.")


@dataclass(frozen=True)
class Plan:
    family: str = AUTO
    budget: int = DEFAULT_BUDGET  # bytes of a board's RAM
    trials: int = 10  # beyond the first one of each family
    seed: int = 0
    seconds: float = math.inf  # for one search

    def __post_init__(self) -> None:
        if self.family not in (AUTO, *FAMILIES):
            choices = ", ".join([AUTO, *FAMILIES])
            raise UserError(f"There is no model {self.family!r}. Choose from: {choices}.")
        checked_budget(self.budget)

    @property
    def families(self) -> list[str]:
        return list(FAMILIES) if self.family == AUTO else [self.family]


class Learner:
    """It searches when it is made, on nothing but `examples`."""

    def __init__(self, examples: Examples, plan: Plan, advance: Advance = lambda _: None) -> None:
        deadline = time.monotonic() + plan.seconds
        self._examples = examples = examples[~outliers(examples)]
        self._plan = plan
        self.too_large: tuple[str, int] | None = None  # the first choice and its bytes, if it is
        some = examples.at_most(SEARCHED_SESSIONS)
        # A lone place cannot be held out. That is all that a nested split may leave.
        masks = splits.by_distance(some, plan.seed) or splits.dealt(some.row, 2, plan.seed)
        self._distances = slice(sum(test.sum() for test in masks))
        masks += [
            test
            for test in splits.by_run(some, _RUN_FOLDS, plan.seed)
            if splits.count_places(some[~test]) >= 2 * splits.MIN_PLACES
        ]
        search = Search(some, masks, plan.budget)
        self._true_m = some.true_m[search.held_out]
        self._place = splits.places(some.true_m)[search.held_out]

        sets = examples.feature_sets
        if plan.family == AUTO and not examples.rssi_only:
            for frames in dict.fromkeys(map(features.need_frames, sets)):
                search.error_m(Candidate(BUILTIN, builtin_inputs(frames)))
        inputs = min(sets, key=lambda each: search.error_m(Candidate("linear", each)))
        starts = [Candidate(family, inputs) for family in plan.families]
        self.finished = search.explore(starts, sets, plan.trials, plan.seed, deadline, advance)
        wanted = (BUILTIN, *plan.families)
        self._trials = [each for each in search.trials.values() if each.candidate.family in wanted]

    def best_errors_m(self) -> dict[Candidate, float]:
        """Of each family's best, at unseen distances. The search has seen those sessions."""
        return {each.candidate: self._distance_error_m(each) for each in _ladder(self._trials)}

    def model(self, family: str | None = None) -> Model:
        """The best that fits the board, of `family` or else by the plan."""
        family, budget = family or self._plan.family, self._plan.budget
        trials = [each for each in self._trials if family in (AUTO, each.candidate.family)]
        least = math.inf
        while trials:
            trial = self._choose(trials)
            model = self._guarded(trial, quick=family == AUTO)
            needed = model.built().footprint.ram_bytes
            if needed <= budget and (family != AUTO or suits_a_board(model)):
                return model
            if needed > budget and least == math.inf:
                self.too_large = model.family, needed
            least = min(least, needed)
            trials = [each for each in trials if each is not trial]
        raise none_fits(budget, least)

    def _choose(self, trials: list[Trial]) -> Trial:
        chosen, *others = _ladder(trials)
        for trial in others:
            chosen = trial if self._beats(trial, chosen) else chosen
        return chosen

    def _beats(self, trial: Trial, simpler: Trial) -> bool:
        if self._distance_error_m(trial) >= (1 - _WORTHWHILE) * self._distance_error_m(simpler):
            return False
        if not trial.candidate.all_settings:  # nothing was tuned, and a line cannot memorise
            return True
        # Over unseen distances and unseen runs, with each place as one draw.
        gains_m = simpler.errors_m - trial.errors_m
        noise_m = np.linalg.norm(np.bincount(self._place, gains_m - gains_m.mean()))
        return bool(gains_m.sum() > _STANDARD_ERRORS * noise_m)

    def _distance_error_m(self, trial: Trial) -> float:
        return float(trial.errors_m[self._distances].mean())

    def _guarded(self, trial: Trial, quick: bool) -> Model:
        candidate, examples, part = trial.candidate, self._examples, self._distances
        trained = candidate.family != BUILTIN
        own_m = self._true_m - trial.wanted_m + trial.corrections_m

        def estimates_m(train: Examples, test: Examples) -> Floats:
            corrections_m = Fitted(candidate, train, self._plan.budget).corrections_m(test)
            return candidate.base_m(test) + corrections_m

        return (
            Fitted(candidate, examples, self._plan.budget)
            .model(quick)
            .changed(
                anchors=anchors_of(examples),
                transfer=transfer_of(examples.at_most(SEARCHED_SESSIONS), estimates_m),
                fences=bounds_of(examples, candidate.inputs) if trained else [],
                error_bar=held_out_interval(own_m[part].clip(0), self._true_m[part]),
            )
        )


def _ladder(trials: list[Trial]) -> list[Trial]:
    """The untrained estimates, and then each family's best, simplest first."""
    ladder = [each for each in trials if each.candidate.family == BUILTIN]
    for family in FAMILIES:
        if members := [each for each in trials if each.candidate.family == family]:
            ladder.append(min(members, key=lambda each: each.error_m))
    return ladder
