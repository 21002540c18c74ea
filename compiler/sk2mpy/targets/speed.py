"""What native code spends spare RAM on: branches for the top of each tree, and ready-made floats.

Trees on integers are left small, since they share the firmware's executable RAM.
"""

import ast
from dataclasses import dataclass, replace

import numpy as np

from ..codegen import Function, predictor
from ..codegen.specialise import copied, nodes_in
from ..codegen.tables import Stored, places, plus
from ..encoding import FloatOrder
from ..ir import LEAF
from ..program import Program
from ..stages import IntColumns, IntForest, IntTree, trees_of

_MOST_SPLITS = {False: 640, True: 1280}  # a classifier gains more, as it has no float to make
_FEWEST_LEVELS = 4  # of an ensemble: fewer gain too little
_SINGLE_LEVELS = 5  # of one tree: more would gain little beside the cost of its inputs
_FLOAT_BYTES = 24  # of heap, with its places in a list and in the tuple that made that
_FLOATS = """\
from struct import unpack_from
_LEAVES = list(unpack_from("<{count}{kind}", _TABLES, {place}))
for n in range({count}):
    _LEAVES[n] = (_LEAVES[n]{offset}) * OUTPUT_STEP
"""


@dataclass(frozen=True)
class Walk:
    plain: Function
    code: Function  # the same, or with `leaves` one that gives an index into those
    leaves: str | None = None  # the table of answers

    @classmethod
    def of(cls, code: Function) -> "Walk":
        return cls(code, code)

    def floats_source(self, stored: Stored) -> str:
        """What defines _LEAVES, the answers as floats. Making one takes longer than a walk."""
        if not self.leaves:
            return ""
        (items, offset), place = stored[self.leaves], places(stored)[self.leaves]
        kind = items.dtype.char
        return _FLOATS.format(count=len(items), kind=kind, place=place, offset=plus(offset))

    @property
    def objects(self) -> list[int]:
        """The sizes of those that `floats_source` makes."""
        count = len(self.code.tables[self.leaves].values) if self.leaves else 0
        return [0] * count + [4 * count, 8 * count] * bool(count)


def fastest_walk(program: Program, spare_bytes: int, split_bytes: int) -> Walk:
    """`split_bytes` is what a branch takes in the target."""
    members = [tree for stage in program.stages for tree in trees_of(stage)]
    has_groups = any(isinstance(each, IntForest) and each.trees[1:] for each in program.stages)
    on_floats = isinstance(program.inputs[0].coding, FloatOrder)
    if has_groups or not (members and on_floats and spare_bytes):
        return Walk.of(predictor(program))
    depths = np.concatenate([np.array(t.depths)[np.not_equal(t.feature, LEAF)] for t in members])
    splits = np.cumsum(np.bincount(depths.astype(int), minlength=_FEWEST_LEVELS))
    most = min(spare_bytes // split_bytes, _MOST_SPLITS[bool(program.classifier)])
    levels = int((splits <= most).sum())
    if len(members) == 1:
        levels = min(levels, _SINGLE_LEVELS)
    elif min(levels, depths.max(initial=0) + 1) < _FEWEST_LEVELS:
        levels = 0
    walk = Walk.of(predictor(program, levels))
    match program.stages[isinstance(program.stages[0], IntColumns) :]:
        case [IntTree() as tree]:
            left = spare_bytes - split_bytes * int(splits[levels - 1]) * bool(levels)
            return _to_leaf(walk.code) if _FLOAT_BYTES * (tree.splits + 16) <= left else walk
    return walk


def _to_leaf(code: Function) -> Walk:
    body = copied(code.body)
    for node in nodes_in(body):
        match node:
            case ast.AugAssign(ast.Name("total"), value=ast.Subscript(ast.Name(table), index)):
                node.value = index
                return Walk(code, replace(code, body=body), table)
    return Walk.of(code)  # all its leaves are equal
