"""Plain integer Python, for any MicroPython port and for CPython."""

from collections.abc import Mapping
from typing import Any

from ..program import Program
from .module import Dialect, module_source

_DIALECT = Dialect(
    title="python",
    prelude="ptr8 = ptr16 = ptr32 = array\n_SIGN = 0",
    decorator="",
    table="array({typecode!r}, {data})",
)


def emit(program: Program, name: str, arch: str, meta: Mapping[str, Any]) -> dict[str, bytes]:
    return {f"{name}.py": module_source(program, _DIALECT, meta).encode()}
