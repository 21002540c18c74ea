"""A surveyed site: the calibration, and a model from a capture to a position."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from ..anchors import Position
from ..data import records
from ..errors import UserError
from .angles import Sighting
from .arrays import subarrays_of
from .calibration import Calibration
from .capture import Floats
from .chain import Chain
from .geometry import Geometry
from .svr import Svr

VERSION = 1

Model = Svr | Chain | Geometry


class Place(NamedTuple):
    x_m: float
    y_m: float
    unfamiliar: bool  # the capture is unlike the survey's, so the place may be far off


class Site(records.Record):
    format: Literal["ftmkit-csi-site"] = "ftmkit-csi-site"
    version: Literal[1] = 1
    method: str
    uncertainty_m: float  # nine in ten held-out captures were within this
    height_m: float
    powers_db: tuple[float, float]  # the bounds of a familiar capture
    misfit: float
    calibration: Calibration
    model: Model = Field(discriminator="method")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        antennas = len(self.calibration.antennas_m)
        if isinstance(self.model, Svr):
            subarrays = subarrays_of(np.array(self.calibration.antennas_m))
            if len(self.model.factors) != 4 * len(subarrays.members):
                raise ValueError("the model is not for these antennas")
        if isinstance(self.model, Chain):
            sizes = self.model.aiming.sizes, self.model.placing.sizes
            if sizes != ((2 * antennas - 2, 1), (antennas + 1, 2)):
                raise ValueError("the networks are not for these antennas")
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        return records.load(cls, path, "csi-site", "ftmkit csi fit", {"version": VERSION})

    def save(self, path: Path) -> None:
        if len(self.model_dump_json()) > 0.99 * records.MAX_FILE_BYTES:
            raise UserError("The site would be too large to open. Use fewer captures or inputs.")
        records.save(self.model_dump(), path, (",", ":"))

    @property
    def panels_m(self) -> dict[str, Position]:
        """The middle of each line or rectangle, for a map."""
        subarrays = subarrays_of(np.array(self.calibration.antennas_m))
        return {
            f"array {number + 1}": tuple(
                subarrays.centres_m[subarrays.panels == number].mean(axis=0)
            )
            for number in np.unique(subarrays.panels)
        }

    def locate(self, sightings: Sequence[Sighting]) -> list[Place]:
        """They were made with the site's calibration."""
        found_m, (low_db, high_db) = self.model.locate(sightings), self.powers_db
        strange = misfits(sightings, found_m, self.height_m) > self.misfit
        heard_db = powers_db(sightings)
        strange |= (heard_db < low_db) | (heard_db > high_db)
        return [
            Place(x, y, bool(flag)) for (x, y), flag in zip(found_m.tolist(), strange, strict=True)
        ]


def misfits(sightings: Sequence[Sighting], found_m: Floats, height_m: float) -> Floats:
    """How far the measured sines are, in the median, from those of the place that was found."""
    expected = sightings[0].subarrays.towards(np.insert(found_m, 2, height_m, axis=1))
    apart = [each.astray(sines) for each, sines in zip(sightings, expected, strict=True)]
    return np.asarray(np.median(np.linalg.norm(apart, axis=2), axis=1))


def powers_db(sightings: Sequence[Sighting]) -> Floats:
    return np.array([20 * np.log10(np.linalg.norm(each.capture.csi)) for each in sightings])
