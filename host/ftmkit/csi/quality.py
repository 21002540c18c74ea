"""How good a capture is, judged by itself and before it is calibrated."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtri_exp

from .capture import Capture, Floats
from .cleaning import cleaned
from .peaks import Axis

_SPREAD = 0.4  # of the delays that the subcarriers can tell apart: the paths lie within this


class Quality(NamedTuple):
    snr_db: float  # the mean, of one antenna on one subcarrier
    effective_snr_db: float  # of all the antennas together
    steadiness: float  # the share of the signal's power that all the packets have in common


def quality_of(capture: Capture) -> Quality:
    """Noise is what varies over the subcarriers too fast to be a path, and between the packets."""
    csi, delays = cleaned(capture).csi, Axis.of_delays(capture.offsets_hz)
    paths = delays.waves(delays.grid(1) * _SPREAD)
    _, sizes, rows = np.linalg.svd(paths, full_matrices=False)
    smooth = rows[: min(np.count_nonzero(sizes > 1e-3 * sizes[0]), len(rows) - 2)]
    rest = csi - csi @ smooth.conj().T @ smooth
    ripple = np.mean(abs(rest) ** 2) if len(csi) == 1 else rest.var(axis=0, ddof=1).mean()
    powers = np.mean(abs(csi) ** 2, axis=0)
    noise = max(ripple / (1 - len(smooth) / csi.shape[2]), 1e-10 * powers.mean())
    snrs = np.maximum(powers / noise - 1, 1e-3)
    levelled = csi / np.linalg.norm(csi, axis=(1, 2), keepdims=True)
    common = np.linalg.norm(levelled.mean(axis=0)) ** 2
    return Quality(
        float(10 * np.log10(snrs.mean())),
        float(10 * np.log10(effective_snr(snrs.sum(axis=0)))),
        float(min(common * (1 + 1 / snrs.mean()), 1)),
    )


def effective_snr(snrs: Floats) -> float:
    """That of a flat channel on which QPSK loses as many bits as on subcarriers with `snrs`."""
    log_errors = logsumexp(log_ndtr(-np.sqrt(snrs))) - np.log(len(snrs))
    return float(ndtri_exp(log_errors) ** 2)
