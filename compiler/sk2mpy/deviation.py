"""How far a compiled form is from the original, on the samples."""

from dataclasses import dataclass

import numpy as np

from .form import Floats
from .graph import Graph, as_float32
from .program import Program
from .whole import Whole


@dataclass(frozen=True)
class Deviation:
    """Of the absolute differences, in the estimator's units."""

    mean: float
    p99: float
    largest: float

    @classmethod
    def of(cls, misses: Floats) -> "Deviation":
        return cls(float(misses.mean()), float(np.percentile(misses, 99)), float(misses.max()))

    def __str__(self) -> str:
        p99 = f"{self.p99:.2g} at the 99th percentile"
        return f"{self.mean:.2g} on average, {p99} and {self.largest:.2g} at most"


class Original:
    def __init__(self, graph: Graph, samples: Floats) -> None:
        self.graph, self.samples = graph, samples
        # Rounding may carry a row over a threshold, and the chip only ever sees the rounded one.
        self.answers = graph.run(as_float32(samples) if graph.has_trees else samples)
        spans, sizes = np.ptp(self.answers, axis=0), np.abs(self.answers).max(axis=0)
        self.spans: Floats = np.where(spans > 1e-6 * sizes, spans, sizes) + 1e-30

    def misses(self, form: Program | Whole) -> Floats:
        """With a column for each output."""
        return np.abs(form.run(self.samples) - self.answers)
