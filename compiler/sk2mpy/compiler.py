"""The steps from an estimator to a module: lower, quantise, and fit to the budget."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from .budget import (
    DEFAULT_BUDGET,
    Search,
    native_bytes,
    require_budget,
    require_passes,
    source_bytes,
)
from .budget.refusal import rounded_up
from .built import Built
from .deviation import CLOSE, Deviation, Original
from .errors import CompileError
from .float_model import FloatModel
from .graph import Graph
from .mpycross import word_bits
from .quantise import Scope
from .samples import as_floats, as_rows, default_ranges, snapped
from .targets import FLOAT_TARGET, require_target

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
    names: Sequence[str] | None = None,
    strict: bool = True,
    fastest: bool = False,
) -> Built:
    """Compile a fitted regressor. `print` the result for a report.

    Args:
        estimator: A scikit-learn regressor, bare or behind scalers in a Pipeline, or a `Graph`.
        samples: A 2-D array of typical inputs.
        target: viper, python, c or m2cgen.
        arch: The architecture of machine code, as mpy-cross names it.
        budget: Bytes of RAM. Kernel models and ensembles are reduced to it.
        tolerance: A result that is further than this from the estimator on a sample is refused.
        ranges: A (low, high) for each input, within which all but trees hold it. The default is
            the samples' span, widened by half of it on each side.
        whole_inputs: The inputs are integers, and each is its own code.
        output_step: The worth of one unit of the integer answer.
        names: Of the inputs. The default is the estimator's column names, or x0, x1, ...
        strict: If false, the closest integer form is returned even where it misses the budget or
            the tolerance, for the caller to judge.
        fastest: Make a kernel model of few inputs a grid, even where a sum would be closer.
    """
    require_target(target)
    word_bits(arch)
    if budget is not None:
        require_budget(budget)
    if tolerance is not None and not tolerance >= 0:
        raise CompileError("The tolerance must be 0 or more.")
    graph = estimator
    if not isinstance(estimator, Graph):
        from .estimators import lower, require_agreement  # scikit-learn is slow to import

        graph = lower(estimator, names)
    rows = as_rows(samples, graph.inputs)
    if not len(rows) or not np.isfinite(rows).all():
        raise CompileError("The samples must hold at least one row, and no NaN or infinity.")
    if whole_inputs and (rows % 1).any():
        raise CompileError("whole_inputs would drop the fractions that the samples have.")
    held = default_ranges(graph, rows) if ranges is None else as_floats(ranges, "ranges")
    scope = Scope(graph.inputs, held, whole_inputs, output_step)
    original = Original(snapped(graph, rows), rows)
    if graph is not estimator:
        require_agreement(estimator, graph, rows)
    in_floats = FloatModel(original.graph, held)
    _require_room_in_ranges(in_floats, original, tolerance)

    if target == FLOAT_TARGET:
        built = Built(
            in_floats,
            target,
            arch,
            deviations=Deviation.of(original.misses(in_floats)),
            graph=graph,
        )
        _require_within(built, budget, tolerance)
        return built
    # By default all targets get one integer form, though source takes more RAM to import.
    measure = source_bytes if target == "python" and budget else native_bytes
    search, limit = Search(original, scope, tolerance, measure), int(budget or DEFAULT_BUDGET)
    with _thread_pools().limit(limits=1):  # the same result on any count of cores
        best = search.fastest(limit) if fastest else search.best(limit)
        if strict:
            require_passes(search, best, limit)
    built = Built(best.program, target, arch, deviations=Deviation.of(best.misses), graph=graph)
    if strict and tolerance is None and best.p99_share > CLOSE:
        log.warning(
            "%s takes the place of the model, and is off by %s.",
            best.program.summary,
            built.deviations,
        )
    return built


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes longer than compiling a small model."""
    return ThreadpoolController()


def _require_room_in_ranges(
    in_floats: FloatModel, original: Original, tolerance: float | None
) -> None:
    rows, (low, high) = original.samples, in_floats.ranges.T
    outside = ((rows < low) | (rows > high)).any(axis=1)
    misses = np.abs(in_floats.run(rows[outside]) - original.answers[outside])
    if (misses > (CLOSE * original.spans[outside] if tolerance is None else tolerance)).any():
        raise CompileError(
            f"{outside.sum():,} samples lie outside the ranges, which puts the model up to "
            f"{rounded_up(misses.max()):g} off on the samples. Widen the ranges, or drop those."
        )


def _require_within(in_floats: Built, budget: int | None, tolerance: float | None) -> None:
    needed = in_floats.footprint.ram_bytes  # what m2cgen does not cover is refused here
    if budget is not None and needed > budget:
        raise CompileError(
            f"m2cgen writes the whole model, which takes {needed:,} bytes of RAM, and the "
            f"budget is {budget:,}. Give a budget of {needed}, or take another target."
        )
    if tolerance is not None and (off := in_floats.deviation or 0) > tolerance:
        raise CompileError(
            f"With its inputs in single precision the model is off by more than {tolerance:g}. "
            f"Give a tolerance of {rounded_up(off):g}."
        )
