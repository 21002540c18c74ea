"""Following one tag: a particle filter that takes a range, or a survey's fix, at a time.

Ranges to two anchors fit two places, and a Kalman filter can lock on to the wrong one.
docs/methods.md has the model.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..learning import Floats

GAP_S = 30  # after which a tag may be anywhere

_COUNT = 512  # particles
_INJECTED = 32  # particles that each resampling draws from the latest reading alone
_INJECTED_SHARE = 1e-4
_SURPRISING = 2e-3  # a likelihood. A second one soon after means that the tag may be lost
_SURPRISE_KEPT = 0.85  # at each reading
_SPEEDS = np.array([0.15, 1.0])  # in m/s on each axis: lingering, and walking
_SPEED_CHANGES_HZ = 0.03
_COURSE_S = 5  # the time for which a tag keeps its velocity
_DRIFT = np.array([[0.1], [0.1], [0.05]])  # of x, y and z, in metres per root second
_OFFSET_M, _OFFSET_S = 0.35, 60  # the bias that all ranges share, and its correlation time
_LEAST_STEP_S = 0.1
# Successive errors are correlated, so the likelihood is tempered by this exponent.
_TEMPER = 0.85
_OPEN_ODDS = (-100, 3)  # so that a few NLOS ranges end the belief in an open room


class Tracker:
    """`heights_m` bound z. The same readings always give the same track."""

    def __init__(self, heights_m: tuple[float, float]) -> None:
        self._heights_m = heights_m
        self._random = np.random.default_rng(0)
        self._time_s = -math.inf
        self._state = np.zeros((7, _COUNT))  # x, y, z, two velocities, typical speed, and offset
        self._weights = np.full(_COUNT, 1 / _COUNT)
        self._surprises = 0.0
        self._open = 0.0  # the log odds of an open room against one with walls

    def add_range(
        self, time_s: float, anchor: Sequence[float], range_m: float, sigma_m: float
    ) -> None:
        ring = partial(self._ring, anchor, range_m)
        self._advance(time_s, ring)
        offsets = self._state[:3] - np.reshape(anchor, (3, 1))
        short_m = np.minimum(self._state[6], 0)  # an offset that reads long is in the tail below
        errors_m = range_m - short_m - np.sqrt((offsets * offsets).sum(axis=0))
        errors = errors_m / (0.45 * sigma_m)
        los = 0.83 / sigma_m * (1 + errors * errors / 4) ** -2.5
        tail_m = 0.5 + 0.25 * max(range_m, 0)
        nlos = (1 + np.tanh(1.25 * errors)) * np.exp(-np.maximum(errors_m, 0) / tail_m)
        nlos /= 2 * tail_m
        # Behind walls the chance of a line of sight falls with the distance.
        chances = 0.98, 2 / (4 + max(range_m, 0))
        seen = los @ self._weights, nlos @ self._weights
        in_open, behind_walls = (p * seen[0] + (1 - p) * seen[1] + 1e-3 for p in chances)
        chance = chances[1] + (chances[0] - chances[1]) / (1 + math.exp(-self._open))
        odds = self._open + math.log(in_open / behind_walls)
        self._open = min(max(odds, _OPEN_ODDS[0]), _OPEN_ODDS[1])
        self._weigh(chance * los + (1 - chance) * nlos + 1e-4, ring)

    def add_fix(self, time_s: float, position: Sequence[float], radius_m: float) -> None:
        around = partial(self._around, position, sigma_m := max(radius_m, 0.1) / 2.5)
        self._advance(time_s, around)
        squares = ((self._state[:2] - np.reshape(position[:2], (2, 1))) ** 2).sum(axis=0)
        self._weigh((1 + squares / (4 * sigma_m**2)) ** -3, around)

    def start_at(self, position: Sequence[float], radius_m: float) -> None:
        self._resample(partial(self._around, position, radius_m / 2.5), 3 * _COUNT // 4, 0.999)

    def estimate(self) -> tuple[list[float], float]:
        """x, y and z, and the variance of x and y together."""
        mean = self._state[:3] @ self._weights
        offsets = self._state[:2] - mean[:2, None]
        return mean.tolist(), float((offsets * offsets).sum(axis=0) @ self._weights)

    def _advance(self, time_s: float, proposal: Callable[[int], Floats]) -> None:
        """The prediction step. `proposal` draws positions from the new reading alone."""
        elapsed_s = time_s - self._time_s
        if not -1 < elapsed_s < GAP_S:  # a clock that goes back is that of a restarted tag
            self._state = self._at_rest(proposal(_COUNT))
            self._weights = np.full(_COUNT, 1 / _COUNT)
            self._time_s = time_s
            return
        if self._weights @ self._weights > 2 / _COUNT:
            self._resample(proposal, _INJECTED, _INJECTED_SHARE)
        if elapsed_s >= _LEAST_STEP_S:
            self._move(elapsed_s)
            self._time_s = time_s

    def _move(self, elapsed_s: float) -> None:
        state, random = self._state, self._random
        changed = random.random(_COUNT) < _SPEED_CHANGES_HZ * elapsed_s
        state[5, changed] = _SPEEDS.sum() - state[5, changed]
        kept, noise = math.exp(-elapsed_s / _COURSE_S), random.standard_normal((6, _COUNT))
        velocity = kept * state[3:5] + math.sqrt(1 - kept * kept) * state[5] * noise[3:5]
        state[:2] += (state[3:5] + velocity) * (elapsed_s / 2)
        state[:3] += _DRIFT * math.sqrt(elapsed_s) * noise[:3]
        state[3:5] = velocity
        kept = math.exp(-elapsed_s / _OFFSET_S)
        state[6] = kept * state[6] + math.sqrt(1 - kept * kept) * _OFFSET_M * noise[5]
        state[2].clip(*self._heights_m, out=state[2])

    def _resample(self, proposal: Callable[[int], Floats], injected: int, share: float) -> None:
        kept = _COUNT - injected
        marks = (np.arange(kept) + self._random.random()) / kept
        state = self._state[:, self._weights.cumsum()[:-1].searchsorted(marks)]
        blur_m = min(0.1 * math.sqrt(self.estimate()[1]), 0.5)
        state[:2] += blur_m * self._random.standard_normal((2, kept))
        self._state = np.hstack([state, self._at_rest(proposal(injected))])
        self._weights = np.repeat([(1 - share) / kept, share / injected], [kept, injected])

    def _at_rest(self, places: Floats) -> Floats:
        state = np.zeros((7, count := places.shape[1]))
        state[:2], state[2] = places, self._random.uniform(*self._heights_m, count)
        state[5] = np.resize(_SPEEDS, count)
        state[3:5] = state[5] * self._random.standard_normal((2, count))
        state[6] = self._random.normal(0, _OFFSET_M, count)
        return state

    def _around(self, position: Sequence[float], sigma_m: float, count: int) -> Floats:
        return self._random.normal(np.reshape(position[:2], (2, 1)), sigma_m, (2, count))

    def _ring(self, anchor: Sequence[float], range_m: float, count: int) -> Floats:
        """Half on the circle of the range, and half within, in case the range is NLOS."""
        radii_m = range_m * np.minimum(1, self._random.uniform(0.3, 1.7, count))
        angles = self._random.uniform(0, 2 * math.pi, count)
        x_m, y_m = anchor[:2]
        return np.array([x_m + radii_m * np.cos(angles), y_m + radii_m * np.sin(angles)])

    def _weigh(self, likelihoods: Floats, proposal: Callable[[int], Floats]) -> None:
        surprised = likelihoods @ self._weights < _SURPRISING
        self._weights *= likelihoods**_TEMPER
        self._weights /= self._weights.sum()
        if surprised and self._surprises > 0.3:
            self._resample(proposal, 3 * _COUNT // 4, share=0.1)
        self._surprises = _SURPRISE_KEPT * self._surprises + surprised
