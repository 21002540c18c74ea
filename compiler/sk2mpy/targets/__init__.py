"""From the integer form to the files of a module. Each target has a file here."""

from collections.abc import Callable, Mapping
from typing import Any

from ..errors import CompileError
from ..program import Program
from . import python, viper

# (program, module name, architecture, metadata) -> {file name: content}
Target = Callable[[Program, str, str, Mapping[str, Any]], dict[str, bytes]]

TARGETS: dict[str, Target] = {"viper": viper.emit, "python": python.emit}


def target_named(name: str) -> Target:
    if name not in TARGETS:
        raise CompileError(f"There is no target {name!r}. Choose from: {', '.join(TARGETS)}.")
    return TARGETS[name]
