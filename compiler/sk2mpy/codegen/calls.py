"""The kernel of each stage and coding, and its arguments."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from itertools import product
from typing import Any

import numpy as np

from ..encoding import EXACT, MISSING, Fixed, FloatOrder
from ..kernels import classes, encodings, neighbours, stages
from ..program import Program
from ..stages import (
    SHARE_BITS,
    ArgMax,
    Centres,
    Coupling,
    Curve,
    Grid,
    Hinges,
    IntColumns,
    IntDense,
    IntNeighbours,
    IntProducts,
    Normalise,
    Rescale,
    SubtractMax,
)


@dataclass(frozen=True)
class Scratch:
    size: int


class Variable:
    """One that the kernel's Statements set."""


# An argument is a number, the items of a table, Scratch, a Variable or Statements.
Call = tuple[Callable[..., object], dict[str, Any]]


def coding_call(program: Program) -> Call:
    inputs = program.inputs
    shared = dict(count=len(inputs), optional=[each.optional for each in inputs], missing=MISSING)
    fixed = [each.coding for each in inputs if isinstance(each.coding, Fixed)]
    if not fixed:
        floor, high = FloatOrder.floor_bits, FloatOrder.high
        infinite = 0x7F80_0000 - floor - high  # how far its rank would be above the highest
        return encodings.float_order, shared | dict(floor=floor, high=high, infinite=infinite)
    checked = [each.checked for each in inputs]
    limits = np.transpose([(each.low, each.high) for each in fixed])
    return encodings.fixed, shared | dict(
        # A float is its 24-bit mantissa times 2**(exponent - 150).
        point=[150 - each.shift for each in fixed],
        lenient=any(each.optional or not each.checked for each in inputs),
        checked=any(checked),
        limits=np.where(checked, limits, [[-EXACT], [EXACT]]),
    )


@singledispatch
def stage_call(stage: object, count: int) -> Call:
    """`count` is that of the stage's inputs."""
    raise NotImplementedError(type(stage))


@stage_call.register
def _columns(stage: IntColumns, count: int) -> Call:
    tables = stage.model_dump(exclude={"kind"})
    return stages.columns, dict(count=len(stage.source), missing=MISSING) | tables


@stage_call.register
def _products(stage: IntProducts, count: int) -> Call:
    tables = stage.model_dump(exclude={"kind"})
    return stages.products, dict(count=count, size=len(stage.left)) | tables


@stage_call.register
def _rescale(stage: Rescale, count: int) -> Call:
    return stages.rescale, dict(count=count) | stage.model_dump(exclude={"kind"})


@stage_call.register
def _dense(stage: IntDense, count: int) -> Call:
    return stages.dense, dict(count=count, rows=len(stage.bias)) | stage.model_dump(
        exclude={"kind"}
    )


@stage_call.register
def _hinges(stage: Hinges, count: int) -> Call:
    size = len(stage.bias)
    layout = dict(
        count=count, size=size, ends=[stage.falling, size], weights=np.transpose(stage.weights)
    )
    return stages.hinges, layout | stage.model_dump(include={"bias", "shift", "start", "down"})


@stage_call.register
def _curve(stage: Curve, count: int) -> Call:
    stride = len(stage.lines[0]) * (len(stage.lines) > 1)
    return stages.curve, dict(
        count=count, lines=stage.lines, stride=stride, bits=stage.bits, top=stage.top
    )


@stage_call.register
def _grid(stage: Grid, count: int) -> Call:
    stride = [math.prod(stage.points[i + 1 :]) for i in range(count)]
    return stages.grid, dict(
        corner=Scratch(2**count),
        count=count,
        outputs=len(stage.values),
        stride=stride,
        offset=np.fliplr([*product((0, 1), repeat=count)]) @ stride,
        size=len(stage.values[0]),
        values=stage.values,
        bits=stage.bits,
    )


@stage_call.register
def _centres(stage: Centres, count: int) -> Call:
    return stages.centres, dict(
        place=Scratch(count),
        count=count,
        outputs=len(stage.bias),
        size=len(stage.centres),
        centre=np.transpose(stage.centres),
        last=16 * stage.doublings,
        piece=stage.piece_bits,
    ) | stage.model_dump(include={"gain", "profile", "weights", "bias", "shift", "down"})


@stage_call.register
def _neighbours(stage: IntNeighbours, count: int) -> Call:
    return neighbours.neighbours, dict(
        place=Scratch(count),
        near=Scratch(stage.k),
        who=Scratch(stage.k),
        count=count,
        outputs=stage.classes or len(stage.bias),
        size=len(stage.points),
        group=max(size for size in (1, 2, 3) if count % size == 0),  # of inputs, between two tests
        reach=stage.reach(stage.squared),
        bits=stage.WEIGHT_BITS,
    ) | stage.model_dump(exclude={"kind"})


@stage_call.register
def _argmax(stage: ArgMax, count: int) -> Call:
    return classes.argmax, dict(count=count)


@stage_call.register
def _subtract_max(stage: SubtractMax, count: int) -> Call:
    return classes.subtract_max, dict(count=count, ceiling=stage.ceiling)


@stage_call.register
def _normalise(stage: Normalise, count: int) -> Call:
    return classes.normalise, dict(count=count, bits=SHARE_BITS)


@stage_call.register
def _coupling(stage: Coupling, count: int) -> Call:
    sizes = dict(classes=stage.classes, bits=stage.BITS, sweeps=stage.SWEEPS)
    return classes.coupling, sizes | dict(pair=stage.pair)
