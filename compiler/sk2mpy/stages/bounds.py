"""The sizes of integers that stages may use, and the arithmetic that they share."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from ..ir import Ints, require

# MicroPython's small integers have 31 bits. Within them bytecode allocates nothing either.
LIMIT = 2**30 - 1

Word = Annotated[int, Field(ge=-LIMIT, le=LIMIT)]
Weight = Annotated[int, Field(ge=-32767, le=32767)]
Shift = Annotated[int, Field(ge=0, le=30)]
Bounds = list[tuple[int, int]]  # the least and the greatest that each value can be


def require_small(*values: int, limit: int = LIMIT) -> None:
    require(max(map(abs, values)) <= limit, "a value could overflow")


def sum_bounds(start: int, weights: Sequence[int], bounds: Bounds) -> tuple[int, int]:
    """Those of `start + weights @ x`, added in order. No product or partial sum may overflow."""
    least = greatest = start
    for weight, (low, high) in zip(weights, bounds, strict=True):
        least += min(weight * low, weight * high)
        greatest += max(weight * low, weight * high)
        require_small(weight * low, weight * high, least, greatest)
    return least, greatest


def between(low: Ints, high: Ints, part: Ints, bits: int) -> Ints:
    return np.asarray(low + ((high - low) * part >> bits))
