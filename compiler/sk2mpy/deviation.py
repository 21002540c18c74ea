"""How far a compiled form is from the original, on the samples."""

import math
from dataclasses import dataclass

import numpy as np

from .float_model import FloatModel
from .graph import Graph
from .ir import Floats, as_float32
from .program import Program

CLOSE = 0.01  # of the span of the original's answers: the default tolerance
REDUCED_MEAN = 0.05  # the same for the mean of a reduced model, and for the share of other labels


def percent(share: float) -> str:
    """Rounded down, so that only all is 100%."""
    return f"{math.floor(round(share * 1000, 6)) / 10:g}%"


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
        self.answers = graph.run(
            as_float32(samples) if graph.has_trees and graph.is_direct else samples
        )
        # What each miss is judged by. An outlier widens only its own span.
        low, middle, high = np.percentile(self.answers, [1, 50, 99], axis=0)
        size = np.abs(self.answers).max(axis=0) + 1e-30
        span = np.where(high - low > 1e-6 * np.abs(middle) + 1e-30, high - low, size)
        self.spans: Floats = np.maximum(span, np.abs(self.answers - middle))
        self._last: tuple[Program | FloatModel, Floats] | None = None

    def misses(self, form: Program | FloatModel) -> Floats:
        """With a column for each output. The last form's are kept, as several checks need them."""
        if not self._last or self._last[0] is not form:
            self._last = form, np.abs(form.run(self.samples) - self.answers)
        return self._last[1]
