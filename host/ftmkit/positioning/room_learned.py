"""Learned rooms: a kernel density estimate of each room's fingerprints."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from ..data.records import Record
from ..data.scans import Scan
from ..data.table import MAX_DISTANCE_M
from ..learning import Floats, Ints
from ..rooms import AWAY, MAX_NAME
from .method import batches, require_shape
from .survey import MAX_ANCHORS, Channel, Kind, fingerprints

MAX_ROOMS = 200

_RANGE_FREEDOM, _RSSI_FREEDOM = 30, 10  # of the kernel, a Student's t
_NLOS_COST, _NLOS_WIDTHS = 2.0, 7  # multipath only lengthens, so a range has a tail on that side
_UNMATCHED = 2.0  # the cost of a channel that only one of two fingerprints has
_AWAY_STEEPNESS = 12

_Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
_Value = Annotated[float, Field(ge=-MAX_DISTANCE_M, le=MAX_DISTANCE_M)]
_Fingerprints = Annotated[list[list[_Value | None]], Field(min_length=1)]


class Matches(NamedTuple):
    """Of each scan."""

    log_densities: Floats  # a column for each room, up to a constant
    novelty: Floats  # the mean cost of a channel, against the nearest fingerprint


class LearnedRooms(Record):
    scans: int  # in the survey. Neither this nor the next affects an answer
    held_out_wrong: float  # the share of them that were put in a wrong room
    channels: list[Channel] = Field(min_length=1, max_length=2 * MAX_ANCHORS)
    bandwidths: dict[Kind, Annotated[float, Field(ge=0.01)]]  # in metres and dB
    temperature: float = Field(ge=0.01)  # divides the log densities, to calibrate the chances
    most_novelty: PositiveFloat  # a scan above it is unlike every room
    fingerprints: dict[_Name, _Fingerprints] = Field(min_length=1, max_length=MAX_ROOMS)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for table in self.fingerprints.values():
            require_shape("fingerprints", table, len(table), len(self.channels))
        if lacking := {kind for _, kind in self.channels} - self.bandwidths.keys():
            raise ValueError(f"the bandwidth of {min(lacking)} is missing")
        return self

    def chances(self, scans: Sequence[Scan]) -> list[dict[str, float]]:
        """The chance of each room and of AWAY, from each scan alone."""
        values = fingerprints(scans, self.channels)
        found = matches(values, self._tables, self.channels, self.bandwidths)
        table = chances_of(found, self.temperature, self.most_novelty)
        rooms = [dict(zip(self.fingerprints, each, strict=False)) for each in table.tolist()]
        for each, away, is_heard in zip(
            rooms, table[:, -1], (values == values).any(1), strict=True
        ):
            each[AWAY] = each.get(AWAY, 0) + float(away)  # a survey may have a room of that name
            if not is_heard:
                each.clear()
        return rooms

    @cached_property
    def _tables(self) -> list[Floats]:
        return [np.array(table, float) for table in self.fingerprints.values()]


def matches(
    values: Floats,
    tables: Sequence[Floats],
    channels: Sequence[Channel],
    bandwidths: dict[Kind, float],
) -> Matches:
    """How well each of `values` fits each room's table of fingerprints. NaN is unheard."""
    widths = np.array([bandwidths[kind] for _, kind in channels])
    known, sizes = np.vstack(tables) / widths, np.array([*map(len, tables)])
    are_ranges = [kind == "range_m" for _, kind in channels]
    parts = [
        _matches(each, known, are_ranges, sizes) for each in batches(values / widths, len(known))
    ]
    return Matches(*map(np.concatenate, zip(*parts, strict=True)))


def chances_of(found: Matches, temperature: float, most_novelty: float) -> Floats:
    """A column for each room, and a last one for none of them."""
    logs = found.log_densities / temperature
    rooms = np.exp(logs - logs.max(axis=1, keepdims=True))
    away = (1 + np.tanh(_AWAY_STEEPNESS / 2 * (found.novelty[:, None] / most_novelty - 1))) / 2
    return np.hstack([(1 - away) * rooms / rooms.sum(axis=1, keepdims=True), away])


def _matches(values: Floats, known: Floats, are_ranges: list[bool], sizes: Ints) -> Matches:
    """Both are in bandwidths. A cost is the negative logarithm of the kernel."""
    costs = np.zeros((len(values), len(known)))
    for read, stored, is_range in zip(values.T, known.T, are_ranges, strict=True):
        heard = ~np.isnan(read)
        differences = (read[heard, None] - stored).astype(np.float32)
        freedom = _RANGE_FREEDOM if is_range else _RSSI_FREEDOM
        cost = (freedom + 1) / 2 * np.log1p(differences**2 / freedom)
        if is_range:
            tail = np.where(differences > 0, _NLOS_COST + differences / _NLOS_WIDTHS, np.inf)
            cost = np.minimum(cost, tail)
        costs[heard] += np.where(np.isnan(stored), _UNMATCHED, cost)
        costs[~heard] += _UNMATCHED * ~np.isnan(stored)
    either = len(are_ranges) - 1.0 * np.isnan(values) @ np.isnan(known).T
    kernels = np.exp(costs.min(axis=1, keepdims=True) - costs)
    densities = np.add.reduceat(kernels, sizes.cumsum() - sizes, axis=1) / sizes
    return Matches(np.log(densities + 1e-300), (costs / np.maximum(either, 1)).min(axis=1))
