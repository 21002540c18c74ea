"""A kernel sum on few of its centres, chosen one by one and weighted anew."""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from ..graph import Graph
from ..ir import Floats, Ints, batches
from ..nodes import KernelSum
from ..program import Program
from ..quantise.fixed import TINY, Entry, Exit, rounded
from ..quantise.scope import Scope, proving
from ..stages import Centres
from .probes import Probes

_FULL = 32767  # the profile's value at a centre
_POOL = 1200  # the most centres to choose from
_RIDGE = 1e-10  # keeps weights from growing until 16 bits are too few


class Centred:
    """`program(n)` has at most n centres. With all of a large model's it keeps their weights."""

    fixed_bytes = 4000

    def __init__(self, graph: Graph, scope: Scope, probes: Probes) -> None:
        node = graph.nodes[-1]
        assert isinstance(node, KernelSum)
        self._node, self._scope = node, scope
        self._entry = Entry.of(scope, 15)
        values = self._entry.values.through(graph.scalers)

        # One unit of place is the same share of a length along every input.
        step = values.step / node.length * (values.top > 0)
        centres = (np.array(node.centres) - values.offset) / node.length
        ends = np.vstack([centres, 0 * step, step * values.top])
        unit = max(np.linalg.norm(np.ptp(ends, axis=0)) / 23_000, step.max(), TINY)
        self._gain = rounded(step / unit * 32768).tolist()
        self._centres = rounded(centres / unit - 0.5)  # as places are rounded down
        self._bits, self._profile, self._floor = _profile(node, unit)

        self._pool = np.random.default_rng(0).permutation(len(centres))[:_POOL]
        self._choice = _Choice(self._nearness(probes), probes)
        self.most = len(centres)
        self.item_bytes = 2 * (len(step) + len(node.bias))

    @proving()
    def program(self, count: int) -> Program:
        keeps_all = count >= self.most > _POOL
        if keeps_all:
            chosen, exact = np.arange(self.most), np.array(self._node.weights)
            weights, bias = exact * (1 - self._floor), self._node.bias + self._floor * exact.sum(1)
        else:
            picks, weights, bias = self._choice.best(count)
            chosen = self._pool[picks]
        sizes = np.abs(weights)
        largest, scale = sizes.sum(axis=1) + np.abs(bias), _FULL**2 / (sizes.max(axis=1) + TINY)
        exits = Exit.each(largest, scale, self._scope)
        scales = np.array([[each.scale / _FULL] for each in exits])
        integers = rounded(weights * scales)
        if not keeps_all:
            bias = bias + (weights - integers / scales) @ self._choice.mean[picks]
        stage = self._stage(
            chosen,
            weights=integers.tolist(),
            bias=[each.start(start) for each, start in zip(exits, bias, strict=True)],
            shift=[each.shift for each in exits],
            down=[each.down for each in exits],
        )
        steps = [each.step for each in exits]
        return self._scope.program(self._entry.codings, [self._entry.stage, stage], steps)

    def _stage(self, chosen: Ints, **sums: Any) -> Centres:
        centres = self._centres[chosen].tolist()
        return Centres(
            gain=self._gain, centres=centres, profile=self._profile, bits=self._bits, **sums
        )

    def _nearness(self, probes: Probes) -> Floats:
        """Taken from the integer stage, so that the weights make up for its rounding."""
        stage = self._stage(self._pool, weights=[[]], bias=[], shift=[], down=[])
        values = self._entry.run(probes.rows)
        parts = [stage.nearness(values[batch]) for batch in batches(len(values), len(self._pool))]
        return np.asarray(np.vstack(parts) / _FULL)


class Narrowed(Centred):
    """The same with shorter lengths, since a broad kernel's weights cancel beyond 16 bits."""

    def __init__(self, graph: Graph, scope: Scope, probes: Probes) -> None:
        node = graph.nodes[-1]
        assert isinstance(node, KernelSum)
        length = node.length / np.maximum(_breadths(node), 1) ** 0.4
        narrow = graph.with_last(node.model_copy(update={"length": length.tolist()}))
        super().__init__(narrow, scope, probes)
        self.most = min(self.most, _POOL)  # the original's weights are for the original's lengths


def is_broad(graph: Graph) -> bool:
    node = graph.nodes[-1]
    return isinstance(node, KernelSum) and bool(_breadths(node).max() > 3)


def _breadths(node: KernelSum) -> Floats:
    """The lengths, in standard deviations of the centres."""
    spread = np.std(node.centres, axis=0)
    return np.asarray(node.length / np.where(spread > 1e-9 * np.array(node.length), spread, np.inf))


class _Choice:
    """Forward selection: each next column is the one that lowers the squared error most."""

    def __init__(self, columns: Floats, probes: Probes) -> None:
        weight = probes.weight(far_share=0.001)  # unlike a grid's points, centres act everywhere
        self.mean, self._mean_answer = weight @ columns, weight @ probes.answers
        root = np.sqrt(weight)[:, None]
        columns, answers = (columns - self.mean) * root, (probes.answers - self._mean_answer) * root
        self._size = np.linalg.norm(answers, axis=0) + TINY  # so that each output counts alike
        self._gram = columns.T @ columns + _RIDGE * np.eye(len(self.mean))
        self._wanted = columns.T @ (answers / self._size)
        # Cholesky's factor of the chosen columns' Gram matrix, and what they leave of the others.
        self._factor = np.zeros_like(self._gram)
        self._left, self._missing = self._gram.diagonal().copy(), self._wanted.copy()
        self._picks: list[int] = []

    def best(self, count: int) -> tuple[list[int], Floats, Floats]:
        """The columns, their weights for each output, and the biases."""
        while len(self._picks) < min(count, len(self.mean)):
            self._pick()
        picks = self._picks[:count]
        upper = self._factor[: len(picks), picks]
        halfway = solve_triangular(upper, self._wanted[picks], trans="T")
        weights = (solve_triangular(upper, halfway) * self._size).T
        return picks, weights, self._mean_answer - weights @ self.mean[picks]

    def _pick(self) -> None:
        gains = (self._missing**2).sum(axis=1) / np.maximum(self._left, _RIDGE / 2)
        gains[self._picks] = -1
        pick, factor = int(gains.argmax()), self._factor[: len(self._picks)]
        length = np.sqrt(self._left[pick])
        row = (self._gram[pick] - factor[:, pick] @ factor) / length
        self._factor[len(self._picks)] = row
        self._missing -= np.outer(row, self._missing[pick] / length)
        self._left -= row**2
        self._picks.append(pick)


def _profile(node: KernelSum, unit: float) -> tuple[int, list[int], float]:
    """The length of the first pieces in bits, the table, and the kernel's value where that ends."""
    floor = float(node.kernel(np.array(2.0**29 * unit**2)))

    def shape(squares: Floats) -> Floats:
        return (node.kernel(squares * unit**2) - floor) / max(1 - floor, TINY) * _FULL

    reach = next(bits for bits in range(17, 30) if shape(np.array(2.0**bits)) < 0.5)
    for bits in range(reach - 5, -1, -1):
        first = shape(np.array([0, 2.0**bits / 2, 2.0**bits]))
        if abs(first[0] - 2 * first[1] + first[2]) < 8:  # a chord is then about 4 off
            break
    doublings = [np.arange(17, 33) * 2.0**each for each in range(bits + 1, reach - 4)]
    squares = np.concatenate([np.arange(33) * 2.0**bits, *doublings], dtype=float)
    return bits, np.clip(rounded(shape(squares)), 0, _FULL).tolist(), floor
