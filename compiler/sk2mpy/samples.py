"""The caller's rows, and what they decide: the inputs' ranges, and the sides of thresholds."""

import logging

import numpy as np
from numpy.typing import ArrayLike

from .errors import CompileError
from .graph import Graph
from .ir import LEAF, Floats, Ints, as_float32
from .nodes import Forest, KernelSum

log = logging.getLogger(__name__)


def as_floats(numbers: ArrayLike, what: str) -> Floats:
    try:
        return np.asarray(numbers, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise CompileError(f"The {what} must be numbers in a 2-D array ({error}).") from None


def as_rows(rows: ArrayLike, names: list[str]) -> Floats:
    """`rows` as a 2-D array. A data frame that has the named columns gives them in that order."""
    columns = set(getattr(rows, "columns", ()))
    if set(names) <= columns:
        rows = rows[names]  # type: ignore[index, call-overload]
    elif set(names) & columns:
        raise CompileError(f"The data frame lacks the column {min(set(names) - columns)!r}.")
    array = as_floats(rows, "rows")
    if array.ndim != 2 or array.shape[1] != len(names):
        raise CompileError(f"Give a 2-D array with {len(names)} columns, not shape {array.shape}.")
    return array


def typical_rows(graph: Graph, samples: Floats) -> Floats:
    """A kernel's centres are training rows, and stand in where samples are few."""
    if isinstance(node := graph.nodes[-1], KernelSum):
        return np.vstack([samples, graph.unscaled(np.array(node.centres))])
    return samples


def default_ranges(graph: Graph, samples: Floats) -> Floats:
    """The span of the typical rows, and half as much again on each side."""
    rows = typical_rows(graph, samples)
    low, high, margin = rows.min(axis=0), rows.max(axis=0), np.ptp(rows, axis=0) / 2
    # An input that never varies may be a rare flag, or vary outside these few samples.
    unit = np.ptp(graph.unscaled(np.outer([0, 1], np.ones(len(low)))), axis=0)
    guess = np.maximum(4 * unit if graph.scalers else np.abs(low), 1)
    for i in np.flatnonzero(as_float32(low) == as_float32(high)):
        moved = low + np.outer([-1, 0, 1], guess * (np.arange(len(low)) == i))
        if not graph.has_trees and np.ptp(graph.run(moved), axis=0).any():
            margin[i] = guess[i]
            log.warning(
                "%r is the same in all samples, so it is held within a guess of %g to %g. "
                "Give more samples, or ranges.",
                graph.inputs[i],
                *moved[::2, i],
            )
    return np.column_stack([low - margin, high + margin])


def snapped(graph: Graph, samples: Floats) -> Graph:
    """An ensemble whose thresholds send each sample, once rounded, where they sent it before.

    Readings such as 20.1 often lie on an ensemble's thresholds, and are no single-precision floats.
    """
    forest = graph.nodes[-1]
    if not isinstance(forest, Forest) or (forest.single and not forest.is_ensemble):
        return graph
    if (as_float32(samples) == samples).all():
        return graph
    rising = np.sort(samples, axis=0)
    before, after = graph.scaled(rising), graph.scaled(as_float32(rising))
    if forest.single:
        before, after = as_float32(before), as_float32(after)
    edges = np.pad(after, ((1, 1), (0, 0)), constant_values=((-np.inf, np.inf), (0, 0)))

    def moved(feature: Ints, value: Floats) -> list[float]:
        for i in np.unique(feature[feature != LEAF]):
            left = np.searchsorted(before[:, i], value[feature == i], side="right")
            most = np.nextafter(edges[left + 1, i], -np.inf)
            value[feature == i] = np.clip(value[feature == i], edges[left, i], most)
        return list(value.tolist())

    trees = [
        [
            t.model_copy(update={"value": moved(np.array(t.feature), np.array(t.value))})
            for t in group
        ]
        for group in forest.trees
    ]
    return graph.with_last(forest.model_copy(update={"trees": trees}))
