"""The float form as a module computes it, for the target that keeps the floats."""

from dataclasses import dataclass

import numpy as np

from .graph import Graph
from .ir import Floats, as_float32, flattened


@dataclass(frozen=True)
class FloatModel:
    graph: Graph
    ranges: Floats
    summary = "The whole model in floats"

    @property
    def names(self) -> list[str]:
        return self.graph.inputs

    def run(self, rows: Floats) -> Floats:
        low, high = (-1e30, 1e30) if self.graph.has_trees else self.ranges.T
        answers = self.graph.run(np.clip(np.nan_to_num(as_float32(rows)), low, high))
        return np.where(np.isnan(rows).any(axis=1, keepdims=True), np.nan, answers)

    def predict(self, rows: Floats) -> Floats:
        return flattened(self.run(rows))
