"""Whether a model leaves a whole estimate within its time and its executable RAM on a board."""

from itertools import chain

from sk2mpy import Program
from sk2mpy.form import LEAF
from sk2mpy.stages import Centres, Grid, Hinges, IntDense, IntForest, IntTree, Stage

from .model import Model

# What the firmware leaves of 50,000 instructions and 6,050 bytes, on Xtensa.
MAX_INSTRUCTIONS = 4_800
MAX_CODE_BYTES = 1_490


def suits_a_board(model: Model) -> bool:
    quick = instructions(model.integer_form) <= MAX_INSTRUCTIONS
    return quick and model.built(floats=False).footprint.code_bytes <= MAX_CODE_BYTES


def instructions(program: Program) -> int:
    """Of its viper code on Xtensa, from above. A test holds this to the emulator's count."""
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
