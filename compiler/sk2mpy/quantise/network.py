"""Dense layers in integers, with the scalers folded into the first.

The 30 bits of a sum are shared between the values and the weights. The values get more, since
usual inputs take up only part of their range.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import CompileError
from ..graph import Graph
from ..ir import Floats, Ints
from ..nodes import Dense, Squash
from ..program import Program
from ..stages import LIMIT, Curve, Hinges, IntDense, Rescale, Stage
from .fixed import TINY, Entry, Exit, Values, bit_length, fraction_bits, rounded
from .scope import Scope, proving

# Past these, each function is within 1e-6 of its limit.
_SQUASH_REACH = {"tanh": 8, "logistic": 16}
_SQUASH_PIECES = 256
_PROBES = 2000
_HEADROOM = 4


@proving()
def quantise_network(graph: Graph, scope: Scope, extra_bits: int = 0) -> Program:
    """`extra_bits` go from the weights to the inputs and the ReLU units."""
    entry = Entry.of(scope, _value_bits(len(scope.names)) + extra_bits)
    values = entry.values.through(graph.scalers)
    *hidden, last = graph.nodes[len(graph.scalers) :]
    assert isinstance(last, Dense)
    if len(hidden) == len(last.bias) == 1 and isinstance(hidden[0], Dense):
        hinges, step = _hinges(hidden[0], last, values, scope.output_step)
        return scope.program(entry.codings, [entry.stage, hinges], [step])

    stages: list[Stage] = [entry.stage]
    probes = _probes(values)
    for layer, after in zip(hidden, [*hidden, last][1:], strict=True):
        if isinstance(layer, Dense):
            sums = _Sums.of(layer, values)
            if isinstance(after, Squash):
                more, values = _squashed(sums, after)
            else:
                reach = np.abs(layer.model_copy(update={"relu": False}).run(probes)).max(axis=0)
                more, values = _rectified(sums, _HEADROOM * reach, extra_bits)
            stages += more
        probes = layer.run(probes)
    sums = _Sums.of(last, values)
    steps = [each.step for each in Exit.each(sums.largest, sums.scale, scope)]
    return scope.program(entry.codings, stages + _answers(sums, steps), steps)


@dataclass(frozen=True)
class _Sums:
    """A layer's rows, on the integer values."""

    weights: Floats
    bias: Floats
    values: Values

    @classmethod
    def of(cls, layer: Dense, values: Values) -> "_Sums":
        weights = np.array(layer.weights)
        bias = weights @ values.offset + layer.bias
        return cls(weights * values.step * (values.top > 0), bias, values)

    @property
    def greatest(self) -> Floats:
        return np.asarray(self.bias + np.maximum(self.weights, 0) @ self.values.top)

    @property
    def largest(self) -> Floats:
        """For each row, the largest size of a product or a partial sum."""
        least = self.bias + np.minimum(self.weights, 0) @ self.values.top
        product = (np.abs(self.weights) * self.values.top).max(axis=1)
        return np.asarray(np.max([self.greatest, -least, product], axis=0))

    @property
    def scale(self) -> Floats:
        """How far each row may be scaled."""
        room = 0.96 * LIMIT - self.values.top.sum()  # the rest is for rounding
        by_weight = 32767 / np.maximum(np.abs(self.weights).max(axis=1), TINY)
        return np.asarray(np.minimum(room / np.maximum(self.largest, TINY), by_weight))

    def scaled(self, scale: Floats) -> tuple[Ints, Ints]:
        exact = self.weights * scale[:, None]
        weights = rounded(exact)
        return weights, rounded(self.bias * scale + (exact - weights) @ self.values.usual)

    def stage(self, scale: Floats, shift: Ints, relu: bool = False) -> IntDense:
        weights, bias = self.scaled(scale)
        bias += 1 << shift >> 1  # makes the shift round to nearest
        return IntDense(
            weights=weights.tolist(), bias=bias.tolist(), shift=shift.tolist(), relu=relu
        )

    def in_units(self, units: list[float]) -> IntDense:
        bits = [
            fraction_bits(1 / unit, scale) for unit, scale in zip(units, self.scale, strict=True)
        ]
        if min(bits) < 0:
            raise CompileError("The network's sums are too large: put a scaler before it.")
        shift = np.minimum(bits, 24)
        return self.stage(2.0**shift / units, shift)


