"""The stages of trees and their ensembles."""

from itertools import chain
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ..ir import LEAF, Ints, Record, TreeShape, require
from .bounds import Bounds, Shift, Word, require_small, sum_bounds


class IntTree(TreeShape):
    kind: Literal["tree"] = "tree"
    value: list[Word]

    def run(self, rows: Ints) -> Ints:
        value = np.array(self.value)
        return value[self.leaves(rows, value), None]

    def prove(self, bounds: Bounds) -> Bounds:
        require(max(self.feature) < len(bounds), "the tree reads an input that does not exist")
        leaves = [v for v, feature in zip(self.value, self.feature, strict=True) if feature == LEAF]
        return [(min(leaves), max(leaves))]


class IntForest(Record):
    """For each output, `(bias + the sum of its trees) >> shift`."""

    kind: Literal["forest"] = "forest"
    trees: list[Annotated[list[IntTree], Field(min_length=1)]] = Field(min_length=1)
    bias: list[Word]
    shift: list[Shift]

    def run(self, rows: Ints) -> Ints:
        sums = np.column_stack([sum(tree.run(rows) for tree in trees) for trees in self.trees])
        return np.asarray(sums + self.bias >> self.shift)

    def prove(self, bounds: Bounds) -> Bounds:
        result = []
        for trees, bias, shift in zip(self.trees, self.bias, self.shift, strict=True):
            answers = [*chain(*(tree.prove(bounds) for tree in trees))]
            least, greatest = sum_bounds(bias, [1] * len(trees), answers)
            result.append((least >> shift, greatest >> shift))
        return result


class Votes(Record):
    """For each class, the sum over the trees of its share in their leaves.

    A leaf names a row of `shares`, and all rows have the same sum.
    """

    kind: Literal["votes"] = "votes"
    trees: list[IntTree] = Field(min_length=1)
    shares: list[list[Annotated[int, Field(ge=0, le=65535)]]] = Field(min_length=1)

    def run(self, rows: Ints) -> Ints:
        shares = np.array(self.shares)
        return np.asarray(sum(shares[tree.run(rows)[:, 0]] for tree in self.trees))

    def prove(self, bounds: Bounds) -> Bounds:
        leaves = [leaf for tree in self.trees for leaf in tree.prove(bounds)[0]]
        require(min(leaves) >= 0 and max(leaves) < len(self.shares), "a leaf has no shares")
        kinds = {(len(row), sum(row)) for row in self.shares}
        require(len(kinds) == 1, "the rows of shares differ in length or sum")
        [(classes, total)] = kinds
        require_small(total * len(self.trees))
        return [(0, total * len(self.trees))] * classes
