"""One function for each coding of the inputs. They handle floats, so they stay bytecode."""

from array import array
from struct import unpack


def _fixed(value: float, scale: float, low: int, high: int) -> int:
    # The array rounds to single precision, so every port gives the same code.
    return int(max(low, min(high, array("f", [value])[0] * scale)))


def _float_order(value: float, floor_bits: int, high: int) -> int:
    bits: int = unpack("i", array("f", [abs(value)]))[0]
    rank = max(1, min(high, bits - floor_bits)) if bits else 0
    return -rank if value < 0 else rank
