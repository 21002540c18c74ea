"""The folds of range data: by distance, by run, or by row."""

import numpy as np

from ..errors import UserError
from ..learning import Floats, Ints, Mask
from ..learning.folds import grouped_folds
from .examples import Examples

HOLD_OUTS = {"distance": "unseen distances", "run": "unseen runs", "random": "rows taken at random"}
MIN_PLACES = 3
_PLACE_M = 0.25  # distances that round to the same multiple of this are one place
_MAX_PLACES = 40
_RUN_FOLDS = 10
_ROW_FOLDS = 3  # about the paper's 70/30, and every row is tested


def places(true_m: Floats) -> Ints:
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


def folds_of(examples: Examples, hold_out: str, seed: int) -> list[Mask]:
    """`hold_out` is a key of HOLD_OUTS."""
    if hold_out == "distance":
        return grouped_folds(places(examples.true_m), seed)
    if hold_out == "random":
        return grouped_folds(examples.row, seed, _ROW_FOLDS)
    if hold_out != "run":
        raise UserError(f"`hold_out` is one of {', '.join(HOLD_OUTS)}, and not {hold_out!r}.")
    folds = grouped_folds(examples.run, seed, _RUN_FOLDS)
    if not folds or min(count_places(examples[~test]) for test in folds) < 2:
        raise UserError(
            "`hold_out` run needs two runs or more, with several distances left to train on. The "
            f"data have {len(examples.runs)}. A log's run is its folder; a table has a column run."
        )
    return folds
