"""Bringing a model within a budget in bytes."""

from ..errors import CompileError
from . import refusal
from .candidate import Candidate, leaves_within, native_bytes, source_bytes
from .search import Search

__all__ = [
    "DEFAULT_BUDGET",
    "MAX_BUDGET",
    "Search",
    "leaves_within",
    "native_bytes",
    "require_budget",
    "require_passes",
    "source_bytes",
]

# With ftmkit's firmware, this fits the 64 KB heap that an ESP32-S2 starts with.
DEFAULT_BUDGET = 16_384
MAX_BUDGET = 2**22


def require_budget(budget: float) -> None:
    if not 1 <= budget <= MAX_BUDGET:
        raise CompileError(f"The budget must be from 1 to {MAX_BUDGET:,} bytes.")


def require_passes(search: Search, best: Candidate, budget: int) -> None:
    """A refusal says which budget or tolerance would do."""
    if best.ram_bytes > budget:
        raise CompileError(refusal.too_large(search, best, budget))
    if not search.passes(best, budget):
        raise CompileError(refusal.too_far(search, best, budget))
