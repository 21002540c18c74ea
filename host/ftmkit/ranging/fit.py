"""Fitting one candidate, and lowering it to integers."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ftmtag.features import need_frames
from sk2mpy import leaves_within

from ..learning import Floats
from .builtin import BUILTIN, builtin_model
from .examples import Examples
from .families import FAMILIES, PAPER_FAMILIES, Family
from .guards import STRAY, noise_at
from .model import MAX_ANCHORS, MAX_SAMPLES, MM, Model, compiled

_META_BYTES = 850  # what the model's name, guards and check vectors add to a module
_ANCHOR_BYTES = 18
_FITTED_SAMPLES = 2000  # those that a reduced form is fitted to
_FEW_DISTANCES = 100  # among so few, the far and noisy ones would set a line unless weighted


class Candidate(NamedTuple):
    family: str
    inputs: tuple[str, ...]
    settings: tuple[tuple[str, float], ...] = ()  # those that differ from the family's first
    paper: bool = False  # then it gives the whole distance

    @property
    def kind(self) -> Family:
        return (PAPER_FAMILIES if self.paper else FAMILIES)[self.family]

    @property
    def all_settings(self) -> dict[str, float]:
        settings = {} if self.family == BUILTIN else self.kind.settings
        return {name: each.first for name, each in settings.items()} | dict(self.settings)

    def base_m(self, examples: Examples) -> Floats:
        return np.zeros(len(examples)) if self.paper else examples.base_mm(self.inputs) / 1000


class Fitted:
    def __init__(self, candidate: Candidate, examples: Examples, budget: int) -> None:
        self.candidate, self._examples = candidate, examples
        anchors = min(len(examples.anchors), MAX_ANCHORS)
        self._room = max(1, budget - _META_BYTES - _ANCHOR_BYTES * anchors)
        wanted_m = examples.true_m - candidate.base_m(examples)
        # The correction is never larger than training asked for.
        stray = 0 if candidate.paper or examples.rssi_only else STRAY
        low_m, high_m = np.quantile(wanted_m, [stray, 1 - stray])
        self._correction_mm = (min(0, round(low_m / MM)), max(0, round(high_m / MM)))
        # Past the inputs that it has seen it stays as it is at their edge. A line may go on.
        inputs = examples.inputs(candidate.inputs)
        further = np.ptp(inputs, axis=0) * (candidate.family == "linear")
        self._ranges = np.column_stack([inputs.min(axis=0) - further, inputs.max(axis=0) + further])
        self._pipeline = None if candidate.family == BUILTIN else self._fit(np.ptp(wanted_m))

    def corrections_m(self, examples: Examples) -> Floats:
        """Of the float form, which is quick to get."""
        if not self._pipeline:
            return np.zeros(len(examples))
        inputs = examples.inputs(self.candidate.inputs).clip(*self._ranges.T).astype(float)
        bounds_m = np.multiply(self._correction_mm, MM)
        return np.asarray(self._pipeline.predict(inputs).clip(*bounds_m))

    def model(self, quick: bool = False) -> Model:
        """With no guards yet. If it is to be `quick` on the chip, a kernel model becomes a grid."""
        names, examples = list(self.candidate.inputs), self._examples
        if not self._pipeline:
            return builtin_model(need_frames(names)).changed(set_up=examples.set_up)
        samples = np.random.default_rng(0).permutation(examples.inputs(names))[:_FITTED_SAMPLES]
        options = {"names": names, "budget": self._room, "fastest": quick}
        return Model(
            family=self.candidate.family,
            rssi_only=examples.rssi_only,
            whole=self.candidate.paper,
            set_up=examples.set_up,
            correction_mm=self._correction_mm,
            samples=samples[:MAX_SAMPLES].tolist(),
            **compiled(self._pipeline, samples, self._ranges, **options),
        )

    def _fit(self, span_m: float) -> Any:
        candidate = self.candidate
        some = self._examples.at_most(candidate.kind.max_rows)
        if candidate.family == "linear" and not some.rssi_only:
            # Fading would steepen a line, which would then take off again what the filter has.
            some = some.with_less_fading()
        inputs, base_m = some.inputs(candidate.inputs).astype(float), candidate.base_m(some)
        leaves = max(2, leaves_within(self._room, len(candidate.inputs), span_m / MM))
        regressor = candidate.kind.regressor(leaves, **candidate.all_settings)
        scaler, wanted_m = StandardScaler(), some.true_m - base_m
        scaled = scaler.fit_transform(inputs)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the held-out error is the judge
            regressor.fit(scaled, wanted_m)
            if candidate.family == "linear" and len(np.unique(some.true_m)) < _FEW_DISTANCES:
                weights = _weights(base_m, regressor.predict(scaled) - wanted_m)
                regressor.fit(scaled, wanted_m, sample_weight=weights)
        return make_pipeline(scaler, regressor)


def _weights(base_m: Floats, errors_m: Floats) -> Floats:
    start_m, share = noise_at(base_m, errors_m)
    weights = 1 / (start_m + share * base_m)
    return np.asarray(weights / weights.mean())
