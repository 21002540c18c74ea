"""The float form: what an estimator computes, as a chain of table-level nodes."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from .form import Floats, Form, Ints, TreeShape


class Affine(Form):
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


class Dense(Form):
    """`weights @ x + bias`, with a row of weights for each output."""

    kind: Literal["dense"] = "dense"
    weights: list[list[float]]
    bias: list[float]
    relu: bool = False

    def run(self, rows: Floats) -> Floats:
        sums: Floats = rows @ np.array(self.weights).T + self.bias
        return np.maximum(sums, 0) if self.relu else sums


class Tree(TreeShape):
    kind: Literal["tree"] = "tree"
    value: list[float]

    def run(self, rows: Floats) -> Floats:
        value = np.array(self.value)
        return value[self.leaves(as_float32(rows), value), None]


Node = Annotated[Affine | Dense | Tree, Field(discriminator="kind")]


class Graph(Form):
    inputs: list[str]
    nodes: list[Node]

    def predict(self, rows: Floats) -> Floats:
        for node in self.nodes:
            rows = node.run(rows)
        return rows[:, 0]


def as_float32(values: Floats) -> Floats:
    """Rounded to single precision, as on the chip and in scikit-learn's trees."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)
