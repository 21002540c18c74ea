"""The float form as a module computes it, for the target that keeps the floats."""

from dataclasses import dataclass

import numpy as np

from .graph import Graph
from .ir import Floats, as_float32, flattened


@dataclass(frozen=True)
class FloatModel:
    graph: Graph
    ranges: Floats | None = None  # within which all but trees hold their inputs
    summary = "The whole model in floats"

    @property
    def names(self) -> list[str]:
        return self.graph.inputs

    @property
    def held(self) -> Floats | None:
        return None if self.graph.has_trees else self.ranges

    def run(self, rows: Floats) -> Floats:
        low, high = (-np.inf, np.inf) if self.held is None else self.held.T
        with np.errstate(invalid="ignore"):
            answers = self.graph.run(np.clip(as_float32(rows), low, high))
        return np.where(
            (np.isnan(rows) & self.graph.needed).any(axis=1, keepdims=True), np.nan, answers
        )

    def predict(self, rows: Floats) -> Floats:
        return flattened(self.run(rows))
