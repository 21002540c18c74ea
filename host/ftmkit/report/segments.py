"""The straight pieces in which a chip turns rtt_raw into rtt_est."""

from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_KNOTS = 40
_WORTHWHILE = 0.75  # one more piece must leave no more than this share of the squared error


class Segment(NamedTuple):
    start: float
    end: float
    slope: float
    intercept: float


def segments_of(x: NDArray[np.float64], y: NDArray[np.float64]) -> list[Segment]:
    """One to three lines by least squares. They need not meet, and the paper's do not."""
    inner = np.unique(np.quantile(x, np.linspace(0, 1, _KNOTS + 2)[1:-1], method="lower"))
    best_error, best = np.inf, []
    for count in range(3):
        error, pieces = min(
            (_fit(x, y, knots) for knots in combinations(inner.tolist(), count)),
            default=(np.inf, []),
        )
        if error < _WORTHWHILE * best_error - 1e-6:
            best_error, best = error, pieces
    return best


def _fit(
    x: NDArray[np.float64], y: NDArray[np.float64], knots: tuple[float, ...]
) -> tuple[float, list[Segment]]:
    error, pieces = 0.0, []
    for low, high in pairwise([-np.inf, *knots, np.inf]):
        inside = (low < x) & (x <= high)
        xs, ys = x[inside], y[inside]
        if len(xs) < 3 or not np.ptp(xs):
            return np.inf, []
        slope = np.cov(xs, ys)[0, 1] / np.var(xs, ddof=1)
        intercept = ys.mean() - slope * xs.mean()
        error += np.square(slope * xs + intercept - ys).sum()
        pieces.append(Segment(xs.min(), xs.max(), slope, intercept))
    return error, pieces
