"""The stages of the integer form.

`run` is the host's reference, written apart from the kernels that it checks. `prove` takes the
bounds of a stage's inputs to those of its outputs, and raises if a value could overflow or an
index could leave its table.
"""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from ..ir import Ints
from .bounds import LIMIT, Bounds, require_small
from .classes import SHARE_BITS, ArgMax, Coupling, Normalise, SubtractMax
from .inputs import IntColumns, IntProducts, Rescale
from .kernel_sums import Centres, Grid
from .neighbours import IntNeighbours
from .networks import Curve, Hinges, IntDense
from .trees import IntForest, IntTree, Votes

__all__ = [
    "LIMIT",
    "SHARE_BITS",
    "ArgMax",
    "Bounds",
    "Centres",
    "Coupling",
    "Curve",
    "Grid",
    "Hinges",
    "IntColumns",
    "IntDense",
    "IntForest",
    "IntNeighbours",
    "IntProducts",
    "IntTree",
    "Normalise",
    "Rescale",
    "Stage",
    "SubtractMax",
    "Votes",
    "proved",
    "require_small",
    "through",
    "trees_of",
]

Stage = Annotated[
    IntColumns
    | Rescale
    | IntProducts
    | IntDense
    | Hinges
    | Curve
    | Grid
    | Centres
    | IntTree
    | IntForest
    | Votes
    | IntNeighbours
    | ArgMax
    | SubtractMax
    | Normalise
    | Coupling,
    Field(discriminator="kind"),
]


def through(stages: Sequence[Stage], rows: Ints) -> Ints:
    for stage in stages:
        rows = stage.run(rows)
    return rows


def proved(stages: Sequence[Stage], bounds: Bounds) -> list[Bounds]:
    """`bounds`, and then those of each stage's outputs."""
    result = [bounds]
    for stage in stages:
        result.append(stage.prove(result[-1]))
    return result


def trees_of(stage: Stage) -> list[IntTree]:
    match stage:
        case IntTree():
            return [stage]
        case IntForest():
            return [tree for trees in stage.trees for tree in trees]
        case Votes():
            return stage.trees
    return []
