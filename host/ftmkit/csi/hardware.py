"""The errors that a receiver adds to a channel, for simulations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .capture import Capture, Floats


def iq_phase(offsets_hz: Floats, gain: float, phase_rad: float, skew_s: float) -> Floats:
    """What a mismatch of the I and Q branches does to the phase of each subcarrier."""
    turned = 2 * np.pi * offsets_hz * skew_s
    return np.unwrap(np.arctan2(gain * np.sin(turned + phase_rad), np.cos(turned)))


class Hardware(NamedTuple):
    """Besides these, each antenna and each packet has a phase of its own, drawn evenly."""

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
