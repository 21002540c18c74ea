"""Captures from known places, and a calibration that they all bear out."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..anchors import Position, read_named_positions
from ..errors import UserError
from .angles import directions_of
from .arrays import degrees_of, subarrays_of
from .calibration import Calibration, check_alike, fit_calibration
from .capture import Capture, Floats
from .cleaning import averaged
from .readers import Setup, read_capture

MAX_CAPTURES = 3000
_ASTRAY_DEG = 10  # a reference may be this far from 0°
_SURVEY_ASTRAY_DEG = 20  # and half of a survey's captures this far from their places
_FARTHEST_M = 1000


class Survey(NamedTuple):
    captures: list[Capture]  # each averaged
    places_m: Floats  # x, y and z of the transmitter, from the origin of the antennas' positions


def places_in(path: Path) -> dict[Path, Position]:
    """A table with file, x_m, y_m and perhaps z_m. Each file is found from the table's folder."""
    places = {}
    for where, name, at in read_named_positions(path, "file"):
        if not (file := path.parent / name).is_file():
            raise UserError(f"{where}: there is no file {name!r} in the table's folder.")
        if file in places:
            raise UserError(f"{where}: {name} is listed twice. Delete one line.")
        places[file] = at
    return places


def read_survey(path: Path, setup: Setup) -> Survey:
    if len(places := places_in(path)) > MAX_CAPTURES:
        raise UserError(f"{path} lists {len(places):,} captures, of at most {MAX_CAPTURES:,}.")
    captures = [averaged(read_capture(file, setup)) for file in places]
    antennas_m, places_m = captures[0].antennas_m, np.array([*places.values()])
    if places_m.shape[1] < 3:
        if antennas_m[:, 2].any():
            raise UserError(f"The antennas have heights, so {path} needs the transmitter's: z_m.")
        places_m = np.insert(places_m, 2, 0, axis=1)
    if (far_m := np.linalg.norm(places_m - antennas_m[0], axis=1).max()) > _FARTHEST_M:
        raise UserError(
            f"{path} has a place {far_m:,.0f} m from the antennas. Give metres, from their origin."
        )
    return Survey(captures, places_m)


def calibrated(
    references: Sequence[Capture], places_m: Floats | None = None
) -> tuple[Calibration, Floats]:
    """With no places, each was straight ahead. Also gives how many degrees each is then astray."""
    first, subarrays = references[0], subarrays_of(references[0].antennas_m)
    for each in references:
        check_alike(each, first)
    if places_m is None and len(subarrays.members) > 1:
        raise UserError(
            f"No place is straight ahead of all {len(first.antennas_m)} antennas of {first.name}. "
            "Calibrate on known places: `ftmkit csi calibrate --survey SURVEY.csv`."
        )
    if (
        places_m is not None
        and np.linalg.norm(places_m[:, None] - first.antennas_m, axis=2).min() < 0.01
    ):
        raise UserError("A place of the survey is on an antenna. Give the transmitter's positions.")
    calibration = fit_calibration(references, places_m)
    if len(first.antennas_m) == 1:
        return calibration, np.zeros(len(references))
    found = np.array([directions_of(each, calibration) for each in references])
    true = np.zeros_like(found) if places_m is None else subarrays.towards(places_m)
    astray_deg = np.median(np.hypot(*np.subtract(degrees_of(found), degrees_of(true))), axis=1)
    if places_m is None and astray_deg.max() > _ASTRAY_DEG:
        raise UserError(
            f"The references disagree: {references[int(astray_deg.argmax())].name} is "
            f"{astray_deg.max():.0f}° from their mean. Take all at 0°, and in one go, "
            "as a receiver's offsets may change when it restarts."
        )
    if np.median(astray_deg) > _SURVEY_ASTRAY_DEG:
        raise UserError(
            f"The survey's captures come from {np.median(astray_deg):.0f}° beside their places. "
            "Give the places in the axes of the antennas' positions: unless you gave those, the "
            "array's middle is at 0, 0, and x runs from its first antenna to its last."
        )
    return calibration, astray_deg
