"""Frequency estimation on one axis: a delay over the subcarriers, a sine over the antennas."""

from typing import NamedTuple, Self

import numpy as np

from .capture import Complexes, Floats

_BATCH = 2**21  # values on the grid at a time


class Axis(NamedTuple):
    """A wave with a parameter p has the phases p·`radians`, and p is sought within ±`limit`."""

    radians: Floats
    limit: float

    @classmethod
    def of_delays(cls, offsets_hz: Floats) -> Self:
        return cls(-2 * np.pi * offsets_hz, 0.5 / float(np.median(np.diff(offsets_hz))))

    @classmethod
    def of_sines(cls, places_m: Floats, wavelength_m: float) -> Self:
        """Past the limit, directions repeat."""
        limit = min(1, wavelength_m / 2 / (places_m[1] - places_m[0])) if len(places_m) > 1 else 0
        return cls(2 * np.pi * places_m / wavelength_m, limit)

    @property
    def cell(self) -> float:
        """The resolution: two waves that are closer make one peak."""
        return float(2 * np.pi / np.ptp(self.radians)) if self.limit else np.inf

    def grid(self, per_cell: float) -> Floats:
        half = int(np.ceil(per_cell * self.limit / self.cell))
        return np.linspace(-self.limit, self.limit, 2 * half + 1)

    def waves(self, parameters: Floats) -> Complexes:
        return np.asarray(np.exp(1j * parameters[..., None] * self.radians))

    def step(self, turned: Complexes) -> Floats:
        """A Newton step to the peak. `turned` is the signal, derotated by the current estimate."""
        total, first, second = np.moveaxis(turned @ np.vander(self.radians, 3, True), -1, 0)
        slope = (total.conj() * first).imag
        curvature = (total.conj() * second).real - abs(first) ** 2
        # Away from the peak the curvature misleads, and that of a single wave bounds it.
        least = 0.5 * abs(total) ** 2 * self.radians.var() + 1e-300
        step = slope / np.maximum(curvature, least)
        return np.asarray(step.clip(-self.cell / 4, self.cell / 4))

    def peaks(self, signals: Complexes) -> Floats:
        """The strongest wave's parameter in each row."""
        grid = self.grid(4)
        back = self.waves(-grid).T
        batches = np.array_split(signals, 1 + len(signals) * len(grid) // _BATCH)
        found = grid[np.concatenate([abs(batch @ back).argmax(axis=1) for batch in batches])]
        for _ in range(3):
            found += self.step(signals * self.waves(-found))
        return np.asarray(found)
