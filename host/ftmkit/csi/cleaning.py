"""Phase sanitisation: removing each packet's own phase offset and timing offset.

The same linear phase is subtracted on all the antennas, so that their differences are kept.
"""

from dataclasses import replace

import numpy as np

from .capture import Capture, Complexes, Floats
from .peaks import Axis

_MOST_VALUES = 2_000_000  # of a capture. While nothing moves, more packets tell no more


def synchronised(capture: Capture) -> Capture:
    """Each packet with the power and the timing of the median one, so a time of flight is kept."""
    delays = Axis.of_delays(capture.offsets_hz)
    step = min(-(-capture.csi.size // _MOST_VALUES), len(capture.csi))
    csi = capture.csi[::step].copy()
    for group in capture.groups:
        csi[:, group] = aligned(csi[:, group], delays)
    return replace(capture, csi=csi, times_s=None)


def sanitised(capture: Capture) -> Capture:
    """Each packet with no slope and no offset left in its phase over the subcarriers."""
    capture, delays = synchronised(capture), Axis.of_delays(capture.offsets_hz)
    for group in capture.groups:
        mean = capture.csi[:, group].mean(axis=0)
        beam = np.linalg.svd(mean, full_matrices=False)[0][:, 0]
        common = (beam * np.exp(-1j * np.angle(beam[0]))).conj() @ mean
        capture.csi[:, group] *= linear_phases(common[None], delays)[0].conj()
    return capture


def averaged(capture: Capture) -> Capture:
    return replace(capture, csi=synchronised(capture).csi.mean(axis=0, keepdims=True))


def aligned(packets: Complexes, delays: Axis) -> Complexes:
    """All with one phase, and with their median power and timing."""
    sizes = np.linalg.norm(packets, axis=(1, 2), keepdims=True)
    typical = packets[np.argsort(sizes, axis=None)[len(packets) // 2]]
    lines, late_s = linear_phases(np.einsum("pak,ak->pk", packets, typical.conj()), delays)
    gains = np.linalg.norm(typical) / np.where(sizes, sizes, 1)
    median = delays.waves(np.asarray(np.median(late_s)))
    return np.asarray(packets * (gains * lines.conj()[:, None]) * median)


def linear_phases(signals: Complexes, delays: Axis) -> tuple[Complexes, Floats]:
    """The linear phase that fits each row, and its delay. It needs no phase unwrapping."""
    delays_s = delays.peaks(signals)
    waves = delays.waves(delays_s)
    offsets_rad = np.angle((signals * waves.conj()).sum(axis=1, keepdims=True))
    return waves * np.exp(1j * offsets_rad), delays_s
