"""Budgets, in bytes."""

from ..errors import CompileError

# With ftmkit's firmware, this fits the 64 KB heap that an ESP32-S2 starts with.
DEFAULT_BUDGET = 16_384
MAX_BUDGET = 2**22
_ARM_BUDGET = 65_536  # a pyboard's heap has 100 KB, and an RP2040's over 180


def default_budget(target: str, arch: str) -> int | None:
    """None where RAM is no limit: on a computer, and in C, whose tables are in flash."""
    if target == "c" or arch in ("x86", "x64"):
        return None
    return _ARM_BUDGET if arch.startswith("arm") else DEFAULT_BUDGET


def require_budget(budget: float) -> None:
    if not 1 <= budget <= MAX_BUDGET:
        raise CompileError(f"The budget must be from 1 to {MAX_BUDGET:,} bytes.")
