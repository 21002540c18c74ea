"""A compiled model."""

import keyword
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import CompileError
from .form import Floats
from .mpycross import word_bits
from .program import Program
from .targets import python, target_named
from .targets.module import SIGNATURE


@dataclass(frozen=True)
class Built:
    program: Program
    target: str = "viper"
    arch: str = "xtensawin"
    meta: Mapping[str, Any] = field(default_factory=dict)  # JSON data: the module's META
    deviation: float | None = None  # the largest from the estimator on `compile`'s samples

    def __post_init__(self) -> None:
        target_named(self.target)
        word_bits(self.arch)

    def predict(self, rows: ArrayLike) -> Floats:
        """What the chip will answer for each row."""
        return self.program.predict(as_rows(rows, [each.name for each in self.program.inputs]))

    def files(self, name: str = "model") -> dict[str, bytes]:
        """The files of the module `name`. The one to import comes first."""
        if not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name):
            raise CompileError(f"{name!r} cannot be the name of a module.")
        return target_named(self.target)(self.program, name, self.arch, self.meta)

    def module(self) -> ModuleType:
        """The python target's module, loaded here: for one row at a time it beats `predict`."""
        module = ModuleType("model")
        exec(python.emit(self.program, "model", self.arch, self.meta)["model.py"], vars(module))
        return module

    def write(self, folder: str | os.PathLike[str], name: str = "model") -> Path:
        """Write the module `name`, and return the file that goes on the board."""
        files = self.files(name)
        folder = Path(folder)
        plain, viper = folder / f"{name}.py", folder / f"{name}.viper.py"
        if plain.exists() and not _generated(plain):  # it is imported in place of a .mpy
            raise CompileError(f"{plain} is in the way and is not a generated file: move it.")
        earlier = [plain, folder / f"{name}.mpy", viper] if _generated(viper) else [plain]
        folder.mkdir(parents=True, exist_ok=True)
        for file_name, content in files.items():
            partial = folder / f".{file_name}.partial"
            partial.write_bytes(content)
            partial.replace(folder / file_name)
        for file in earlier:
            if file.name not in files:
                file.unlink(missing_ok=True)
        return folder / next(iter(files))


def _generated(source: Path) -> bool:
    return source.exists() and source.read_bytes().startswith(SIGNATURE.encode())


def as_rows(rows: ArrayLike, names: list[str]) -> Floats:
    """`rows` as a 2-D array. A data frame that has the named columns gives them in that order."""
    if set(names) <= set(getattr(rows, "columns", ())):
        rows = rows[names]  # type: ignore[index, call-overload]
    array = np.asarray(rows, dtype=np.float64)
    if array.ndim != 2 or array.shape[1] != len(names):
        raise CompileError(f"Give a 2-D array with {len(names)} columns, not shape {array.shape}.")
    return array
