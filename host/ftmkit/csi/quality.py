"""How good a capture is, judged by itself and before it is calibrated."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, logsumexp, ndtri_exp

from .capture import Capture, Floats
from .cleaning import sanitised
from .peaks import Axis

FLAGS = {
    "weak": "the signal is below the noise",
    "deaf": "a quarter of the antennas or more hear nothing. Look at their cables",
    "unsteady": "the packets disagree. Something moved, or the receiver's phases jump",
}

DEAF_SHARE = 0.25  # of the antennas
_STEADY = 0.7
_DEAF = 1e-3  # of the strongest antenna's power
_SPREAD = 0.4  # of the delays that the subcarriers can tell apart: the paths lie within this


class Quality(NamedTuple):
    snr_db: float  # the mean, of one antenna on one subcarrier
    effective_snr_db: float  # of all the antennas together
    steadiness: float  # the share of the signal's power that all the packets have in common
    deaf: NDArray[np.bool]  # for each antenna

    @property
    def flag(self) -> str | None:
        """One of `FLAGS`, if the capture is not to be trusted."""
        faults = self.snr_db < 0, self.deaf.mean() >= DEAF_SHARE, self.steadiness < _STEADY
        return next((name for name, found in zip(FLAGS, faults, strict=True) if found), None)


def quality_of(capture: Capture) -> Quality:
    """Noise is what varies over the subcarriers too fast to be a path, and between the packets."""
    csi, delays = sanitised(capture).csi, Axis.of_delays(capture.offsets_hz)
    _, sizes, rows = np.linalg.svd(delays.waves(delays.grid(1) * _SPREAD), full_matrices=False)
    smooth = rows[: min(np.count_nonzero(sizes > 1e-3 * sizes[0]), len(rows) - 2)]
    rest = csi - csi @ smooth.conj().T @ smooth
    ripples = abs(rest[0]) ** 2 if len(csi) == 1 else rest.var(axis=0, ddof=1)
    powers = np.mean(abs(csi) ** 2, axis=0)
    noises = ripples.mean(axis=1) / (1 - len(smooth) / csi.shape[2]) + 1e-10 * powers.mean()
    snrs, heard = np.maximum(powers / noises.mean() - 1, 1e-3), powers.mean(axis=1)
    common = np.mean(abs(csi.mean(axis=0)) ** 2) / powers.mean()
    return Quality(
        float(10 * np.log10(snrs.mean())),
        float(10 * np.log10(effective_snr(snrs.sum(axis=0)))),
        float(min(common * (1 + 1 / snrs.mean()), 1)),
        heard < np.maximum(2 * noises, _DEAF * heard.max()),
    )


def effective_snr(snrs: Floats) -> float:
    """The SNR of a flat channel with the same QPSK bit error rate as subcarriers with `snrs`."""
    log_errors = logsumexp(log_ndtr(-np.sqrt(snrs))) - np.log(len(snrs))
    return float(ndtri_exp(log_errors) ** 2)
