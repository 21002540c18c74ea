"""Why a model cannot be compiled, and what would do."""

import math

from ..nodes import KernelSum, Tree
from .candidate import Candidate, leaves_within, native_bytes
from .limits import MAX_BUDGET
from .search import Search

_DOUBLINGS = 3  # of the budget, which are tried
_PROGRESS = 0.9  # a doubling that leaves more of the deviation than this is the last


def too_large(search: Search, best: Candidate, budget: int) -> str:
    takes = f"takes {best.ram_bytes:,} bytes of RAM, and the budget is {budget:,}."
    if best.reduced:
        return f"Even at its smallest the model {takes} {_larger(search, best, best.ram_bytes)}"
    remedy = "fit a smaller one"
    if isinstance(search.graph.nodes[-1], Tree):
        [(least, greatest)] = best.program.bounds()[-1]
        leaves = leaves_within(budget, len(search.graph.inputs), greatest - least)
        if leaves > 1 and native_bytes(best.program) + 1000 > best.ram_bytes:  # as viper
            remedy = f"fit it with max_leaf_nodes={leaves}"
    return f"The model {takes} Give a budget of {best.ram_bytes}, or {remedy}."


def too_far(search: Search, best: Candidate, budget: int) -> str:
    largest = rounded_up(best.misses.max())
    allowed = "the default tolerance"
    if search.tolerance is not None:
        allowed = f"the tolerance of {search.tolerance:g}"
    if not best.reduced:
        return (
            f"In integers the model is up to {largest:g} off on the samples, beyond {allowed}. "
            "Make the ranges just hold the samples, take outliers out of those, "
            f"or give a tolerance of {largest:g}."
        )
    return (
        f"Within {budget:,} bytes the model is {best.misses.mean():.2g} off on average and "
        f"up to {largest:g}, beyond {allowed}. A tolerance of {largest:g} would do. "
        + _larger(search, best, budget)
    )


def rounded_up(value: float) -> float:
    """To two digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{(math.floor(value / unit) + 1) * unit:.2g}")


def _larger(search: Search, best: Candidate, budget: int) -> str:
    for _ in range(_DOUBLINGS):
        budget = min(2 * budget, MAX_BUDGET)
        last, best = best, search.best(budget)
        if search.passes(best, budget):
            return f"A budget of {budget} would do."
        if last.mean_share >= best.mean_share > _PROGRESS * last.mean_share:
            break
    if isinstance(search.graph.nodes[-1], KernelSum):
        return f"{budget:,} bytes would not. A model with more alpha, or less C, needs fewer bits."
    return f"{budget:,} bytes would not. Fit it with a larger min_samples_leaf."
