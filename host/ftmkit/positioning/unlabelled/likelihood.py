"""The likelihood of a walk's ranges, with each scan's position integrated out.

Fitting the positions too would let them absorb the errors, and bend the anchors to suit.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...learning import Floats, Ints, Mask
from .density import RISE_M, Density, Radio, quantile_m
from .layout import Area, Layout
from .walk import Walk

Points = NDArray[np.complexfloating]  # x + iy

NEAREST = 8  # ranges of a scan that count. The longer ones have crossed more walls

_COARSE, _POINTS = 256, 96  # of integration, for each scan
_BLUR = 0.4  # of the coarse points' spacing: what the fine ones resolve
_DRAWS = 8  # from a scan's posterior
_OWN = [0, 1, 2 + Radio._fields.index("offset_m")]  # an anchor's x, y and bias, among gradients
_BLOCK = 24_000  # values in an array. Larger ones leave the cache, and take new pages each time

# glibc keeps up to twice as much free heap as the largest block that it has ever freed. Without
# this one, it would return the heap after each few scans, and page faults would take a third more.
np.empty(2**24, np.uint8)


class Evidence(NamedTuple):
    """What each scan's ranges say of its position, before the area is taken into account."""

    points: Points
    logs: Floats  # of the likelihood at each point, times the point's square metres

    def scores(self, area: Area) -> tuple[Floats, Floats]:
        """Each scan's log likelihood, and its posterior over the points."""
        x, y = _standardised(self.points, area)
        return _normalised(self.logs - (x * x + y * y) / 2, area)

    def draws(self, area: Area) -> Points:
        """Some places where each scan may have been."""
        return np.take_along_axis(self.points, _resampled(self.scores(area)[1], _DRAWS), axis=1)

    def area(self, start: Area) -> Area:
        """The one that suits the scans' posteriors: a step of expectation maximisation."""
        tags = self.draws(start)
        centre = complex(tags.mean())
        return Area(centre.real, centre.imag, math.log(tags.var() / 2 + 0.1) / 2)

    def replaced(self, rows: Ints, other: "Evidence") -> "Evidence":
        points, logs = self.points.copy(), self.logs.copy()
        points[rows], logs[rows] = other
        return Evidence(points, logs)


