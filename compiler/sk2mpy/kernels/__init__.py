"""The functions that are copied into a generated module, valid as viper and as plain Python.

The names below stand in for those that the module provides.
"""

from array import array
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    ptr8: TypeAlias = array[int]
    ptr16: TypeAlias = array[int]
    ptr32: TypeAlias = array[int]
else:
    ptr8 = ptr16 = ptr32 = array

# A 64-bit viper reads ptr32 unsigned: `<< _SIGN >> _SIGN` restores the sign. Elsewhere it is 0.
_SIGN = 0
