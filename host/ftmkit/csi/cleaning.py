"""Removing the phase and the timing that each packet has of its own.

The same line is taken from the phase of all the antennas, so that their differences are kept.
"""

from dataclasses import replace

import numpy as np

from .capture import Capture, Complexes, Floats
from .peaks import Axis


def cleaned(capture: Capture) -> Capture:
    """Each packet with no slope and no offset left in its phase over the subcarriers."""
    delays, csi = Axis.of_delays(capture.offsets_hz), capture.csi.copy()
    for group in capture.groups:
        packets, _ = aligned(csi[:, group], delays)
        mean = packets.mean(axis=0)
        beam = np.linalg.svd(mean, full_matrices=False)[0][:, 0]
        common = (beam * np.exp(-1j * np.angle(beam[0]))).conj() @ mean
        csi[:, group] = packets * lines_of(common[None], delays)[0].conj()
    return replace(capture, csi=csi)


def steadied(capture: Capture) -> Capture:
    """Each packet with the timing of the median one, so that a time of flight is kept."""
    delays, csi = Axis.of_delays(capture.offsets_hz), capture.csi.copy()
    for group in capture.groups:
        packets, late_s = aligned(csi[:, group], delays)
        csi[:, group] = packets * delays.waves(np.asarray(np.median(late_s)))
    return replace(capture, csi=csi)


def averaged(capture: Capture) -> Capture:
    return replace(capture, csi=steadied(capture).csi.mean(axis=0, keepdims=True), times_s=None)


def aligned(packets: Complexes, delays: Axis) -> tuple[Complexes, Floats]:
    """With the phase and the timing of one of them, and how much later than it each was."""
    typical = packets[np.argsort(np.linalg.norm(packets, axis=(1, 2)))[len(packets) // 2]]
    lines, late_s = lines_of(np.einsum("pak,ak->pk", packets, typical.conj()), delays)
    return packets * lines.conj()[:, None], late_s


def lines_of(signals: Complexes, delays: Axis) -> tuple[Complexes, Floats]:
    """The straight phase that fits each row, and its delay. Nothing is unwrapped, so none slips."""
    delays_s = delays.peaks(signals)
    waves = delays.waves(delays_s)
    offsets_rad = np.angle((signals * waves.conj()).sum(axis=1, keepdims=True))
    return waves * np.exp(1j * offsets_rad), delays_s
