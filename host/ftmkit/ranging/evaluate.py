"""Every estimator side by side, each tested on sessions that had no part in making it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from ftmtag.features import MISSING
from ftmtag.range_filter import WINDOW_S
from sk2mpy import DEFAULT_BUDGET

from ..data.table import Session
from ..errors import UserError, log
from . import setups, splits
from .builtin import builtin_model
from .examples import Examples, examples_of
from .filtering import checked_window_s, link_of
from .fit import Fitted
from .model import Model
from .outliers import warn_of_outliers
from .paper import DEPLOYED
from .predict import ESTIMATE_COLUMNS, predict, site_test
from .predictions import Predictions, predictions_of
from .search import Advance
from .selection import AUTO, Learner, Plan
from .sessions import M_PER_NS
from .train import fitting

HOLD_OUTS = {"distance": "unseen distances", "run": "unseen runs", "random": "rows taken at random"}
PAPER_TREE = "paper_tree"
_RUN_FOLDS = 10
_ROW_FOLDS = 3  # about the paper's 70/30, and every row is tested


@dataclass
class Outcome:
    """One estimator under one kind of split."""

    repeats: list[Predictions] = field(default_factory=list)
    filtered: list[Predictions] = field(default_factory=list)  # the same after the range filter
    rssi_only: bool = False  # then it is not filtered
    ram_bytes: list[int] = field(default_factory=list)  # of each model that was made
    chosen: Counter[str] = field(default_factory=Counter)  # their families

    @property
    def answers(self) -> Predictions:
        return Predictions.joined(self.repeats)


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
                with_interval = [
                    a for a in each.repeats if a.coverage is not None and not each.rssi_only
                ]
                each.filtered = [answers.filtered(rows, self.window_s) for answers in with_interval]

    @property
    def is_filtered(self) -> bool:
        return any(each.filtered for each in self.outcomes.values())

    @cached_property
    def figures(self) -> dict[str, dict[str, Any]]:
        return {name: self._figures(name) for name in self.outcomes}

    def _figures(self, name: str) -> dict[str, Any]:
        outcome, beside = self.outcomes[name], self.outcomes_beside.get(name)
        answers = outcome.answers
        errors_m, means_m = answers.errors_m, [each.errors_m.mean() for each in outcome.repeats]
        median_m, p75_m, p90_m = np.percentile(errors_m, [50, 75, 90]).tolist()
        filtered = Predictions.joined(outcome.filtered) if outcome.filtered else None
        return {
            "mean_m": float(errors_m.mean()),
            "spread_m": float(np.std(means_m, ddof=1)) if means_m[1:] else None,
            "median_m": median_m,
            "p75_m": p75_m,
            "p90_m": p90_m,
            "coverage": answers.coverage,
            "flagged": float(answers.flagged.mean()),
            "filtered_mean_m": filtered and float(filtered.errors_m.mean()),
            "filtered_coverage": filtered and filtered.coverage,
            "ram_bytes": max(outcome.ram_bytes, default=None),
            "beside_mean_m": beside and float(beside.answers.errors_m.mean()),
            "runs": {
                self.examples.runs[run]: float(errors_m[answers.run == run].mean())
                for run in np.unique(answers.run)
            },
        } | ({"chosen": dict(outcome.chosen)} if name == AUTO else {})


def evaluate(
    rows: Sequence[Session],
    hold_out: str = "distance",
    plan: Plan | None = None,
    features: str = "auto",
    repeats: int = 1,
    advance: Advance = lambda _: None,
    *,
    window_s: float = WINDOW_S,
    same_site: bool = False,
) -> Evaluation:
    """Train anew for each fold, with a search of its own. `repeats` deals the folds so often.

    A held-out run with none of the others' anchors is at a new site, unless `same_site`.
    """
    checked_window_s(window_s)
    if hold_out not in HOLD_OUTS:
        raise UserError(f"`hold_out` is one of {', '.join(HOLD_OUTS)}, and not {hold_out!r}.")
    plan, examples = plan or Plan(), examples_of(rows, features)
    used = [rows[index] for index in examples.row]
    setups.warn_of_mixture(examples.set_up)
    if splits.count_places(examples) < splits.MIN_PLACES and not examples.rssi_only:
        log.warning("Too few distances to train on, so only the untrained estimates are scored.")
        return Evaluation(examples, used, None, _as_they_are(_untrained(examples)), window_s)
    splits.require_places(examples)
    warn_of_outliers(examples)
    beside = "distance" if hold_out == "random" else "random"
    seeds = range(plan.seed, plan.seed + repeats)
    main = {seed: _folds(examples, hold_out, seed) for seed in seeds}
    other = {plan.seed: _folds(examples, beside, plan.seed)}
    searches = sum(map(len, [*main.values(), *other.values()]))
    by_site = hold_out == "run" and not same_site
    with fitting():
        outcomes = [
            _tested(examples, repeats, plan, sited, lambda share: advance(share / searches))
            for repeats, sited in ((main, rows if by_site else None), (other, None))
        ]
    return Evaluation(examples, used, hold_out, outcomes[0], window_s, beside, outcomes[1])


def score(
    rows: Sequence[Session], models: Mapping[str, Model], window_s: float = WINDOW_S
) -> Evaluation:
    """Finished models as they are, on the sessions to which each gives an estimate."""
    checked_window_s(window_s)
    added_m = max((model.most_added_m for model in models.values()), default=0)
    examples, estimated = examples_of(rows, added_m=added_m), {}
    for name, model in models.items():
        answered = predict(rows, model, None)  # any session may be the one that shows the site
        estimated[name] = [answered[index] for index in examples.row]
    whole = np.all([["own_est_m" in row for row in each] for each in estimated.values()], axis=0)
    if not whole.any():
        raise UserError("No session gets an estimate from every model. `ftmkit predict` shows why.")
    examples, found = examples[whole], {}
    for name, answered in estimated.items():
        kept = [*compress(answered, whole)]
        own_m, low_m, high_m = np.array(
            [[r[column] for column in ESTIMATE_COLUMNS[:3]] for r in kept]
        ).T
        flagged = np.array(["own_flag" in row for row in kept])
        found[name] = Predictions.of(examples, own_m, low_m, high_m, flagged)
    outcomes = _as_they_are(_untrained(examples) | found)
    for name, model in models.items():
        outcomes[name].ram_bytes.append(model.built().footprint.ram_bytes)
        outcomes[name].rssi_only = model.rssi_only
    return Evaluation(examples, [rows[index] for index in examples.row], None, outcomes, window_s)


def _as_they_are(answers: dict[str, Predictions]) -> dict[str, Outcome]:
    return {name: Outcome([each]) for name, each in answers.items()}


def _folds(examples: Examples, hold_out: str, seed: int) -> list[splits.Mask]:
    if hold_out == "distance":
        return splits.by_distance(examples, seed)
    if hold_out == "random":
        return splits.dealt(examples.row, _ROW_FOLDS, seed)
    folds = splits.by_run(examples, _RUN_FOLDS, seed)
    if not folds or min(splits.count_places(examples[~test]) for test in folds) < 2:
        raise UserError(
            "`hold_out` run needs two runs or more, with several distances left to train on. The "
            f"data have {len(examples.runs)}. A log's run is its folder; a table has a column run."
        )
    return folds


def _tested(
    examples: Examples,
    repeats: dict[int, list[splits.Mask]],
    plan: Plan,
    rows: Sequence[Session] | None,
    advance: Advance,
) -> dict[str, Outcome]:
    """Given the `rows` that the examples come from, a test fold may be at a new site."""
    outcomes: dict[str, Outcome] = defaultdict(Outcome)
    for seed, folds in repeats.items():
        parts = defaultdict(list)
        for test in folds:
            tested = examples[test]
            heard = [rows[index] for index in tested.row] if rows else []
            for name, answers in _untrained(tested).items():
                parts[name].append(answers)
            for name, model in _models(examples[~test], replace(plan, seed=seed), advance):
                at_site = [*map(site_test(model, heard), heard)] or None
                answers = predictions_of(model, tested, at_site)
                parts[name].append(answers if model.error_bar else answers.without_interval())
                outcomes[name].ram_bytes.append(model.built().footprint.ram_bytes)
                outcomes[name].chosen[model.family] += 1
        for name, each in parts.items():
            outcomes[name].repeats.append(Predictions.joined(each))
    return {name: outcomes[name] for name in parts}


def _untrained(examples: Examples) -> dict[str, Predictions]:
    if examples.rssi_only:
        return {}
    raw_ns = examples.inputs(["rtt_raw_ns"])[:, 0]
    framed = bool((examples.inputs(["rtt_edge_ps"]) != MISSING).any())
    return {
        "chip": Predictions.bare(examples, examples.chip_mm / 1000),
        "raw_rtt": Predictions.bare(examples, raw_ns * M_PER_NS),
        "builtin": predictions_of(builtin_model(framed), examples),
    }


def _models(examples: Examples, plan: Plan, advance: Advance) -> Iterator[tuple[str, Model]]:
    learner = Learner(examples, plan, advance)
    for family in dict.fromkeys([*plan.families, plan.family]):
        yield family, learner.model(family)
    if plan.family == AUTO and DEPLOYED.inputs in examples.feature_sets:
        yield PAPER_TREE, Fitted(DEPLOYED, examples, DEFAULT_BUDGET).model()
