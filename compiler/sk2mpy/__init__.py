"""Compile a fitted regressor or classifier to integer code for MicroPython, or to C.

built = sk2mpy.compile(pipeline, samples, target="viper", arch="xtensawin")
built.write("out")  # out/model.mpy, with model.predict(x0, x1, ...)
built.predict(rows)  # what the chip will answer
"""

from .budget import DEFAULT_BUDGET, MAX_BUDGET, leaves_within
from .built import Built
from .compiler import compile
from .cost import instructions
from .deviation import Deviation
from .errors import CompileError
from .float_model import FloatModel
from .footprint import Footprint
from .graph import Graph, network
from .mpycross import cross_compile
from .program import Program
from .stored import StoredGraph, StoredProgram
from .targets.c.syntax import c_statements

__all__ = [
    "DEFAULT_BUDGET",
    "MAX_BUDGET",
    "Built",
    "CompileError",
    "Deviation",
    "FloatModel",
    "Footprint",
    "Graph",
    "Program",
    "StoredGraph",
    "StoredProgram",
    "c_statements",
    "compile",
    "cross_compile",
    "instructions",
    "leaves_within",
    "network",
]
