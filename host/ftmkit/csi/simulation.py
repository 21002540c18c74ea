"""Simulated CSI: a room with one reflection from each wall, and the errors of a receiver."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .calibration import iq_phase
from .capture import LIGHT_M_S, Capture, Floats

WIFI_HZ = 5.32e9 + 312.5e3 * np.r_[-28:-1:2, -1:28:2, 28]  # as an Intel 5300 reports them
HALF_WAVE_M = LIGHT_M_S / 5.32e9 / 2
WALLS_M = (-4.5, 6.0), (-1.0, 9.0), (-1.2, 1.8)  # the low and the high x, y and z


class Hardware(NamedTuple):
    """A receiver's errors. Each antenna and each packet also gets a uniformly random phase."""

    snr_db: float  # of one value, against the mean power of all the channels
    packets: int
    antenna_gain_db: float = 0  # standard deviations, drawn once for each antenna
    cable_ns: float = 0
    delay_ns: float = 0  # the constant part of the sampling and timing offsets
    jitter_ns: float = 0  # standard deviations, drawn for each packet
    packet_gain_db: float = 0
    iq_gain: float = 1
    iq_phase_rad: float = 0
    iq_skew_ns: float = 0

    def measured(self, channels: Sequence[Capture], seed: int = 0) -> list[Capture]:
        """By one receiver. Each switch position is heard in a packet of its own."""
        random, first = np.random.default_rng(seed), channels[0]
        offsets_hz, antennas = first.offsets_hz, len(first.antennas_m)

        def errors(count: int, gain_db: float, delay_ns: float) -> np.ndarray:
            gains = 10 ** (random.normal(0, gain_db, (count, 1)) / 20)
            delays_s = random.normal(0, delay_ns * 1e-9, (count, 1))
            turns = random.random((count, 1)) - delays_s * offsets_hz
            return np.asarray(gains * np.exp(2j * np.pi * turns))

        bent = iq_phase(offsets_hz, self.iq_gain, self.iq_phase_rad, self.iq_skew_ns * 1e-9)
        fixed = errors(antennas, self.antenna_gain_db, self.cable_ns)
        fixed *= np.exp(1j * bent - 2j * np.pi * offsets_hz * self.delay_ns * 1e-9)
        power = np.mean([np.mean(abs(each.csi) ** 2) for each in channels])
        sigma = np.sqrt(power / 10 ** (self.snr_db / 10) / 2)
        captures = []
        for channel in channels:
            csi = np.repeat(channel.csi * fixed, self.packets, axis=0)
            csi += random.normal(0, sigma, (*csi.shape, 2)) @ [1, 1j]
            for group in channel.groups:
                csi[:, group] *= errors(self.packets, self.packet_gain_db, self.jitter_ns)[:, None]
            captures.append(replace(channel, csi=csi))
        return captures


CARD = Hardware(
    snr_db=25, packets=20, antenna_gain_db=1, cable_ns=1, delay_ns=100, jitter_ns=25,
    packet_gain_db=0.5, iq_gain=0.7, iq_phase_rad=0.05, iq_skew_ns=20,
)  # fmt: skip


def channel(antennas_m: Floats, place_m: Floats, reflection: float = 0.3) -> Capture:
    """By the image method. `reflection` is the walls' reflection coefficient."""
    mirrors_m = [
        np.where(np.arange(3) == axis, 2 * wall_m - place_m, place_m)
        for axis, walls_m in enumerate(WALLS_M)
        for wall_m in walls_m
    ]
    sources_m = np.array([place_m, *mirrors_m])
    lengths_m = np.linalg.norm(sources_m[:, None] - antennas_m, axis=2)[..., None]
    waves = np.exp(-2j * np.pi * lengths_m * WIFI_HZ / LIGHT_M_S) / lengths_m
    return Capture(waves[:1] - reflection * waves[1:].sum(axis=0), WIFI_HZ, antennas_m)


def place_at(angle_deg: float, distance_m: float) -> Floats:
    """From a line along x at the origin."""
    radians = np.radians(angle_deg)
    return np.array([distance_m * np.sin(radians), distance_m * np.cos(radians), 0])
