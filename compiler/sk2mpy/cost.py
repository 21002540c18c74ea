"""What a call of `predict_int` costs, in instructions."""

from .program import Program
from .stages import (
    Centres,
    Grid,
    Hinges,
    IntColumns,
    IntDense,
    IntForest,
    IntNeighbours,
    IntProducts,
    IntTree,
    Stage,
    Votes,
    trees_of,
)


def instructions(program: Program) -> int:
    """An upper bound for viper code on Xtensa. A test holds it to the emulator's count."""
    counts = [len(program.inputs), *map(len, program.bounds())]
    return 800 + sum(map(_instructions, program.stages, counts))


def _instructions(stage: Stage, inputs: int) -> int:
    match stage:
        case IntDense(weights=weights) | Hinges(weights=weights):
            return len(weights) * (40 + 20 * len(weights[0]))
        case IntTree():
            return 50 * stage.depth
        case IntForest():
            return sum(70 + 50 * tree.depth for tree in trees_of(stage))
        case Votes(shares=[row, *_]):
            return sum(70 + 50 * tree.depth + 30 * len(row) for tree in stage.trees)
        case Grid():
            return 300 << inputs
        case Centres(centres=centres):
            return len(centres) * (200 + 50 * inputs)
        case IntNeighbours(points=points, k=k):
            return len(points) * (100 + 80 * inputs) + 2000 * k
        case IntColumns(source=terms) | IntProducts(left=terms):
            return 60 * (inputs + len(terms))
    return 120 * inputs
