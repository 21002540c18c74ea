"""Where a capture came from: its angle, its paths, and the direct one among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import UserError
from .arrays import Subarrays, degrees_of, subarrays_of
from .calibration import Calibration
from .capture import Capture, Floats
from .cleaning import averaged, synchronised
from .lobes import aliases_of, disambiguated, nearest
from .music import Music
from .sage import Paths, sage
from .switching import joined

METHODS = "music", "sage"


class Angle(NamedTuple):
    """0° is straight ahead. Azimuth grows towards the last antenna, and elevation upwards."""

    azimuth_deg: float
    elevation_deg: float | None  # a line cannot tell
    aliases_deg: list[tuple[float, float]]  # azimuth and elevation of each grating lobe


class Sighting(NamedTuple):
    """A capture with its multipath components."""

    capture: Capture  # calibrated, joined and averaged
    subarrays: Subarrays
    paths: Paths
    direct: Floats  # for each sub-array: the two sines, the power in dB and the delay in ns

    def residuals(self, sines: Floats) -> Floats:
        """Each direct path's sines less the expected `sines`, at the nearest grating lobe."""
        return nearest(self.direct[:, :2], sines, self.subarrays, self.capture.wavelength_m) - sines


Sightings = Sequence[Sighting]


def prepared(capture: Capture, calibration: Calibration | None) -> Capture:
    capture = synchronised(capture)
    return joined(calibration.applied(capture) if calibration else capture)


def sighting_of(capture: Capture, calibration: Calibration | None) -> Sighting:
    """The paths at each sub-array, by SAGE, and the direct one among them.

    Args:
        capture: From `read_capture`.
        calibration: The receiver's, as from `calibrated_ahead`. None takes the raw phases.
    """
    capture, subarrays = averaged(prepared(capture, calibration)), subarrays_of(capture.antennas_m)
    paths = sage(capture, subarrays)
    each = np.arange(len(paths.direct)), paths.direct
    sines = disambiguated(paths.sines[each], subarrays, capture.wavelength_m)
    powers_db = 20 * np.log10(np.maximum(abs(paths.amplitudes[each]), 1e-15))
    direct = np.column_stack([sines, powers_db, paths.delays_s[each] * 1e9])
    return Sighting(capture, subarrays, paths, direct)


def directions_of(
    capture: Capture, calibration: Calibration | None, method: str = "music"
) -> Floats:
    """The direction of arrival at each sub-array, as two sines."""
    if method not in METHODS:
        raise UserError(f"There is no method {method!r}. Choose from: {', '.join(METHODS)}.")
    if len(capture.antennas_m) < 2:
        raise UserError(
            f"{capture.name} has one antenna, and an angle needs two or more. "
            "`ftmkit csi paths` shows its delays."
        )
    if method == "sage":
        return sighting_of(capture, calibration).direct[:, :2]
    subarrays = subarrays_of(capture.antennas_m)
    sines = Music(prepared(capture, calibration), subarrays).strongest()
    return disambiguated(sines, subarrays, capture.wavelength_m)


def angles_of(
    capture: Capture, calibration: Calibration | None, method: str = "music"
) -> list[Angle]:
    """The angle of arrival at each sub-array.

    Args:
        capture: From `read_capture`, with two antennas or more.
        calibration: The receiver's, as from `calibrated_ahead`. None takes the raw phases.
        method: "music" for the strongest direction, or "sage" for the direct path.
    """
    subarrays = subarrays_of(capture.antennas_m)
    found = directions_of(capture, calibration, method)
    return [angle_at(sines, subarrays, capture.wavelength_m) for sines in found]


def angle_at(sines: Floats, subarrays: Subarrays, wavelength_m: float) -> Angle:
    alike = np.array([sines, *aliases_of(sines, subarrays, wavelength_m)])
    (azimuth, elevation), *aliases = map(tuple, np.transpose(degrees_of(alike)).tolist())
    return Angle(azimuth, elevation if subarrays.steps_m[0] else None, aliases)
