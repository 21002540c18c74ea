"""Where a capture came from: its angle, its paths, and the direct one among them."""

from typing import NamedTuple

import numpy as np

from ..errors import UserError
from .arrays import Subarrays, degrees_of, subarrays_of
from .calibration import Calibration
from .capture import Capture, Floats
from .cleaning import averaged, steadied
from .lobes import agreed, nearest, twins_of
from .music import Music
from .sage import Paths, sage
from .switching import joined

METHODS = "music", "sage"


class Angle(NamedTuple):
    """0° is straight ahead. Azimuth grows towards the last antenna, and elevation upwards."""

    azimuth_deg: float
    elevation_deg: float | None  # a line cannot tell
    twins_deg: list[tuple[float, float]]  # the other azimuths and elevations that fit as well


class Sighting(NamedTuple):
    capture: Capture  # calibrated, joined and averaged
    subarrays: Subarrays
    paths: Paths
    direct: Floats  # for each sub-array: the two sines, the power in dB and the delay in ns

    def astray(self, sines: Floats) -> Floats:
        """How far each direct path is from these directions, whichever its grating lobe."""
        return nearest(self.direct[:, :2], sines, self.subarrays, self.capture.wavelength_m) - sines


def prepared(capture: Capture, calibration: Calibration | None) -> Capture:
    capture = steadied(capture)
    return joined(calibration.applied(capture) if calibration else capture)


def sighting_of(capture: Capture, calibration: Calibration | None) -> Sighting:
    capture, subarrays = averaged(prepared(capture, calibration)), subarrays_of(capture.antennas_m)
    paths = sage(capture, subarrays)
    each = np.arange(len(paths.direct)), paths.direct
    sines = agreed(paths.sines[each], subarrays, capture.wavelength_m)
    powers_db = 20 * np.log10(np.maximum(abs(paths.amplitudes[each]), 1e-15))
    direct = np.column_stack([sines, powers_db, paths.delays_s[each] * 1e9])
    return Sighting(capture, subarrays, paths, direct)


def directions_of(
    capture: Capture, calibration: Calibration | None, method: str = "music"
) -> Floats:
    """The two sines at each sub-array."""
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
    return agreed(sines, subarrays, capture.wavelength_m)


def angles_of(
    capture: Capture, calibration: Calibration | None, method: str = "music"
) -> list[Angle]:
    """At each sub-array."""
    subarrays = subarrays_of(capture.antennas_m)
    found = directions_of(capture, calibration, method)
    return [angle_at(sines, subarrays, capture.wavelength_m) for sines in found]


def angle_at(sines: Floats, subarrays: Subarrays, wavelength_m: float) -> Angle:
    alike = np.array([sines, *twins_of(sines, subarrays, wavelength_m)])
    (azimuth, elevation), *twins = zip(*(each.tolist() for each in degrees_of(alike)), strict=True)
    return Angle(azimuth, elevation if subarrays.steps_m[0] else None, twins)
