"""A model of few inputs as an interpolated grid, which is finest where the samples are."""

import math
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr

from ..graph import Graph
from ..ir import Floats, Ints
from ..program import Program
from ..quantise.fixed import TINY, Entry, rounded, step_for
from ..quantise.scope import Scope, proving
from ..stages import Curve, Grid
from .probes import Probes

MAX_INPUTS = 3
_VALUE_BITS = 16
_PIECE_BITS = 11
_MAX_POINTS = 256  # along one input
_TRIAL_POINTS = 12
_DAMPING = 0.3  # a correction costs as much as this many probes' errors of its size


class Gridded:
    """`program(n)` has about n points."""

    fixed_bytes = 4800

    def __init__(self, graph: Graph, scope: Scope, probes: Probes) -> None:
        self._graph, self._scope, self._probes = graph, scope, probes
        self._weight = probes.weight(far_share=0.01)
        self._entry = Entry.of(scope, _VALUE_BITS)
        self._values = self._entry.run(probes.rows)
        tops = self._entry.values.top
        self._shares = [
            _shares(v, self._weight, t) for v, t in zip(self._values.T, tops, strict=True)
        ]
        self._bends = self._measure_bends()
        self.most = min(_MAX_POINTS ** len(tops), 2**15)
        self.item_bytes = 2 * probes.answers.shape[1]

    @proving()
    def program(self, count: int) -> Program:
        points = self._points(count)
        pieces = max(map(len, self._shares))
        ends = [(each - 1 << Grid.bits) - 1 for each in points]
        lines = [
            rounded(np.pad(shares, (0, pieces - len(shares)), mode="edge") * end).tolist()
            for shares, end in zip(self._shares, ends, strict=True)
        ]
        warp = Curve(lines=lines, bits=_PIECE_BITS)
        answers = self._corrected(self._sampled(points), points, warp.run(self._values))
        steps = self._scope.steps([step_for(column) for column in answers.T])
        grid = Grid(points=points, values=rounded(answers / steps).T.tolist())
        return self._scope.program(self._entry.codings, [self._entry.stage, warp, grid], steps)

    def _sampled(self, points: list[int]) -> Floats:
        """The original's answers at the points of a grid."""
        axes = [
            np.interp(np.linspace(0, 1, count), shares, np.arange(len(shares)) << _PIECE_BITS)
            for count, shares in zip(points, self._shares, strict=True)
        ]
        values = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
        scale = self._entry.values
        return self._graph.run(scale.offset + scale.step * values * (scale.top > 0))

    def _measure_bends(self) -> Floats:
        """How much the model curves along each input. The error falls with the points' square."""
        points = [_TRIAL_POINTS] * len(self._shares)
        answers = self._sampled(points)
        answers = (answers / (answers.std(axis=0) + TINY)).reshape(*points, -1)
        bends = np.array([np.abs(np.diff(answers, 2, axis)).mean() for axis in range(len(points))])
        return np.asarray(np.sqrt(bends + 1e-9))

    def _points(self, count: int) -> list[int]:
        points, left = [0] * len(self._bends), list(np.argsort(self._bends))
        while left:  # the straightest input first, so that the others get what it leaves
            factor = (count / self._bends[left].prod()) ** (1 / len(left))
            axis = left.pop(0)
            points[axis] = int(np.clip(self._bends[axis] * factor + 1e-6, 2, _MAX_POINTS))
            count //= points[axis]
        return points

    def _corrected(self, answers: Floats, points: list[int], places: Ints) -> Floats:
        """Moved by least squares, so that the chords cross the surface where the probes are."""
        at, part = np.divmod(places / (1 << Grid.bits), 1)
        corners = np.array([*product((0, 1), repeat=len(points))])[:, None]
        shares = np.where(corners, part, 1 - part).prod(axis=2)
        columns = np.ravel_multi_index(tuple(np.moveaxis(at.astype(int) + corners, 2, 0)), points)
        rows = np.broadcast_to(np.arange(len(places)), columns.shape)
        root = np.sqrt(self._weight / self._weight.max())
        entries = (shares * root).ravel(), (rows.ravel(), columns.ravel())
        blend = csr_array(entries, shape=(len(places), math.prod(points)))
        misses = self._probes.answers * root[:, None] - blend @ answers
        moves = [lsqr(blend, miss, damp=_DAMPING**0.5, iter_lim=40)[0] for miss in misses.T]
        return np.asarray(answers + np.transpose(moves))


def _shares(values: Ints, weight: Floats, top: int) -> Floats:
    """The share of the grid's points that lies below each end of the warp's pieces."""
    density = np.bincount(values >> _PIECE_BITS, weight, (top >> _PIECE_BITS) + 1)
    below = np.append(0, np.cumsum(gaussian_filter1d(density, 0.7) ** 0.4 + 1e-3))
    return np.asarray(below / below[-1])
