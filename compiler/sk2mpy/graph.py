"""The float form: what an estimator computes, as a chain of table-level nodes."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from .heads import Classes, Link, labelled
from .ir import OPTIONAL, Floats, Record, flattened, require
from .nodes import Affine, Columns, Dense, Node, Squash, Trees, members, outputs_of

_ORDER = re.compile(
    "(columns )?(affine |dense |products )*"
    "((relu |dense squash )*dense |(tree|forest|class_forest|kernel_sum|neighbours) )"
)


class Graph(Record):
    """Columns, then scalers, projections and products, then the nodes of one model.

    These give its scores, which are the answers unless it has a `link` or `classes`.
    """

    inputs: list[str]
    nodes: list[Node] = Field(min_length=1)
    link: Annotated[Link | None, OPTIONAL] = None
    classes: Annotated[Classes | None, OPTIONAL] = None

    @model_validator(mode="after")
    def _is_a_model(self) -> Self:
        kinds = ["relu" if getattr(node, "relu", False) else node.kind for node in self.nodes]
        require(
            bool(_ORDER.fullmatch(" ".join([*kinds, ""]))), "the nodes are not those of a model"
        )
        outputs = self.outputs
        fits = not self.classes or (self.classes.takes(outputs) and not self.link)
        require(fits, "the classes do not match the scores")
        return self

    @property
    def outputs(self) -> int:
        """The count of its scores."""
        return reduce(lambda count, node: outputs_of(node, count), self.nodes, len(self.inputs))

    @property
    def scalers(self) -> list[Affine]:
        return [node for node in self.nodes if isinstance(node, Affine)]

    @property
    def has_trees(self) -> bool:
        return isinstance(self.nodes[-1], Trees)

    @property
    def columns(self) -> Columns:
        if isinstance(first := self.nodes[0], Columns):
            return first
        return Columns(source=[*range(len(self.inputs))], fill=[None] * len(self.inputs))

    @property
    def is_direct(self) -> bool:
        """Whether only columns and scalers come before its last node."""
        return all(isinstance(node, Columns | Affine) for node in self.nodes[:-1])

    @property
    def routes_nan(self) -> bool:
        """Whether NaN can reach its trees, and they know where to send it."""
        return self.is_direct and any(tree.missing_left for tree in members(self.nodes[-1]))

    @property
    def needed(self) -> NDArray[np.bool_]:
        """For each input, whether there is no answer if it is NaN."""
        columns = zip(self.columns.source, self.columns.fill, strict=True)
        unfilled = [source for source, fill in columns if fill is None and not self.routes_nan]
        return np.isin(range(len(self.inputs)), unfilled)

    def with_last(self, node: Node) -> "Graph":
        return self.model_copy(update={"nodes": [*self.nodes[:-1], node]})

    def scaled(self, rows: Floats) -> Floats:
        for scaler in self.scalers:
            rows = scaler.run(rows)
        return rows

    def unscaled(self, rows: Floats) -> Floats:
        for scaler in reversed(self.scalers):
            rows = (rows - scaler.shift) / scaler.gain * scaler.scale + scaler.centre
        return rows

    def run(self, rows: Floats) -> Floats:
        """A column for each output. A classifier's are its scores."""
        for node in self.nodes:
            rows = node.run(rows)
        return self.link.run(rows) if self.link else rows

    def predict(self, rows: Floats) -> NDArray[Any]:
        """As the estimator's. A classifier's are labels."""
        if self.classes:
            return labelled(self.classes.labels, self.classes.indices(self.run(rows)))
        return flattened(self.run(rows))

    def predict_proba(self, rows: Floats) -> Floats:
        assert self.classes
        return self.classes.shares(self.run(rows))


def network(
    layers: Sequence[ArrayLike], activation: Literal["relu", "tanh"], inputs: Sequence[str]
) -> Graph:
    """A dense network from its weights. A layer has a row for each unit, with the bias last."""
    nodes: list[Node] = []
    for number, layer in enumerate(map(np.asarray, layers), 1):
        hidden = number < len(layers)
        weights, bias = layer[:, :-1].tolist(), layer[:, -1].tolist()
        nodes.append(Dense(weights=weights, bias=bias, relu=hidden and activation == "relu"))
        nodes += [Squash(function="tanh")] * (hidden and activation == "tanh")
    return Graph(inputs=list(inputs), nodes=nodes)
