"""Weighted k-nearest neighbours among the surveyed places."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat

from ..data.records import Record
from ..learning import Floats, Ints
from .method import Estimates, batches, joined, require_shape, weighted_mean
from .survey import Channel, Survey, means_by

COUNTS = (3, 5, 8, 15)

_MAX_PLACES = 2000
_SCALES = {"range_m": 1.0, "rssi_dbm": 5.0}  # differences that count alike
_NEARBY = 6  # places that tell a failed session from an anchor that is out of reach
_FAILURES = 0.05  # no channel is certain to be heard anywhere, or never
_IN_REACH = 0.7  # the share of nearby places that must hear an anchor for it to be fully in reach
_EVERYWHERE = 0.9  # a channel with this share is missed by chance, which says nothing of the place
_OUT_OF_REACH = {"range_m": 2, "rssi_dbm": -2}  # from the faintest reading, in units of the scale
_UNHEARD = 2.0  # without `chances`, the squared distance for a channel that only one side has


class Neighbours(Record):
    """A scan's squared distance from a place is -2 log likelihood, of what it heard and missed.

    A site of version 1 has no `chances`, and None for a channel that a place did not hear.
    """

    count: int = Field(ge=1)
    scales: list[PositiveFloat]
    positions: list[list[float]] = Field(min_length=1, max_length=2 * _MAX_PLACES)
    fingerprints: list[list[float | None]]
    chances: list[list[Annotated[float, Field(gt=0, lt=1)]]] | None = None  # of hearing a channel

    @classmethod
    def fit(cls, survey: Survey, count: int = 5) -> Self:
        means = survey.means(places := survey.places(most=_MAX_PLACES))
        shares = means_by(places, 1.0 * ~np.isnan(survey.values))[_nearby(means)].mean(axis=1)
        shares[:, shares.mean(axis=0) >= _EVERYWHERE] = 1
        return cls(
            count=count,
            scales=[_SCALES[kind] for _, kind in survey.channels],
            positions=means.positions.round(3).tolist(),
            fingerprints=imputed(means).round(2).tolist(),
            chances=(_FAILURES + (1 - 2 * _FAILURES) * shares).round(2).tolist(),
        )

    def check(self, channels: list[Channel], axes: int) -> None:
        places = len(self.positions)
        require_shape("neighbours.scales", self.scales, len(channels))
        require_shape("neighbours.positions", self.positions, places, axes)
        require_shape("neighbours.fingerprints", self.fingerprints, places, len(channels))
        if self.chances is not None:
            require_shape("neighbours.chances", self.chances, places, len(channels))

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
        if self.chances is None:
            hearing, missing = _UNHEARD * unheard, _UNHEARD * heard
        else:
            chances = np.array(self.chances)
            hearing, missing = -2 * np.log(np.array([chances, 1 - chances]) / (1 - _FAILURES))
        factors = np.hstack([heard, -2 * scaled, squares + hearing, missing])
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


def imputed(means: Survey) -> Floats:
    """The places' fingerprints, with a value for each channel that a place did not hear.

    Where the places nearby hear it, a session failed, and their mean stands in. Where they do
    not, the anchor is out of reach, and the value is fainter than any that was read.
    """
    heard, others = ~np.isnan(means.values), _nearby(means)[:, 1:]
    margins = np.array([_OUT_OF_REACH[kind] * _SCALES[kind] for _, kind in means.channels])
    least, most = np.fmin.reduce(means.values), np.fmax.reduce(means.values)
    faint = np.nan_to_num(np.where(margins < 0, least, most)) + margins
    counts = heard[others].sum(axis=1)
    local = np.nan_to_num(means.values)[others].sum(axis=1) / np.maximum(counts, 1)
    reach = np.minimum(counts / (_IN_REACH * max(others.shape[1], 1)), 1)
    return np.where(heard, means.values, reach * local + (1 - reach) * faint)


def _nearby(means: Survey) -> Ints:
    """A row for each place: itself, and then the nearest others."""
    from scipy.spatial import KDTree  # which `monitor` can do without

    ranks = [*range(1, min(_NEARBY + 1, len(means)) + 1)]
    return np.asarray(KDTree(means.positions).query(means.positions, k=ranks)[1])
