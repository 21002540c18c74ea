"""Nodes from arrays."""

from typing import Any

import numpy as np

from ..ir import LEAF, Floats, Ints
from ..nodes import Affine, Columns, Dense, Member


def unpacked(matrix: Any) -> Floats:
    """A model's tables are sparse if its training rows were."""
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, dtype=float)


def selection(source: Any) -> Columns:
    return Columns(source=[*map(int, source)], fill=[None] * len(source))


def affine(count: int, **terms: Any) -> Affine:
    """A term that is not given changes nothing."""
    terms = {"centre": 0, "scale": 1, "gain": 1, "shift": 0} | terms
    return Affine(**{name: np.broadcast_to(term, count).tolist() for name, term in terms.items()})


def dense(weights: Any, bias: Any = 0, relu: bool = False) -> Dense:
    weights = np.atleast_2d(unpacked(weights))
    bias = np.broadcast_to(bias, len(weights))
    return Dense(weights=weights.tolist(), bias=bias.tolist(), relu=relu)


def member(
    feature: Ints, left: Ints, right: Ints, value: Floats, weight: Floats, missing_left: Any
) -> Member:
    """From nodes in any order, the root first. `missing_left` is None if it takes no NaN."""
    children = np.column_stack([right, left]).tolist()
    is_split = feature != LEAF
    visited, waiting, unvisited = [], [0], dict(enumerate(is_split.tolist()))
    while waiting:
        visited.append(node := waiting.pop())
        if unvisited.pop(node):  # raises if a damaged file has a loop
            waiting += children[node]
    order, place = np.array(visited), np.zeros(len(feature), dtype=int)
    place[order] = np.arange(len(order))
    return Member(
        feature=feature[order].tolist(),
        right=np.where(is_split[order], place[np.where(is_split, right, 0)[order]], 0).tolist(),
        # A tree fitted on NaN has splits at infinity, which send every number left.
        value=np.nan_to_num(value[order], nan=np.nan).tolist(),
        weight=weight[order].tolist(),
        missing_left=[]
        if missing_left is None
        else (is_split & (missing_left > 0))[order].tolist(),
    )
