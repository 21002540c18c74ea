"""Compile a fitted scikit-learn regressor to integer code for MicroPython, or to C.

built = sk2mpy.compile(pipeline, samples, target="viper", arch="xtensawin")
built.write("out")  # out/model.mpy, with model.predict(x0, x1, ...)
built.predict(rows)  # what the chip will answer
"""

import logging
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from .budget import DEFAULT_BUDGET, Search, checked, native_bytes, require_budget, source_bytes
from .budget.refusal import rounded_up
from .built import Built
from .deviation import CLOSE, Deviation, Original
from .errors import CompileError
from .footprint import Footprint
from .graph import Graph
from .mpycross import word_bits
from .program import Program
from .quantise import Scope
from .samples import as_floats, as_rows, default_ranges, snapped
from .stored import StoredGraph, StoredProgram
from .targets import FLOAT_TARGET, require_target
from .whole import Whole

__all__ = [
    "DEFAULT_BUDGET",
    "Built",
    "CompileError",
    "Deviation",
    "Footprint",
    "Graph",
    "Program",
    "StoredGraph",
    "StoredProgram",
    "compile",
]

log = logging.getLogger(__name__)


def compile(
    estimator: Any,
    samples: ArrayLike,
    target: str = "viper",
    arch: str = "xtensawin",
    *,
    budget: int | None = None,
    tolerance: float | None = None,
    ranges: ArrayLike | None = None,
    whole_inputs: bool = False,
    output_step: float | None = None,
) -> Built:
    """Compile `estimator`, bare or behind scalers in a Pipeline. `print` the result for a report.

    `samples` is a 2-D array of typical inputs. Kernel models and ensembles are reduced to `budget`
    bytes of RAM. A result that is further than `tolerance` from the estimator on a sample is
    refused. All but trees hold each input within its row of `ranges`: by default the samples' span,
    widened by half of it on each side. With `whole_inputs` an input's code is the input itself.
    `output_step` is the worth of one unit of the integer answer.
    """
    from .estimators import lower, require_agreement  # scikit-learn is slow to import

    require_target(target)
    word_bits(arch)
    if budget is not None:
        require_budget(budget)
    if tolerance is not None and not tolerance >= 0:
        raise CompileError("The tolerance must be 0 or more.")
    graph = lower(estimator)
    rows = as_rows(samples, graph.inputs)
    if not len(rows) or not np.isfinite(rows).all():
        raise CompileError("The samples must hold at least one row, and no NaN or infinity.")
    if whole_inputs and (rows % 1).any():
        raise CompileError("whole_inputs would drop the fractions that the samples have.")
    held = default_ranges(graph, rows) if ranges is None else as_floats(ranges, "ranges")
    scope = Scope(graph.inputs, held, whole_inputs, output_step)
    original = Original(snapped(graph, rows), rows)
    require_agreement(estimator, graph, original)
    whole = Whole(original.graph, held)
    _require_room_in_ranges(whole, original, tolerance)

    if target == FLOAT_TARGET:
        built = Built(whole, target, arch, deviations=Deviation.of(original.misses(whole)))
        _require_within(built, budget, tolerance)
        return built
    # By default all targets get one integer form, though source takes more RAM to import.
    measure = source_bytes if target == "python" and budget else native_bytes
    with threadpool_limits(1):  # the same result on any count of cores
        best = checked(Search(original, scope, tolerance, measure), int(budget or DEFAULT_BUDGET))
    built = Built(best.program, target, arch, deviations=Deviation.of(best.misses))
    if tolerance is None and best.p99_share > CLOSE:
        log.warning(
            "%s takes the place of the model, and is off by %s.",
            best.program.summary,
            built.deviations,
        )
    return built


def _require_room_in_ranges(whole: Whole, original: Original, tolerance: float | None) -> None:
    rows, (low, high) = original.samples, whole.ranges.T
    outside = ((rows < low) | (rows > high)).any(axis=1)
    misses = np.abs(whole.run(rows[outside]) - original.answers[outside])
    if (misses > (CLOSE * original.spans[outside] if tolerance is None else tolerance)).any():
        raise CompileError(
            f"{outside.sum():,} samples lie outside the ranges, which puts the model up to "
            f"{rounded_up(misses.max()):g} off on the samples. Widen the ranges, or drop those."
        )


def _require_within(whole: Built, budget: int | None, tolerance: float | None) -> None:
    needed = whole.footprint.ram_bytes  # what m2cgen does not cover is refused here
    if budget is not None and needed > budget:
        raise CompileError(
            f"m2cgen writes the whole model, which takes {needed:,} bytes of RAM, and the "
            f"budget is {budget:,}. Give a budget of {needed}, or take another target."
        )
    if tolerance is not None and (off := whole.deviation or 0) > tolerance:
        raise CompileError(
            f"With its inputs in single precision the model is off by more than {tolerance:g}. "
            f"Give a tolerance of {rounded_up(off):g}."
        )
