"""Out-of-distribution detection, by reference fingerprints in the survey and around it.

Every method answers with a position in the survey, wherever the tag is. A scan from beyond it
matches the outer references better than the inner ones, or matches none.

ftmtag/locator_by_cascade.py does the same integer arithmetic, one scan at a time.
"""

from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from ..data.records import Record
from ..learning import Floats, Ints, Mask
from .cascade import UNITS
from .method import batches, require_shape
from .survey import Channel

STEPS_PER_SIGMA = 4
LAST_STEP = 255  # a table's cell is a byte
MARGIN_MM_PER_CM = 20  # the distance from the survey is only a lower bound of the error

_OUTLIER = 4 * STEPS_PER_SIGMA  # a larger difference counts as this
_HALVING = 22  # squared steps that halve a Gaussian likelihood
_BEST_WEIGHT = 1024


class Scores(NamedTuple):
    """Of each scan."""

    novelty: Ints  # the mean squared difference from the nearest inner reference, in steps
    steps: Ints  # the mean absolute difference from it, with outliers at their full size
    beyond_cm: Ints  # the posterior mean of the tag's distance from the survey, less the tolerance

    @property
    def margins_m(self) -> Floats:
        """What is added to the uncertainty."""
        return self.beyond_cm * MARGIN_MM_PER_CM / 1000


class References(Record):
    """A cell of `fingerprints` counts its channel's `steps` from `lows`, both in mm or cdBm."""

    lows: list[Annotated[int, Field(gt=-(2**28), lt=2**28)]]
    steps: list[Annotated[int, Field(gt=0, lt=2**24)]]
    fingerprints: list[list[Annotated[int, Field(ge=0, le=LAST_STEP)]]] = Field(max_length=1000)
    beyond_cm: list[Annotated[int, Field(ge=0, lt=2**20)]]  # 0 for an inner reference
    tolerance_cm: int = Field(default=0, ge=0, lt=2**20)  # as noise favours outer references too
    # A scan that scores above either is unfamiliar.
    most_novelty: int = Field(default=0, ge=0, le=_OUTLIER**2)
    most_beyond_cm: int = Field(default=0, ge=0, lt=2**20)

    def check(self, channels: list[Channel], axes: int) -> None:
        require_shape("references.lows", self.lows, len(channels))
        require_shape("references.steps", self.steps, len(channels))
        rows = len(self.beyond_cm)
        require_shape("references.fingerprints", self.fingerprints, rows, len(channels))
        if 0 not in self.beyond_cm:
            raise ValueError("references has none in the survey")

    def scores(self, values: Floats, channels: list[Channel]) -> Scores:
        codes = (np.rint(values * units_of(channels)) - self.lows) // self.steps
        parts = map(self._scores, batches(codes, len(self.beyond_cm)))
        return Scores(*map(np.concatenate, zip(*parts, strict=True)))

    def are_unfamiliar(self, scores: Scores, ambiguous: Mask) -> Mask:
        """A scan of too few anchors fits outer references too, wherever it is from."""
        are_beyond = (scores.beyond_cm > self.most_beyond_cm) & ~ambiguous
        return (scores.novelty > self.most_novelty) | are_beyond

    @cached_property
    def _tables(self) -> tuple[Ints, Ints]:
        return np.array(self.fingerprints), np.array(self.beyond_cm)

    def _scores(self, codes: Floats) -> Scores:
        (table, beyond_cm), heard = self._tables, ~np.isnan(codes)
        squares = np.zeros((len(codes), len(table)), np.int32)
        for column, cells in zip(codes.T, table.T.astype(np.int16), strict=True):
            rows = np.flatnonzero(~np.isnan(column))
            near = column[rows, None].clip(-_OUTLIER, LAST_STEP + _OUTLIER).astype(np.int16)
            squares[rows] += np.minimum(abs(near - cells), _OUTLIER) ** 2
        halvings = (squares - squares.min(axis=1, keepdims=True)) // _HALVING
        weights = _BEST_WEIGHT >> np.minimum(halvings, 30)
        inner, counts = np.flatnonzero(beyond_cm == 0), np.maximum(heard.sum(axis=1), 1)
        nearest = inner[squares[:, inner].argmin(axis=1)]
        return Scores(
            squares[np.arange(len(codes)), nearest] // counts,
            np.nansum(abs(codes - table[nearest]), axis=1).astype(np.int64) // counts,
            np.maximum(weights @ beyond_cm // weights.sum(axis=1) - self.tolerance_cm, 0),
        )


def units_of(channels: list[Channel]) -> Ints:
    """How many of the tag's integer units make one of each channel's."""
    return np.array([UNITS[kind][1] for _, kind in channels])
