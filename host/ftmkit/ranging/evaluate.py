"""Every estimator side by side, each tested on sessions that had no part in making it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from math import nan
from typing import Any

import numpy as np

from ftmtag.features import MISSING
from ftmtag.range_filter import WINDOW_S
from sk2mpy import DEFAULT_BUDGET

from ..data.layout import EMPTY
from ..data.table import Session, columns_of, simplified
from ..errors import UserError, log
from ..learning import Advance, Floats, Mask
from ..learning.parallel import run_all
from ..text import counted
from . import paper as papers
from . import setups, splits
from .builtin import BUILTIN, builtin_model
from .examples import Examples, examples_of
from .families import FAMILIES, PAPER_FAMILIES
from .filtering import checked_window_s
from .fit import Fitted
from .held_out import Predictions, predictions_of
from .model import Model
from .outcomes import Evaluation, Outcome
from .outliers import warn_of_outliers
from .predict import predict, site_test
from .selection import AUTO, Learner, Plan, Sized
from .sessions import M_PER_NS
from .train import fitting

PAPER_MODELS = [f"paper_{family}" for family in PAPER_FAMILIES]
_TAKEN = ("chip", "raw_rtt", BUILTIN, AUTO, *FAMILIES, *PAPER_MODELS)

Columns = Mapping[str, Floats]  # the user's own estimates, with a value for each row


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
    paper: bool = False,
    estimators: Mapping[str, Any] | None = None,
    estimates: Sequence[str] = (),
) -> Evaluation:
    """Nested cross-validation: each fold gets a search of its own. See `ftmkit.evaluate`."""
    plan, estimators = plan or Plan(), estimators or {}
    checked_window_s(window_s)
    if not 1 <= repeats <= 100:
        raise UserError("`repeats` is from 1 to 100.")
    _require_own_names([*estimators, *estimates])
    own = {name: plan.with_estimator(each) for name, each in estimators.items()}
    examples = examples_of(rows, papers.papers_features(features) if paper else features)
    examples, columns = _with_columns(examples, rows, estimates)
    used = [rows[index] for index in examples.row]
    setups.warn_of_mixture(examples.set_up)
    if splits.count_places(examples) < splits.MIN_PLACES and not (examples.rssi_only or own):
        log.warning("Too few distances to train on, so only the untrained estimates are scored.")
        return Evaluation(examples, used, None, _untrained(examples, columns), window_s)
    splits.require_places(examples)
    warn_of_outliers(examples)
    beside = "distance" if hold_out == "random" else "random"
    by_site = hold_out == "run" and not same_site
    trained_on = _papers_models if paper else _our_models

    def tested(test: Mask, seed: int, new_sites: bool, advance: Advance) -> dict[str, Outcome]:
        training, held_out = examples[~test], examples[test]
        # The user's come first, so that one that cannot be compiled is refused at once.
        models = {
            name: _own_model(name, training, replace(p, seed=seed)) for name, p in own.items()
        }
        trained = trained_on(training, replace(plan, seed=seed), advance)
        outcomes = _untrained(held_out, columns)
        sessions = [rows[index] for index in held_out.row]
        for name, (model, ram_bytes) in (dict(trained) | models).items():
            at_site = [*map(site_test(model, sessions), sessions)] if new_sites else None
            found = predictions_of(model, held_out, at_site)
            outcomes[name] = Outcome([found], ram_bytes=[ram_bytes], chosen=Counter([model.family]))
        return outcomes

    rounds = [(hold_out, plan.seed + n, by_site) for n in range(repeats)]
    tasks = [
        [partial(tested, test, seed, new_sites) for test in splits.folds_of(examples, split, seed)]
        for split, seed, new_sites in [*rounds, (beside, plan.seed, False)]
    ]
    with fitting():
        results = iter(run_all([*chain(*tasks)], advance))
    *main, other = ([*islice(results, len(folds))] for folds in tasks)
    return Evaluation(examples, used, hold_out, _pooled(main), window_s, beside, _pooled([other]))


def score(
    rows: Sequence[Session],
    models: Mapping[str, Model],
    window_s: float = WINDOW_S,
    estimates: Sequence[str] = (),
) -> Evaluation:
    """Finished models as they are, on the sessions to which each gives an estimate."""
    checked_window_s(window_s)
    _require_own_names([*models, *estimates])
    added_m = max((model.most_added_m for model in models.values()), default=0)
    examples, columns = _with_columns(examples_of(rows, added_m=added_m), rows, estimates)
    # All the rows are given, since any session may be the one that shows the site.
    tables = {name: _table_of(predict(rows, model, None)) for name, model in models.items()}
    for table in tables.values():
        examples = examples[~np.isnan(table[examples.row, 0])]
    if not len(examples):
        raise UserError("No session gets an estimate from every model. `ftmkit predict` shows why.")
    outcomes = _untrained(examples, columns)
    for name, model in models.items():
        found, size = Predictions.of(examples, tables[name][examples.row]), Sized.of(model)
        outcomes[name] = Outcome([found], rssi_only=model.rssi_only, ram_bytes=[size.ram_bytes])
    return Evaluation(examples, [rows[index] for index in examples.row], None, outcomes, window_s)


def _table_of(estimated: list[Session]) -> Floats:
    names = ("own_est_m", "own_low_m", "own_high_m")
    return np.array([[*(r.get(name, nan) for name in names), "own_flag" in r] for r in estimated])


def _require_own_names(names: list[str]) -> None:
    if taken := [name for at, name in enumerate(names) if name in (*_TAKEN, *names[:at])]:
        raise UserError(f"There is an estimator {taken[0]!r} already. Give yours another name.")


def _with_columns(
    examples: Examples, rows: Sequence[Session], names: Sequence[str]
) -> tuple[Examples, Columns]:
    """The user's estimates, and the examples that have them all."""
    columns, titles = {}, columns_of(rows) if names else []
    for name in names:
        alike = (title for title in titles if simplified(title) == simplified(name))
        title = name if name in titles else next(alike, name)
        cells = (str(row.get(title, "")).replace(",", ".").lower() for row in rows)
        try:
            values = np.array([nan if cell in EMPTY else float(cell) for cell in cells])
        except ValueError as error:
            raise UserError(f"The column {name} must hold metres: {error}.") from None
        if not (known := np.isfinite(values[examples.row])).any():
            raise UserError(f"No usable session has a number in a column {name!r}.")
        if lacking := int((~known).sum()):
            log.warning("Left out %s without %s.", counted(lacking, "session"), name)
        examples, columns[name] = examples[known], values
    return examples, columns


