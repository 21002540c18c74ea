"""Reference captures from known places, and a calibration that is checked against them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..anchors import Position, read_named_positions
from ..errors import UserError
from ..text import some
from .angles import directions_of
from .arrays import degrees_between, degrees_of, subarrays_of
from .calibration import Calibration, check_alike, fit_calibration
from .capture import Capture, Floats
from .cleaning import averaged
from .lobes import nearest
from .quality import DEAF_SHARE, FLAGS, quality_of
from .readers import Setup, capture_files, is_capture, read_capture

MAX_CAPTURES = 3000
_MAX_ERROR_DEG = 10  # a reference may be this far from 0°
_MAX_SURVEY_ERROR_DEG = 20  # and half of a survey's captures this far from their places
_NOISE_SINE = 0.05
_CURVED_RAD = 0.2  # across the array, of a wave from 1 m
_NEAREST_M, _FARTHEST_M = 0.3, 1000


class Survey(NamedTuple):
    captures: list[Capture]  # each averaged
    places_m: Floats  # x, y and z of the transmitter, from the origin of the antennas' positions


def places_in(path: Path) -> dict[Path, Position]:
    """A table with file, x_m, y_m and perhaps z_m. Each file is found from the table's folder."""
    if is_capture(path):
        raise UserError(f"{path} is a capture. A survey is a table with file, x_m and y_m.")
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
    captures = [reference_of(read_capture(file, setup)) for file in places]
    antennas_m, places_m = captures[0].antennas_m, np.array([*places.values()])
    if places_m.shape[1] < 3:
        if antennas_m[:, 2].any():
            raise UserError(f"The antennas have heights, so {path} needs the transmitter's: z_m.")
        places_m = np.insert(places_m, 2, 0, axis=1)
    return Survey(captures, places_m)


def read_references(paths: Sequence[Path], setup: Setup) -> list[Capture]:
    return [reference_of(read_capture(path, setup)) for path in capture_files(paths)]


def reference_of(capture: Capture) -> Capture:
    """The mean of its packets, if that can be trusted."""
    if (flag := quality_of(capture).flag) and flag != "deaf":  # at one place that may be fading
        raise UserError(
            f"{capture.name} is {flag}: {FLAGS[flag]}. Record it again, or leave it out."
        )
    return averaged(capture)


def calibrated_ahead(
    references: Sequence[Capture], distance_m: float | None = None
) -> tuple[Calibration, Floats]:
    """A calibration from captures taken at 0°, and each one's remaining error in degrees.

    Args:
        references: Captures of a transmitter straight ahead, from `read_capture`.
        distance_m: How far away it was. Needed where the wavefront curves across the array.
    """
    first, subarrays = references[0], subarrays_of(references[0].antennas_m)
    if len(subarrays.members) > 1:
        raise UserError(
            f"No place is straight ahead of all {len(first.antennas_m)} antennas of {first.name}. "
            "Calibrate on known places: `ftmkit csi calibrate --survey SURVEY.csv`."
        )
    aside_m = np.linalg.norm(first.antennas_m - subarrays.centres_m, axis=1)
    if distance_m is None and np.pi * np.ptp(aside_m**2) / first.wavelength_m > _CURVED_RAD:
        raise UserError(
            f"Across {len(aside_m)} antennas the references' waves are curved. "
            "Say how far away they were taken: `distance_m` METRES."
        )
    if distance_m is not None and not _NEAREST_M <= distance_m <= _FARTHEST_M:
        raise UserError(f"`distance_m` is in metres, from {_NEAREST_M} to {_FARTHEST_M:,}.")
    lengths_m = np.hypot(aside_m, distance_m) if distance_m else np.full(len(aside_m), 1.0)
    calibration, found = _fitted(references, np.tile(lengths_m, (len(references), 1)))
    if (errors_deg := np.hypot(*degrees_of(found[:, 0]))).max() > _MAX_ERROR_DEG:
        raise UserError(
            f"The references disagree: {references[int(errors_deg.argmax())].name} is "
            f"{errors_deg.max():.0f}° from their mean. Take all at 0°, and in one go, "
            "as a receiver's offsets may change when it restarts."
        )
    return calibration, errors_deg


def calibrated_at(references: Sequence[Capture], places_m: Floats) -> tuple[Calibration, Floats]:
    """A calibration from captures at known places, and each one's remaining error in degrees."""
    first, subarrays = references[0], subarrays_of(references[0].antennas_m)
    lengths_m = np.linalg.norm(places_m[:, None] - first.antennas_m, axis=2)
    if lengths_m.min() < 0.01 or lengths_m.max() > _FARTHEST_M:
        raise UserError(
            f"The survey's places are from {lengths_m.min():.2f} to {lengths_m.max():,.2f} m from "
            "an antenna. Give the transmitter's places, in metres from the antennas' origin."
        )
    (calibration, found), true = _fitted(references, lengths_m), subarrays.towards(places_m)
    found = nearest(found, true, subarrays, first.wavelength_m)
    errors_deg = np.median(np.hypot(*degrees_between(found, true)), axis=1)
    if np.median(errors_deg) > _MAX_SURVEY_ERROR_DEG or _is_mirrored(found[..., 1], true[..., 1]):
        raise UserError(
            "The survey's captures do not come from the directions of their places. "
            "Give the places in the axes of the antennas' positions: unless you gave those, the "
            "array's middle is at 0, 0, and x runs from its first antenna to its last."
        )
    return calibration, errors_deg


def _fitted(references: Sequence[Capture], lengths_m: Floats) -> tuple[Calibration, Floats]:
    """The calibration, and with it each reference's direction at each sub-array."""
    for each in references:
        check_alike(each, references[0])
    references = [*map(reference_of, references)]
    deaf = np.mean([quality_of(each).deaf for each in references], axis=0) > 0.5
    if deaf.mean() >= DEAF_SHARE:
        numbers = some([str(number + 1) for number in np.flatnonzero(deaf)])
        raise UserError(f"In the references antenna {numbers} hears nothing. Look at the cables.")
    calibration = fit_calibration(references, lengths_m)
    if lengths_m.shape[1] == 1:
        return calibration, np.zeros((len(references), 1, 2))
    return calibration, np.array([directions_of(each, calibration) for each in references])


def _is_mirrored(found: Floats, true: Floats) -> bool:
    """Whether some sub-arrays' sines fall as the true ones rise. A calibration hides their mean."""
    found, true = (each - np.median(each, axis=0) for each in (found, true))
    straight, mirrored = (np.median(abs(found - sign * true), axis=0) for sign in (1, -1))
    return bool(len(true) > 3 and np.mean(straight > 3 * mirrored + _NOISE_SINE) > 0.2)
