"""The range of each input, within which a module is right."""

import logging
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from .errors import CompileError
from .graph import Graph
from .ir import Floats, as_float32
from .nodes import Dense, KernelSum, Neighbours, Products
from .samples import as_floats

log = logging.getLogger(__name__)

Ranges = ArrayLike | Mapping[str, tuple[float, float]]

# How far a default range reaches past the samples, in their spans.
NARROW = 0.5
_NEIGHBOURS = 2
_WIDE = 10.5


def margin_for(graph: Graph) -> float:
    """Linear models and networks extrapolate. Polynomials and grids would lose too many bits."""
    if any(isinstance(node, Products) for node in graph.nodes):
        return NARROW
    margins: dict[type, float] = {Dense: _WIDE, Neighbours: _NEIGHBOURS}
    return margins.get(type(graph.nodes[-1]), NARROW)


def ranges_of(graph: Graph, samples: Floats, given: Ranges | None, margin: float) -> Floats:
    """A (low, high) row for each input, which holds its fill too. An unused input has (0, 0)."""
    count, source = len(graph.inputs), graph.columns.source
    if given is None or isinstance(given, Mapping):
        low, high = np.full(count, np.inf), np.full(count, -np.inf)
        of_columns = _of_columns(graph, samples, margin, {*(given or ())})
        np.minimum.at(low, source, of_columns[:, 0])
        np.maximum.at(high, source, of_columns[:, 1])
        ranges = np.nan_to_num(np.column_stack([low, high]), posinf=0, neginf=0)
        for name, ends in (given or {}).items():
            if name not in graph.inputs:
                raise CompileError(f"There is no input {name!r}: {', '.join(graph.inputs)}.")
            if np.shape(ends) != (2,):
                raise CompileError(f"The range of {name!r} must be a pair (low, high).")
            ranges[graph.inputs.index(name)] = as_floats(ends, "ranges")
    else:
        ranges = as_floats(given, "ranges").copy()
    if ranges.shape != (count, 2) or not np.isfinite(ranges).all():
        raise CompileError(f"Give a finite (low, high) for each of the {count} inputs.")
    if (ranges[:, 0] > ranges[:, 1]).any():
        raise CompileError("A range has its low above its high.")
    fill = np.array(graph.columns.fill, dtype=float)
    np.fmin.at(ranges[:, 0], source, fill)
    np.fmax.at(ranges[:, 1], source, fill)
    return np.asarray(ranges)


def typical_rows(graph: Graph, columns: Floats) -> Floats:
    """A kernel's centres and a model's neighbours are training rows, and add to the samples."""
    match graph.nodes[-1]:
        case KernelSum(centres=rows) | Neighbours(points=rows) if graph.is_direct:
            return np.vstack([columns, graph.unscaled(np.array(rows))])
    return columns


def _of_columns(graph: Graph, samples: Floats, margin: float, named: set[str]) -> Floats:
    rows = typical_rows(graph, graph.columns.run(samples))
    low, high = np.nan_to_num([np.fmin.reduce(rows), np.fmax.reduce(rows)])
    reach = (high - low) * margin
    if graph.has_trees and graph.is_direct:
        return np.column_stack([low - reach, high + reach])
    # An input that never varies may be a rare flag, or vary outside these few samples.
    unit = np.ptp(graph.unscaled(np.outer([0, 1], np.ones(len(low)))), axis=0)
    guess = np.maximum(4 * unit if graph.scalers else np.abs(low), 1)
    for i in np.flatnonzero(as_float32(low) == as_float32(high)):
        reach[i], source = guess[i], graph.columns.source[i]
        moved = samples[:1] + np.outer(
            [-1, 0, 1], guess[i] * (np.arange(len(graph.inputs)) == source)
        )
        if graph.inputs[source] not in named and np.ptp(graph.run(moved), axis=0).any():
            log.warning(
                "%r is the same in all samples, so its range is a guess of %g to %g. "
                "Give more samples, or ranges.",
                graph.inputs[source],
                low[i] - guess[i],
                high[i] + guess[i],
            )
    return np.column_stack([low - reach, high + reach])
