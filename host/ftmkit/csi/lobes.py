"""Grating lobes: with antennas over half a wavelength apart, several directions look the same."""

from itertools import product

import numpy as np

from .arrays import Subarrays
from .capture import Floats

_MARGIN = 0.1  # of the beam's width. An error may carry a direction this far past the array's end
_BROADSIDE = 0.05  # how much a source at broadside is preferred, which settles a tie


def aliases_of(sines: Floats, subarrays: Subarrays, wavelength_m: float) -> list[Floats]:
    """The other directions that one sub-array cannot tell from this one."""
    periods = _periods(subarrays, wavelength_m)
    turns = [range(-int(2.1 / each), int(2.1 / each) + 1) if each else [0] for each in periods]
    farthest = 1 + _MARGIN * (periods / subarrays.members.shape[1:]).max()
    others = [sines + periods * each for each in product(*turns) if any(each)]
    return [each for each in others if np.linalg.norm(each) <= farthest]


def disambiguated(sines: Floats, subarrays: Subarrays, wavelength_m: float) -> Floats:
    """Choose the alias nearest broadside, or on a long line, those that point at one source."""
    periods, wanted = _periods(subarrays, wavelength_m), np.zeros_like(sines)
    for panel in np.unique(subarrays.panels) if not periods[0] and periods[1] else ():
        if len(each := np.flatnonzero(subarrays.panels == panel)) > 1:
            along_m = subarrays.centres_m[each] @ subarrays.axes[each[0], 1]
            wanted[each, 1] = _of_one_source(sines[each, 1], along_m - along_m.mean(), periods[1])
    return nearest(sines, wanted, subarrays, wavelength_m)


def nearest(sines: Floats, wanted: Floats, subarrays: Subarrays, wavelength_m: float) -> Floats:
    """Of each direction and its aliases, the one that is nearest to the `wanted` one."""
    periods = _periods(subarrays, wavelength_m)
    return np.asarray(sines - periods * np.rint((sines - wanted) / np.where(periods, periods, 1)))


def _periods(subarrays: Subarrays, wavelength_m: float) -> Floats:
    return np.array([wavelength_m / step_m if step_m else 0 for step_m in subarrays.steps_m])


def _of_one_source(sines: Floats, along_m: Floats, period: float) -> Floats:
    """The sines at which the sub-arrays would see the source that fits them best."""
    radians, ranges_m = np.meshgrid(np.linspace(-1.55, 1.55, 100), np.geomspace(0.5, 100, 30))
    x_m, y_m = (np.reshape(ranges_m * part(radians), (-1, 1)) for part in (np.sin, np.cos))
    seen = (x_m - along_m) / np.hypot(x_m - along_m, y_m)
    fits = np.cos(2 * np.pi * (seen - sines) / period) - _BROADSIDE * seen**2
    return np.asarray(seen[fits.sum(axis=1).argmax()])
