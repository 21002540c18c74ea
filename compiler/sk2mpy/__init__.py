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

from .budget import DEFAULT_BUDGET, Search, native_bytes, source_bytes
from .built import Built, as_rows
from .deviation import Deviation, Original
from .errors import CompileError
from .footprint import Footprint
from .graph import Graph
from .mpycross import word_bits
from .program import Program
from .quantise import Scope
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
    graph = lower(estimator)
    rows = as_rows(samples, graph.inputs)
    if not len(rows) or not np.isfinite(rows).all():
        raise CompileError("The samples must hold at least one row, and no NaN or infinity.")
    if whole_inputs and (rows % 1).any():
        raise CompileError("whole_inputs would drop the fractions that the samples have.")
    if ranges is None:
        margin = np.ptp(rows, axis=0) / 2
        ranges = np.column_stack([rows.min(axis=0) - margin, rows.max(axis=0) + margin])
    scope = Scope(graph.inputs, np.asarray(ranges, dtype=np.float64), whole_inputs, output_step)
    original = Original(graph, rows)
    require_agreement(estimator, original)

    if target == FLOAT_TARGET:
        whole = Whole(graph, scope.ranges)
        built = Built(whole, target, arch, deviations=Deviation.of(original.misses(whole)))
        needed = built.footprint.ram_bytes  # what m2cgen does not cover is refused here
        if budget is not None and needed > budget:
            raise CompileError(
                f"m2cgen writes the whole model, which takes {needed:,} bytes of RAM, and the "
                f"budget is {budget:,}. Give a budget of {needed}, or take another target."
            )
        return built
    # By default all targets get one integer form, though source takes more RAM to import.
    measure = source_bytes if target == "python" and budget is not None else native_bytes
    budget = DEFAULT_BUDGET if budget is None else budget
    with threadpool_limits(1):  # the same result on any count of cores
        best = Search(original, scope, tolerance, measure).checked(budget)
    deviations = Deviation.of(best.misses)
    if tolerance is None and not best.is_close:
        log.warning(
            "To fit %s bytes the model was reduced, and is off by %s.", f"{budget:,}", deviations
        )
    return Built(best.program, target, arch, deviations=deviations)
