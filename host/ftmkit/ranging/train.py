"""Training a model, with nested cross-validation on distances that it has not seen."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import joblib
import numpy as np
import sklearn
from threadpoolctl import threadpool_limits

from sk2mpy import DEFAULT_BUDGET

from ..data.table import Session
from ..errors import UserError, log
from ..learning import Advance
from ..learning.folds import FOLDS
from ..learning.parallel import run_all
from . import setups, splits
from .builtin import BUILTIN
from .examples import Examples, examples_of
from .fit import Candidate
from .held_out import Predictions, predictions_of
from .model import MM, Model, Training
from .outliers import warn_of_outliers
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
    chip_by_row_m: float | None = None  # under the paper's recipe, where `errors_m` are by row too


def train(
    rows: Sequence[Session],
    family: str = AUTO,
    features: str = "auto",
    budget: int | None = None,
    *,
    estimator: Any = None,
    trials: int = Plan.trials,
    seed: int = 0,
    seconds: float = DEFAULT_SECONDS,
    advance: Advance = lambda _: None,
) -> Result:
    """`ftmkit.train` on rows, which explains the arguments. `advance` is told of the progress."""
    budget = DEFAULT_BUDGET if budget is None else budget
    plan = Plan(family, budget, trials, seed, seconds / (1 + FOLDS))
    if estimator is not None:
        if family != AUTO:
            raise UserError("Give only one of `family` and `estimator`.")
        plan = plan.with_estimator(estimator)
    examples = trainable(rows, features)
    folds = splits.folds_of(examples, "distance", seed)

    def learnt(some: Examples, advance: Advance) -> tuple[Learner, Model]:
        learner = Learner(some, plan, advance, choice_only=some is not examples)
        return learner, learner.model()

    def tested(models: Sequence[Model]) -> Predictions:
        return Predictions.joined(map(predictions_of, models, (examples[test] for test in folds)))

    # Each fold gets a search of its own, so the figure includes every choice.
    tasks = [partial(learnt, some) for some in (examples, *(examples[~test] for test in folds))]
    with fitting():
        (learner, *nested), (model, *models) = zip(*run_all(tasks, advance), strict=True)
        held_out = tested(models)
        if plan.family == AUTO and not examples.rssi_only:
            untrained = tested([each.model(BUILTIN) for each in nested])
            if held_out.errors_m.mean() > HARMFUL * untrained.errors_m.mean():
                model, held_out = learner.model(BUILTIN), untrained
    if learner.too_large and learner.too_large[0] != model.family:
        log.warning("The family %s does better, but needs `budget` %d.", *learner.too_large)
    if not all(each.finished for each in [learner, *nested]):
        log.warning("Time cut the search short, so another run may differ. `seconds` gives more.")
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
    unchecked = sklearn.config_context(skip_parameter_validation=True, assume_finite=True)
    # The folds have the cores, and an estimator's own workers would hang in a forked process.
    with threadpool_limits(1), joblib.parallel_config("sequential"), unchecked:
        yield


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
    if builtin_m is not None and training.held_out_error_m > HARMFUL * builtin_m:
        log.warning("On unseen distances, training did worse than the built-in estimate.")
    return Result(model.changed(training=training), training, folds, builtin_m, errors_m)
