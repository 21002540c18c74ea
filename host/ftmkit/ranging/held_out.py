"""Predictions for many held-out examples at once, beside the truth."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..data.table import Session
from ..learning import Floats, Ints, Mask
from .builtin import BUILTIN
from .examples import Examples
from .filtering import Filter
from .model import SITE, Model
from .predict import estimator_of


class Predictions(NamedTuple):
    true_m: Floats
    run: Ints
    row: Ints
    own_m: Floats
    low_m: Floats  # NaN for an estimate without an interval
    high_m: Floats
    flagged: Mask

    @classmethod
    def of(cls, examples: Examples, table: ArrayLike) -> Self:
        """`table` has a column for the estimate, and perhaps for its interval's ends and a flag."""
        own_m, *rest = np.column_stack([table]).T
        low_m, high_m, flagged = rest or np.full((3, len(own_m)), np.nan)
        return cls(examples.true_m, examples.run, examples.row, own_m, low_m, high_m, flagged > 0)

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
    def errors_m(self) -> Floats:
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
    tag, found = estimator_of(model, in_batches=True), np.empty((len(examples), 4))
    bare_mm = model.integer_form.predict_int(examples.inputs(model.inputs)).tolist()
    for i, values in enumerate(examples.values):
        tag.at_site = at_site is None or at_site[i]
        tag.correct(bare_mm[i], values.tolist(), SITE)
        found[i] = tag.own_est_mm, tag.low_mm, tag.high_mm, bool(tag.flag)
    if not model.interval and model.family != BUILTIN:
        found[:, 1:3] = np.nan  # it would be the built-in estimate's
    return Predictions.of(examples, found / 1000)
