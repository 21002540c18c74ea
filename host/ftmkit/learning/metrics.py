"""Figures of an estimator's errors."""

import numpy as np

from . import Floats, Ints


def error_figures(errors_m: Floats) -> dict[str, float]:
    """The mean, the median, and the 75th and 90th percentile of absolute errors."""
    median_m, p75_m, p90_m = np.percentile(errors_m, [50, 75, 90]).tolist()
    return {"mean_m": float(errors_m.mean()), "median_m": median_m, "p75_m": p75_m, "p90_m": p90_m}


def is_significant(gains: Floats, groups: Ints, standard_errors: float = 2) -> bool:
    """Whether paired `gains` are positive beyond chance, with each group as one draw."""
    standard_error = np.linalg.norm(np.bincount(groups, gains - gains.mean()))
    return bool(gains.sum() > standard_errors * standard_error)
