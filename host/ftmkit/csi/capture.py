"""A capture: channel state information (CSI) as a receiver measured it, while nothing moved."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..learning import Floats as Floats

Complexes = NDArray[np.complex128]
Indices = NDArray[np.intp]

LIGHT_M_S = 299_792_458.0


@dataclass(frozen=True, eq=False)
class Capture:
    """A path that takes t seconds has the phase -2π·f·t."""

    csi: Complexes  # packet, antenna, subcarrier
    frequencies_hz: Floats  # of the subcarriers, rising
    antennas_m: Floats  # antenna, xyz; z points up
    name: str = "capture"
    times_s: Floats | None = None  # of the packets, by the receiver's clock
    # Behind switches: the position at which each antenna was heard. A row of `csi` is then a
    # round of packets, one for each position.
    switch: Indices | None = None
    dropped: dict[str, int] = field(default_factory=dict)  # packets of the file, by reason

    @property
    def carrier_hz(self) -> float:
        return float(self.frequencies_hz[[0, -1]].mean())

    @property
    def bandwidth_hz(self) -> float:
        return float(np.ptp(self.frequencies_hz) + np.median(np.diff(self.frequencies_hz)))

    @property
    def offsets_hz(self) -> Floats:
        return self.frequencies_hz - self.carrier_hz

    @property
    def wavelength_m(self) -> float:
        return LIGHT_M_S / self.carrier_hz

    @property
    def groups(self) -> list[Indices]:
        """The antennas that heard the same packet, and so share its phase and timing."""
        switch = np.zeros(len(self.antennas_m)) if self.switch is None else self.switch
        return [np.flatnonzero(switch == position) for position in np.unique(switch)]


def line_of(antennas: int, spacing_m: float) -> Floats:
    """Antennas along x, about the origin."""
    return np.outer(np.arange(antennas) - (antennas - 1) / 2, [spacing_m, 0, 0])
