"""Compile a fitted scikit-learn regressor to integer code for MicroPython.

built = sk2mpy.compile(pipeline, samples, target="viper", arch="xtensawin")
built.write("out")  # out/model.mpy, with model.predict(x0, x1, ...)
built.predict(rows)  # what the chip will answer
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .built import Built, as_rows
from .errors import CompileError
from .graph import Graph
from .program import Program
from .quantise import quantise

__all__ = ["Built", "CompileError", "Graph", "Program", "compile", "quantise"]


def compile(
    estimator: Any,
    samples: ArrayLike,
    target: str = "viper",
    arch: str = "xtensawin",
    *,
    ranges: ArrayLike | None = None,
    whole_inputs: bool = False,
    output_step: float | None = None,
    tolerance: float | None = None,
) -> Built:
    """Compile `estimator`, bare or behind scalers in a Pipeline.

    `samples` is a 2-D array of typical inputs. A linear model or an MLP holds each input within
    its row of `ranges`: by default the samples' span, widened by half of it on each side.
    `whole_inputs` and `output_step` are those of `quantise`. A result that is further than
    `tolerance` from the estimator on a sample is refused: by default, 1% of the answers' span.
    """
    from .estimators import lower  # scikit-learn is slow to import, and loading needs none of it

    graph = lower(estimator)
    rows = as_rows(samples, graph.inputs)
    if not len(rows) or not np.isfinite(rows).all():
        raise CompileError("The samples must hold at least one row, and no NaN or infinity.")
    if whole_inputs and (rows % 1).any():
        raise CompileError("whole_inputs would drop the fractions that the samples have.")
    if ranges is None:
        margin = np.ptp(rows, axis=0) / 2
        ranges = np.column_stack([rows.min(axis=0) - margin, rows.max(axis=0) + margin])
    ranges = np.asarray(ranges, dtype=np.float64)
    program = quantise(graph, ranges, whole_inputs, output_step)

    exact = graph.predict(rows)
    deviation = float(np.abs(program.predict(rows) - exact).max())
    if tolerance is None:
        tolerance = 0.01 * (np.ptp(exact) or np.abs(exact).max()) + program.output_step
    if not deviation <= tolerance:
        raise CompileError(
            f"In integers the model is up to {deviation:.3g} off on the samples, and the tolerance "
            f"is {tolerance:.3g}. Make the ranges just hold the samples, take outliers out of "
            "those, or give a larger tolerance."
        )
    return Built(program, target, arch, deviation=deviation)
