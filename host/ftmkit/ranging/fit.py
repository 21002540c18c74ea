"""Fitting one candidate and lowering it to integers."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sk2mpy
from sk2mpy.budget import Search, leaves_within
from sk2mpy.deviation import Original
from sk2mpy.estimators import lower
from sk2mpy.graph import Dense
from sk2mpy.quantise import Scope

from .examples import Examples
from .families import FAMILIES
from .model import MAX_SAMPLES, MM, Model, Training

BUILTIN = "builtin"  # the candidate that corrects nothing
_META_BYTES = 400  # what the model's name and check vectors add to a module
_FITTED_SAMPLES = 2000  # those that a reduced form is fitted to

Mask = NDArray[np.bool_]


class Candidate(NamedTuple):
    family: str
    inputs: tuple[str, ...]


@dataclass(frozen=True)
class Fitted:
    candidate: Candidate
    graph: sk2mpy.Graph
    program: sk2mpy.Program
    ranges: NDArray[np.int64]
    samples: NDArray[np.int64]
    correction_mm: tuple[int, int]
    rssi_only: bool

    def errors_m(self, examples: Examples, test: Mask) -> NDArray[np.float64]:
        """The absolute errors of the integer form, as the chip would make them."""
        names = self.candidate.inputs
        correction_mm = self.program.predict_int(examples.inputs(names)[test])
        own_mm = examples.base_mm(names)[test] + np.clip(correction_mm, *self.correction_mm)
        return np.asarray(np.abs(np.maximum(own_mm, 0) * MM - examples.true_m[test]))

    def model(self, training: Training) -> Model:
        low, high = self.ranges.T
        probes = np.array([low, (low + high) // 2, high])
        answers = self.program.predict_int(probes)
        return Model(
            family=self.candidate.family,
            rssi_only=self.rssi_only,
            training=training,
            input_ranges=self.ranges.tolist(),
            correction_mm=self.correction_mm,
            checks=list(zip(probes.tolist(), answers.tolist(), strict=True)),
            samples=self.samples[:MAX_SAMPLES].tolist(),
            float_form=self.graph,
            integer_form=self.program,
        )


def fit(
    candidate: Candidate, examples: Examples, train: Mask, budget: int = sk2mpy.DEFAULT_BUDGET
) -> Fitted:
    inputs = examples.inputs(candidate.inputs)[train]
    wanted_m = (examples.true_m - examples.base_mm(candidate.inputs) * MM)[train]
    room = max(1, budget - _META_BYTES)
    graph = _graph(candidate, inputs, wanted_m, room)
    # Past the inputs that it has seen, the correction stays as it is at their edge, and it is
    # never larger than training asked for. Far from home the estimate so follows time of flight.
    ranges = np.column_stack([inputs.min(axis=0), inputs.max(axis=0)])
    correction_mm = (min(0, round(wanted_m.min() / MM)), max(0, round(wanted_m.max() / MM)))
    scope = Scope(graph.inputs, ranges.astype(float), whole_inputs=True, output_step=MM)
    samples = np.random.default_rng(0).permutation(inputs)[:_FITTED_SAMPLES]
    program = Search(Original(graph, samples.astype(float)), scope).best(room).program
    return Fitted(candidate, graph, program, ranges, samples, correction_mm, examples.rssi_only)


def _graph(
    candidate: Candidate, inputs: NDArray[np.int64], wanted_m: NDArray[np.float64], budget: int
) -> sk2mpy.Graph:
    if candidate.family == BUILTIN:
        nothing = Dense(weights=[[0] * len(candidate.inputs)], bias=[0])
        return sk2mpy.Graph(inputs=list(candidate.inputs), nodes=[nothing])
    family = FAMILIES[candidate.family]
    sample = np.sort(np.random.default_rng(0).permutation(len(inputs))[: family.max_rows])
    leaves = max(2, leaves_within(budget, len(candidate.inputs), np.ptp(wanted_m) / MM))
    pipeline = make_pipeline(StandardScaler(), family.regressor(leaves))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the held-out error is the judge
        pipeline.fit(inputs[sample].astype(float), wanted_m[sample])
    return lower(pipeline, candidate.inputs)
