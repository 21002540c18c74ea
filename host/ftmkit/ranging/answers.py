"""Estimates for many examples at once, beside the truth."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .examples import Examples
from .model import SITE, Model
from .predict import estimator_of


class Answers(NamedTuple):
    true_m: NDArray[np.float64]
    run: NDArray[np.int64]
    own_m: NDArray[np.float64]
    low_m: NDArray[np.float64]  # NaN for an estimate without an error bar
    high_m: NDArray[np.float64]
    flagged: NDArray[np.bool_]

    @classmethod
    def bare(cls, examples: Examples, own_m: NDArray[Any]) -> Self:
        unflagged = np.zeros(len(examples), dtype=bool)
        return cls(examples.true_m, examples.run, own_m, own_m, own_m, unflagged).without_bar()

    def without_bar(self) -> Self:
        none = np.full(len(self.own_m), np.nan)
        return self._replace(low_m=none, high_m=none)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def errors_m(self) -> NDArray[np.float64]:
        return np.asarray(np.abs(self.own_m - self.true_m))

    @property
    def coverage(self) -> float | None:
        if np.isnan(self.low_m).any():
            return None
        return float(np.mean((self.low_m <= self.true_m) & (self.true_m <= self.high_m)))


def answers_of(model: Model, examples: Examples) -> Answers:
    """The integer form, and then the firmware's own guards: what the chip would answer."""
    tag, found = estimator_of(model), np.empty((len(examples), 4))
    bare_mm = model.integer_form.predict_int(examples.inputs(model.inputs)).tolist()
    for i, values in enumerate(examples.values):
        tag.correct(bare_mm[i], values.tolist(), SITE)
        found[i] = tag.own_est_mm, tag.low_mm, tag.high_mm, bool(tag.flag)
    own_m, low_m, high_m, flagged = found.T / 1000
    return Answers(examples.true_m, examples.run, own_m, low_m, high_m, flagged > 0)
