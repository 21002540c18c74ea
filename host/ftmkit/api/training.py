"""Training and comparing range models."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd

from sk2mpy import DEFAULT_BUDGET

from ..errors import UserError
from ..learning import Ints
from ..ranging import evaluate as evaluating
from ..ranging import splits
from ..ranging import train as training
from ..ranging.examples import examples_of
from ..ranging.filtering import checked_window_s
from ..ranging.paper import trials_of
from ..ranging.selection import Plan
from ..report.range_tables import verdict_of
from .models import RangeModel, model_of
from .outputs import reserved
from .tables import Data, PathLike, aligned, sessions_in

Features = str | Sequence[str]


def train(
    data: Data,
    estimator: Any = None,
    features: Features = "auto",
    *,
    family: str = "auto",
    budget: int = DEFAULT_BUDGET,
    trials: int = Plan.trials,
    seed: int = 0,
    seconds: float = training.DEFAULT_SECONDS,
) -> RangeModel:
    """Train a range model, and measure its error at distances that it has not seen.

    Args:
        data: Sessions with `true_m`: a measurement table, or what `ftmkit.read` takes.
        estimator: Any scikit-learn regressor or pipeline that `sk2mpy` compiles. A copy is fitted
            to the residual in metres: the true distance less the built-in estimate. It gets the
            same guards and prediction interval as ftmkit's own families.
        features: Names of the columns of `ftmkit.features`, or one of the sets edge, frames, paper
            and rssi. auto takes the best of the first three.
        family: With no `estimator`: linear, tree, svr, gp, mlp, forest or boost. auto takes the
            simplest that no other clearly beats.
        budget: The bytes of a board's RAM that the model may take. The default suits an ESP32-S2.
        trials: Of the hyperparameter search, after each family's first.
        seed: For the folds, the search, and each `random_state` that `estimator` leaves unset.
        seconds: The most that the search may take.

    Returns:
        The model, with its nested cross-validation error in `training.held_out_error_m`.
    """
    options: dict[str, Any] = {"trials": trials, "seed": seed, "seconds": seconds}
    rows, names = sessions_in(data), _named(features)
    return model_of(
        training.train(rows, family, names, budget, estimator=estimator, **options).model
    )


def evaluate(
    data: Data,
    estimators: Mapping[str, Any] | None = None,
    features: Features = "auto",
    *,
    estimates: str | Sequence[str] = (),
    family: str = "auto",
    paper: bool = False,
    hold_out: str = "distance",
    repeats: int = 1,
    budget: int = DEFAULT_BUDGET,
    trials: int | None = None,
    seed: int = 0,
    window_s: float | None = None,
    same_site: bool = False,
    report: PathLike | None = None,
) -> pd.DataFrame:
    """Compare the chip, the built-in estimate, ftmkit's models and your own, on the same folds.

    Args:
        data: Sessions with `true_m`: a measurement table, or what `ftmkit.read` takes.
        estimators: Your own, by name. Each is trained and compiled in each fold, as by `train`.
        features: The inputs of all trained models, as for `train`.
        estimates: Columns of `data` with your own estimates in metres, to score as they are.
        family: Of ftmkit's models, train only this one. auto trains all.
        paper: Train the paper's four models in place of ftmkit's.
        hold_out: What a test fold holds: distance, run, or random for a split by row.
        repeats: Of the cross-validation, each with other folds.
        budget: The bytes of a board's RAM that a model may take.
        trials: Of each fold's hyperparameter search: 10, or with `paper` 50 for each model.
        seed: For the folds and the search.
        window_s: Of the range filter: 6 by default, and 0 for none.
        same_site: A held-out run is at the same site, even if it shares no anchor with the rest.
        report: Write a page with tables and plots to this file.

    Returns:
        A row for each estimator, under its name. `mean_m`, `median_m`, `p75_m` and `p90_m` are of
        the absolute error, `coverage` is that of the 90% interval, and `beside_mean_m` is the mean
        under the other kind of split. `attrs["verdict"]` says which estimator to use.
    """
    if not isinstance(estimators, Mapping | None):
        raise UserError('`estimators` takes names and estimators, as in {"mine": pipeline}.')
    rows, plan = sessions_in(data), Plan(family, budget, trials_of(trials, paper), seed)
    with reserved(report, "page") if report else nullcontext() as page:
        found = evaluating.evaluate(
            *(rows, hold_out, plan, _named(features), repeats),
            window_s=checked_window_s(window_s, rows),
            same_site=same_site,
            paper=paper,
            estimators={str(name): each for name, each in (estimators or {}).items()},
            estimates=[estimates] if isinstance(estimates, str) else estimates,
        )
        if page:
            from ..report.page import write_page  # matplotlib is slow to import
            from ..report.range_plots import page_of

            write_page(page_of(found), page)
    table = pd.DataFrame(found.figures).drop(["runs", "chosen"], errors="ignore").T.astype(float)
    table.attrs = {"hold_out": found.hold_out, "verdict": verdict_of(found)}
    return table.rename_axis("estimator")


def folds(
    data: Data, hold_out: str = "distance", seed: int = 0, features: Features = "auto"
) -> list[tuple[Ints, Ints]]:
    """The folds of `evaluate`, for scikit-learn's `cv=`.

    Args:
        data: Sessions with `true_m`: a measurement table, or what `ftmkit.read` takes.
        hold_out: What a test fold holds: distance, run, or random for a split by row.
        seed: Another gives other folds.
        features: As for `train`. Sessions that failed or lack one of them are in no fold.

    Returns:
        The positions of the training rows and of the test rows, for each fold.
    """
    rows = sessions_in(data)
    examples = examples_of(rows, _named(features))
    splits.require_places(examples)
    numbers = aligned(pd.DataFrame({"session": range(len(rows))}), rows, data)
    at = examples.row if numbers is None else np.flatnonzero(numbers["session"].isin(examples.row))
    return [(at[~test], at[test]) for test in splits.folds_of(examples, hold_out, seed)]


def _named(features: Features) -> str:
    return features if isinstance(features, str) else ",".join(features or ["auto"])
