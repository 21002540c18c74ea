"""The published recipe, as it stands: it learns the whole distance, and splits by row."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sk2mpy import DEFAULT_BUDGET

from ..data.table import Session
from ..errors import UserError, log
from . import splits
from .examples import FEATURE_SETS
from .families import PAPER_FAMILIES
from .fit import Candidate, Fitted
from .guards import held_out_interval
from .predictions import Predictions, predictions_of
from .search import SEARCHED_SESSIONS, Advance, Search
from .selection import AUTO, checked_budget, none_fits
from .train import Result, fitting, result_of, trainable

ITERATIONS = 50
DEPLOYED = Candidate("tree", FEATURE_SETS["paper"], paper=True)  # what the paper put on its tag
_TEST_SHARE = 0.3
_LEAST_SESSIONS = 10


@dataclass(frozen=True)
class PaperResult:
    result: Result  # its `errors_m` are on the random 30%, and its `training` on unseen distances
    chip_error_m: float  # on the random 30%


def train_as_the_paper(
    rows: Sequence[Session],
    family: str = AUTO,
    budget: int | None = None,
    *,
    trials: int = ITERATIONS,
    seed: int = 0,
    seconds: float = math.inf,
    advance: Advance = lambda _: None,
) -> PaperResult:
    """Tune each family on a random 70%, and keep the one with the best five-fold error."""
    if family not in (AUTO, *PAPER_FAMILIES):
        raise UserError(f"The paper has no {family!r}. Choose from: {', '.join(PAPER_FAMILIES)}.")
    budget = checked_budget(DEFAULT_BUDGET if budget is None else budget)
    families = list(PAPER_FAMILIES) if family == AUTO else [family]
    examples = trainable(rows, "paper")
    if len(examples) < _LEAST_SESSIONS:
        raise UserError(f"The paper's splits need {_LEAST_SESSIONS} sessions or more.")
    test = np.random.default_rng(seed).permutation(len(examples)) < _TEST_SHARE * len(examples)
    some = examples[~test].at_most(SEARCHED_SESSIONS)

    def tuned(name: str) -> tuple[float, Candidate]:
        search = Search(some, splits.dealt(some.row, splits.FOLDS, seed), budget)
        start, deadline = DEPLOYED._replace(family=name), time.monotonic() + seconds / len(families)
        more, sets = max(0, trials - 1), [start.inputs]
        if not search.explore(
            [start], sets, more, seed, deadline, lambda x: advance(x / len(families))
        ):
            log.warning("Time cut the search for %s short.", name)
        return min((trial.error_m, trial.candidate) for trial in search.trials.values())

    with fitting():
        found = [*map(tuned, families)]
        models = {each: Fitted(each, examples[~test], budget).model() for _, each in found}
        errors_m = {
            c: float(predictions_of(m, examples[test]).errors_m.mean()) for c, m in models.items()
        }
        sizes = {each: model.built().footprint.ram_bytes for each, model in models.items()}
        if not (within := [(error_m, each) for error_m, each in found if sizes[each] <= budget]):
            raise none_fits(budget, min(sizes.values()))
        _, best = min(within)
        folds = splits.by_distance(examples, seed)
        unseen = Predictions.joined(
            predictions_of(Fitted(best, examples[~fold], budget).model(), examples[fold])
            for fold in folds
        )
    # An interval from the random split would be far too narrow anywhere else.
    model = models[best].changed(error_bar=held_out_interval(unseen.own_m, unseen.true_m))
    chip_m = np.abs(examples.chip_mm / 1000 - examples.true_m)[test].mean()
    return PaperResult(
        result_of(model, examples, unseen.without_interval(), len(folds), errors_m), float(chip_m)
    )
