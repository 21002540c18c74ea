"""What a calibration is made from: the sessions at each placement, and where to measure next."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from ftmtag.estimator import FALLBACK, TOO_CLOSE, UNFAMILIAR

from ..data.table import Session
from ..errors import UserError, log
from . import splits
from .bias import Placement
from .builtin import BUILTIN
from .model import Model
from .plausibility import require_possible
from .predict import estimates

_CLIPPED_SHARE = 0.1  # more than glitches explain. The sessions that are left would read long
_MOVE_APART = "Move the boards further apart, to 3 m or more, and measure again."
_MOST_PLACEMENTS = 120  # beyond these, all at one distance count as one
_MOST_SESSIONS = 250  # of a placement. More would not move its median
_ENOUGH_DISTANCES = 5
_TELLING_RATIO = 2.5  # of the longest distance to the shortest, for a scale to show
_NEAREST_M = 3


class Measured(NamedTuple):
    place: int  # of its distance
    rows: list[Session]  # with the model's estimates
    own: Placement  # as the model reads it
    builtin: Placement


def measured_of(rows: list[Session], model: Model, anchor: str) -> list[Measured]:
    """The usable placements among `rows`, the nearest first."""
    of_anchor = f" of {anchor}" * bool(anchor)
    # The calibration comes before any falling back, so it is fitted without the bounds.
    unguarded = model.anywhere().changed(bounds=[])
    placements = _placements(rows)
    taken = [row for _, some in placements for row in some]
    guarded = [*estimates(taken, model)]
    in_full = guarded if unguarded == model else estimates(taken, unguarded)
    answers = [*zip(guarded, in_full, estimates(taken, None), strict=True)]
    remaining = iter(answers)
    # Only a line's correction means anything outside its training data.
    unusable = {FALLBACK} if model.family == "linear" else {FALLBACK, UNFAMILIAR}
    found, clipped, lacking_m = [], [], 0 if model.rssi_only else require_possible(rows)
    for place, some in placements:
        here = [*islice(remaining, len(some))]
        close = sum(row.get("own_flag") == TOO_CLOSE for row, *_ in here)
        good = [a for a in here if "own_est_m" in a[0] and a[0].get("own_flag") not in unusable]
        if close > _CLIPPED_SHARE * len(here):
            clipped.append(f"{close:,} of {len(here):,} at {here[0][0]['true_m']:g} m")
        elif good:
            answered, unbounded, built_in = map(list, zip(*good, strict=True))
            own = builtin = _placement(unbounded)
            if not model.rssi_only:
                if len(answered) > 2 or len(placements) <= _ENOUGH_DISTANCES:  # else a glitch
                    require_possible(answered, lacking_m)
                if model.family != BUILTIN or built_in != unbounded:
                    builtin = _placement(built_in)
            found.append(Measured(place, answered, own, builtin))
    too_close = f"Sessions{of_anchor} are clipped, as they are too close: {', '.join(clipped)}."
    if clipped and not found:
        raise UserError(f"{too_close} {_MOVE_APART}")
    if clipped:
        log.warning("%s Those distances are left out. %s", too_close, _MOVE_APART)
    if not found and any(row.get("own_flag") == UNFAMILIAR for row, *_ in answers):
        raise UserError(
            f"The sessions{of_anchor} are unlike the model's training data. Measure at a distance "
            "that it was trained on, or leave out `model` to adapt the built-in estimate."
        )
    if not found:
        raise UserError(f"No session{of_anchor} gives an estimate. `ftmkit predict` shows why.")
    return found


def next_distance_m(distances_m: Sequence[float]) -> float | None:
    """First one that tells scale from offset, and then the middle of the widest gap."""
    if len(distances_m) >= _ENOUGH_DISTANCES:
        return None
    near_m, far_m = max(distances_m[0], 0.5), distances_m[-1]
    if far_m < max(_TELLING_RATIO * near_m, 2 * _NEAREST_M):
        if near_m >= _TELLING_RATIO * _NEAREST_M:
            return max(_NEAREST_M, round(near_m / 3))
        return max(round(3 * near_m), round(1.5 * far_m), 2 * _NEAREST_M)
    low_m, high_m = max(pairwise(distances_m), key=lambda pair: pair[1] - pair[0])
    return round(math.sqrt(max(low_m, 1) * high_m) * 2) / 2


def _placements(rows: list[Session]) -> list[tuple[int, list[Session]]]:
    """Each one's place and rows. Another run, recording or anchor has other multipath."""
    places = splits.places(np.array([row["true_m"] for row in rows])).tolist()
    for columns in (("run", "recording", "anchor"), ()):
        groups: dict[tuple[int, Hashable], list[Session]] = defaultdict(list)
        for place, row in zip(places, rows, strict=True):
            groups[place, tuple(map(row.get, columns))].append(row)
        if len(groups) <= _MOST_PLACEMENTS:
            break
    thinned = [(key[0], some[:: len(some) // _MOST_SESSIONS + 1]) for key, some in groups.items()]
    return sorted(thinned, key=lambda each: each[0])


def _placement(rows: list[Session]) -> Placement:
    true_m, own_m = np.array([(row["true_m"], row["own_est_m"]) for row in rows], dtype=float).T
    middle_m, long_m = float(np.median(true_m)), float(np.median(own_m - true_m))
    return Placement(middle_m, middle_m + long_m, own_m - true_m - long_m)
