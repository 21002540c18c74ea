"""The kernel of each stage and coding, and its arguments."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from itertools import product
from typing import Any

import numpy as np

from ..encoding import EXACT, MISSING, Fixed, FloatOrder
from ..ir import LEAF
from ..kernels import classes, encodings, neighbours, stages, trees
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
    IntForest,
    IntNeighbours,
    IntProducts,
    IntTree,
    Normalise,
    Rescale,
    SubtractMax,
    Votes,
)


@dataclass(frozen=True)
class Scratch:
    size: int


# An argument is a number, the items of a table, or Scratch.
Call = tuple[Callable[..., object], dict[str, Any]]


def coding_call(program: Program) -> Call:
    inputs = program.inputs
    shared = dict(count=len(inputs), optional=[each.optional for each in inputs], missing=MISSING)
    fixed = [each.coding for each in inputs if isinstance(each.coding, Fixed)]
    if not fixed:
        order = dict(floor=FloatOrder.floor_bits >> 23, high=FloatOrder.high)
        return encodings.float_order, shared | order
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
def _tree(stage: IntTree, count: int) -> Call:
    return _walk([[stage]], count, bias=[0], shift=[0])


@stage_call.register
def _forest(stage: IntForest, count: int) -> Call:
    return _walk(stage.trees, count, bias=stage.bias, shift=stage.shift)


@stage_call.register
def _votes(stage: Votes, count: int) -> Call:
    shares = np.array(stage.shares)
    total = int(shares[0].sum())
    kernel, arguments = _walk([stage.trees], count, bias=[total * len(stage.trees)], shift=[0])
    arguments |= dict(classes=shares.shape[1], mixed=total != 1, shares=shares[:, :-1])
    if total == 1:
        arguments["leaf"] = shares.argmax(axis=1)[arguments["leaf"]]
    return kernel, arguments


def _walk(groups: list[list[IntTree]], count: int, **sums: list[int]) -> Call:
    members = [tree for group in groups for tree in group]
    feature = np.concatenate([tree.feature for tree in members])
    value = np.concatenate([tree.value for tree in members])
    # A subtree of n leaves has 2n - 1 nodes.
    on_left = np.concatenate([np.subtract(t.right, range(len(t.right))) // 2 for t in members])
    split, bits = feature != LEAF, (count - 1).bit_length()
    return trees.trees, sums | dict(
        groups=len(groups),
        first_tree=np.cumsum([0, *map(len, groups)]),
        first_leaf=np.cumsum([0, *(tree.splits + 1 for tree in members)]),
        link=(on_left << bits | feature)[split],
        bits=bits,
        threshold=value[split],
        leaf=value[~split],
        classes=0,
        mixed=0,
        shares=[],
    )


@stage_call.register
def _neighbours(stage: IntNeighbours, count: int) -> Call:
    return neighbours.neighbours, dict(
        place=Scratch(count),
        near=Scratch(stage.k),
        who=Scratch(stage.k),
        count=count,
        outputs=stage.classes or len(stage.bias),
        size=len(stage.points),
        reach=stage.REACH,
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
