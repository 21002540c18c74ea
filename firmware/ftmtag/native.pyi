from array import array
from collections.abc import Callable
from typing import TypeAlias, TypeVar

_T = TypeVar("_T")
_F = TypeVar("_F", bound=Callable[..., object])

ptr8: TypeAlias = array[int]
ptr32: TypeAlias = array[int]

def const(value: _T) -> _T: ...

class micropython:
    @staticmethod
    def viper(function: _F) -> _F: ...
