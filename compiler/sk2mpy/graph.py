"""The float form: what an estimator computes, as a chain of table-level nodes."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat, model_validator

from .ir import Floats, Ints, Record, TreeShape, batches, flattened, require


class Affine(Record):
    """`(x - centre) / scale * gain + shift` for each feature.

    Two terms would do in algebra. Four repeat each scaler's own rounding, which decides the side
    of a threshold on which a row falls.
    """

    kind: Literal["affine"] = "affine"
    centre: list[float]
    scale: list[float]
    gain: list[float]
    shift: list[float]

    def run(self, rows: Floats, feature: Ints | slice = slice(None)) -> Floats:
        """`feature` says which feature each column holds, where that is not all in turn."""
        terms = np.array([self.centre, self.scale, self.gain, self.shift])
        centre, scale, gain, shift = terms[:, feature]
        return np.asarray((rows - centre) / scale * gain + shift)


class Dense(Record):
    """`weights @ x + bias`, with a row of weights for each output."""

    kind: Literal["dense"] = "dense"
    weights: list[list[float]]
    bias: list[float]
    relu: bool = False

    def run(self, rows: Floats) -> Floats:
        sums: Floats = rows @ np.array(self.weights).T + self.bias
        return np.maximum(sums, 0) if self.relu else sums


class Squash(Record):
    kind: Literal["squash"] = "squash"
    function: Literal["tanh", "logistic"]

    def run(self, rows: Floats) -> Floats:
        return np.tanh(rows) if self.function == "tanh" else (1 + np.tanh(rows / 2)) / 2


class Tree(TreeShape):
    kind: Literal["tree"] = "tree"
    value: list[float]

    def run(self, rows: Floats) -> Floats:
        return self.answers(as_float32(rows))[:, None]

    def answers(self, rows: Floats) -> Floats:
        value = np.array(self.value)
        return value[self.leaves(rows, value)]


class Member(Tree):
    weight: list[float]  # of the training rows that reached each node, to prune by


class Forest(Record):
    """For each output, its bias plus the sum or the mean of its trees."""

    kind: Literal["forest"] = "forest"
    trees: list[list[Member]]
    bias: list[float]
    averaged: bool
    single: bool = True  # whether it compares in single precision, as all but histogram boosting do

    def run(self, rows: Floats) -> Floats:
        rows = as_float32(rows) if self.single else rows
        sums = [
            sum(tree.answers(rows) for tree in trees) * self.share(trees) for trees in self.trees
        ]
        return np.asarray(np.column_stack(sums) + self.bias)

    @property
    def is_ensemble(self) -> bool:
        """Or else one tree with several outputs."""
        return any(len(trees) > 1 for trees in self.trees)

    @property
    def splits(self) -> int:
        return sum(tree.splits for trees in self.trees for tree in trees)

    def share(self, trees: list[Member]) -> float:
        return 1 / len(trees) if self.averaged else 1


class KernelSum(Record):
    """`weights @ k(r) + bias`, where r is the distance to each centre, in `length`s.

    k is Matérn's kernel of order `nu`, and without one the RBF, exp(-r² / 2).
    """

    kind: Literal["kernel_sum"] = "kernel_sum"
    nu: PositiveFloat | None
    length: list[PositiveFloat]
    centres: list[list[float]]
    weights: list[list[float]]
    bias: list[float]

    def run(self, rows: Floats) -> Floats:
        from scipy.spatial.distance import cdist  # slow to import, and loading needs none of it

        rows, centres = rows / self.length, np.divide(self.centres, self.length)
        weights = np.transpose(self.weights)
        sums = [
            self.kernel(cdist(rows[batch], centres, "sqeuclidean")) @ weights
            for batch in batches(len(rows), len(centres))
        ]
        return np.asarray(np.vstack(sums) + self.bias)

    def kernel(self, squares: Floats) -> Floats:
        """k, of r²."""
        if self.nu is None:
            return np.exp(-0.5 * np.minimum(squares, 1000))  # underflow is slow
        z = np.minimum(np.sqrt(2 * self.nu * squares), 500)
        if self.nu in (0.5, 1.5, 2.5):
            factor = 1 if self.nu == 0.5 else 1 + z if self.nu == 1.5 else 1 + z * (1 + z / 3)
            return np.asarray(factor * np.exp(-z))
        return np.asarray(np.interp(z, *_matern_table(self.nu)))


@cache
def _matern_table(nu: float) -> tuple[Floats, Floats]:
    """The Bessel function is too slow to be called for every pair of rows."""
    from scipy.special import gamma, kv

    z = np.geomspace(1e-9, 500, 100_000)
    with np.errstate(all="ignore"):
        values = 2 ** (1 - nu) / gamma(nu) * z**nu * kv(nu, z)
    return np.append(0, z), np.append(1, np.nan_to_num(values, nan=1, posinf=1))


Node = Annotated[Affine | Dense | Squash | Tree | Forest | KernelSum, Field(discriminator="kind")]


class Graph(Record):
    """Scalers, and then the nodes of one regressor."""

    inputs: list[str]
    nodes: list[Node] = Field(min_length=1)

    @model_validator(mode="after")
    def _ends_in_a_regressor(self) -> Self:
        require(
            self.outputs > 0 and not isinstance(self.nodes[-1], Affine), "there is no regressor"
        )
        return self

    @property
    def outputs(self) -> int:
        return reduce(lambda count, node: _outputs(node, count), self.nodes, len(self.inputs))

    @property
    def scalers(self) -> list[Affine]:
        return [node for node in self.nodes if isinstance(node, Affine)]

    @property
    def has_trees(self) -> bool:
        return isinstance(self.nodes[-1], Tree | Forest)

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
        """A column for each output."""
        for node in self.nodes:
            rows = node.run(rows)
        return rows

    def predict(self, rows: Floats) -> Floats:
        return flattened(self.run(rows))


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


def _outputs(node: Node, count: int) -> int:
    """How many values a node makes of `count`. Raises if its tables do not fit them."""
    match node:
        case Affine():
            terms = [node.centre, node.scale, node.gain, node.shift]
            fits, outputs = np.shape(terms) == (4, count) and all(node.scale + node.gain), count
        case Dense():
            fits, outputs = np.shape(node.weights) == (len(node.bias), count), len(node.bias)
        case Squash():
            fits, outputs = True, count
        case Tree():
            fits, outputs = max(node.feature) < count and len(node.value) == len(node.feature), 1
        case Forest():
            sizes = [sum(_outputs(tree, count) for tree in trees) for trees in node.trees]
            fits, outputs = len(sizes) == len(node.bias) and all(sizes), len(sizes)
        case KernelSum():
            size, outputs = len(node.centres), len(node.bias)
            shapes = [np.shape(table) for table in (node.length, node.centres, node.weights)]
            fits = shapes == [(count,), (size, count), (outputs, size)]
    require(fits and outputs > 0, f"the tables of the {node.kind} node do not match")
    return outputs


def as_float32(values: Floats) -> Floats:
    """Rounded to single precision, as on the chip and in scikit-learn's trees."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)
