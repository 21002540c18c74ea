"""From a compiled form to the files of a module. Each target has a file here."""

from collections.abc import Callable
from dataclasses import replace

from ..errors import CompileError
from ..program import Program
from ..stages import trees_of
from . import c, python, viper
from .module import Module, Order

INTEGER_TARGETS: dict[str, Callable[[Program, Order], Module]] = {
    "viper": viper.emit,
    "python": python.emit,
    "c": c.emit,
}
FLOAT_TARGET = "m2cgen"

_LEAST_SPARE_BYTES = 500


def emit(target: str, program: Program, order: Order) -> Module:
    """The fastest module that takes no more than the order's spare bytes beyond the smallest."""
    smallest = INTEGER_TARGETS[target](program, replace(order, spare_bytes=0))
    spare = order.spare_bytes if any(map(trees_of, program.stages)) else 0
    while spare >= _LEAST_SPARE_BYTES:  # a target can only estimate what it will take
        module = INTEGER_TARGETS[target](program, replace(order, spare_bytes=spare))
        if module.footprint.ram_bytes <= smallest.footprint.ram_bytes + order.spare_bytes:
            return module
        spare //= 2
    return smallest


def require_target(name: str) -> None:
    if name not in (known := [*INTEGER_TARGETS, FLOAT_TARGET]):
        raise CompileError(f"There is no target {name!r}. Choose from: {', '.join(known)}.")
