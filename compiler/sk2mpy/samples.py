"""The caller's rows, and the sides of thresholds that they decide."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import CompileError
from .graph import Graph
from .ir import LEAF, Floats, as_float32
from .nodes import Tree, is_ensemble, with_members

_THINNED_ROWS = 1000


def as_floats(numbers: ArrayLike, what: str) -> Floats:
    try:
        if hasattr(numbers, "columns") and hasattr(numbers, "iloc"):  # pandas has its own NA
            numbers = numbers.to_numpy(np.float64, na_value=np.nan)  # type: ignore[union-attr]
        return np.asarray(numbers, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise CompileError(f"The {what} must be numbers in a 2-D array ({error}).") from None


def as_rows(rows: ArrayLike, names: list[str]) -> Floats:
    """`rows` as a 2-D array. A data frame that has the named columns gives them in that order."""
    own = [*getattr(rows, "columns", ())]
    # LightGBM keeps a name with underscores for its spaces.
    columns = {str(title).replace(" ", "_"): title for title in own} | {
        title: title for title in own
    }
    if not (lacking := set(names) - set(columns)):
        rows = rows[[columns[name] for name in names]]  # type: ignore[index, call-overload]
    elif lacking != set(names):
        raise CompileError(f"The data frame lacks the column {min(lacking)!r}.")
    array = as_floats(rows, "rows")
    if array.ndim != 2 or array.shape[1] != len(names):
        raise CompileError(f"Give a 2-D array with {len(names)} columns, not shape {array.shape}.")
    return array


def thinned(rows: Floats) -> Floats:
    """Evenly spaced rows, and those that hold an input's least or greatest value."""
    ends = np.argsort(rows, axis=0)[0], np.argsort(-rows, axis=0)[0]
    every = len(rows) // _THINNED_ROWS + 1
    return rows[np.union1d(np.arange(0, len(rows), every), ends)]


def snapped(graph: Graph, samples: Floats) -> Graph:
    """An ensemble whose thresholds send each sample, once rounded, where they sent it before.

    Readings such as 20.1 often lie on an ensemble's thresholds, and are no single-precision floats.
    """
    forest = graph.nodes[-1]
    single = getattr(forest, "single", True)
    if not (graph.has_trees and graph.is_direct) or (single and not is_ensemble(forest)):
        return graph
    if np.array_equal(as_float32(samples), samples, equal_nan=True):
        return graph
    columns = np.nan_to_num(graph.columns.run(samples), nan=np.inf)
    with np.errstate(over="ignore"):
        return with_sides_kept(graph, graph.scaled(columns), graph.scaled(as_float32(columns)))


def with_sides_kept(graph: Graph, before: Floats, after: Floats) -> Graph:
    """With thresholds that send each row of `after` where they sent that of `before`."""
    if getattr(graph.nodes[-1], "single", True):
        before, after = as_float32(before), as_float32(after)
    order = np.argsort(before, axis=0)
    before, after = (np.take_along_axis(each, order, axis=0) for each in (before, after))
    edges = np.pad(after, ((1, 1), (0, 0)), constant_values=((-np.inf, np.inf), (0, 0)))
    least = np.maximum.accumulate(edges)
    most = np.nextafter(np.minimum.accumulate(edges[::-1])[::-1], -np.inf)

    def moved(tree: Tree) -> dict[str, Any]:
        feature, value = np.array(tree.feature), np.array(tree.value)
        for i in np.unique(feature[feature != LEAF]):
            left = np.searchsorted(before[:, i], value[feature == i], side="right")
            value[feature == i] = np.clip(value[feature == i], least[left, i], most[left + 1, i])
        return {"value": value.tolist()}

    return graph.with_last(with_members(graph.nodes[-1], moved))
