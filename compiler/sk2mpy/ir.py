"""What the two intermediate representations share: the float form and the integer form."""

from collections.abc import Sequence
from operator import not_
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_Answers = TypeVar("_Answers", Floats, Ints)

# For a field that a stored form lacks where it is not used.
OPTIONAL = Field(exclude_if=not_)

LEAF = -1
LEAST_FLOAT32 = 2.0**-149  # above zero
_BATCH_CELLS = 2**15  # a batch's matrix then stays in the processor's cache


class Record(BaseModel):
    """Plain data. `model_dump_json` saves it; `model_validate_json` loads and checks it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class TreeShape(Record):
    """Nodes in pre-order: a split's left child follows it, and `right` names the other.

    `value` is a split's threshold or a leaf's answer. A row goes left if it is at most that.
    """

    feature: list[int]  # LEAF at a leaf
    right: list[int]

    @model_validator(mode="after")
    def _in_pre_order(self) -> Self:
        if not 0 < len(self.feature) == len(self.right) or min(self.feature) < LEAF:
            raise ValueError("the tree's tables do not match")
        waiting = [len(self.feature)]
        for node, (feature, right) in enumerate(zip(self.feature, self.right, strict=True)):
            if feature != LEAF:
                waiting.append(right)
            elif not waiting or waiting.pop() != node + 1:
                raise ValueError("a tree node points outside the tree")
        if waiting:
            raise ValueError("the tree ends in a split")
        return self

    @property
    def splits(self) -> int:
        """It has one leaf more."""
        return len(self.feature) // 2

    @property
    def depths(self) -> list[int]:
        depths = [0] * len(self.feature)
        for node, feature in enumerate(self.feature):  # a parent comes first
            if feature != LEAF:
                depths[node + 1] = depths[self.right[node]] = depths[node] + 1
        return depths

    @property
    def depth(self) -> int:
        return max(self.depths)

    def leaves(
        self, rows: Floats | Ints, value: Floats | Ints, missing_left: Sequence[bool] = ()
    ) -> Ints:
        """The node at which each row ends."""
        feature, right = np.array(self.feature), np.array(self.right)
        node = np.zeros(len(rows), dtype=np.int64)
        while (walking := np.flatnonzero(feature[node] != LEAF)).size:
            at = node[walking]
            tested = rows[walking, feature[at]]
            left = tested <= value[at]
            if missing_left:
                left |= np.isnan(tested) & np.array(missing_left)[at]
            node[walking] = np.where(left, at + 1, right[at])
        return node


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def batches(rows: int, columns: int) -> list[slice]:
    """Slices of the rows, each small enough for a matrix with this many columns."""
    size = max(4, _BATCH_CELLS // columns)
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def nearest_of(distances: NDArray[Any], k: int) -> Ints:
    """The places of each row's `k` least, in order. Of equal ones the first count."""
    last = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
    rows, places = np.nonzero(~(distances > last))
    order = np.lexsort((distances[rows, places], rows))
    starts = np.searchsorted(rows, np.arange(len(distances)))
    return np.asarray(places[order][starts[:, None] + np.arange(k)])


def flattened(answers: _Answers) -> _Answers:
    """As scikit-learn answers: with one output, a number for each row."""
    return answers[:, 0] if answers.shape[1] == 1 else answers


def as_float32(values: Floats) -> Floats:
    """Rounded to single precision, as on the chip and in scikit-learn's trees."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)
