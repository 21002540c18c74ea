"""Nearest neighbours in integers, with the scalers folded into the points."""

import numpy as np

from ..errors import CompileError
from ..graph import Graph
from ..ir import Floats
from ..nodes import Neighbours
from ..program import Program
from ..stages import IntNeighbours
from .fixed import TINY, Entry, bit_length, rounded, step_for
from .scope import Scope, proving

_MOST_NEIGHBOURS = 256
_PROBES = 200


@proving()
def quantise_neighbours(graph: Graph, scope: Scope) -> Program:
    node = graph.nodes[-1]
    assert isinstance(node, Neighbours)
    if node.k > _MOST_NEIGHBOURS:
        raise CompileError(f"{node.k} neighbours are too many: the limit is {_MOST_NEIGHBOURS}.")
    entry = Entry.of(scope, 18)
    values, points = entry.values.through(graph.scalers), np.array(node.points)
    step = values.step * (values.top > 0)
    # As fine as 16 bits allow, unless a point's neighbours would then be out of reach.
    squared = node.metric == "euclidean"
    unit = max(np.ptp(points, axis=0).max() / 65_000, _reach(node) / IntNeighbours.reach(squared))
    unit = max(unit, (step * values.top).max() / 2**23, TINY)
    down = np.clip(12 - bit_length(step / unit), 0, 30)
    gain = rounded(step / unit * 2.0**down).clip(0, 4096)
    # The points take the same path as the inputs, so an input that equals one is at distance 0.
    places = entry.run(graph.unscaled(points)) * gain >> down

    targets, count = np.array(node.targets), 1 if node.by_distance else node.k
    is_one_hot = np.isin(targets, (0, 1)).all() and (targets.sum(axis=1) == 1).all()
    if scope.one_step and is_one_hot and targets.shape[1] > 1:
        votes = 1 << IntNeighbours.WEIGHT_BITS if node.by_distance else node.k
        steps, bias, classes = [1 / votes] * targets.shape[1], [], targets.shape[1]
        codes = targets.argmax(axis=1, keepdims=True)
    else:
        steps = scope.steps([_step(column, count) for column in targets.T])
        codes, classes = rounded((targets - targets.min(axis=0)) / steps / count), 0
        bias = rounded(targets.min(axis=0) / steps).tolist()
    stage = IntNeighbours(
        gain=gain.tolist(),
        down=down.tolist(),
        points=(places - places.min(axis=0)).tolist(),
        origin=places.min(axis=0).tolist(),
        targets=codes.tolist(),
        bias=bias,
        classes=classes,
        k=node.k,
        squared=squared,
        by_distance=node.by_distance,
    )
    return scope.program(entry.codings, [entry.stage, stage], steps)


def _step(targets: Floats, count: int) -> float:
    """The finest in which each target's part of the mean has 16 bits, and the mean stays exact."""
    return max(step_for(targets / count), step_for(targets, bits=23))


def _reach(node: Neighbours) -> float:
    """A distance within which nearly all points have their k nearest others."""
    from scipy.spatial.distance import cdist

    metric = node.metric.replace("manhattan", "cityblock")
    distances = np.sort(cdist(node.points[:: len(node.points) // _PROBES + 1], node.points, metric))
    return 1.2 * float(np.percentile(distances[:, min(node.k, len(node.points) - 1)], 98))
