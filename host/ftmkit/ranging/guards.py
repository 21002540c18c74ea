"""A model's guards: out-of-distribution bounds, and the prediction interval."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri, stdtrit

from ftmtag import features

from ..learning import Floats, Ints
from . import splits
from .examples import Examples
from .model import MM, Bound, Interval

COVERAGE = 0.9
STRAY = 0.005  # the share of sessions at each end that may be glitches
_LONG_TAILS = 1.5  # multipath makes rare errors far larger than either distribution expects

# What is added to a feature before ratios are taken, and the factor between the data and its bound.
_MARGINS = {
    "dist_est_cm": (200, 1.5),
    "rtt_edge_ps": (13_000, 1.5),
    "rssi_range": (0, 1.25),  # 4 dB
    "rtt_spread_ps": (6_000, 1.25),
}
_DISTANCES = ("dist_est_cm", "rtt_edge_ps")


def bounds_of(examples: Examples, inputs: Sequence[str]) -> list[Bound]:
    """Around the distance, and around the RSSI and the spread that go with each distance."""
    frames = features.need_frames(inputs)
    wanted = {
        "dist_est_cm": not frames and not examples.rssi_only,
        "rtt_edge_ps": frames,
        "rssi_range": any(name.startswith("rssi") for name in inputs),
        "rtt_spread_ps": frames,
    }
    steps = examples.base_mm(inputs) >> 8
    return [_bound(name, examples.inputs([name])[:, 0], steps) for name in wanted if wanted[name]]


def _bound(name: Any, values: Ints, steps: Ints) -> Bound:
    padding, room = _MARGINS[name]
    padded = np.maximum(values + padding, 1.0)
    start, rise = (1, 0) if name in _DISTANCES else _rising_line(steps.astype(float), padded)
    least, most = np.quantile(padded / (start + rise * steps), [STRAY, 1 - STRAY])

    def line(times: float, rounded: Callable[[float], int]) -> tuple[int, int]:
        return min(2**26, max(1, rounded(times * start))), min(2**16, rounded(times * rise))

    low, high = line(least / room / 2, math.floor), line(most * room, math.ceil)
    return Bound(feature=name, padding=padding, low=low, high=high)


def noise_at(distance_m: Floats, errors_m: Floats) -> tuple[float, float]:
    """The typical size of a residual, as metres plus a share of the distance."""
    sizes_m = np.abs(errors_m)
    return _rising_line(distance_m, np.minimum(sizes_m, np.quantile(sizes_m, 0.98)) + MM)


def held_out_interval(own_m: Floats, true_m: Floats) -> Interval:
    """From estimates at places that were held out. The fewer those are, the wider it is made."""
    return interval_of(own_m, true_m, splits.places(true_m))


def interval_of(own_m: Floats, true_m: Floats, place: Ints | None = None) -> Interval:
    """The 90% prediction interval. With no `place`, the errors are taken to be independent."""
    start_m, share = noise_at(own_m, true_m - own_m)
    scaled = (true_m - own_m) / (start_m + share * own_m)
    tail = (1 - COVERAGE) / 2
    sides = np.maximum(np.quantile(scaled, [tail, 1 - tail]) * [-1, 1], 0)
    below, above = sides + (0 if place is None else _allowance(scaled, place, tail))

    def side(times: float) -> tuple[int, int]:
        return min(2**22, 1 + int(times * start_m / MM)), min(2048, round(1024 * times * share))

    return *side(below), *side(above)


def _allowance(errors: Floats, place: Ints, tail: float) -> float:
    """The widening for a small sample of places: Student's interval less the normal one."""
    usual = [np.median(errors[place == each]) for each in np.unique(place)]
    if (count := len(usual)) < 2:
        return 0
    times = stdtrit(count - 1, 1 - tail) * np.sqrt(1 + 1 / count) - ndtri(1 - tail)
    return float(_LONG_TAILS * times * np.std(usual, ddof=1))


def _rising_line(x: Floats, y: Floats) -> tuple[float, float]:
    """A weighted least-squares line with a positive intercept, for errors that grow with y."""
    terms, expected = np.column_stack([np.ones_like(x), x]), np.ones_like(x)
    for _ in range(3):
        start, rise = nnls(terms / expected[:, None], y / expected)[0]
        start = max(start, 0.1 * y.mean())
        expected = start + rise * x
    return float(start), float(rise)
