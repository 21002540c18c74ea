"""From a compiled form to the files of a module. Each target has a file here."""

from collections.abc import Callable

from ..errors import CompileError
from ..program import Program
from . import c, python, viper
from .module import Module, Order

INTEGER_TARGETS: dict[str, Callable[[Program, Order], Module]] = {
    "viper": viper.emit,
    "python": python.emit,
    "c": c.emit,
}
FLOAT_TARGET = "m2cgen"


def require_target(name: str) -> None:
    if name not in (known := [*INTEGER_TARGETS, FLOAT_TARGET]):
        raise CompileError(f"There is no target {name!r}. Choose from: {', '.join(known)}.")
