"""The nodes of the float form. Each takes rows of values and gives rows of values."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from .ir import (
    LEAF,
    OPTIONAL,
    Floats,
    Ints,
    Record,
    TreeShape,
    as_float32,
    batches,
    nearest_of,
    require,
)


class Columns(Record):
    """The inputs that `source` names. `fill` takes the place of NaN in each, unless it is None."""

    kind: Literal["columns"] = "columns"
    source: list[NonNegativeInt]
    fill: list[float | None]

    def run(self, rows: Floats) -> Floats:
        rows = rows[:, self.source]
        return np.where(np.isnan(rows), np.array(self.fill, dtype=float), rows)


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


class Products(Record):
    """For each row of `powers`, the product of the values, each raised to its power."""

    kind: Literal["products"] = "products"
    powers: list[list[Annotated[int, Field(ge=0, le=16)]]]

    def run(self, rows: Floats) -> Floats:
        return np.column_stack([(rows**powers).prod(axis=1) for powers in self.powers])


class Squash(Record):
    kind: Literal["squash"] = "squash"
    function: Literal["tanh", "logistic"]

    def run(self, rows: Floats) -> Floats:
        return np.tanh(rows) if self.function == "tanh" else (1 + np.tanh(rows / 2)) / 2


class Tree(TreeShape):
    kind: Literal["tree"] = "tree"
    value: list[float]
    # For each node, whether NaN goes left. It is empty if the model takes no NaN.
    missing_left: Annotated[list[bool], OPTIONAL] = Field(default=[])

    def run(self, rows: Floats) -> Floats:
        return self.answers(as_float32(rows))[:, None]

    @property
    def leaf_values(self) -> Floats:
        return np.asarray(np.array(self.value)[np.equal(self.feature, LEAF)])

    def answers(self, rows: Floats) -> Floats:
        value = np.array(self.value)
        return value[self.leaves(rows, value, self.missing_left)]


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

    def share(self, trees: list[Member]) -> float:
        return 1 / len(trees) if self.averaged else 1


class ClassForest(Record):
    """The mean over its trees of a row of `shares`, which has a number for each class.

    The value of a leaf is the index of its row.
    """

    kind: Literal["class_forest"] = "class_forest"
    trees: list[Member] = Field(min_length=1)
    shares: list[list[Annotated[float, Field(ge=0, le=1)]]]

    def run(self, rows: Floats) -> Floats:
        rows, shares = as_float32(rows), np.array(self.shares)
        total = sum(shares[tree.answers(rows).astype(int)] for tree in self.trees)
        return np.asarray(total / len(self.trees))

    @classmethod
    def of(cls, trees: list[Member], shares: list[Floats]) -> "ClassForest":
        """`shares` has, for each tree, a row for each node. The values of leaves are replaced."""
        leaves = [np.equal(tree.feature, LEAF) for tree in trees]
        at_leaves = np.vstack([each[leaf] for each, leaf in zip(shares, leaves, strict=True)])
        distinct, index = np.unique(at_leaves, axis=0, return_inverse=True)
        parts = np.split(index.ravel(), np.cumsum([leaf.sum() for leaf in leaves]))
        members = []
        for tree, leaf, part in zip(trees, leaves, parts, strict=False):
            value = np.array(tree.value)
            value[leaf] = part
            members.append(tree.model_copy(update={"value": value.tolist()}))
        return cls(trees=members, shares=distinct.clip(0, 1).tolist())


class Neighbours(Record):
    """The mean of the `targets` of the `k` nearest points. Of equally near ones the first count."""

    kind: Literal["neighbours"] = "neighbours"
    points: list[list[float]]
    targets: list[list[float]]  # a row for each point. A classifier's are one-hot
    k: PositiveInt
    metric: Literal["euclidean", "manhattan"]
    by_distance: bool  # each is weighted by the inverse of its distance

    def run(self, rows: Floats) -> Floats:
        parts = batches(len(rows), len(self.points))
        return np.vstack([self._means(rows[batch]) for batch in parts])

    def _means(self, rows: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        distances = cdist(rows, self.points, self.metric.replace("manhattan", "cityblock"))
        nearest = nearest_of(distances, self.k)
        near = np.take_along_axis(distances, nearest, axis=1)
        weights = np.ones_like(near)
        if self.by_distance:
            np.divide(near[:, :1], near, out=weights, where=near > 0)
        sums = (np.array(self.targets)[nearest] * weights[..., None]).sum(axis=1)
        return np.asarray(sums / weights.sum(axis=1, keepdims=True))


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


Trees = Tree | Forest | ClassForest
Node = Annotated[
    Columns | Affine | Products | Dense | Squash | Trees | KernelSum | Neighbours,
    Field(discriminator="kind"),
]


def members(node: Node) -> list[Tree]:
    """All its trees."""
    if isinstance(node, Forest):
        return [tree for trees in node.trees for tree in trees]
    return [*node.trees] if isinstance(node, ClassForest) else [node] * isinstance(node, Tree)  # type: ignore[list-item]


def is_ensemble(node: Node) -> bool:
    """One tree with several outputs is none."""
    return len(members(node)) > (len(node.bias) if isinstance(node, Forest) else 1)


def with_members(node: Node, change: Callable[[Tree], dict[str, Any]]) -> Node:
    """The node in which each tree has the fields that `change` gives for it."""

    def changed(part: Any) -> Any:
        if isinstance(part, list):
            return [changed(each) for each in part]
        update = change(part) if isinstance(part, Tree) else {"trees": changed(part.trees)}
        return part.model_copy(update=update)

    result: Node = changed(node) if isinstance(node, Trees) else node
    return result


def outputs_of(node: Node, count: int) -> int:
    """How many values a node makes of `count`. Raises if its tables do not fit them."""
    match node:
        case Affine():
            terms = [node.centre, node.scale, node.gain, node.shift]
            fits, outputs = np.shape(terms) == (4, count) and all(node.scale + node.gain), count
        case Dense():
            fits, outputs = np.shape(node.weights) == (len(node.bias), count), len(node.bias)
        case Columns():
            outputs = len(node.source)
            fits = len(node.fill) == outputs and max(node.source, default=0) < count
        case Products():
            fits, outputs = np.shape(node.powers)[1:] == (count,), len(node.powers)
        case Squash():
            fits, outputs = True, count
        case Tree():
            sizes = [len(node.value), len(node.missing_left or node.value)]
            fits, outputs = max(node.feature) < count and sizes == [len(node.feature)] * 2, 1
        case ClassForest():
            size, outputs = np.shape(node.shares)
            fits = all(
                outputs_of(tree, count) and np.isin(tree.leaf_values, range(size)).all()
                for tree in node.trees
            )
        case Neighbours():
            size, outputs = np.shape(node.targets)
            fits = np.shape(node.points) == (size, count) and node.k <= size
        case Forest():
            sizes = [sum(outputs_of(tree, count) for tree in trees) for trees in node.trees]
            fits, outputs = len(sizes) == len(node.bias) and all(sizes), len(sizes)
        case KernelSum():
            size, outputs = len(node.centres), len(node.bias)
            shapes = [np.shape(table) for table in (node.length, node.centres, node.weights)]
            fits = shapes == [(count,), (size, count), (outputs, size)]
    require(fits and outputs > 0, f"the tables of the {node.kind} node do not match")
    return outputs
