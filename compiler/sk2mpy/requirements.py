"""What `compile` refuses, each with a message that says what would do."""

import numpy as np

from .budget import require_budget
from .budget.refusal import rounded_up
from .built import Built
from .deviation import CLOSE, REDUCED_MEAN, Original, percent
from .errors import CompileError
from .graph import Graph
from .ir import Floats, as_float32
from .mpycross import word_bits
from .program import MAX_INPUTS
from .targets import require_target

_COMPARED = 300  # rows


def require_options(target: str, arch: str, budget: int | None, tolerance: float | None) -> None:
    require_target(target)
    word_bits(arch)
    if budget is not None:
        require_budget(budget)
    if tolerance is not None and not tolerance >= 0:
        raise CompileError("The tolerance must be 0 or more.")


def require_samples(graph: Graph, rows: Floats, whole_inputs: bool) -> None:
    if (count := len(graph.inputs)) > MAX_INPUTS:
        raise CompileError(f"{count} inputs are too many: the limit is {MAX_INPUTS}.")
    if not len(rows) or np.isinf(rows).any():
        raise CompileError("The samples must hold at least one row, and no infinity.")
    for row, i in np.argwhere(np.isnan(rows) & graph.needed)[:1]:
        raise CompileError(
            f"Sample {row + 1} lacks {graph.inputs[i]!r}, and the model takes no NaN there. "
            "Drop such rows, or fit the model with an imputer."
        )
    if whole_inputs and (np.nan_to_num(rows) % 1).any():
        raise CompileError("whole_inputs would drop the fractions that the samples have.")


def require_single_precision(graph: Graph, original: Original) -> None:
    some = slice(None, None, len(original.samples) // _COMPARED + 1)
    rows = original.samples[some]
    misses = np.abs(original.graph.run(as_float32(rows)) - graph.run(rows))
    # Rounding may also decide between equally near neighbours, or move a row over a threshold.
    if not (misses / original.spans[some]).mean(axis=0).max() <= CLOSE and _blurs(rows):
        raise CompileError(
            "The model needs its inputs in more than single precision, which is what a chip has. "
            "Subtract their large offsets, and fit it again."
        )


def _blurs(rows: Floats) -> bool:
    spans = np.fmax.reduce(rows) - np.fmin.reduce(rows)
    return bool((np.abs(as_float32(rows) - rows) > 1e-5 * np.where(spans, spans, np.inf)).any())


def require_room_in_ranges(
    original: Original, ranges: Floats, tolerance: float | None, clamp: bool
) -> None:
    graph, rows, (low, high) = original.graph, original.samples, ranges.T
    outside = ((rows < low) | (rows > high))[:, graph.columns.source].any(axis=1)
    if (graph.has_trees and graph.is_direct) or not outside.any():
        return
    lie = f"{outside.sum():,} samples lie outside the ranges"
    if not clamp:
        raise CompileError(
            f"{lie}, and would get no answer. Widen the ranges, drop those, or clamp."
        )
    misses = np.abs(graph.run(rows[outside].clip(low, high)) - original.answers[outside])
    if (misses > (CLOSE * original.spans[outside] if tolerance is None else tolerance)).any():
        raise CompileError(
            f"{lie}, which puts the model up to {rounded_up(misses.max()):g} off on the samples. "
            "Widen the ranges, or drop those."
        )


def require_floats_within(built: Built, budget: int | None, tolerance: float | None) -> None:
    needed = built.footprint.ram_bytes  # what m2cgen does not cover is refused here
    if budget is not None and needed > budget:
        raise CompileError(
            f"m2cgen writes the whole model, which takes {needed:,} bytes of RAM, and the "
            f"budget is {budget:,}. Give a budget of {needed}, or take another target."
        )
    if tolerance is not None:
        require_tolerance(built, tolerance)


def require_likeness(built: Built, original: Original, reduced_to: int | None) -> None:
    """The default tolerance of labels, and of answers after a link."""
    if built.agreement is not None:
        off, how = 1 - built.agreement, f"agrees on only {percent(built.agreement)} of the labels"
    elif original.graph.link:
        shares = original.misses(built.program) / original.spans
        off, how = shares.mean(axis=0).max(), f"is off by {built.deviations}"
    else:
        return
    if off > REDUCED_MEAN:
        remedy = "Take outliers out of the samples and constant columns out of the model"
        remedy = f"Give a budget above {reduced_to:,} bytes" if reduced_to else remedy
        enough = f"give a tolerance of {rounded_up(_largest_miss(built)):g}"
        raise CompileError(f"{built.program.summary} {how}. {remedy}, or {enough}.")


def require_tolerance(built: Built, tolerance: float) -> None:
    what = "is off by" if built.agreement is None else "gives other labels to a share of"
    if (off := _largest_miss(built)) > tolerance:
        raise CompileError(
            f"{built.program.summary} {what} more than {tolerance:g} on the samples. "
            f"Give a tolerance of {rounded_up(off):g}."
        )


def _largest_miss(built: Built) -> float:
    return built.deviation or 0 if built.agreement is None else round(1 - built.agreement, 12)
