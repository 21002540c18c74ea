"""Grouped cross-validation. Readings at one place are near copies, so a group stays together."""

import numpy as np
from numpy.typing import NDArray

from . import Mask

FOLDS = 5


def grouped_folds(
    groups: NDArray[np.integer], seed: int | np.random.Generator, count: int = FOLDS
) -> list[Mask]:
    """The samples that each of at most `count` folds holds out. A lone group gives no fold."""
    distinct, index = np.unique(groups, return_inverse=True)
    fold = np.random.default_rng(seed).permutation(len(distinct))[index] % count
    return [fold == k for k in np.unique(fold)] if len(distinct) > 1 else []
