"""What a call of `predict_int` costs, in instructions."""

from itertools import chain

from .ir import LEAF
from .program import Program
from .stages import Centres, Grid, Hinges, IntDense, IntForest, IntTree, Stage


def instructions(program: Program) -> int:
    """An upper bound for viper code on Xtensa. A test holds it to the emulator's count."""
    return 800 + sum(_instructions(stage, len(program.inputs)) for stage in program.stages)


def _instructions(stage: Stage, inputs: int) -> int:
    match stage:
        case IntDense(weights=weights) | Hinges(weights=weights):
            return len(weights) * (40 + 20 * len(weights[0]))
        case IntTree():
            return 50 * _depth(stage)
        case IntForest(trees=groups):
            return sum(70 + 50 * _depth(tree) for tree in chain(*groups))
        case Grid():
            return 300 << inputs
        case Centres(centres=centres):
            return len(centres) * (200 + 50 * inputs)
    return 120 * inputs


def _depth(tree: IntTree) -> int:
    depths = [0] * len(tree.feature)
    for node, feature in enumerate(tree.feature):  # in pre-order, a parent comes first
        if feature != LEAF:
            depths[node + 1] = depths[tree.right[node]] = depths[node] + 1
    return max(depths)
