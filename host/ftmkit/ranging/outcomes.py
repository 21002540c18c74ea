"""The result of an evaluation: each estimator's held-out predictions, and their figures."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..data.table import Session
from ..learning.metrics import error_figures, is_significant
from . import splits
from .builtin import BUILTIN
from .examples import Examples
from .filtering import link_of
from .held_out import Predictions
from .selection import AUTO, WORTHWHILE
from .transfer import HARMFUL


@dataclass
class Outcome:
    """One estimator under one kind of split."""

    repeats: list[Predictions] = field(default_factory=list)  # of the cross-validation
    filtered: list[Predictions] = field(default_factory=list)  # the same after the range filter
    rssi_only: bool = False  # then it is not filtered
    is_column: bool = False  # of the user's own estimates, which may have seen these sessions
    ram_bytes: list[int] = field(default_factory=list)  # of each model that was made
    chosen: Counter[str] = field(default_factory=Counter)  # their families

    @property
    def predictions(self) -> Predictions:
        return Predictions.joined(self.repeats)

    @property
    def mean_m(self) -> float:
        return float(self.predictions.errors_m.mean())

    def beats(self, other: "Outcome") -> bool:
        """By the rule with which `train` prefers a model to a simpler one."""
        ours, theirs = self.predictions, other.predictions
        significant = is_significant(theirs.errors_m - ours.errors_m, splits.places(ours.true_m))
        return significant and self.mean_m < (1 - WORTHWHILE) * other.mean_m


@dataclass(frozen=True)
class Evaluation:
    examples: Examples
    rows: list[Session]  # those of the examples
    hold_out: str | None  # None where nothing was trained
    outcomes: dict[str, Outcome]
    window_s: float
    beside: str | None = None  # the split that is shown for comparison
    outcomes_beside: dict[str, Outcome] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Filter the estimates that have an interval, where the data have times."""
        if self.window_s and not self.examples.rssi_only and any(map(link_of, self.rows)):
            rows = dict(zip(self.examples.row.tolist(), self.rows, strict=True))
            for each in self.outcomes.values():
                if not each.rssi_only and each.predictions.coverage is not None:
                    each.filtered = [one.filtered(rows, self.window_s) for one in each.repeats]

    @property
    def is_filtered(self) -> bool:
        return any(each.filtered for each in self.outcomes.values())

    @property
    def trusted(self) -> dict[str, Outcome]:
        """The outcomes to choose by. A split by row leaks near copies into training."""
        return self.outcomes_beside if self.hold_out == "random" else self.outcomes

    @cached_property
    def recommended(self) -> str:
        """What `train` gives, or else the built-in estimate, unless another clearly beats it."""
        known = {name: each for name, each in self.trusted.items() if not each.is_column}
        ranked = sorted(known, key=lambda name: known[name].mean_m)
        default = BUILTIN if BUILTIN in known else ranked[0]
        if AUTO in known and (BUILTIN not in known or self._trains_well()):
            default = AUTO
        return next((name for name in ranked if known[name].beats(known[default])), default)

    @cached_property
    def figures(self) -> dict[str, dict[str, Any]]:
        return {name: self._figures(name) for name in self.outcomes}

    def _trains_well(self) -> bool:
        auto, builtin = self.trusted[AUTO], self.trusted[BUILTIN]
        return {*auto.chosen} != {BUILTIN} and auto.mean_m <= HARMFUL * builtin.mean_m

    def _figures(self, name: str) -> dict[str, Any]:
        outcome, beside = self.outcomes[name], self.outcomes_beside.get(name)
        found, means_m = outcome.predictions, [each.errors_m.mean() for each in outcome.repeats]
        filtered = Predictions.joined(outcome.filtered) if outcome.filtered else None
        runs = {self.examples.runs[run]: found.run == run for run in np.unique(found.run)}
        return {
            **error_figures(found.errors_m),
            "spread_m": float(np.std(means_m, ddof=1)) if means_m[1:] else None,
            "coverage": found.coverage,
            "flagged": float(found.flagged.mean()),
            "filtered_mean_m": filtered and float(filtered.errors_m.mean()),
            "filtered_coverage": filtered and filtered.coverage,
            "ram_bytes": max(outcome.ram_bytes, default=None),
            "beside_mean_m": beside and beside.mean_m,
            "runs": {run: float(found.errors_m[mask].mean()) for run, mask in runs.items()},
        } | ({"chosen": dict(outcome.chosen)} if name == AUTO else {})
