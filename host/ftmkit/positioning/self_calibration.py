"""The ranges' offsets and scale, learned among known anchors with no true position."""

import math
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..learning import Floats
from .unlabelled.density import Radio, quantile_m
from .unlabelled.fit import Fitted, fit, freedom
from .unlabelled.layout import Layout
from .unlabelled.likelihood import NEAREST, Likelihood, positions_of
from .unlabelled.walk import Walk

# The prior's standard deviations: of the scale's logarithm, the offset, and each anchor's own.
USUAL = 0.3, 15, 0.4
_AS_READ, _SHARED, _BY_ANCHOR = (0, 0, 0), (0.3, 15, 0), (0.3, 15, 1.5)
# The log likelihood that held-out places must gain. Multipath alone gives each anchor some offset.
_LEAST_GAINS = {_SHARED: 4, _BY_ANCHOR: 12}
_SHORT_WALK = 20  # places. With fewer, one wall can pass for an offset
_LEAST_CHANGE_M = 0.3  # a smaller one is within the error of the fit


class Correction(NamedTuple):
    """A typical range is scale * distance + its anchor's offset."""

    scale: float
    offsets_m: Floats
    sigma_m: float  # of a corrected range, at least


def fit_radio(walk: Walk, places: Floats) -> Fitted:
    """The radio that suits the anchors. An offset or scale far from right needs its own start."""
    plain = Layout.around(places)
    starts, least_m = [plain], float(np.quantile(np.fmin.reduce(walk.ranges_m, axis=1), 0.1))
    if not -1 < least_m < 4:
        starts.append(plain.with_radio(log_scale=0.3, offset_m=least_m - 2, log_sigma=0.5))
    if not 0.5 < (scale := rough_scale(walk, places)) < 2:
        starts.append(plain.with_radio(log_scale=math.log(scale), log_sigma=0.5))
    sigmas = freedom(len(places), *USUAL)
    return max((fit(walk, start, sigmas) for start in starts), key=lambda each: each.log_posterior)


def correction_of(walk: Walk, layout: Layout) -> Correction | None:
    """None unless it helps held-out places. `layout` is from `fit_radio`."""
    shared = replace(layout, biases_m=np.zeros(count := len(layout.places)))
    as_read = replace(shared, radio=Radio())
    halves = _halves(walk, shared)
    best, chosen = _held_out(halves, as_read, freedom(count, *_AS_READ)), None
    for prior in [_SHARED, _BY_ANCHOR] if np.count_nonzero(walk.counts) >= 5 else [_SHARED]:
        least_gain = _LEAST_GAINS[prior] * max(1, _SHORT_WALK / walk.places)
        if (score := _held_out(halves, shared, freedom(count, *prior))) > best + least_gain:
            best, chosen = score, freedom(count, *prior)
    if chosen is None:
        return None
    correction = _typical(walk, fit(walk, shared, chosen).layout)
    changes_m = walk.ranges_m - (walk.ranges_m - correction.offsets_m) / correction.scale
    return correction if np.nanmean(np.abs(changes_m)) > _LEAST_CHANGE_M else None


def _halves(walk: Walk, layout: Layout) -> list[Walk]:
    """Cut across its longer side. A wall lengthens the ranges in one half, an offset in both."""
    tags = positions_of(walk, layout)
    along = np.sqrt(np.mean((tags - tags.mean()) ** 2))
    return [*map(walk.at, np.array_split(np.argsort((tags * along.conjugate()).real), 2))]


def _held_out(halves: list[Walk], start: Layout, sigmas: Layout) -> float:
    total = 0.0
    for train, test in (halves, halves[::-1]):
        layout = replace(fit(train, start, sigmas).layout, area=start.area)
        total += test.weight * Likelihood(test, layout).scores(layout)[0].sum()
    return total


def _typical(walk: Walk, layout: Layout) -> Correction:
    """The line through the median ranges at a near and a far distance."""
    distances_m = np.sort(layout.corrected(walk.ranges_m), axis=1)[:, :NEAREST]
    near_m, far_m = np.nanquantile(distances_m, [0.15, 0.6]).clip(1).tolist()
    far_m = max(far_m, near_m + 1)
    low_m, high_m = quantile_m(np.array([near_m, far_m]), layout.radio, 0.5).tolist()
    scale = (high_m - low_m) / (far_m - near_m)
    sigma_m = 1.3 * math.exp(layout.radio.log_sigma) / scale  # Student's t is wider than its scale
    return Correction(scale, low_m - scale * near_m + layout.biases_m, sigma_m)


def rough_scale(walk: Walk, places: Floats) -> float:
    """Two ranges differ by at most the distance between their anchors, times the scale."""
    ratios = [
        np.fmax.reduce(np.abs(walk.ranges_m[:, a] - walk.ranges_m[:, b])) / apart_m
        for a, b in combinations(np.argsort(-walk.counts)[:NEAREST], 2)
        if (apart_m := math.dist(places[a], places[b]))
    ]
    return float(np.median([each for each in ratios if each > 0] or 1))
