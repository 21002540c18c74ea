"""Selections and fills, which a graph has only at its front, and ColumnTransformer."""

from itertools import chain
from typing import Any

import numpy as np

from ..nodes import Affine, Columns, Dense, Node, Products, outputs_of
from .registry import lowers_step, nodes_of
from .tables import affine, dense, selection


def hoisted(nodes: list[Node], count: int) -> tuple[Columns, list[Node]]:
    """The same function of `count` inputs, as one Columns and the nodes that follow it."""
    result: list[Any] = [selection(range(count))]
    for node in nodes:
        result = _selected(result, node) if isinstance(node, Columns) else [*result, node]
    return result[0], result[1:]


def _selected(nodes: list[Any], columns: Columns) -> list[Any]:
    """Nodes that give those of the values of `nodes` that `columns` asks for."""
    *before, last = nodes

    def picked(*fields: str) -> Any:
        update = {name: [getattr(last, name)[i] for i in columns.source] for name in fields}
        return last.model_copy(update=update)

    if isinstance(last, Columns):
        last = picked("source", "fill")
        fill = [b if a is None else a for a, b in zip(last.fill, columns.fill, strict=True)]
        return [Columns(source=last.source, fill=fill)]
    if isinstance(last, Affine):
        last = picked("centre", "scale", "gain", "shift")
        raw = (np.array(columns.fill, dtype=float) - last.shift) / last.gain * last.scale
        fill = [None if np.isnan(each) else each for each in (raw + last.centre).tolist()]
        return [*_selected(before, Columns(source=columns.source, fill=fill)), last]
    # Projections and products take no NaN, so nothing is left to fill.
    return [*before, picked("weights", "bias") if isinstance(last, Dense) else picked("powers")]


@lowers_step("ColumnTransformer")
def _column_transformer(step: Any) -> list[Node]:
    branches = []
    for name, transformer, _ in step.transformers_:
        source = step._transformer_to_input_indices[name]
        if transformer == "drop" or not len(source):
            continue
        nodes = [selection(source), *nodes_of(transformer)]
        if name in (step.transformer_weights or {}):
            made = step.output_indices_[name]
            nodes.append(affine(made.stop - made.start, gain=step.transformer_weights[name]))
        columns, nodes = hoisted(nodes, step.n_features_in_)
        if columns.source:  # unless a selector kept nothing
            branches.append((columns, nodes))
    source = [*chain(*(columns.source for columns, _ in branches))]
    fill = [*chain(*(columns.fill for columns, _ in branches))]
    counts = [len(columns.source) for columns, _ in branches]
    return [Columns(source=source, fill=fill), *_abreast([n for _, n in branches], counts)]


def _abreast(branches: list[list[Node]], counts: list[int]) -> list[Node]:
    """One chain that runs them side by side. A branch that must wait gets an exact identity."""
    from scipy.linalg import block_diag  # slow to import

    joined: list[Node] = []
    while any(branches):
        due = {type(nodes[0]) for nodes in branches if nodes}
        kind = next(each for each in (Affine, Products, Dense) if each in due)
        parts: list[Any] = [
            nodes.pop(0) if nodes and isinstance(nodes[0], kind) else _identity(kind, count)
            for nodes, count in zip(branches, counts, strict=True)
        ]
        counts = [*map(outputs_of, parts, counts)]
        if kind is Affine:
            names = ("centre", "scale", "gain", "shift")
            terms = {name: np.hstack([getattr(part, name) for part in parts]) for name in names}
            joined.append(affine(sum(counts), **terms))
        elif kind is Products:
            joined.append(Products(powers=block_diag(*(part.powers for part in parts)).tolist()))
        else:
            weights = block_diag(*(part.weights for part in parts))
            joined.append(dense(weights, np.hstack([part.bias for part in parts])))
    return joined


def _identity(kind: type, count: int) -> Node:
    if kind is Affine:
        return affine(count)
    ones = np.eye(count, dtype=int)
    return dense(ones) if kind is Dense else Products(powers=ones.tolist())
