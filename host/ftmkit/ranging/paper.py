"""The published recipe, as it stands: it predicts the distance directly, and splits by row."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sk2mpy import DEFAULT_BUDGET

from ..data.table import Session
from ..errors import UserError, log
from ..learning import Advance
from ..learning.folds import grouped_folds
from . import splits
from .examples import FEATURE_SETS, Examples
from .families import PAPER_FAMILIES
from .fit import Candidate, Fitted
from .guards import held_out_interval
from .held_out import Predictions, predictions_of
from .search import SEARCHED_SESSIONS, Search
from .selection import AUTO, Plan, Sized, none_fits
from .train import Result, fitting, result_of, trainable

ITERATIONS = 50
DEPLOYED = Candidate("tree", FEATURE_SETS["paper"], paper=True)  # what the paper put on its tag
_TEST_SHARE = 0.3
_LEAST_SESSIONS = 10


def train_as_the_paper(
    rows: Sequence[Session],
    family: str = AUTO,
    features: str = "auto",
    budget: int | None = None,
    *,
    trials: int = ITERATIONS,
    seed: int = 0,
    seconds: float = math.inf,
    advance: Advance = lambda _: None,
) -> Result:
    """Tune each family on a random 70%, and keep the one with the best five-fold error."""
    plan = Plan(family, DEFAULT_BUDGET if budget is None else budget, trials, seed, seconds)
    examples = trainable(rows, papers_features(features))
    if len(examples) < _LEAST_SESSIONS:
        raise UserError(f"The paper's splits need {_LEAST_SESSIONS} sessions or more.")
    test = np.random.default_rng(seed).permutation(len(examples)) < _TEST_SHARE * len(examples)
    folds = splits.folds_of(examples, "distance", seed)
    with fitting():
        found = tuned(examples[~test], plan, advance)
        sized = {c: Sized.of(Fitted(c, examples[~test], plan.budget).model()) for c in found}
        if not (within := [each for each in found if sized[each].ram_bytes <= plan.budget]):
            raise none_fits(plan.budget, min(each.ram_bytes for each in sized.values()))
        best = min(within, key=found.__getitem__)
        unseen = Predictions.joined(
            predictions_of(Fitted(best, examples[~fold], plan.budget).model(), examples[fold])
            for fold in folds
        )
    by_row = {c: predictions_of(each.model, examples[test]) for c, each in sized.items()}
    errors_m = {candidate: float(each.errors_m.mean()) for candidate, each in by_row.items()}
    # An interval from the random split would be far too narrow anywhere else.
    model = sized[best].model.changed(interval=held_out_interval(unseen.own_m, unseen.true_m))
    chip_m = float(np.abs(examples.chip_mm / 1000 - examples.true_m)[test].mean())
    return replace(result_of(model, examples, unseen, len(folds), errors_m), chip_by_row_m=chip_m)


def trials_of(trials: int | None, paper: bool) -> int:
    return (ITERATIONS if paper else Plan.trials) if trials is None else trials


def papers_features(features: str) -> str:
    if features not in ("auto", "paper"):
        raise UserError("`paper` has its own two features. Leave out `features`.")
    return "paper"


def tuned(examples: Examples, plan: Plan, advance: Advance) -> dict[Candidate, float]:
    """Each family's best hyperparameters, with their error under five random folds."""
    if plan.family not in (AUTO, *PAPER_FAMILIES):
        choices = ", ".join(PAPER_FAMILIES)
        raise UserError(f"The paper has no {plan.family!r}. Choose from: {choices}.")
    families = [name for name in PAPER_FAMILIES if plan.family in (AUTO, name)]
    some, found, share = examples.at_most(SEARCHED_SESSIONS), {}, 1 / len(families)
    for name in families:
        search = Search(some, grouped_folds(some.row, plan.seed), plan.budget)
        start, deadline = DEPLOYED._replace(family=name), time.monotonic() + plan.seconds * share
        limits = max(0, plan.trials - 1), plan.seed, deadline
        if not search.explore([start], [start.inputs], *limits, lambda x: advance(x * share)):
            log.warning("Time cut the search for %s short.", name)
        error_m, best = min((each.error_m, each.candidate) for each in search.trials.values())
        found[best] = error_m
    return found
