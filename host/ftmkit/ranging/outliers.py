"""Outliers: sessions that multipath cannot explain, such as a glitch or a mistyped distance."""

import numpy as np
from scipy.stats import siegelslopes

from ..errors import log
from ..learning import Floats, Mask
from ..text import counted
from . import splits
from .examples import Examples
from .plausibility import short_by_m, too_short

_LEAST_M = 10
_TIMES_USUAL = 15


def outliers(examples: Examples) -> Mask:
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


def _read_m(examples: Examples) -> Floats:
    return examples.base_mm(examples.feature_sets[0]) / 1000


def _far_off(read_m: Floats, true_m: Floats) -> Mask:
    """Far from a robust line through the places' medians (Siegel's repeated medians)."""
    place = splits.places(true_m)
    x, y = ([np.median(m[place == each]) for each in np.unique(place)] for m in (true_m, read_m))
    slope = np.clip(siegelslopes(y, x).slope, 0.5, 2) if x[1:] else 1
    off_m = np.abs((long_m := read_m - slope * true_m) - np.median(long_m))
    limit_m = max(_LEAST_M, _TIMES_USUAL * np.median(off_m)) + np.minimum(read_m, true_m) / 2
    return np.asarray(off_m > limit_m)
