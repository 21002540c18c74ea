"""Probabilistic fingerprinting: a radio map for each channel, and the posterior mean position."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from ..data.records import Record
from ..learning import Floats
from .method import Estimates, batches, joined, require_shape, weighted_mean
from .survey import Channel

POWERS = (0.35, 0.5, 0.7, 1.0)

_MAX_POSITIONS = 8000  # twice those of a fit. Each adds to the time of every scan
_FREEDOM = 6  # of Student's t, whose heavy tails tolerate outliers
_GROUP = 4  # channels whose terms are multiplied before one logarithm, which is the slow step

Table = list[list[float]]
Positive = Annotated[float, Field(ge=1e-3, le=1e6)]


class Maps(Record):
    """Each table has a row for each channel, and in it a value for each of `positions`."""

    power: float = Field(gt=0, le=1)  # tempers the likelihood, as the channels' errors correlate
    positions: Table = Field(min_length=1, max_length=_MAX_POSITIONS)
    skews: list[Positive]  # a channel's scale is so much wider above its mode, and narrower below
    modes: Table
    scales: list[list[Positive]]
    chances: list[list[Annotated[float, Field(gt=0, lt=1)]]]  # that the channel is heard

    def check(self, channels: list[Channel], axes: int) -> None:
        require_shape("map.positions", self.positions, len(self.positions), axes)
        require_shape("map.skews", self.skews, len(channels))
        for table in (self.modes, self.scales, self.chances):
            require_shape("a table of map", table, len(channels), len(self.positions))

    def predict(self, values: Floats, channels: list[Channel]) -> Estimates:
        return self.predict_with(values, [self.power])[0]

    def predict_with(self, values: Floats, powers: Sequence[float]) -> list[Estimates]:
        positions = self._tables[0]
        parts = [
            [weighted_mean(np.exp(power * scores), positions) for power in powers]
            for scores in map(self._scores, batches(values, 4 * len(positions)))
        ]
        return [joined([*each]) for each in zip(*parts, strict=True)]

    @cached_property
    def _tables(self) -> tuple[Floats, ...]:
        modes, scales, chances = np.array([self.modes, self.scales, self.chances], np.float32)
        evidence = np.vstack([np.log(chances / scales), np.log1p(-chances)])
        steepness = 1 / (scales * _FREEDOM**0.5)
        return np.array(self.positions), modes, steepness, evidence

    def _scores(self, values: Floats) -> Floats:
        """The log-likelihood of each scan at each position, less the scan's greatest."""
        _, modes, steepness, evidence = self._tables
        heard, single = ~np.isnan(values), values.astype(np.float32)
        scores = np.hstack([heard, ~heard]).astype(np.float32) @ evidence
        used = np.flatnonzero(heard.any(axis=0))
        for start in range(0, len(used), _GROUP):
            product = np.ones_like(scores)
            for column in used[start : start + _GROUP]:
                errors = (single[:, column, None] - modes[column]) * steepness[column]
                errors = np.minimum(errors * self.skews[column], errors / self.skews[column])
                errors *= errors
                errors[~heard[:, column]] = 0
                product *= 1 + np.minimum(errors, 1e8)
            scores -= (_FREEDOM + 1) / 2 * np.log(product)
        return np.asarray(np.maximum(scores - scores.max(axis=1, keepdims=True), -70))
