"""Fitting one candidate, and compiling it to integers."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ftmtag.features import need_frames
from sk2mpy import CompileError, leaves_within

from ..errors import UserError
from ..learning import Floats
from .builtin import BUILTIN, builtin_model
from .custom import CUSTOM, CustomRegressor, storable
from .examples import Examples
from .families import FAMILIES, PAPER_FAMILIES, Family
from .guards import STRAY, noise_at
from .model import MAX_ANCHORS, MAX_SAMPLES, MM, Model, compiled
from .splits import places

_META_BYTES = 850  # what the model's name, guards and check vectors add to a module
_ANCHOR_BYTES = 18
_FITTED_SAMPLES = 2000  # those that a reduced form is fitted to
_FEW_DISTANCES = 100  # among so few, the far and noisy ones would set a line unless weighted


class Candidate(NamedTuple):
    family: str
    inputs: tuple[str, ...]
    tuned: tuple[tuple[str, float], ...] = ()  # the hyperparameters that differ from the first
    paper: bool = False  # then it predicts the distance directly
    estimator: Any = None  # the user's own, for the family CUSTOM

    @property
    def kind(self) -> Family:
        return (PAPER_FAMILIES if self.paper else FAMILIES)[self.family]

    @property
    def hyperparameters(self) -> dict[str, float]:
        space = {} if self.family in (BUILTIN, CUSTOM) else self.kind.space
        return {name: each.first for name, each in space.items()} | dict(self.tuned)

    def base_m(self, examples: Examples) -> Floats:
        return np.zeros(len(examples)) if self.paper else examples.base_mm(self.inputs) / 1000


class Fitted:
    """A candidate, fitted to the residual: the true distance less the estimate that it corrects."""

    def __init__(self, candidate: Candidate, examples: Examples, budget: int) -> None:
        self.candidate, self._examples = candidate, examples
        anchors = min(len(examples.anchors), MAX_ANCHORS)
        self._room = max(1, budget - _META_BYTES - _ANCHOR_BYTES * anchors)
        residuals_m = examples.true_m - candidate.base_m(examples)
        # The correction is never larger than training asked for.
        stray = 0 if candidate.paper or examples.rssi_only else STRAY
        low_m, high_m = np.quantile(residuals_m, [stray, 1 - stray])
        self._correction_mm = (min(0, round(low_m / MM)), max(0, round(high_m / MM)))
        # Inputs are clamped to those that it has seen. A line may extrapolate.
        inputs = examples.inputs(candidate.inputs)
        further = np.ptp(inputs, axis=0) * (candidate.family == "linear")
        self._ranges = np.column_stack([inputs.min(axis=0) - further, inputs.max(axis=0) + further])
        self._regressor: Any = None
        # The held-out error judges a fit that has not converged.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            if candidate.family == CUSTOM:
                own = CustomRegressor(candidate.estimator, candidate.inputs)
                self._regressor = own.fit(
                    inputs.astype(float), residuals_m, places(examples.true_m)
                )
            elif candidate.family != BUILTIN:
                self._regressor = self._of_family(np.ptp(residuals_m))

    def corrections_m(self, examples: Examples) -> Floats:
        """Of the float form, which is quick to get."""
        if not self._regressor:
            return np.zeros(len(examples))
        inputs = examples.inputs(self.candidate.inputs).clip(*self._ranges.T).astype(float)
        bounds_m = np.multiply(self._correction_mm, MM)
        return np.asarray(self._regressor.predict(inputs).clip(*bounds_m))

    def model(self, fastest: bool = False) -> Model:
        """With no guards yet. To be the `fastest` on the chip, a kernel model becomes a grid."""
        family, names, examples = self.candidate.family, self.candidate.inputs, self._examples
        if not self._regressor:
            return builtin_model(need_frames(names)).changed(set_up=examples.set_up)
        samples = np.random.default_rng(0).permutation(examples.inputs(names))[:_FITTED_SAMPLES]
        options = {"names": names, "budget": self._room, "fastest": fastest}
        try:
            forms = compiled(self._regressor.pipeline(), samples, self._ranges, **options)
        except CompileError as error:
            if family == CUSTOM:
                raise UserError(f"The estimator cannot be compiled for a board: {error}") from None
            raise UserError(f"{error} Are some true distances or readings far off?") from None
        model = Model(
            family=family,
            rssi_only=examples.rssi_only,
            whole=self.candidate.paper,
            set_up=examples.set_up,
            correction_mm=self._correction_mm,
            samples=samples[:MAX_SAMPLES].tolist(),
            **forms,
        )
        return storable(model) if family == CUSTOM else model

    def _of_family(self, span_m: float) -> "_Standardised":
        candidate = self.candidate
        some = self._examples.at_most(candidate.kind.max_rows)
        if candidate.family == "linear" and not some.rssi_only:
            # Fading would steepen a line, which would then take off again what the filter has.
            some = some.with_less_fading()
        inputs, base_m = some.inputs(candidate.inputs).astype(float), candidate.base_m(some)
        leaves = max(2, leaves_within(self._room, len(candidate.inputs), span_m / MM))
        fitted = _Standardised(
            candidate.kind.regressor(leaves, **candidate.hyperparameters), inputs
        )
        fitted.fit(residuals_m := some.true_m - base_m)
        if candidate.family == "linear" and len(np.unique(some.true_m)) < _FEW_DISTANCES:
            start_m, share = noise_at(base_m, fitted.predict(inputs) - residuals_m)
            weights = 1 / (start_m + share * base_m)
            fitted.fit(residuals_m, sample_weight=weights / weights.mean())
        return fitted


class _Standardised:
    """A regressor behind a StandardScaler, without the checks that take longer than a small fit."""

    def __init__(self, regressor: Any, inputs: Floats) -> None:
        self._regressor, self._inputs = regressor, inputs
        self._mean, self._scale = inputs.mean(axis=0), inputs.std(axis=0)
        self._scale[self._scale == 0] = 1

    def fit(self, targets: Floats, **options: Any) -> None:
        self._regressor.fit((self._inputs - self._mean) / self._scale, targets, **options)

    def predict(self, inputs: Floats) -> Floats:
        return np.asarray(self._regressor.predict((inputs - self._mean) / self._scale))

    def pipeline(self) -> Any:
        return make_pipeline(StandardScaler().fit(self._inputs), self._regressor)
