"""A site's bias, reading = scale * distance + offset, as a posterior over a grid of hypotheses.

One placement cannot tell a scale from an offset, or either from its own multipath. So the prior
says which kinds of site occur. docs/methods.md lists them.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from ..learning import Floats
from .guards import interval_of
from .model import Interval

# A placement's own error follows Student's t, and is wider where it reads long. Its size is one of
# these in metres, and that much again for each _NOISE_DOUBLES_M of the reading.
_NOISE_M = np.array([0.06, 0.12, 0.25, 0.5, 1, 2])
_NOISE_DOUBLES_M = 12
_DEGREES, _LONG_SIDE = 4, 1.4
_SHARED = 0.5  # the chance that an anchor has the bias of the others
_MAY_BE_RIGHT = 1 / 3  # with this chance an estimate is left alone
_NEAR_M, _FAR_M = 2, 8  # a line is made for at least this span
_DRAWS = 4000


class Placement(NamedTuple):
    """The sessions of one anchor with the tag at one place."""

    true_m: float
    read_m: float  # their median
    scatter_m: Floats  # each one's difference from that


class Line(NamedTuple):
    scale: float
    offset_m: float

    def distance_m(self, read_m: Floats) -> Floats:
        return np.asarray(np.maximum((read_m - self.offset_m) / self.scale, 0))


UNBIASED = Line(1, 0)


class Bias:
    """One anchor's posterior. `line` is its median, unless the estimate may well be right."""

    def __init__(
        self, hypotheses: Floats, chances: Floats, placements: Sequence[Placement]
    ) -> None:
        likely = chances > 1e-7
        self._hypotheses, self._chances = hypotheses[:, likely], chances[likely]
        self._placements = placements
        truths_m = [each.true_m for each in placements]
        self._span_m = min(_NEAR_M, *truths_m), max(_FAR_M, *truths_m)
        scale, offset_m, _ = self._hypotheses
        near_m, far_m = (
            np.quantile(scale * m + offset_m, 0.5, weights=self._chances, method="inverted_cdf")
            for m in self._span_m
        )
        slope = round(float(far_m - near_m) / np.ptp(self._span_m), 4)
        self.line = Line(float(slope), round(float(near_m - slope * self._span_m[0]), 3))
        if self._chances[(scale == 1) & (offset_m == 0)].sum() > _MAY_BE_RIGHT:
            self.line = UNBIASED

    @cached_property
    def interval(self) -> Interval:
        """Of the calibrated estimate at a new placement, from draws of all that may be."""
        random = np.random.default_rng(0)
        drawn = random.choice(len(self._chances), _DRAWS, p=self._chances / self._chances.sum())
        scale, offset_m, noise_m = self._hypotheses[:, drawn]
        true_m = random.uniform(self._span_m[0], 2 * self._span_m[1], _DRAWS)
        read_m = scale * true_m + offset_m
        errors = random.standard_t(_DEGREES, _DRAWS)
        read_m += errors * _size_m(noise_m, read_m, errors > 0)
        read_m += random.choice(np.hstack([each.scatter_m for each in self._placements]), _DRAWS)
        return interval_of(self.line.distance_m(read_m), true_m)


def biases_of(anchors: Sequence[Sequence[Placement]], by_chip: bool) -> list[Bias]:
    """Of each anchor, from its own placements and, as far as they agree, from the others'.

    `by_chip` says that the readings are the chip's own: a mean of frames, which is seldom right.
    """
    hypotheses, prior = _prior(by_chip)[:3], _prior(by_chip)[3]
    own = [
        sum((_log_likelihoods(hypotheses, each) for each in placements), np.zeros_like(prior))
        for placements in anchors
    ]
    # An anchor shares the site's bias, or else has one that is drawn from the prior.
    apart = [np.log(1 - _SHARED) + logsumexp(prior + each) for each in own]
    evidence = [np.logaddexp(np.log(_SHARED) + a, b) for a, b in zip(own, apart, strict=True)]
    site, found = prior + sum(evidence), []
    for placements, likelihoods, own_evidence in zip(anchors, own, evidence, strict=True):
        others = site - own_evidence
        before = np.logaddexp(
            np.log(_SHARED) + others - logsumexp(others), np.log(1 - _SHARED) + prior
        )
        found.append(Bias(hypotheses, softmax(before + likelihoods), placements))
    return found


def _log_likelihoods(hypotheses: Floats, placement: Placement) -> Floats:
    scale, offset_m, noise_m = hypotheses
    expected_m = scale * placement.true_m + offset_m
    errors_m = placement.read_m - expected_m
    size_m = _size_m(noise_m, expected_m, errors_m > 0)
    falls = (_DEGREES + 1) / 2 * np.log1p((errors_m / size_m) ** 2 / _DEGREES)
    return np.asarray(-np.log(size_m) - falls)


def _size_m(noise_m: Floats, read_m: Floats, long: np.ndarray) -> Floats:
    return noise_m * (1 + np.abs(read_m) / _NOISE_DOUBLES_M) * np.where(long, _LONG_SIDE, 1)


@cache
def _prior(by_chip: bool) -> Floats:
    """Four rows: each hypothesis's scale, offset, noise and log probability."""
    one, none = np.array([[1.0], [1]]), np.array([[0.0], [1]])
    quiet, outdoors, indoors = _noise(0.15, 0.6), _noise(0.45, 0.5), _noise(1, 0.6)
    varied, right = _noise(0.3, 1), 0.2 if by_chip else 0.38
    kinds = (
        (right, one, none, outdoors),  # already right
        (0.28, one, _offsets(-4, 6, 0.1, 0.5, 1.8), quiet),  # shifted by the hardware
        (0.02, one, _offsets(6, 60, 0.25, 10, 20), outdoors),
        (0.46 - right, _scales(0.8, 1.7, 0.015, 1.15, 0.12), _offsets(-4, 6, 0.2, 0, 1.5), varied),
        (0.18, _scales(1.2, 8, 0.03, 2.2, 0.4), _offsets(-4, 6, 0.4, 0, 1.2), indoors),  # stretched
        (0.05, _scales(1, 5, 0.05, 1.6, 0.35), _offsets(6, 60, 0.75, 10, 20), indoors),  # both
        (0.01, _scales(0.51, 1.02, 0.04, 1, 0.4), _offsets(-12, 4, 0.4, 0, 5), outdoors),  # short
    )
    parts = []
    for chance, scales, offsets, noise in kinds:
        grid = np.meshgrid(scales[0], offsets[0], _NOISE_M, indexing="ij")
        chances = chance * np.einsum("i,j,k", scales[1], offsets[1], noise)
        parts.append(np.reshape([*grid, np.log(chances)], (4, -1)))
    return np.hstack(parts)


def _offsets(least: float, most: float, step: float, mean: float, deviation: float) -> Floats:
    """Two rows: values, and their chances under a normal distribution."""
    values = np.arange(least, most, step).round(6)
    return np.array([values, _normal(values, mean, deviation)])


def _scales(least: float, most: float, step: float, median: float, deviation: float) -> Floats:
    """The same under a log-normal one."""
    logs, chances = _offsets(np.log(least), np.log(most), step, np.log(median), deviation)
    return np.array([np.exp(logs), chances])


def _noise(median_m: float, deviation: float) -> Floats:
    return _normal(np.log(_NOISE_M), np.log(median_m), deviation)


def _normal(values: Floats, mean: float, deviation: float) -> Floats:
    return np.asarray(softmax(-(((values - mean) / deviation) ** 2) / 2))
