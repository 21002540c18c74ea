"""Fitting the maps: for each channel a trend, and a Gaussian process on its residuals."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, inv, solve_triangular
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..learning import Floats, Ints
from .maps import Maps
from .survey import Survey, means_by
from .trend import Trend

_MAX_PLACES = 400
_MAX_POSITIONS = 4000
_DIRECTIONS = np.array([f(np.arange(32) * np.pi / 16) for f in (np.cos, np.sin)])
_LENGTHS_M = (1, 2.5, 6, 15)
_SMOOTH_SHARES = (0.4, 0.65, 0.85, 0.97)  # of the variance about the line
_TUNING_CHANNELS = 4
_LEAST_SCALES = {"range_m": 0.05, "rssi_dbm": 0.3}
_SKEWS = {"range_m": 1.5, "rssi_dbm": 1.0}  # NLOS ranges read long
_BESIDE_RANGE = 1.6  # RSSI errs with the same anchor's range, so its scale is widened
_FAILURES = 0.02  # no channel is certain to be heard anywhere, or never


class _Residuals(NamedTuple):
    """A channel's residuals from its trend, at the places that heard it."""

    trend: Trend
    places: Ints
    means: Floats
    spreads: Floats  # the variance from scan to scan at each
    noise: Floats  # the variance of each mean
    variance: float  # from place to place, beyond the noise

    def covariance(self, kernel: Floats, share: float) -> Floats:
        smooth = share * self.variance * kernel[np.ix_(self.places, self.places)]
        return smooth + np.diag((1 - share) * self.variance + self.noise)


def fit_maps(survey: Survey, power: float = 1) -> Maps:
    """`survey` has a position for every anchor."""
    numbers = survey.places(most=_MAX_PLACES)
    places = means_by(numbers, survey.positions)
    positions, spacing_m = _lattice(places, survey.positions)
    among, between = cdist(places, places), cdist(places, positions)
    heard, around = ~np.isnan(survey.values), _nearness(between / (3 * spacing_m))
    means = np.zeros((len(survey.channels), len(positions)))
    scales = np.full_like(means, 100)  # which stays for a channel that this fold has not heard
    for kind in _SKEWS:
        columns = [i for i, each in enumerate(survey.channels) if each.kind == kind]
        residuals = {i: _residuals(survey, numbers, i) for i in columns if heard[:, i].any()}
        length_m, share = _hyperparameters([*residuals.values()], among)
        near, far = np.exp(-among / length_m), np.exp(-between / length_m)
        for i, channel in residuals.items():
            precision = inv(channel.covariance(near, share))
            weights, size = precision @ channel.means, channel.trend.size(positions)
            smooth = share * channel.variance * weights @ far[channel.places]
            means[i] = channel.trend.mean(positions) + size * smooth
            squares = (weights / np.diag(precision)) ** 2 + channel.spreads  # leave-one-out
            scales[i] = np.maximum(size * _scales(channel, squares, around), _LEAST_SCALES[kind])
            if kind == "rssi_dbm" and (survey.channels[i].anchor, "range_m") in survey.channels:
                scales[i] *= _BESIDE_RANGE
    nearness = _nearness(between / spacing_m)
    chances = means_by(numbers, 1.0 * heard).T @ nearness / nearness.sum(axis=0)
    skews = np.array([_SKEWS[kind] for _, kind in survey.channels])
    return Maps(
        power=power,
        positions=positions.round(3).tolist(),
        skews=skews.tolist(),
        modes=(means - 1.4 * (skews[:, None] - 1) * scales).round(2).tolist(),
        scales=scales.round(2).tolist(),
        chances=(_FAILURES + (1 - 2 * _FAILURES) * chances).round(2).tolist(),
    )


def _lattice(places: Floats, visited: Floats) -> tuple[Floats, float]:
    """Positions near surveyed ones and hardly outside their outline, and the places' spacing."""
    apart_m = KDTree(places).query(places, k=[2])[0] if len(places) > 1 else 1
    spacing_m = max(float(np.percentile(apart_m, 75)), 0.25)
    reach_m, step_m, tree = max(1.5 * spacing_m, 0.5), spacing_m / 3, KDTree(visited)
    outline_m = (visited[:, :2] @ _DIRECTIONS).max(axis=0)
    while True:
        steps = np.arange(-(half := int(reach_m / step_m)), half + 1)
        around = np.zeros((len(steps) ** 2, places.shape[1]))
        around[:, :2] = [*product(steps, steps)]
        sides_m = np.array([step_m, step_m, 0.5][: places.shape[1]])
        cells = (np.round(places / sides_m)[:, None] + around).reshape(-1, len(sides_m))
        positions = np.unique(cells, axis=0) * sides_m
        near = tree.query(positions)[0] <= reach_m + 0.25 * (len(sides_m) > 2)
        beyond_m = (positions[:, :2] @ _DIRECTIONS - outline_m).max(axis=1)
        if (kept := near & (beyond_m <= max(spacing_m, step_m, 0.5) / 2)).sum() <= _MAX_POSITIONS:
            return positions[kept], spacing_m
        step_m *= 1.2


def _residuals(survey: Survey, numbers: Ints, column: int) -> _Residuals:
    anchor, kind = survey.channels[column]
    heard = ~np.isnan(survey.values[:, column])
    places, numbers, counts = np.unique(numbers[heard], return_inverse=True, return_counts=True)
    values, visited = survey.values[heard, column], survey.positions[heard]
    means = np.bincount(numbers, values) / counts
    trend = Trend.fit(kind, survey.anchors[anchor], means_by(numbers, visited), means)
    values = (values - trend.mean(visited)) / trend.size(visited)
    means = np.bincount(numbers, values) / counts
    squares = np.bincount(numbers, (values - means[numbers]) ** 2)
    noise = squares.sum() / max(len(values) - len(places), 1) / counts
    # A line through a few places overfits them, so a prior as strong as one place is added.
    total = ((means**2).sum() + (10 * _LEAST_SCALES[kind]) ** 2) / max(len(places) - 1, 1)
    variance = max(total - noise.mean(), total / 10)
    return _Residuals(trend, places, means, squares / counts, noise, variance)


def _hyperparameters(residuals: list[_Residuals], among: Floats) -> tuple[float, float]:
    """The length scale and smooth share of maximum likelihood, on the channels heard most."""
    some = sorted(residuals, key=lambda channel: -len(channel.places))[:_TUNING_CHANNELS]
    kernels = {length_m: np.exp(-among / length_m) for length_m in _LENGTHS_M}

    def negative_log_likelihood(length_m: float, share: float) -> float:
        total = 0.0
        for channel in some:
            lower = cholesky(channel.covariance(kernels[length_m], share), lower=True)
            whitened = solve_triangular(lower, channel.means, lower=True)
            total += whitened @ whitened / 2 + np.log(np.diag(lower)).sum()
        return total

    return min(product(_LENGTHS_M, _SMOOTH_SHARES), key=lambda pair: negative_log_likelihood(*pair))


def _scales(channel: _Residuals, squares: Floats, around: Floats) -> Floats:
    """At each position, from the squared errors at the places nearby, shrunk to their mean."""
    usual = (squares.sum() + 4 * channel.variance) / len(squares)
    weights = around[channel.places]
    variances = (np.minimum(squares, 6 * usual) @ weights + usual) / (weights.sum(axis=0) + 1)
    return np.asarray(0.8 * np.sqrt(variances))  # Student's scale is below its standard deviation


def _nearness(spacings: Floats) -> Floats:
    return 1 / (1 + spacings**2) ** 2
