"""What the float and the integer form share."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, model_validator

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

LEAF = -1


class Form(BaseModel):
    """Plain data. `model_dump_json` saves it; `model_validate_json` loads and checks it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class TreeShape(Form):
    """Nodes in pre-order: a split's left child follows it, and `right` names the other.

    `value` is a split's threshold or a leaf's answer. A row goes left if it is at most that.
    """

    feature: list[int]  # LEAF at a leaf
    right: list[int]

    @model_validator(mode="after")
    def _every_walk_ends(self) -> Self:
        size = len(self.feature)
        splits = [i for i, feature in enumerate(self.feature) if feature != LEAF]
        if not 0 < size == len(self.right) or min(self.feature) < LEAF:
            raise ValueError("the tree's tables do not match")
        if not all(i + 1 < self.right[i] < size for i in splits):
            raise ValueError("a tree node points outside the tree")
        return self

    def leaves(self, rows: Floats | Ints, value: Floats | Ints) -> Ints:
        """The node at which each row ends."""
        feature, right = np.array(self.feature), np.array(self.right)
        node = np.zeros(len(rows), dtype=np.int64)
        while (walking := np.flatnonzero(feature[node] != LEAF)).size:
            at = node[walking]
            node[walking] = np.where(rows[walking, feature[at]] <= value[at], at + 1, right[at])
        return node
