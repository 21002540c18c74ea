"""The built-in estimate as a model that corrects nothing, to be calibrated or scored."""

import numpy as np

import sk2mpy
from sk2mpy.graph import Dense
from sk2mpy.quantise import Scope, quantise

from .model import MM, Model, checks_of

BUILTIN = "builtin"


def builtin_inputs(frames: bool) -> tuple[str]:
    """They say which estimate it is: the frames' leading edge, or the chip's."""
    return ("rtt_edge_ps",) if frames else ("rtt_raw_ns",)


def builtin_model(frames: bool) -> Model:
    names, ranges = list(builtin_inputs(frames)), np.array([[0, 1]])
    graph = sk2mpy.Graph(inputs=names, nodes=[Dense(weights=[[0]], bias=[0])])
    program = quantise(graph, Scope(names, ranges.astype(float), whole_inputs=True, output_step=MM))
    return Model(
        family=BUILTIN,
        input_ranges=ranges.tolist(),
        correction_mm=(0, 0),
        checks=checks_of(program, ranges),
        float_form=graph,
        integer_form=program,
    )