class Likelihood:
    """Of layouts near `layout`, for which the points of integration are chosen.

    They are importance samples of the posterior on a disc round each scan's nearest anchor.
    """

    def __init__(self, walk: Walk, layout: Layout) -> None:
        corrected_m = layout.corrected(walk.ranges_m)
        # The arrays have an axis for a scan's anchors, one for scans and one for points.
        count = min(NEAREST, np.isfinite(corrected_m).sum(axis=1).max())
        self._anchors: Ints = np.argsort(corrected_m, axis=1)[:, :count].T.copy()
        ranges_m = np.take_along_axis(walk.ranges_m.T, self._anchors, axis=0)[..., None]
        self._heard = np.isfinite(ranges_m).astype(np.float32)
        self._ranges_m = np.nan_to_num(ranges_m).astype(np.float32)
        self._walk = walk

        sigma_m, scale = np.exp([layout.radio.log_sigma, layout.radio.log_scale])
        radii_m = np.fmin.reduce(corrected_m, axis=1).clip(0)[:, None] + 3 * sigma_m / scale + 1
        cells_m = radii_m / _COARSE**0.5
        centres = layout.places[self._anchors[0], None] @ [1, 1j]
        self._lay(centres + radii_m * _disc(_COARSE), np.pi * cells_m**2)
        self._blur_m: NDArray[Any] = (scale * cells_m).astype(np.float32)
        shares = self.scores(layout.with_radio(log_sigma=math.log(1.5 * sigma_m)))[1] ** 0.7
        self._blur_m = _BLUR * self._blur_m
        shares = 0.9 * shares / shares.sum(axis=1, keepdims=True) + 0.1 / _COARSE
        drawn = _resampled(shares, _POINTS)
        jitters = cells_m * np.random.default_rng(0).permutation(_disc(_POINTS))
        areas_m2 = np.pi * cells_m**2 / (_POINTS * np.take_along_axis(shares, drawn, axis=1))
        self._lay(np.take_along_axis(self._points, drawn, axis=1) + jitters, areas_m2)

    def scores(self, layout: Layout) -> tuple[Floats, Floats]:
        """Each scan's log likelihood, and its posterior over the points."""
        return self.evidence(layout).scores(layout.area)

    def draws(self, layout: Layout) -> Points:
        return self.evidence(layout).draws(layout.area)

    def area(self, layout: Layout) -> Area:
        return self.evidence(layout).area(layout.area)

    def evidence(self, layout: Layout) -> Evidence:
        logs = [(d.logs * self._heard[:, rows]).sum(axis=0) for rows, d, *_ in self._blocks(layout)]
        return Evidence(self._points, np.concatenate(logs) + self._log_areas)

    def rows_with(self, anchors: Mask) -> Ints:
        """The scans whose likelihood depends on any of these anchors."""
        return np.flatnonzero((anchors[self._anchors] * self._heard[..., 0]).any(axis=0))

    def gradients(self, layout: Layout) -> tuple[Floats, Floats]:
        """Each scan's log likelihood, and its gradient by the layout's vector."""
        x, y = _standardised(self._points, layout.area)
        squares, blocks = x * x + y * y, []
        for rows, density, distances_m, dx, dy in self._blocks(layout):
            logs = (density.logs * self._heard[:, rows]).sum(axis=0) + self._log_areas[rows]
            scores, posterior = _normalised(logs - squares[rows] / 2, layout.area)
            by_distance, by_radio = density.derivatives()
            weights = posterior * self._heard[:, rows]
            pull = weights * by_distance / distances_m
            own = [np.vecdot(pull, dx), np.vecdot(pull, dy)]
            own += [np.vecdot(weights, each) for each in by_radio]
            blocks.append((scores, posterior, np.transpose(own)))
        # `by_range` has an axis for scans, one for anchors, and one for x, y and the radio.
        scores, posterior, by_range = map(np.concatenate, zip(*blocks, strict=True))
        by_anchor = np.zeros((len(scores), len(layout.places), 3))
        by_anchor[np.arange(len(scores))[:, None], self._anchors.T] = by_range[..., _OWN]
        radio = sum(by_range[..., 2:].swapaxes(0, 1))
        area = [np.vecdot(posterior, each) / np.exp(layout.area.log_radius) for each in (x, y)]
        area.append(np.vecdot(posterior, squares) - 2)
        by_places = by_anchor[..., :2].reshape(len(scores), -1)
        return scores, np.column_stack([by_places, by_anchor[..., 2], radio, *area])

    def _lay(self, points: Points, areas_m2: Floats) -> None:
        self._points, self._log_areas = points.astype(np.complex64), np.log(areas_m2, dtype="f4")
        self._x, self._y = self._points.real.copy(), self._points.imag.copy()
        rises_m = np.zeros((self._walk.ranges_m.shape[1], points.shape[1]))  # for each anchor
        if self._walk.heights_m is not None:
            low_m, high_m = self._walk.tag_heights_m
            tag_m = low_m + (high_m - low_m) * (np.arange(points.shape[1]) * 2**0.5 % 1)
            rises_m = self._walk.heights_m[:, None] - tag_m
        self._rises_m2 = (rises_m**2 + RISE_M**2).astype(np.float32)

    def _blocks(self, layout: Layout) -> Iterator[tuple[slice, Density, Floats, Floats, Floats]]:
        """A few scans at a time: their rows, density, distances, and those in x and y."""
        x, y = layout.places.T.astype(np.float32)[:, self._anchors, None]
        biases_m = layout.biases_m[self._anchors, None].astype(np.float32)
        ranges_m: NDArray[Any] = self._ranges_m - biases_m
        step = _BLOCK // (len(self._anchors) * self._points.shape[1])
        for start in range(0, len(self._points), step):
            rows = slice(start, start + step)
            dx, dy = x[:, rows] - self._x[rows], y[:, rows] - self._y[rows]
            distances_m = np.sqrt(dx * dx + dy * dy + self._rises_m2[self._anchors[:, rows]])
            density = Density(ranges_m[:, rows], distances_m, layout.radio, self._blur_m[rows])
            yield rows, density, distances_m, dx, dy


