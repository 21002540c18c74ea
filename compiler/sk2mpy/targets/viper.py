"""Machine code in a .mpy, made by mpy-cross from viper source."""

from collections.abc import Mapping
from typing import Any

from ..mpycross import cross_compile, word_bits
from ..program import Program
from .module import Dialect, module_source


def emit(program: Program, name: str, arch: str, meta: Mapping[str, Any]) -> dict[str, bytes]:
    dialect = Dialect(
        title=f"viper for {arch}",
        prelude=f"_SIGN = const({word_bits(arch) - 32})  # a 64-bit viper reads ptr32 unsigned",
        decorator="@micropython.viper\n",
        table="{data}",
    )
    source = module_source(program, dialect, meta)
    # The source is for reading. As `name`.py it would be imported in place of the .mpy.
    return {
        f"{name}.mpy": cross_compile(source, f"{name}.py", arch),
        f"{name}.viper.py": source.encode(),
    }
