"""Bringing a model within a budget in bytes."""

from ..errors import CompileError
from . import refusal
from .candidate import Candidate, leaves_within, native_bytes, source_bytes, table_bytes
from .limits import DEFAULT_BUDGET, MAX_BUDGET, default_budget, require_budget
from .search import Search

__all__ = [
    "DEFAULT_BUDGET",
    "MAX_BUDGET",
    "Candidate",
    "Search",
    "default_budget",
    "leaves_within",
    "native_bytes",
    "require_budget",
    "require_passes",
    "source_bytes",
    "table_bytes",
]


def require_passes(search: Search, best: Candidate, budget: int) -> None:
    """A refusal says which budget or tolerance would do."""
    if best.ram_bytes > budget:
        raise CompileError(refusal.too_large(search, best, budget))
    if not search.passes(best, budget):
        raise CompileError(refusal.too_far(search, best, budget))
