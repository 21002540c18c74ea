"""The places of a survey. The captures of one are near copies, so they are held out together."""

import numpy as np
from scipy.cluster.hierarchy import fclusterdata
from scipy.spatial import KDTree

from ..errors import UserError
from ..learning import Mask
from ..learning.folds import grouped_folds
from ..positioning.survey import means_by
from ..text import counted
from .capture import Floats, Indices

MIN_PLACES = 8
_PLACE_M = 0.02


def folds_of(places_m: Floats, seed: int) -> list[Mask]:
    return grouped_folds(_numbered(places_m), seed)


def gap_m(places_m: Floats) -> float:
    """The median distance from a place to its nearest neighbour."""
    middles_m = means_by(_numbered(places_m, 2), places_m[:, :2])
    return float(np.median(KDTree(middles_m).query(middles_m, k=2)[0][:, 1]))


def _numbered(places_m: Floats, least: int = MIN_PLACES) -> Indices:
    points_m = np.vstack([places_m[:, :2], places_m[:1, :2]])  # one point alone cannot be clustered
    numbers = fclusterdata(points_m, _PLACE_M, "distance", method="complete")[:-1] - 1
    if (count := numbers.max() + 1) < least:
        raise UserError(
            f"The survey has {counted(count, 'place')}, and needs {least} that are over "
            f"{_PLACE_M} m apart."
        )
    return np.asarray(numbers, np.intp)
