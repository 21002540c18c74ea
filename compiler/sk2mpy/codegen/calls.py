"""The kernel of each stage and coding, and its arguments."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from itertools import product
from typing import Any

import numpy as np

from ..encoding import Fixed, FloatOrder
from ..ir import LEAF
from ..kernels import encodings, stages
from ..program import Program
from ..stages import Centres, Curve, Grid, Hinges, IntDense, IntForest, IntTree, Rescale


@dataclass(frozen=True)
class Scratch:
    size: int


# An argument is a number, the items of a table, or Scratch.
Call = tuple[Callable[..., object], dict[str, Any]]


def coding_call(program: Program) -> Call:
    count = len(program.inputs)
    fixed = [each.coding for each in program.inputs if isinstance(each.coding, Fixed)]
    if not fixed:
        floor = FloatOrder.floor_bits >> 16
        return encodings.float_order, dict(count=count, floor=floor, high=FloatOrder.high)
    # A float is its 24-bit mantissa times 2**(exponent - 150).
    return encodings.fixed, dict(count=count, point=[150 - each.shift for each in fixed])


@singledispatch
def stage_call(stage: object, count: int) -> Call:
    """`count` is that of the stage's inputs."""
    raise NotImplementedError(type(stage))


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
def _tree(stage: IntTree, count: int) -> Call:
    return _forest(IntForest(trees=[[stage]], bias=[0], shift=[0]), count)


@stage_call.register
def _forest(stage: IntForest, count: int) -> Call:
    trees = [tree for group in stage.trees for tree in group]
    feature = np.concatenate([tree.feature for tree in trees])
    value = np.concatenate([tree.value for tree in trees])
    # A subtree of n leaves has 2n - 1 nodes.
    on_left = np.concatenate([np.subtract(t.right, range(len(t.right))) // 2 for t in trees])
    split, bits = feature != LEAF, (count - 1).bit_length()
    return stages.trees, dict(
        outputs=len(stage.trees),
        first_tree=np.cumsum([0, *map(len, stage.trees)]),
        first_leaf=np.cumsum([0, *(tree.splits + 1 for tree in trees)]),
        link=(on_left << bits | feature)[split],
        bits=bits,
        threshold=value[split],
        leaf=value[~split],
        bias=stage.bias,
        shift=stage.shift,
    )
