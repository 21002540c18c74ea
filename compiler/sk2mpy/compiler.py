"""The steps from an estimator to a module: lower, quantise, and fit to the budget."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from .budget import (
    MAX_BUDGET,
    Candidate,
    Search,
    default_budget,
    native_bytes,
    require_passes,
    source_bytes,
    table_bytes,
)
from .built import Built
from .deviation import Original
from .errors import CompileError
from .float_model import FloatModel
from .graph import Graph
from .ir import Floats
from .measurement import measured, warn_of_loss
from .nodes import Neighbours
from .parts import Parts
from .program import Program
from .quantise import Scope
from .quantise.fronts import merged
from .ranges import NARROW, Ranges, margin_for, ranges_of
from .requirements import (
    require_floats_within,
    require_likeness,
    require_options,
    require_room_in_ranges,
    require_samples,
    require_single_precision,
    require_tolerance,
)
from .samples import as_rows, snapped, thinned
from .targets import FLOAT_TARGET

log = logging.getLogger(__name__)

# For speed, where there is no budget. A native regressor then has under 6 KB of code, for which an
# S2 has room with Wi-Fi on. A classifier gains more, as it has no float to make.
_SPARE_BYTES = {False: 12_800, True: 25_600}


def compile(
    estimator: Any,
    samples: ArrayLike,
    target: str = "viper",
    arch: str = "xtensawin",
    *,
    budget: int | None = None,
    tolerance: float | None = None,
    ranges: Ranges | None = None,
    clamp: bool = False,
    whole_inputs: bool = False,
    output_step: float | None = None,
    names: Sequence[str] | None = None,
    strict: bool = True,
    fastest: bool = False,
) -> Built:
    """Compile a fitted regressor or classifier. `print` the result for a report.

    Args:
        estimator: Of scikit-learn, XGBoost or LightGBM, bare or in a Pipeline; or a `Graph`.
        samples: A 2-D array or data frame of typical inputs, best the training rows.
        target: viper, python, c or m2cgen.
        arch: The architecture of machine code, as mpy-cross names it.
        budget: Bytes of RAM. Kernel models and ensembles are reduced to it. The default is 16,384
            for an ESP32 and 65,536 for ARM. C and a computer have none.
        tolerance: A result that is further than this from the estimator on a sample is refused.
            For a classifier it is the share of the samples' labels that may differ.
        ranges: A (low, high) for each input, or a dict of them for some by name. Past it the
            answer is NaN. The default reaches ten spans of the samples past them for linear
            models and networks, two for neighbours, and half a span for the rest. Trees need none.
        clamp: Hold each input within its range instead. All defaults then reach half a span.
        whole_inputs: The inputs are integers, and each is its own code.
        output_step: The worth of one unit of a regressor's integer answer.
        names: Of the inputs. The default is the estimator's column names, or x0, x1, ...
        strict: If false, the closest integer form is returned even where it misses the budget or
            the tolerance, for the caller to judge.
        fastest: Make a kernel model of few inputs a grid, even where a sum would be closer.
    """
    require_options(target, arch, budget, tolerance)
    graph, rows = _lowered(estimator, samples, names)
    require_samples(graph, rows, whole_inputs)
    if isinstance(graph.nodes[-1], Neighbours):  # each sample is compared with each point
        rows = thinned(rows)
    original = Original(snapped(merged(graph), rows), rows)
    if graph is not estimator:
        require_single_precision(graph, original)

    def held(margin: float) -> Floats:
        result = ranges_of(original.graph, rows, ranges, margin)
        require_room_in_ranges(original, result, tolerance, clamp)
        return result

    if target == FLOAT_TARGET:
        floats = FloatModel(original.graph, held(NARROW) if clamp else None)
        built = measured(Built(floats, target, arch, graph=graph), estimator, original)
        require_floats_within(built, budget, tolerance)
        return built

    limit = budget or default_budget(target, arch)
    # Within one budget all targets get one integer form, though source takes more RAM to import.
    as_source = target == "python" and budget is not None
    measure = source_bytes if as_source else native_bytes

    def in_integers(margin: float) -> tuple[Program, Candidate]:
        scope = Scope(graph.inputs, held(margin), whole_inputs, output_step, wide=margin > NARROW)
        parts = Parts.of(original.graph, rows, scope, clamp)
        size = measure if limit else table_bytes
        core = original if parts.core == original.graph else Original(parts.core, parts.samples)
        has_head = bool(graph.link or graph.classes)
        allowed = None if has_head else tolerance
        search = Search(
            core, parts.scope, allowed, lambda each: size(parts.around(each)), as_source
        )
        best = search.fastest(limit) if fastest else search.best(limit)
        # With a head, the scores decide only whether wide ranges are precise enough.
        if strict and (not has_head or scope.wide or best.ram_bytes > (limit or MAX_BUDGET)):
            require_passes(search, best, limit or MAX_BUDGET)
        return parts.around(best.program), best

    margin = NARROW if clamp else margin_for(graph)
    with _thread_pools().limit(limits=1):  # the same result on any count of cores
        try:
            program, best = in_integers(margin)
        except CompileError:
            if margin == NARROW:
                raise
            program, best = in_integers(NARROW)
            log.warning("To stay precise, it answers only up to half a span past the samples.")
    spare = _SPARE_BYTES[bool(graph.classes)]
    if limit:
        spare = max(limit - best.ram_bytes, 0) if strict and graph.has_trees else 0
    built = Built(program, target, arch, graph=graph, spare_bytes=spare)
    built = measured(built, estimator, original)
    if strict and tolerance is not None:
        require_tolerance(built, tolerance)
    elif strict:
        require_likeness(built, original, limit if best.reduced else None)
        warn_of_loss(built, original, limit if best.reduced and budget is None else None)
    return built


def _lowered(
    estimator: Any, samples: ArrayLike, names: Sequence[str] | None
) -> tuple[Graph, Floats]:
    if isinstance(estimator, Graph):
        return estimator, as_rows(samples, estimator.inputs)
    from .estimators import column_names, lower, require_agreement  # scikit-learn is slow to import

    graph, own = lower(estimator, names), column_names(estimator) or []
    has_own_names = {*own} & {*getattr(samples, "columns", ())}
    rows = as_rows(samples, own if has_own_names else graph.inputs)
    if np.isnan(rows).any():
        graph = lower(estimator, names, missing=True)
    require_agreement(estimator, graph, rows[~np.isinf(rows).any(axis=1)])
    return graph, rows


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes longer than compiling a small model."""
    return ThreadpoolController()
