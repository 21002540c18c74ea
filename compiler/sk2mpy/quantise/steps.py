import math


def fraction_bits(largest: float, limit: float) -> int:
    """The greatest `bits` for which `largest * 2**bits` stays within `limit`."""
    return min(100, math.floor(math.log2(limit / largest))) if largest > 0 else 0
