"""Made-up channels: a transmitter in a box, with one echo from each wall."""

import numpy as np

from .capture import LIGHT_M_S, Capture, Floats
from .hardware import Hardware

WIFI_HZ = 5.32e9 + 312.5e3 * np.r_[-28:-1:2, -1:28:2, 28]  # as an Intel 5300 reports them
HALF_WAVE_M = LIGHT_M_S / 5.32e9 / 2
CARD = Hardware(
    snr_db=25, packets=20, antenna_gain_db=1, cable_ns=1, delay_ns=100, jitter_ns=25,
    packet_gain_db=0.5, iq_gain=0.7, iq_phase_rad=0.05, iq_skew_ns=20,
)  # fmt: skip
WALLS_M = (-4.5, 6.0), (-1.0, 9.0), (-1.2, 1.8)  # the low and the high x, y and z


def channel(
    antennas_m: Floats, place_m: Floats, echo: float = 0.3, frequencies_hz: Floats = WIFI_HZ
) -> Capture:
    """A wall gives back `echo` of a wave's amplitude."""
    mirrors_m = [
        np.where(np.arange(3) == axis, 2 * wall_m - place_m, place_m)
        for axis, walls_m in enumerate(WALLS_M)
        for wall_m in walls_m
    ]
    sources_m = np.array([place_m, *mirrors_m])
    ways_m = np.linalg.norm(sources_m[:, None] - antennas_m, axis=2)[..., None]
    waves = np.exp(-2j * np.pi * ways_m * frequencies_hz / LIGHT_M_S) / ways_m
    return Capture(waves[:1] - echo * waves[1:].sum(axis=0), frequencies_hz, antennas_m)


def place_at(angle_deg: float, distance_m: float) -> Floats:
    """From a line along x at the origin."""
    radians = np.radians(angle_deg)
    return np.array([distance_m * np.sin(radians), distance_m * np.cos(radians), 0])
