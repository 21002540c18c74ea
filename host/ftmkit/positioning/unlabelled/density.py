"""The distribution of a range at a given distance."""

from typing import NamedTuple

import numpy as np

from ...learning import Floats

RISE_M = 0.3  # between two boards whose heights are unknown

_LEAST_SIGMA_M = 0.2  # below which the model's own approximations would show
_OUTLIERS = 1e-4  # a density, per metre


class Radio(NamedTuple):
    """A range is exp(log_scale) * distance + offset_m, with noise that has an NLOS tail."""

    log_scale: float = 0
    offset_m: float = 0
    log_sigma: float = -0.5
    log_tail: float = -1.5  # the tail's width for each metre of distance
    log_sight: float = 2.7  # the distance at which half of all paths have a line of sight


class Density:
    """Student's t with five degrees of freedom. Without a line of sight its right half is wider."""

    def __init__(
        self, ranges_m: Floats, distances_m: Floats, radio: Radio, blur_m: Floats | float = 0
    ) -> None:
        """`blur_m` widens the noise, for distances that are only roughly known."""
        self._scale, own_m, tail, sight_m = np.exp([radio.log_scale, *radio[2:]]).tolist()
        self._sigma_m = (own_m**2 + _LEAST_SIGMA_M**2 + blur_m**2) ** 0.5
        self._own_share = (own_m / self._sigma_m) ** 2
        self._distances_m, self._tail_m = distances_m, tail * (distances_m + 2)
        self._errors_m = ranges_m - float(radio.offset_m) - self._scale * distances_m
        self._wide_m = self._sigma_m + self._tail_m * (self._errors_m > 0)
        self._mean_m = self._sigma_m + self._tail_m / 2
        self._seen = 1 / (1 + np.square(distances_m / sight_m))
        self._narrow = narrow = 5 / (5 + np.square(self._errors_m / self._sigma_m))
        self._wide = wide = 5 / (5 + np.square(self._errors_m / self._wide_m))
        self._los = 0.38 / self._sigma_m * self._seen * narrow * narrow * narrow
        self._nlos = 0.38 / self._mean_m * (1 - self._seen) * wide * wide * wide
        self._sum = self._los + self._nlos + _OUTLIERS
        self.logs: Floats = np.log(self._sum)

    def derivatives(self) -> tuple[Floats, list[Floats]]:
        """Of `logs`: by the distance, and by each field of the radio."""
        los, nlos, sigma_m = self._los / self._sum, self._nlos / self._sum, self._sigma_m
        by_offset = los * self._narrow / sigma_m**2 + nlos * self._wide / np.square(self._wide_m)
        by_offset *= 1.2 * self._errors_m
        by_wide, by_mean = 6 * nlos * (1 - self._wide) / self._wide_m, nlos / self._mean_m
        by_sigma = los * (5 - 6 * self._narrow) + sigma_m * (by_wide - by_mean)
        by_tail = self._tail_m * (by_wide * (self._errors_m > 0) - by_mean / 2)
        by_sight = 2 * (los - (los + nlos) * self._seen)
        by_scale = self._scale * self._distances_m * by_offset
        by_distance = (by_scale - by_sight) / self._distances_m + by_tail / (self._distances_m + 2)
        return by_distance, [by_scale, by_offset, by_sigma * self._own_share, by_tail, by_sight]


def quantile_m(distances_m: Floats, radio: Radio, share: float) -> Floats:
    """Of the range at each distance. Walls put the median above the most likely range."""
    modes_m = radio.offset_m + np.exp(radio.log_scale) * distances_m
    errors_m = np.sinh(steps := np.linspace(-3.5, 5, 400))  # close together near 0
    logs = Density(modes_m[:, None] + errors_m, distances_m[:, None], radio).logs
    shares = (np.exp(logs) * np.cosh(steps)).cumsum(axis=1)
    return np.asarray(modes_m + errors_m[(shares < share * shares[:, -1:]).sum(axis=1)])
