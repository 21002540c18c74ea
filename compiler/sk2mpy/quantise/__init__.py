"""From the float form to the integer form."""

import numpy as np
from pydantic import ValidationError

from ..errors import CompileError
from ..form import Floats
from ..graph import Affine, Dense, Graph, Tree
from ..program import MAX_INPUTS, Input, Program
from .network import quantise_network
from .tree import quantise_tree


def quantise(
    graph: Graph, ranges: Floats, whole_inputs: bool = False, output_step: float | None = None
) -> Program:
    """The integer form of `graph` for inputs within `ranges`, a (low, high) row for each.

    With `whole_inputs` an input's code is the input itself. `output_step` is the worth of one
    unit of the integer answer; without it, the finest power of two that fits is taken.
    """
    if len(graph.inputs) > MAX_INPUTS:
        raise CompileError(f"{len(graph.inputs)} inputs are too many: the limit is {MAX_INPUTS}.")
    if ranges.shape != (len(graph.inputs), 2) or not np.isfinite(ranges).all():
        raise CompileError(f"Give a finite (low, high) for each of the {len(graph.inputs)} inputs.")
    if (ranges[:, 0] > ranges[:, 1]).any():
        raise CompileError("A range has its low above its high.")
    if output_step is not None and not output_step > 0:
        raise CompileError("output_step must be above 0.")
    scalers = [node for node in graph.nodes if isinstance(node, Affine)]
    try:
        if isinstance(tree := graph.nodes[-1], Tree):
            codings, stages, step = quantise_tree(
                scalers, tree, len(ranges), whole_inputs, output_step
            )
        else:
            layers = [node for node in graph.nodes if isinstance(node, Dense)]
            codings, stages, step = quantise_network(
                scalers, layers, ranges, whole_inputs, output_step
            )
        inputs = [Input(name=n, coding=c) for n, c in zip(graph.inputs, codings, strict=True)]
        return Program(inputs=inputs, stages=stages, output_step=step)
    except ValidationError as error:
        raise CompileError(
            f"The model does not fit 32-bit integers ({error.errors()[0]['msg']}). "
            "Narrow the ranges, or take a coarser output_step."
        ) from None
