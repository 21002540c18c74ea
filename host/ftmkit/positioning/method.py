"""What the methods of a site have in common."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..learning import Floats
from .survey import Survey

_CELLS = 500_000  # of a batch's largest array, which then stays in the cache


class Estimates(NamedTuple):
    positions: Floats
    variances: Floats  # of x and y together, up to a factor that held-out places give

    def errors_m(self, truth: Survey) -> Floats:
        """On the floor plan, whatever the heights."""
        return np.asarray(np.linalg.norm((self.positions - truth.positions)[:, :2], axis=1))

    def mean_error_m(self, truth: Survey) -> float:
        return float(self.errors_m(truth).mean())


def weighted_mean(weights: Floats, positions: Floats) -> Estimates:
    """The weighted mean and variance of `positions`, for each row of `weights`."""
    centre = positions.mean(axis=0)
    offsets = positions - centre
    terms = np.column_stack([offsets, (offsets[:, :2] ** 2).sum(axis=1), np.ones(len(offsets))])
    sums = weights @ terms
    means = sums[:, :-1] / sums[:, -1:]
    variances = means[:, -1] - (means[:, :2] ** 2).sum(axis=1)
    return Estimates(means[:, :-1] + centre, np.maximum(variances, 0))


def joined(parts: list[Estimates]) -> Estimates:
    return Estimates(*map(np.concatenate, zip(*parts, strict=True)))


def batches(values: NDArray[Any], width: int) -> Iterator[NDArray[Any]]:
    step = max(1, _CELLS // width)
    return (values[start : start + step] for start in range(0, len(values), step))


def require_shape(name: str, table: object, *shape: int) -> None:
    if np.shape(np.array(table, dtype=object)) != shape:
        raise ValueError(f"{name} does not fit the rest")
