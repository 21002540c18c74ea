"""Estimates for many examples at once, beside the truth."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..data.table import Session
from .examples import Examples
from .filtering import Filter
from .model import SITE, Model
from .predict import estimator_of


class Predictions(NamedTuple):
    true_m: NDArray[np.float64]
    run: NDArray[np.int64]
    row: NDArray[np.int64]
    own_m: NDArray[np.float64]
    low_m: NDArray[np.float64]  # NaN for an estimate without an interval
    high_m: NDArray[np.float64]
    flagged: NDArray[np.bool_]

    @classmethod
    def bare(cls, examples: Examples, own_m: NDArray[Any]) -> Self:
        unflagged = np.zeros(len(examples), dtype=bool)
        return cls.of(examples, own_m, own_m, own_m, unflagged).without_interval()

    @classmethod
    def of(cls, examples: Examples, *answers: NDArray[Any]) -> Self:
        return cls(examples.true_m, examples.run, examples.row, *answers)

    def without_interval(self) -> Self:
        none = np.full(len(self.own_m), np.nan)
        return self._replace(low_m=none, high_m=none)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def filtered(self, rows: Mapping[int, Session], window_s: float) -> Self:
        """After the range filter, which takes them in the order of their `rows`."""
        order, each = np.argsort(self.row), Filter(window_s)
        given = np.column_stack([self.own_m, self.low_m, self.high_m])[order].tolist()
        found = np.empty((len(order), 3))
        found[order] = [
            each.filtered_m(rows[index], *estimate)
            for index, estimate in zip(self.row[order].tolist(), given, strict=True)
        ]
        return self._replace(own_m=found[:, 0], low_m=found[:, 1], high_m=found[:, 2])

    @property
    def errors_m(self) -> NDArray[np.float64]:
        return np.asarray(np.abs(self.own_m - self.true_m))

    @property
    def coverage(self) -> float | None:
        if np.isnan(self.low_m).any():
            return None
        return float(np.mean((self.low_m <= self.true_m) & (self.true_m <= self.high_m)))


def predictions_of(
    model: Model, examples: Examples, at_site: Sequence[bool] | None = None
) -> Predictions:
    """The integer form, and then the firmware's own guards: what the chip would answer."""
    tag, found = estimator_of(model), np.empty((len(examples), 4))
    bare_mm = model.integer_form.predict_int(examples.inputs(model.inputs)).tolist()
    for i, values in enumerate(examples.values):
        tag.at_site = at_site is None or at_site[i]
        tag.correct(bare_mm[i], values.tolist(), SITE)
        found[i] = tag.own_est_mm, tag.low_mm, tag.high_mm, bool(tag.flag)
    own_m, low_m, high_m, flagged = found.T / 1000
    return Predictions.of(examples, own_m, low_m, high_m, flagged > 0)
