"""Dense layers in integers, with the scalers folded into the first.

Between layers a value is an integer from 0 to `top` that stands for `offset + step * value`.
The 30 bits of a sum are shared evenly between these values and the weights.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..coding import EXACT, Coding, Fixed
from ..errors import CompileError
from ..form import Floats, Ints
from ..graph import Affine, Dense
from ..program import LIMIT, IntDense, Rescale, Stage
from .steps import fraction_bits

_TINY = 1e-200  # stands in for zero under a division


@dataclass(frozen=True)
class _Values:
    offset: Floats
    step: Floats
    top: Ints


def quantise_network(
    scalers: list[Affine],
    layers: list[Dense],
    ranges: Floats,
    whole_inputs: bool,
    output_step: float | None,
) -> tuple[list[Coding], list[Stage], float]:
    if len(layers[-1].bias) != 1:
        raise CompileError("Several outputs are not supported.")
    codings = [_coding(low, high, whole_inputs) for low, high in ranges]
    rescale, values = _rescale(codings)
    for scaler in scalers:
        slope = np.divide(scaler.gain, scaler.scale)
        values = _Values(scaler.run(values.offset), values.step * slope, values.top)
    stages: list[Stage] = [rescale]
    for layer in layers[:-1]:
        stage, values = _hidden(layer, values)
        stages.append(stage)
    stage, step = _output(layers[-1], values, output_step)
    return [*codings], [*stages, stage], step


def _coding(low: float, high: float, whole: bool) -> Fixed:
    shift = 0 if whole else fraction_bits(max(abs(low), abs(high)), EXACT)
    return Fixed(shift=shift, low=math.floor(low * 2.0**shift), high=math.ceil(high * 2.0**shift))


def _value_bits(count: int) -> int:
    """The bits that each of `count` values gets in the sum over them."""
    return 16 - math.ceil(math.log2(count) / 2)


def _rescale(codings: list[Fixed]) -> tuple[Rescale, _Values]:
    low, high, shift = np.array([(each.low, each.high, each.shift) for each in codings]).T
    excess = _bit_length(high - low) - _value_bits(len(codings))
    up, down = np.maximum(-excess, 0), np.maximum(excess, 0)
    stage = Rescale(low=low.tolist(), high=high.tolist(), up=up.tolist(), down=down.tolist())
    middle = low + (2.0**down - 1) / 2  # of the codes that share the value 0
    return stage, _Values(middle / 2.0**shift, 2.0 ** (excess - shift), (high - low) << up >> down)


def _hidden(layer: Dense, values: _Values) -> tuple[IntDense, _Values]:
    weights, bias, scale = _fold(layer, values)
    greatest = np.maximum(bias + np.maximum(weights, 0) @ values.top, 0) * scale
    shift = np.maximum(_bit_length(greatest) - _value_bits(len(bias)), 0)
    stage = _rounded(weights, bias, scale, shift, relu=True)
    top = np.array(stage.prove([(0, top) for top in values.top.tolist()]))[:, 1]
    return stage, _Values(np.zeros(len(bias)), 2.0**shift / scale, top)


def _output(layer: Dense, values: _Values, step: float | None) -> tuple[IntDense, float]:
    weights, bias, [scale] = _fold(layer, values)
    largest = _largest_sums(weights, bias, values.top)[0]
    step = step or 2.0 ** -min(fraction_bits(largest, EXACT // 2), fraction_bits(1 / scale, 1))
    shift = min(fraction_bits(1 / step, scale), 24)
    if shift < 0:
        raise CompileError(f"output_step must be at least {1 / scale:.2g} for these ranges.")
    scales, shifts = np.array([2.0**shift / step]), np.array([shift])
    return _rounded(weights, bias, scales, shifts, relu=False), step


def _fold(layer: Dense, values: _Values) -> tuple[Floats, Floats, Floats]:
    """The layer's weights and bias on the integer values, and how far each row may be scaled."""
    weights = np.array(layer.weights) * values.step * (values.top > 0)
    bias = np.array(layer.weights) @ values.offset + layer.bias
    room = 0.96 * LIMIT - values.top.sum()  # the rest is for rounding
    by_sum = room / np.maximum(_largest_sums(weights, bias, values.top), _TINY)
    by_weight = 32767 / np.maximum(np.abs(weights).max(axis=1), _TINY)
    return weights, bias, np.minimum(by_sum, by_weight)


def _largest_sums(weights: Floats, bias: Floats, top: Ints) -> Floats:
    """For each row, the largest size of a product or a partial sum."""
    greatest = bias + np.maximum(weights, 0) @ top
    least = bias + np.minimum(weights, 0) @ top
    return np.asarray(np.max([greatest, -least, (np.abs(weights) * top).max(axis=1)], axis=0))


def _rounded(weights: Floats, bias: Floats, scale: Floats, shift: Ints, relu: bool) -> IntDense:
    half = (1 << shift) >> 1  # makes the shift round to nearest
    return IntDense(
        weights=np.rint(weights * scale[:, None]).astype(int).tolist(),
        bias=(np.rint(bias * scale).astype(int) + half).tolist(),
        shift=shift.tolist(),
        relu=relu,
    )


def _bit_length(values: Floats | Ints) -> Ints:
    return np.asarray(np.frexp(values)[1], dtype=np.int64)
