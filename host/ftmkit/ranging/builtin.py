"""The built-in estimate as a model that corrects nothing, to be calibrated or scored."""

from functools import cache

import numpy as np

import sk2mpy

from .model import Model, compiled

BUILTIN = "builtin"


def builtin_inputs(frames: bool) -> tuple[str]:
    """Its one input says which estimate it is: the frames' leading edge, or the chip's."""
    return ("rtt_edge_ps",) if frames else ("rtt_raw_ns",)


@cache
def builtin_model(frames: bool) -> Model:
    zero, ranges = sk2mpy.network([[[0, 0]]], "relu", builtin_inputs(frames)), np.array([[0, 1]])
    return Model(family=BUILTIN, correction_mm=(0, 0), **compiled(zero, ranges.T, ranges))
