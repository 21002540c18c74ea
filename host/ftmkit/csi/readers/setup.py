"""What the user knows of a receiver, and whether a file agrees."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ...errors import UserError
from ..capture import Capture, Floats, line_of

MAC = r"[0-9A-Fa-f]{2}(?:[:-][0-9A-Fa-f]{2}){5}"

_ROUNDING_HZ = 4.9e6  # Wi-Fi's channels are 5 MHz apart
_ROUNDING_M = 1e-3
_MAX_EXTENT_M = 100


@dataclass(frozen=True, eq=False)
class Setup:
    """It fills in what a file does not say, and must agree with what it does."""

    carrier_hz: float | None = None
    bandwidth_hz: float | None = None
    spacing_m: float | None = None  # of antennas in a line along x
    antennas_m: Floats | None = None  # antenna, xyz
    transmitter: str | None = None

    def __post_init__(self) -> None:
        _check_range("`carrier`", self.carrier_hz, 1e9, 0.1, 100, "GHz, such as 5.32")
        _check_range("`bandwidth`", self.bandwidth_hz, 1e6, 1, 2500, "MHz, such as 20")
        _check_range("`spacing_m`", self.spacing_m, 1, 0.001, 0.9, "metres, such as 0.028")
        if self.carrier_hz and self.bandwidth_hz and self.bandwidth_hz > self.carrier_hz:
            raise UserError("`bandwidth` is wider than `carrier`. They are in MHz and in GHz.")
        if self.antennas_m is not None:
            check_antennas(self.antennas_m, "`antennas_m`")
        if self.transmitter is not None and not re.fullmatch(MAC, self.transmitter):
            raise UserError(
                f"`transmitter` {self.transmitter!r} is not a MAC address like 1a:00:00:00:00:00."
            )

    def with_defaults(self, like: Capture) -> "Setup":
        """What is not given is taken from another capture of the same receiver."""
        return replace(
            self,
            carrier_hz=self.carrier_hz or like.carrier_hz,
            bandwidth_hz=self.bandwidth_hz or like.bandwidth_hz,
            antennas_m=like.antennas_m if self.antennas_m is None else self.antennas_m,
        )

    def antennas(self, count: int) -> Floats | None:
        """The positions of so many antennas, if they were given."""
        if self.antennas_m is None:
            return line_of(count, self.spacing_m) if self.spacing_m else None
        if len(self.antennas_m) != count:
            raise UserError(
                f"its antennas number {count}, but `antennas_m` or the calibration has "
                f"{len(self.antennas_m)}. Use those of this receiver."
            )
        self._check_spacing(self.antennas_m, "`antennas_m` or the calibration")
        return self.antennas_m

    def check_carrier(self, carrier_hz: float) -> None:
        if self.carrier_hz and abs(self.carrier_hz - carrier_hz) > _ROUNDING_HZ:
            raise UserError(
                f"it was recorded at {carrier_hz / 1e9:g} GHz, but `carrier` or the calibration "
                f"says {self.carrier_hz / 1e9:g} GHz. Leave out the option, or calibrate on "
                "this channel."
            )

    def check_bandwidth(self, bandwidth_hz: float) -> None:
        """Subcarriers leave the edges of a channel free, so its width can be told in two ways."""
        if self.bandwidth_hz and not 0.8 <= self.bandwidth_hz / bandwidth_hz <= 1.25:
            raise UserError(
                f"what is read of it is {bandwidth_hz / 1e6:.4g} MHz wide, but `bandwidth` says "
                f"{self.bandwidth_hz / 1e6:g} MHz. Leave out the option."
            )

    def check_positions(self, antennas_m: Floats, source: str) -> None:
        self._check_spacing(antennas_m, source)
        if self.antennas_m is None or (given_m := self.antennas(len(antennas_m))) is None:
            return
        apart_m = np.abs(given_m - antennas_m).max(axis=1)
        if apart_m[worst := apart_m.argmax()] > _ROUNDING_M:
            raise UserError(
                f"{source} has antenna {worst + 1} at {antennas_m[worst].round(4).tolist()} m, but "
                f"`antennas_m` or the calibration at {given_m[worst].round(4).tolist()} m. "
                "Leave out the option, or calibrate with this array."
            )

    def _check_spacing(self, antennas_m: Floats, source: str) -> None:
        gaps_m = np.linalg.norm(np.diff(antennas_m, axis=0), axis=1)
        if self.spacing_m and (wrong := np.abs(gaps_m - self.spacing_m) > _ROUNDING_M).any():
            raise UserError(
                f"{source} has antennas {gaps_m[wrong][0]:.4g} m apart, but `spacing_m` says "
                f"{self.spacing_m:g} m. Leave out `spacing_m`."
            )


def check_antennas(antennas_m: Floats, what: str) -> None:
    if antennas_m.shape[1:] != (3,) or not len(antennas_m) or not np.isfinite(antennas_m).all():
        raise UserError(f"{what} must hold three finite numbers for each antenna: x, y and z.")
    if len(np.unique(antennas_m, axis=0)) < len(antennas_m):
        raise UserError(f"{what} has two antennas in one place. Give each its own position.")
    if (extent_m := np.ptp(antennas_m, axis=0).max()) > _MAX_EXTENT_M:
        raise UserError(f"{what} spreads the antennas over {extent_m:g} m. Check the unit.")


def _check_range(
    option: str, value: float | None, unit: float, least: float, most: float, hint: str
) -> None:
    if value is not None and not least <= value / unit <= most:
        raise UserError(
            f"{option} {value / unit:g} is not from {least:g} to {most:g}. Give it in {hint}."
        )
