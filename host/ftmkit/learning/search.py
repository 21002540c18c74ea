"""The Bayesian search for hyperparameters."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from optuna import Study, Trial

_RANDOM_TRIALS = 5  # before the search has enough to go by


class Hyperparameter(NamedTuple):
    """It is searched on a log scale, and among integers if `first` is one."""

    low: float
    first: float
    high: float


def new_study(seed: int) -> "Study":
    import optuna  # which a stored model can do without

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
    return optuna.create_study(sampler=sampler)


def suggested(
    asked: "Trial", space: Mapping[str, Hyperparameter], prefix: str = ""
) -> dict[str, float]:
    return {
        name: asked.suggest_int(prefix + name, int(low), int(high), log=True)
        if isinstance(first, int)
        else float(f"{asked.suggest_float(prefix + name, low, high, log=True):.4g}")
        for name, (low, first, high) in space.items()
    }
