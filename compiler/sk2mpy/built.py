"""A compiled model."""

import keyword
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from numpy.typing import ArrayLike, NDArray

from .deviation import Deviation, Original, percent
from .errors import CompileError
from .float_model import FloatModel
from .folder import write
from .footprint import Footprint
from .graph import Graph
from .ir import Floats
from .mpycross import word_bits
from .program import Program
from .samples import as_rows
from .targets import emit, python, require_target
from .targets.module import Module, Order

# Modules and C headers that would be found in its place.
_TAKEN = {"array", "builtins", "gc", "math", "micropython", "stdint", "struct", "sys"}


@dataclass(frozen=True)
class Built:
    program: Program | FloatModel  # FloatModel for the target m2cgen
    target: str = "viper"
    arch: str = "xtensawin"
    # JSON data: the module's META. With None it has no INPUTS, OUTPUT_STEP or META, to save heap.
    meta: Mapping[str, Any] | None = field(default_factory=dict)
    deviations: Deviation | None = None  # from the estimator's answers or probabilities
    floats: bool = True  # without, viper and Python have only `predict_int`, and less code
    graph: Graph | None = None  # the float form that `compile` made it from
    agreement: float | None = None  # the share of a classifier's labels that are the estimator's
    spare_bytes: int = 0  # the RAM that trees may take beyond their tables, to be faster

    def __post_init__(self) -> None:
        require_target(self.target)
        word_bits(self.arch)
        if self.meta is None and self.floats:
            raise CompileError("`predict` needs OUTPUT_STEP, so meta=None takes floats=False.")

    def __str__(self) -> str:
        arch = f" for {self.arch}" * (self.target in ("viper", "c"))
        off = f" Off by {self.deviations}." if self.deviations else ""
        if self.agreement is not None:
            agree = f" {percent(self.agreement)} of the labels agree."
            off = agree + off.replace("Off", "Probabilities are off")
        return f"{self.program.summary}, as {self.target}{arch}: {self.footprint}.{off}"

    @property
    def deviation(self) -> float | None:
        """The largest."""
        return self.deviations.largest if self.deviations else None

    @property
    def footprint(self) -> Footprint:
        return self._emitted("model").footprint

    def deviation_from(self, graph: Graph, samples: Floats) -> Deviation:
        return Deviation.of(Original(graph, samples).misses(self.program))

    def predict(self, rows: ArrayLike) -> NDArray[Any]:
        """What the chip will answer for each row: numbers or labels, and NaN or None for none."""
        return self.program.predict(as_rows(rows, self.program.names))

    def predict_proba(self, rows: ArrayLike) -> Floats:
        """The chip's probabilities for each row, with a column for each class."""
        program = self.program
        if not (isinstance(program, Program) and program.has_probabilities):
            raise CompileError("The model has no probabilities.")
        return program.predict_proba(as_rows(rows, program.names))

    def files(self, name: str = "model") -> dict[str, bytes]:
        """The files of the module `name`. The one to use comes first."""
        return dict(self._emitted(name).files)

    def module(self) -> ModuleType:
        """The module as Python, loaded here: for one row at a time it beats `predict`."""
        if isinstance(self.program, FloatModel):
            source = self.files()["model.py"].decode()
        else:
            source, _ = python.source_of(self.program, Order("model", self.arch, self.meta))
        module = ModuleType("model")
        exec(source, vars(module))
        return module

    def write(self, folder: str | os.PathLike[str], name: str = "model") -> Path:
        """Write the module `name`, and return the file to use."""
        files = self.files(name)
        write(files, Path(folder), name)
        return Path(folder, next(iter(files)))

    @cached_property
    def _modules(self) -> dict[str, Module]:
        return {}

    def _emitted(self, name: str) -> Module:
        if (
            not (name.isidentifier() and name.isascii())
            or keyword.iskeyword(name)
            or name in _TAKEN
        ):
            raise CompileError(f"{name!r} cannot be the name of a module.")
        if name not in self._modules:
            order = Order(name, self.arch, self.meta, self.floats, self.spare_bytes)
            if isinstance(self.program, FloatModel):
                from .targets import m2cgen  # slow to import

                self._modules[name] = m2cgen.emit(self.program, order)
            else:
                self._modules[name] = emit(self.target, self.program, order)
        return self._modules[name]