def _answers(sums: _Sums, steps: list[float]) -> list[Stage]:
    """An offset that dwarfs the rest would take the weights' bits, so it is added afterwards."""
    if (np.abs(sums.bias) < 16 * np.abs(sums.weights) @ sums.values.top + steps).all():
        return [sums.in_units(steps)]
    offset, count = rounded(sums.bias / steps), len(steps)
    same = np.eye(count, dtype=int).tolist()
    return [
        _Sums(sums.weights, sums.bias - offset * steps, sums.values).in_units(steps),
        IntDense(weights=same, bias=offset.tolist(), shift=[0] * count, relu=False),
    ]


def _value_bits(count: int) -> int:
    """The bits that each of `count` values gets in the sum over them."""
    return 17 - math.ceil(math.log2(count) / 2)


def _probes(values: Values) -> Floats:
    """Corners of the ranges, and points between."""
    shares = np.random.default_rng(0).random((_PROBES, len(values.top)))
    shares[::2] = shares[::2].round()
    return np.asarray(values.offset + values.step * values.top * shares)


def _rectified(sums: _Sums, ceiling: Floats, extra_bits: int) -> tuple[list[Stage], Values]:
    """Worst-case bounds grow tenfold with each layer. Where they are far too wide, a cap holds."""
    count, scale = len(sums.bias), sums.scale
    # A ReLU's bound is further still from its usual values.
    bits = _value_bits(count) + 2 + extra_bits
    capped = bool((sums.greatest > 2 * ceiling).any())
    greatest = np.clip(sums.greatest, 0, ceiling if capped else None) * scale
    shift = np.maximum(bit_length(greatest) - bits, 0)
    dense = sums.stage(scale, shift, relu=True)
    top = np.array(dense.prove([(0, top) for top in sums.values.top.tolist()]))[:, 1]
    stages: list[Stage] = [dense]
    if capped:
        top, none = np.minimum(top, 2**bits), [0] * count
        stages.append(Rescale(low=none, high=top.tolist(), up=none, down=none))
    return stages, Values(np.zeros(count), 2.0**shift / scale, top, np.zeros(count))


def _squashed(sums: _Sums, squash: Squash) -> tuple[list[Stage], Values]:
    count, reach, bits = len(sums.bias), _SQUASH_REACH[squash.function], 8
    unit = 2 * reach / (_SQUASH_PIECES << bits)
    dense = _Sums(sums.weights, sums.bias + reach, sums.values).in_units([unit] * count)
    line = squash.run(np.linspace(-reach, reach, _SQUASH_PIECES + 1))
    line[1:-1] -= np.diff(line, 2) / 12  # so that each chord crosses the curve
    top = 2 ** (_value_bits(count) - 1) - 1
    step = np.ptp(line) / top
    curve = Curve(lines=[rounded((line - line.min()) / step).tolist()], bits=bits)
    ones = np.ones(count, dtype=np.int64)
    # The curve rounds down, by half a step on average.
    return [dense, curve], Values(
        (line.min() + step / 2) * ones, step * ones, top * ones, top / 2 * ones
    )


def _hinges(hidden: Dense, last: Dense, values: Values, step: float | None) -> tuple[Hinges, float]:
    units, factor = _Sums.of(hidden, values), np.array(last.weights[0])
    alive = np.flatnonzero(units.greatest * np.abs(factor) > 0)
    kept = alive[np.argsort(factor[alive] > 0, kind="stable")] if len(alive) else np.array([0])
    size = np.abs(factor[kept])
    sums = _Sums(units.weights[kept] * size[:, None], units.bias[kept] * size, values)
    largest = np.maximum(sums.greatest, 0).sum() + abs(last.bias[0])
    way_out = Exit.of(largest, sums.scale.min(), step)
    weights, bias = sums.scaled(np.full(len(kept), way_out.scale))
    hinges = Hinges(
        weights=weights.tolist(),
        bias=bias.tolist(),
        falling=(factor[kept] < 0).sum(),
        shift=way_out.shift,
        start=way_out.start(last.bias[0]),
        down=way_out.down,
    )
    return hinges, way_out.step
