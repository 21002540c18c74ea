"""Channels of plane waves, written from the geometry alone."""

import numpy as np

from ftmkit.csi.capture import LIGHT_M_S, Capture, line_of
from ftmkit.csi.simulation import HALF_WAVE_M, WIFI_HZ

WIDE_HZ = 5.32e9 + 1.25e6 * (np.arange(64) - 31.5)


def line(count, half_waves=1):
    return line_of(count, half_waves * HALF_WAVE_M)


def square(side, half_waves=1):
    row = line(side, half_waves)
    return np.vstack([np.add(row, [0, 0, z]) for z in row[:, 0]])


def waves(antennas_m, *paths, hz=WIFI_HZ, **more):
    """A path is an amplitude, an azimuth in degrees, and perhaps a delay in ns and an elevation."""
    csi = 0
    for path in paths:
        amplitude, azimuth, delay_ns, elevation = (*path, 0, 0)[:4]
        across, up = np.radians([azimuth, elevation])
        way = [np.cos(up) * np.sin(across), np.cos(up) * np.cos(across), np.sin(up)]
        turns = (antennas_m @ way / LIGHT_M_S * 5.32e9)[:, None] - delay_ns * 1e-9 * (hz - 5.32e9)
        csi = csi + amplitude * np.exp(2j * np.pi * turns)
    return Capture(csi[None], hz, antennas_m, **more)
