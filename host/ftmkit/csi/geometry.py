"""The baselines: triangulation and trilateration from the direct paths, by least squares."""

from functools import partial
from typing import Literal, cast

import numpy as np
from pydantic import Field
from scipy.optimize import least_squares

from ..data.records import Record
from ..errors import UserError
from .angles import Sighting, Sightings
from .arrays import Subarrays
from .capture import LIGHT_M_S, Floats
from .svr import INPUTS

Input = Literal["angle", "amplitude", "delay"]

_STARTS = 15  # a side of the grid over the survey, whose best point starts the fit


class Geometry(Record):
    """The survey gives the height, the side of the array, and the line from distance to power."""

    method: Literal["geometry"] = "geometry"
    input: Input
    low_m: tuple[float, float]
    high_m: tuple[float, float]
    height_m: float
    slope: float
    offset: float
    spread: float = Field(gt=0)  # the scale of the robust loss on the residuals

    def locate(self, sightings: Sightings) -> Floats:
        return np.array([self._fitted(each) for each in sightings])

    def _fitted(self, sighting: Sighting) -> Floats:
        def residuals(at_m: Floats) -> Floats:
            places_m = np.insert(at_m, 2, self.height_m, axis=-1)
            line = self.slope * _expected(self.input, sighting.subarrays, places_m) + self.offset
            found = _residuals(self.input, sighting, line)
            return found.reshape(*at_m.shape[:-1], -1) / self.spread

        sides_m = np.linspace(self.low_m, self.high_m, _STARTS).T
        starts_m = np.stack(np.meshgrid(*sides_m), axis=-1).reshape(-1, 2)
        start_m = starts_m[abs(residuals(starts_m)).sum(axis=1).argmin()]
        reach_m = np.ptp(sides_m, axis=1).max() + 0.01  # nearly parallel angles meet far away
        bounds_m = sides_m.min(axis=1) - reach_m, sides_m.max(axis=1) + reach_m
        found = least_squares(residuals, start_m, bounds=bounds_m, loss="soft_l1", max_nfev=50)
        return np.asarray(found.x)


def fit_geometry(sightings: Sightings, places_m: Floats, name: str) -> Geometry:
    subarrays = sightings[0].subarrays
    if len(subarrays.members) == 1 and not (name == "angle" and subarrays.steps_m[0]):
        raise UserError(
            f"One small array gives one {name}, which fixes no place. Use `method` svr or chain."
        )
    expected = _expected(name, subarrays, places_m)
    seen = np.array([each.direct[:, INPUTS[name]] for each in sightings])
    slope = np.polyfit(expected.ravel(), seen.ravel(), 1)[0] if name == "amplitude" else 1
    offset = 0 if name == "angle" else np.median(seen - slope * expected)
    residuals = [*map(partial(_residuals, name), sightings, slope * expected + offset)]
    return Geometry(
        input=cast(Input, name),
        low_m=places_m[:, :2].min(axis=0).tolist(),
        high_m=places_m[:, :2].max(axis=0).tolist(),
        height_m=np.median(places_m[:, 2]),
        slope=slope,
        offset=offset,
        spread=np.quantile(np.abs(residuals), 0.8).item() + 1e-6,
    )


def _residuals(name: str, sighting: Sighting, expected: Floats) -> Floats:
    if name == "angle":
        return sighting.residuals(expected)
    return np.asarray(sighting.direct[:, INPUTS[name]] - expected)


def _expected(name: str, subarrays: Subarrays, places_m: Floats) -> Floats:
    """In free space, at each sub-array."""
    if name == "angle":
        return subarrays.towards(places_m)
    lengths_m = np.linalg.norm(places_m[..., None, :] - subarrays.centres_m, axis=-1, keepdims=True)
    delays_ns, powers_db = lengths_m / LIGHT_M_S * 1e9, -20 * np.log10(lengths_m + 1e-3)
    return np.asarray(delays_ns if name == "delay" else powers_db)