def _standardised(points: Points, area: Area) -> tuple[Floats, Floats]:
    away = (points - complex(area.x_m, area.y_m)) * math.exp(-area.log_radius)
    return away.real, away.imag


def _normalised(joint: Floats, area: Area) -> tuple[Floats, Floats]:
    posterior = np.exp(joint - (most := joint.max(axis=1, keepdims=True)))
    posterior /= (sums := posterior.sum(axis=1, keepdims=True))
    return (most + np.log(sums))[:, 0].astype(float) - 2 * area.log_radius, posterior


def positions_of(walk: Walk, layout: Layout) -> Points:
    """Each scan's posterior mean."""
    return np.asarray(Likelihood(walk, layout).draws(layout).mean(axis=1))


def pair_gradients(pairs: Floats, layout: Layout) -> tuple[Floats, Floats]:
    """As `Likelihood.gradients`, for ranges between anchors."""
    ends, rows, count = pairs[:, :2].T.astype(int), np.arange(len(pairs)), len(layout.places)
    spans = layout.places[ends[0]] - layout.places[ends[1]]
    distances_m = np.sqrt((spans**2).sum(axis=1) + RISE_M**2)
    density = Density(pairs[:, 2] - layout.biases_m[ends].mean(axis=0), distances_m, layout.radio)
    by_distance, by_radio = density.derivatives()
    by_places, by_biases = np.zeros((len(pairs), count, 2)), np.zeros((len(pairs), count))
    for end, sign in zip(ends, (1, -1), strict=True):
        by_places[rows, end] = sign * spans * (by_distance / distances_m)[:, None]
        by_biases[rows, end] = by_radio[1] / 2
    by_area = np.zeros((len(pairs), len(Area._fields)))
    parts = [by_places.reshape(-1, 2 * count), by_biases, *by_radio, by_area]
    return density.logs, np.column_stack(parts)


def pair_information(pairs: Floats, layout: Layout) -> Floats:
    """Fisher's, by gradients at typical errors. A few pairs are fitted too well to show theirs."""
    ends, radio = pairs[:, :2].T.astype(int), layout.radio
    distances_m = np.linalg.norm(layout.places[ends[0]] - layout.places[ends[1]], axis=1)
    ranges_m = [quantile_m(distances_m, radio, share) for share in (0.1, 0.3, 0.5, 0.7, 0.9)]
    typical = [np.column_stack([*ends, each_m]) for each_m in ranges_m]
    gradients = np.vstack([pair_gradients(each, layout)[1] for each in typical])
    return np.asarray(gradients.T @ gradients / 5)


def best_place(walk: Walk, layout: Layout, anchor: int) -> Floats:
    """Where an anchor fits best of anywhere, as the others position the scans."""
    near = walk.nearest(anchor)
    tags = Likelihood(near.without(anchor), layout).draws(layout)
    reach_m = max(layout.corrected(near.ranges_m)[:3, anchor].mean(), 0) + 4
    places = tags[:3].mean() + reach_m * _disc(_COARSE)
    distances_m = np.hypot(np.abs(places[:, None, None] - tags), RISE_M).astype(np.float32)
    ranges_m = (near.ranges_m[:, anchor, None] - layout.biases_m[anchor]).astype(np.float32)
    logs = Density(ranges_m, distances_m, layout.radio, float(reach_m) / _COARSE**0.5).logs
    best = places[np.log(np.exp(logs).sum(axis=2)).sum(axis=1).argmax()]
    return np.array([best.real, best.imag])


@cache
def _disc(count: int) -> Points:
    """Points that cover the unit disc evenly: Vogel's spiral."""
    steps = np.arange(count) + 0.5
    return np.asarray(np.sqrt(steps / count) * np.exp(1j * np.pi * (5**0.5 - 1) * steps))


def _resampled(shares: Floats, count: int) -> Ints:
    """Systematic resampling of each row."""
    marks = (np.arange(count) + 0.5) / count
    return np.array([each.searchsorted(marks) for each in shares.cumsum(axis=1)])
