"""How a channel changes with the distance from its anchor, and where an unlisted anchor may be."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ..anchors import Position
from ..learning import Floats
from .survey import Kind, Survey

_NEAR_M = 0.5  # within this the signal's strength levels off
_GROWTH_M = 10  # a range's errors are twice as large this far from its anchor
_SHIFT_M = 1  # how far ranges may seem to come from beside their anchor
_STEPS = 15


class Trend(NamedTuple):
    kind: Kind
    anchor: Floats
    usual_m: float  # the surveyed places' mean distance
    weights: Floats

    @classmethod
    def fit(cls, kind: Kind, anchor: Position, places: Floats, values: Floats) -> Self:
        at = np.array([anchor])
        terms = _terms(kind, at, places)
        slope, intercept = (float(each[0]) for each in _line(terms[:, 1:2], values))
        weights = np.array([intercept, slope, 0, 0])
        if kind == "range_m":  # ridge regression, which mainly penalises a shift of the anchor
            residuals = values - terms @ weights
            ridge = (residuals.var() + 0.01) * np.array([0.01, 1, _SHIFT_M**-2, _SHIFT_M**-2])
            weights += np.linalg.solve(terms.T @ terms + np.diag(ridge), terms.T @ residuals)
        return cls(kind, at, float(distances_m(places, at).mean()), weights)

    def mean(self, positions: Floats) -> Floats:
        return _terms(self.kind, self.anchor, positions) @ self.weights

    def size(self, positions: Floats) -> Floats:
        """The scale of the errors at `positions`, relative to the usual one."""
        if self.kind != "range_m":
            return np.ones(len(positions))
        return (distances_m(positions, self.anchor)[:, 0] + _GROWTH_M) / (self.usual_m + _GROWTH_M)


def _terms(kind: Kind, anchor: Floats, positions: Floats) -> Floats:
    """1, the line's term, and the direction from the anchor."""
    apart_m = distances_m(positions, anchor)
    directions = (positions[:, :2] - anchor[:, :2]) / np.hypot(apart_m, _NEAR_M)
    return np.hstack([np.ones_like(apart_m), _term(kind, apart_m), directions])


def distances_m(positions: Floats, anchors: Floats) -> Floats:
    """A column for each anchor. Heights count where both have them."""
    axes = min(positions.shape[1], anchors.shape[1])
    return np.asarray(np.linalg.norm(positions[:, None, :axes] - anchors[:, :axes], axis=2))


def _term(kind: Kind, distance_m: Floats) -> Floats:
    """The regressor: the distance for a range, and log-distance path loss for RSSI."""
    return distance_m if kind == "range_m" else -np.log(np.hypot(distance_m, _NEAR_M))


def _line(terms: Floats, values: Floats) -> tuple[Floats, Floats]:
    """For each column of `terms`, the least-squares slope, held at 0 or more, and the intercept."""
    centred = terms - terms.mean(axis=0)
    slopes = np.maximum(values @ centred, 0) / ((centred**2).sum(axis=0) + 1e-6)
    return slopes, values.mean() - slopes * terms.mean(axis=0)


def with_all_anchors(survey: Survey) -> Survey:
    """Estimate the position of each anchor that the user has not placed."""
    if all(channel.anchor in survey.anchors for channel in survey.channels):
        return survey
    means = survey.means(survey.places(most=300))
    anchors = dict(survey.anchors)
    for column, (anchor, kind) in enumerate(survey.channels):  # ranges come first
        if anchor not in anchors:
            heard = means[~np.isnan(means.values[:, column])]
            some = heard if len(heard) else means
            anchors[anchor] = _source(kind, some.positions, np.nan_to_num(some.values[:, column]))
    return replace(survey, anchors=anchors)


def _source(kind: Kind, positions: Floats, values: Floats) -> Position:
    """Where an anchor best explains `values`, by a coarse-to-fine grid search."""
    best = positions[:, :2].mean(axis=0)
    reach_m = 0.75 * np.ptp(positions[:, :2], axis=0).max() + 1
    grid = np.mgrid[-1 : 1 : _STEPS * 1j, -1 : 1 : _STEPS * 1j].reshape(2, -1).T
    for share in (1, 0.2, 0.04):
        trials = best + share * reach_m * grid
        terms = _term(kind, distances_m(positions, trials))
        slopes, intercepts = _line(terms, values)
        if kind == "range_m":  # or a far anchor with a steep slope would fit as well
            slopes = slopes.clip(0.9, 1.4)
            intercepts = (values.mean() - slopes * terms.mean(axis=0)).clip(-3, 3)
        best = trials[((slopes * terms + intercepts - values[:, None]) ** 2).sum(axis=0).argmin()]
    return tuple(best.round(2).tolist())
