"""Bringing a model within a budget in bytes."""

from ..errors import CompileError
from . import refusal
from .candidate import Candidate, leaves_within, native_bytes, source_bytes
from .search import Search

__all__ = [
    "DEFAULT_BUDGET",
    "Search",
    "checked",
    "leaves_within",
    "native_bytes",
    "require_budget",
    "source_bytes",
]

# With ftmkit's firmware, this fits the 64 KB heap that an ESP32-S2 starts with.
DEFAULT_BUDGET = 16_384
_MAX_BUDGET = 2**22


def require_budget(budget: float) -> None:
    if not 1 <= budget <= _MAX_BUDGET:
        raise CompileError(f"The budget must be from 1 to {_MAX_BUDGET:,} bytes.")


def checked(search: Search, budget: int) -> Candidate:
    """The best form, or a refusal that says what would do."""
    best = search.best(budget)
    if best.ram_bytes > budget:
        raise CompileError(refusal.too_large(search, best, budget))
    if not search.passes(best, budget):
        raise CompileError(refusal.too_far(search, best, budget))
    return best