def _pooled(repeats: list[list[dict[str, Outcome]]]) -> dict[str, Outcome]:
    """From the outcomes in each fold of each repeat."""
    folds = [*chain(*repeats)]
    return {
        name: replace(
            first,
            repeats=[Predictions.joined(f[name].predictions for f in each) for each in repeats],
            ram_bytes=[size for fold in folds for size in fold[name].ram_bytes],
            chosen=sum((fold[name].chosen for fold in folds), Counter()),
        )
        for name, first in folds[0].items()
    }


def _untrained(examples: Examples, columns: Columns) -> dict[str, Outcome]:
    own = {name: Predictions.of(examples, each[examples.row]) for name, each in columns.items()}
    found = {}
    if not examples.rssi_only:
        framed = bool((examples.inputs(["rtt_edge_ps"]) != MISSING).any())
        found["chip"] = Predictions.of(examples, examples.chip_mm / 1000)
        found["raw_rtt"] = Predictions.of(examples, examples.inputs(["rtt_raw_ns"]) * M_PER_NS)
        found[BUILTIN] = predictions_of(builtin_model(framed), examples)
    return {name: Outcome([each], is_column=name in own) for name, each in (found | own).items()}


def _own_model(name: str, examples: Examples, plan: Plan) -> Sized:
    try:
        return Learner(examples, plan).sized(plan.family)
    except UserError as error:
        raise UserError(f"{name}: {error}") from None


def _our_models(examples: Examples, plan: Plan, advance: Advance) -> Iterator[tuple[str, Sized]]:
    learner = Learner(examples, plan, advance)
    for family in dict.fromkeys([*plan.families, plan.family]):
        yield family, learner.sized(family)
    if plan.family == AUTO and papers.DEPLOYED.inputs in examples.feature_sets:
        yield "paper_tree", Sized.of(Fitted(papers.DEPLOYED, examples, DEFAULT_BUDGET).model())


def _papers_models(examples: Examples, plan: Plan, advance: Advance) -> Iterator[tuple[str, Sized]]:
    for each in papers.tuned(examples, plan, advance):
        yield f"paper_{each.family}", Sized.of(Fitted(each, examples, plan.budget).model())
