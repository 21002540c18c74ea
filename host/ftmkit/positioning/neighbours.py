"""Weighted k-nearest neighbours among the surveyed places."""

from functools import cached_property
from math import isnan
from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat

from ..data.records import Record
from ..learning import Floats
from .method import Estimates, batches, joined, require_shape, weighted_mean
from .survey import Channel, Survey

COUNTS = (3, 5, 8, 15)

_MAX_PLACES = 2000
_SCALES = {"range_m": 1.0, "rssi_dbm": 5.0}  # differences that count alike
_UNHEARD = 2.0  # the squared distance for a channel that only one of two fingerprints has


class Neighbours(Record):
    count: int = Field(ge=1)
    scales: list[PositiveFloat]
    positions: list[list[float]] = Field(min_length=1, max_length=2 * _MAX_PLACES)
    fingerprints: list[list[float | None]]

    @classmethod
    def fit(cls, survey: Survey, count: int = 5) -> Self:
        means = survey.means(survey.places(most=_MAX_PLACES))
        values = means.values.round(2).tolist()
        return cls(
            count=count,
            scales=[_SCALES[kind] for _, kind in survey.channels],
            positions=means.positions.round(3).tolist(),
            fingerprints=[[None if isnan(each) else each for each in row] for row in values],
        )

    def check(self, channels: list[Channel], axes: int) -> None:
        places = len(self.positions)
        require_shape("neighbours.scales", self.scales, len(channels))
        require_shape("neighbours.positions", self.positions, places, axes)
        require_shape("neighbours.fingerprints", self.fingerprints, places, len(channels))

    def predict(self, values: Floats, channels: list[Channel]) -> Estimates:
        return joined([self._predict(batch) for batch in batches(values, len(self.positions))])

    def novelty(self, values: Floats) -> Floats:
        """Each scan's mean absolute difference from its nearest place, in units of `scales`."""
        nearest = [self._squares(b).argmin(axis=1) for b in batches(values, len(self.positions))]
        _, scaled, heard, _ = self._tables[1][:, np.concatenate(nearest)]
        both = heard * ~np.isnan(values)
        differences = both * np.abs(np.nan_to_num(values / self.scales) - scaled)
        return np.asarray(differences.sum(axis=1) / np.maximum(both.sum(axis=1), 1))

    @cached_property
    def _tables(self) -> tuple[Floats, Floats, Floats]:
        """The places' positions and terms, and what a scan's terms are multiplied by."""
        terms = self._terms(np.array(self.fingerprints, dtype=float))
        squares, scaled, heard, unheard = terms
        factors = np.hstack([heard, -2 * scaled, squares + _UNHEARD * unheard, _UNHEARD * heard])
        return np.array(self.positions), terms, factors

    def _terms(self, values: Floats) -> Floats:
        heard, scaled = ~np.isnan(values), np.nan_to_num(values / self.scales)
        return np.array([scaled**2, scaled, heard, ~heard])

    def _squares(self, values: Floats) -> Floats:
        """The squared distance of each scan from each place."""
        squares = np.hstack([*self._terms(values)]) @ self._tables[2].T
        return np.asarray(np.maximum(squares, 0).round(6))

    def _predict(self, values: Floats) -> Estimates:
        squares, count = self._squares(values), min(self.count, len(self.positions))
        furthest = np.partition(squares, count - 1, axis=1)[:, count - 1, None]
        furthest += 1e-5  # or rounding, which varies with the batch, would decide ties
        return weighted_mean((squares <= furthest) / np.sqrt(squares + 1e-4), self._tables[0])
