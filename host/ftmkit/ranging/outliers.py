"""Sessions that no echo explains: a glitch of the driver, or a mistyped true distance."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import siegelslopes

from ..errors import log
from ..text import counted
from . import splits
from .examples import Examples
from .plausibility import short_by_m, too_short

_LEAST_M = 10
_TIMES_USUAL = 15


def outliers(examples: Examples) -> NDArray[np.bool_]:
    if examples.rssi_only:
        return np.zeros(len(examples), dtype=bool)
    chip_m, true_m = examples.chip_mm / 1000, examples.true_m
    mistyped = too_short(chip_m + short_by_m(chip_m, true_m), true_m)
    return _far_off(_read_m(examples), true_m) | mistyped


def warn_of_outliers(examples: Examples) -> None:
    if len(some := examples[outliers(examples)]):
        worst = np.abs(_read_m(some) - some.true_m).argmax()
        log.warning(
            "Nothing is learnt from %s far off the rest, such as %.1f m read at a true %g m. Check "
            "that distance. The errors below still count them.",
            counted(len(some), "session"),
            _read_m(some)[worst],
            some.true_m[worst],
        )


def _read_m(examples: Examples) -> NDArray[np.float64]:
    return examples.base_mm(examples.feature_sets[0]) / 1000


def _far_off(read_m: NDArray[np.float64], true_m: NDArray[np.float64]) -> NDArray[np.bool_]:
    """From a line through the places' medians, which half of them may miss."""
    place = splits.places(true_m)
    x, y = ([np.median(m[place == each]) for each in np.unique(place)] for m in (true_m, read_m))
    slope = np.clip(siegelslopes(y, x).slope, 0.5, 2) if x[1:] else 1
    off_m = np.abs((long_m := read_m - slope * true_m) - np.median(long_m))
    limit_m = max(_LEAST_M, _TIMES_USUAL * np.median(off_m)) + np.minimum(read_m, true_m) / 2
    return np.asarray(off_m > limit_m)
