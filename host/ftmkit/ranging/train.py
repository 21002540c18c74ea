"""Training a model, and testing the whole of that on distances that it has not seen."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import sklearn
from threadpoolctl import threadpool_limits

from sk2mpy import DEFAULT_BUDGET, CompileError

from ..data.table import Session
from ..errors import UserError, log
from . import setups, splits
from .builtin import BUILTIN
from .examples import Examples, examples_of
from .fit import Candidate
from .model import MM, Model, Training
from .outliers import warn_of_outliers
from .predictions import Predictions, predictions_of
from .search import Advance
from .selection import AUTO, Learner, Plan
from .transfer import HARMFUL

DEFAULT_SECONDS = 120


@dataclass(frozen=True)
class Result:
    model: Model
    training: Training
    folds: int
    builtin_error_m: float | None  # None, as the chip's, for a model on RSSI alone
    errors_m: dict[Candidate, float]  # of each family's best


def train(
    rows: Sequence[Session],
    family: str = AUTO,
    features: str = "auto",
    budget: int | None = None,
    *,
    trials: int = Plan.trials,
    seed: int = 0,
    seconds: float = DEFAULT_SECONDS,
    advance: Advance = lambda _: None,
) -> Result:
    """Fit the best candidate of `family` that takes at most `budget` bytes of a board's RAM."""
    searches = 1 + splits.FOLDS
    plan = Plan(
        family, DEFAULT_BUDGET if budget is None else budget, trials, seed, seconds / searches
    )
    examples = trainable(rows, features)
    folds = splits.by_distance(examples, seed)

    def learner_on(some: Examples) -> Learner:
        return Learner(some, plan, lambda share: advance(share / (1 + len(folds))))

    with fitting():
        learner = learner_on(examples)
        model = learner.model()
        # Each fold gets a search of its own, so the figure includes every choice.
        others = [learner_on(examples[~test]) for test in folds]

        def tested(kind: str) -> Predictions:
            pairs = zip(others, folds, strict=True)
            return Predictions.joined(
                predictions_of(each.model(kind), examples[t]) for each, t in pairs
            )

        held_out = tested(family)
        if family == AUTO and not examples.rssi_only:
            untrained = tested(BUILTIN)
            if held_out.errors_m.mean() > HARMFUL * untrained.errors_m.mean():
                model, held_out = learner.model(BUILTIN), untrained
    if learner.too_large and learner.too_large[0] != model.family:
        log.warning("The family %s does better, but needs `budget` %d.", *learner.too_large)
    if not all(each.finished for each in [learner, *others]):
        log.warning(
            "Time cut the search short, so another run may differ. `seconds` gives it more."
        )
    return result_of(model, examples, held_out, len(folds), learner.best_errors_m())


def trainable(rows: Sequence[Session], features: str) -> Examples:
    examples = examples_of(rows, features)
    splits.require_places(examples)
    setups.warn_of_mixture(examples.set_up)
    warn_of_outliers(examples)
    return examples


@contextmanager
def fitting() -> Iterator[None]:
    # Matrices this small are quicker on one thread, and give the same result on any core count.
    with threadpool_limits(1), sklearn.config_context(skip_parameter_validation=True):
        try:
            yield
        except CompileError as error:
            raise UserError(f"{error} Are some true distances or readings far off?") from None


def result_of(
    model: Model,
    examples: Examples,
    held_out: Predictions,
    folds: int,
    errors_m: dict[Candidate, float],
) -> Result:
    def error_of(estimates_m: np.ndarray) -> float | None:
        return None if examples.rssi_only else float(np.abs(examples.true_m - estimates_m).mean())

    training = Training(
        sessions=len(examples),
        distances=len(np.unique(examples.true_m)),
        held_out_error_m=held_out.errors_m.mean(),
        chip_error_m=error_of(examples.inputs(["dist_est_cm"])[:, 0] / 100),
        coverage=held_out.coverage,
    )
    builtin_m = error_of(examples.frames_mm * MM)
    return Result(model.changed(training=training), training, folds, builtin_m, errors_m)
