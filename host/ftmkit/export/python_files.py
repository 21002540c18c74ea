"""The package own_est: the whole estimate for a MicroPython or CPython program."""

from pathlib import Path

import ftmtag

from ..device.bundle import machine_code
from .text import HEADER, filled

INIT = "own_est/__init__.py"
NATIVE = "own_est/kernels_native.mpy"
_MODULES = (
    "standalone",
    "estimator",
    "features",
    "kernels",
    "model_adapter",
    "model_loading",
    "native",
    "range_filter",
    "session",
)
NAMES = (INIT, *(f"own_est/{module}.py" for module in _MODULES), NATIVE)


def python_files(arch: str | None) -> dict[str, bytes]:
    """The firmware's own modules. With an `arch`, the kernels as machine code too."""
    files = {INIT: filled("init.py.in", {})}
    for module in _MODULES:
        source = Path(ftmtag.__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
        bytecode = source.replace("@micropython.viper\n", "")  # which runs on any port
        files[f"own_est/{module}.py"] = f"# {HEADER}\n{bytecode}".encode()
    if arch:
        files[NATIVE] = machine_code("kernels", arch)
    return files
