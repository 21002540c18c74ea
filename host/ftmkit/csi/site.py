"""A surveyed site: the calibration, and a model from a capture to a position."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, Self, cast

import numpy as np
from pydantic import Field, model_validator

from ..anchors import Position
from ..data import records
from ..data.messages import PositionRow
from ..errors import UserError, log
from ..positioning.fixes import UNFAMILIAR
from ..positioning.survey import means_by
from ..text import counted
from .angles import Sightings, sighting_of
from .arrays import subarrays_of
from .calibration import Calibration
from .capture import Capture, Floats
from .chain import Chain
from .geometry import Geometry
from .quality import FLAGS, quality_of
from .readers import Setup, map_captures
from .references import places_in
from .svr import Svr

VERSION = 1

Model = Svr | Chain | Geometry


class Place(NamedTuple):
    x_m: float
    y_m: float
    unfamiliar: bool  # the capture is unlike the survey's, so the place may be far off


class CaptureRow(PositionRow):
    file: str


class Site(records.Record):
    format: Literal["ftmkit-csi-site"] = "ftmkit-csi-site"
    version: Literal[1] = 1
    method: str
    uncertainty_m: float  # the 90th percentile of the held-out errors
    height_m: float
    powers_db: tuple[float, float]  # the bounds of a familiar capture
    misfit: float  # and the bound of its `angle_residuals`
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
        middles_m = means_by(subarrays.panels, subarrays.centres_m).tolist()
        return {f"array {number}": tuple(at) for number, at in enumerate(middles_m, 1)}

    def locate(self, sightings: Sightings) -> list[Place]:
        """`sightings` must be made with the site's calibration."""
        found_m, (low_db, high_db) = self.model.locate(sightings), self.powers_db
        is_novel = angle_residuals(sightings, found_m, self.height_m) > self.misfit
        heard_db = powers_db(sightings)
        is_novel |= (heard_db < low_db) | (heard_db > high_db)
        return [*map(Place, *found_m.T.tolist(), is_novel.tolist())]

    def locate_files(
        self, paths: list[Path] | None, survey: Path | None, transmitter: str | None
    ) -> Iterator[CaptureRow]:
        """A row for each capture in `paths`, or else in `survey`, which has the true positions."""
        truths = places_in(survey) if survey else {}
        setup = Setup(transmitter=transmitter).with_defaults(self.calibration.blank)
        return map_captures(partial(self._row_of, truths), paths or truths, setup)

    def _row_of(self, truths: dict[Path, Position], capture: Capture) -> CaptureRow:
        [place] = self.locate([sighting_of(capture, self.calibration)])
        found_m = {"est_x_m": place.x_m, "est_y_m": place.y_m, "uncertainty_m": self.uncertainty_m}
        if at := truths.get(Path(capture.name)):
            found_m |= {"x_m": at[0], "y_m": at[1], "error_m": math.dist(at[:2], place[:2])}
        rounded_m = {name: round(each, 4) + 0 for name, each in found_m.items()}
        flag = quality_of(capture).flag or UNFAMILIAR * place.unfamiliar
        return cast(CaptureRow, {"file": capture.name, **rounded_m, "flag": flag})


def warn_of_flags(rows: Iterable[CaptureRow]) -> None:
    causes = FLAGS | {UNFAMILIAR: "outside the survey, or the receiver has changed"}
    for flag, count in Counter(row["flag"] for row in rows if row["flag"]).items():
        log.warning("Flagged %s as %s: %s.", counted(count, "capture"), flag, causes[flag])


def angle_residuals(sightings: Sightings, found_m: Floats, height_m: float) -> Floats:
    """The median distance between the measured sines and those of the estimated position."""
    expected = sightings[0].subarrays.towards(np.insert(found_m, 2, height_m, axis=1))
    apart = [each.residuals(sines) for each, sines in zip(sightings, expected, strict=True)]
    return np.asarray(np.median(np.linalg.norm(apart, axis=2), axis=1))


def powers_db(sightings: Sightings) -> Floats:
    return np.array([20 * np.log10(np.linalg.norm(each.capture.csi)) for each in sightings])
