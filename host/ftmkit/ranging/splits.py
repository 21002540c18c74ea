"""Which sessions a model is tested on. Those at one spot are near copies, so they stay together."""

import numpy as np
from numpy.typing import NDArray

from ..errors import UserError
from .examples import Examples

Mask = NDArray[np.bool_]  # the sessions that are held out

FOLDS = 5
MIN_PLACES = 3
_PLACE_M = 0.25  # distances that round to the same multiple of this are one place
_MAX_PLACES = 40


def places(true_m: NDArray[np.float64]) -> NDArray[np.int64]:
    """A number for each session's place. The many distances of a walk are joined into bands."""
    _, place = np.unique(np.rint(true_m / _PLACE_M), return_inverse=True)
    count = int(place.max()) + 1
    return np.asarray(place * min(count, _MAX_PLACES) // count)


def count_places(examples: Examples) -> int:
    return int(places(examples.true_m).max()) + 1


def require_places(examples: Examples) -> None:
    if (count := count_places(examples)) < MIN_PLACES:
        raise UserError(
            f"Training needs at least {MIN_PLACES} different distances, to be tested on one that "
            f"it has not seen, and the data have {count}. Measure at ten or so, or use "
            "`ftmkit calibrate`, which needs only one."
        )


def by_distance(examples: Examples, seed: int) -> list[Mask]:
    return dealt(places(examples.true_m), FOLDS, seed)


def by_run(examples: Examples, most: int, seed: int) -> list[Mask]:
    return dealt(examples.run, most, seed)


def dealt(group: NDArray[np.int64], folds: int, seed: int) -> list[Mask]:
    """The groups, shuffled into so many folds. A lone group cannot be held out, and gives none."""
    groups, index = np.unique(group, return_inverse=True)
    fold = np.random.default_rng(seed).permutation(len(groups))[index] % folds
    return [fold == k for k in np.unique(fold)] if len(groups) > 1 else []
