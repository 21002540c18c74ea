"""Grouped cross-validation. Readings at one place are near copies, so a group stays together."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]  # the samples that a fold holds out

FOLDS = 5


def grouped_folds(
    groups: NDArray[np.integer], seed: int | np.random.Generator, count: int = FOLDS
) -> list[Mask]:
    """Shuffle the groups into at most `count` folds. A lone group gives none."""
    distinct, index = np.unique(groups, return_inverse=True)
    fold = np.random.default_rng(seed).permutation(len(distinct))[index] % count
    return [fold == k for k in np.unique(fold)] if len(distinct) > 1 else []
