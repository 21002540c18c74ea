"""The points at which a smaller model is fitted to the original."""

from dataclasses import dataclass

import numpy as np

from ..graph import Graph
from ..ir import Floats
from ..quantise import Scope
from ..ranges import typical_rows

_NEAR, _FAR = 5000, 1000
_BLUR = 0.2  # standard deviations


@dataclass(frozen=True)
class Probes:
    rows: Floats
    answers: Floats
    blurred: slice  # the rows that are new to the model, and yet typical

    @classmethod
    def of(cls, graph: Graph, samples: Floats, scope: Scope) -> "Probes":
        """Typical inputs, some of them blurred, and a few from all over the ranges."""
        random, (low, high) = np.random.default_rng(0), scope.ranges.T
        samples = typical_rows(graph, np.where(np.isinf(samples), samples.clip(low, high), samples))
        near = np.resize(random.permutation(samples), (_NEAR, len(low)))
        sharp = min(len(samples), _NEAR // 2)
        near[sharp:] += random.normal(0, _BLUR, near[sharp:].shape) * near.std(axis=0)
        rows = np.clip(np.vstack([near, random.uniform(low, high, (_FAR, len(low)))]), low, high)
        rows = rows.round() if scope.whole_inputs else rows
        return cls(rows, graph.run(rows), slice(sharp, _NEAR))

    def weight(self, far_share: float) -> Floats:
        """Each row's share of the whole."""
        return np.repeat([(1 - far_share) / _NEAR, far_share / _FAR], [_NEAR, _FAR])
