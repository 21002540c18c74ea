"""MicroPython's cross-compiler."""

import subprocess
import tempfile
from pathlib import Path

import mpy_cross

from .errors import CompileError

_WORD_BITS = {
    "x86": 32,
    "x64": 64,
    "armv6": 32,
    "armv6m": 32,
    "armv7m": 32,
    "armv7em": 32,
    "armv7emsp": 32,
    "armv7emdp": 32,
    "xtensa": 32,
    "xtensawin": 32,
    "rv32imc": 32,
}


def word_bits(arch: str) -> int:
    if arch not in _WORD_BITS:
        known = ", ".join(_WORD_BITS)
        raise CompileError(f"There is no architecture {arch!r}. Choose from: {known}.")
    return _WORD_BITS[arch]


def cross_compile(source: str, file_name: str, arch: str | None) -> bytes:
    """The .mpy of `source`. Without `arch` it may hold bytecode only."""
    # Files, because standard output would have its newlines translated on Windows.
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder, "in.py"), Path(folder, "out.mpy")
        given.write_text(source, encoding="utf-8")
        options = ["-X", "heapsize=32M", "-s", file_name, *([f"-march={arch}"] if arch else [])]
        process = mpy_cross.run(*options, "-o", made, given, stderr=subprocess.PIPE, text=True)
        _, complaint = process.communicate()
        if process.returncode:
            raise CompileError(f"mpy-cross could not compile {file_name}: {complaint.strip()}")
        return made.read_bytes()
